"""Choosing a file's reader, and taking a file wherever a result will do."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from clearfringe.analysis.polynomials import absent_from
from clearfringe.geometry.pupil import pupil_of_map
from clearfringe.io.formats import blaming
from clearfringe.io.inputs import note_inputs
from clearfringe.io.loading import load, load_surface
from clearfringe.io.surfaces import zygo
from clearfringe.io.surfaces.makers import read_makers_file
from clearfringe.io.surfaces.open_formats import READERS
from clearfringe.io.surfaces.scale import Scale
from clearfringe.results import CaptureError, Cause, Finding, Measurement, Surface
from clearfringe.results.errors import located

_UNSAID = Scale()


def read_surface(
    file: str | PathLike[str], *, unit: str | None = None, pixel_mm: float | tuple[float, ...] | None = None
) -> Surface:
    """The heights in another instrument's file, in one of our exports, or in a result's folder.

    Its `sigma_mm` is None unless the file holds one. It has a pupil if its outline is a circle.

    Args:
        unit: "m", "cm", "mm", "um" or "nm", for a file that states none.
        pixel_mm: A pixel's size, or its sizes across and down, for a file that states none.

    Examples:
        >>> surface = cf.read_surface("mirror.dat")
        >>> print(round(surface.wavelength_nm, 1), surface.sigma_mm)
        632.8 None
    """
    scale = Scale(unit, None if pixel_mm is None else tuple(np.ravel(pixel_mm).tolist()))
    path = Path(file).expanduser()
    surface = load_surface(path) if path.is_dir() else _of_file(path, scale)
    if not surface:
        raise CaptureError(f"{file} holds phase but no heights. Measure again with --rig.", Cause.NO_HEIGHTS)
    return surface


def load_any(path: Path, scale: Scale = _UNSAID) -> Measurement:
    """The result in a folder, or a file's heights as one."""
    return load(path) if path.is_dir() else Measurement.of_heights(_of_file(path, scale))


def _of_file(path: Path, scale: Scale) -> Surface:
    if not path.is_file():
        raise CaptureError(f"{path} holds no result: there is no such folder or file.", Cause.NOT_FOUND)
    note_inputs(path)
    with blaming(path), located(path):
        surface = _read(path, scale)
    surface = replace(surface, pupil=pupil_of_map(surface)).noting(Finding(Cause.FROM_A_FILE))
    if terms := absent_from(surface):
        surface = surface.noting(Finding(Cause.TERMS_ABSENT, {"terms": terms}))
    return surface


def _read(file: Path, scale: Scale) -> Surface:
    with file.open("rb") as stream:
        reader = zygo.read_zygo if stream.read(4) in zygo.MAGIC else READERS.get(file.suffix.lower())
    return (reader(file, scale) if reader else None) or read_makers_file(file, scale)
