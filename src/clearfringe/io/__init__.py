"""Captures and descriptions in from files, and results out to them."""

from clearfringe.io.capture import read_capture, read_frames
from clearfringe.io.descriptions import read_sequence
from clearfringe.io.exports import export
from clearfringe.io.loading import load
from clearfringe.io.masks import read_mask
from clearfringe.io.output import check_destination, write_result
from clearfringe.io.rigs import read_rig, write_rig
from clearfringe.io.surfaces import read_surface
from clearfringe.io.tolerances import read_tolerances

__all__ = [
    "check_destination",
    "export",
    "load",
    "read_capture",
    "read_frames",
    "read_mask",
    "read_rig",
    "read_sequence",
    "read_surface",
    "read_tolerances",
    "write_result",
    "write_rig",
]
