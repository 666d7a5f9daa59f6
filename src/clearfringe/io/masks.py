"""Masks, which people draw in a viewer and so judge by what it shows."""

from pathlib import Path

import numpy as np

from clearfringe.io.formats import blaming, open_file
from clearfringe.io.stack import UPRIGHT
from clearfringe.numerics.arrays import check_size
from clearfringe.results import CaptureError, Cause, View

_SIDEWAYS = range(5, 9)  # EXIF's orientations that swap width and height


def read_mask(file: Path) -> np.ndarray:
    """A mask image, in which light means "keep"."""
    stack = open_file(file, alone=True)
    check_size(1, (stack.height, stack.width), str(file))
    with blaming(file):
        pixels, opaque = stack.load([0])[0], stack.opaque() if stack.opaque else None
    levels = pixels.mean(axis=-1) if pixels.ndim == 3 else pixels
    if opaque is None or opaque.all():
        return levels > np.nanmax(levels) / 2
    if opaque.any() and (levels[opaque] > _white(pixels) / 2).all():
        return opaque
    raise CaptureError(
        f"The mask {file} is partly transparent and the rest is not all white, so it could mean either part. "
        "Save it without transparency: white where to measure, and black elsewhere.",
        Cause.AMBIGUOUS_FILE,
    )


def check_orientation(file: Path, view: View, frames: int | None) -> None:
    """Refuse a mask that could lie two ways on frames with this orientation tag, which only some editors obey."""
    mask, frames = open_file(file, alone=True), frames or UPRIGHT
    if mask.orientation in (None, frames):
        return
    sideways = (mask.orientation in _SIDEWAYS) != (frames in _SIDEWAYS)
    if ((mask.height, mask.width) if sideways else (mask.width, mask.height)) in (view.sensor, view.region[2:]):
        raise CaptureError(
            f"The mask {file} has the orientation tag {mask.orientation} and the frames have {frames}, so viewers turn "
            "them differently and it is unclear which way it lies. Give it as an array, laid out like phase.tif.",
            Cause.AMBIGUOUS_FILE,
        )


def _white(pixels: np.ndarray) -> float:
    return np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1.0
