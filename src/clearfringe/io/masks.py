"""Masks, which people draw in a viewer and so judge by what it shows."""

from pathlib import Path

import numpy as np

from clearfringe.io.formats import blaming, open_file
from clearfringe.io.stack import UPRIGHT
from clearfringe.numerics.arrays import check_size
from clearfringe.results import CaptureError, View

_SIDEWAYS = range(5, 9)  # EXIF's orientations that swap width and height


def read_mask(file: Path, view: View | None = None, orientation: int | None = None) -> np.ndarray:
    """A mask image in which light means "keep", of the size of the whole frame or of the region.

    `orientation` is the frames' tag for viewers, which the mask is checked against.
    """
    stack = open_file(file, alone=True)
    check_size(1, (stack.height, stack.width), str(file))
    with blaming(file):
        pixels, opaque = stack.load([0])[0], stack.opaque() if stack.opaque else None
    levels = pixels.mean(axis=-1) if pixels.ndim == 3 else pixels
    if opaque is None or opaque.all():
        keep = levels > np.nanmax(levels) / 2
    elif opaque.any() and (levels[opaque] > _white(pixels) / 2).all():
        keep = opaque
    else:
        raise CaptureError(
            f"The mask {file} is partly transparent and the rest is not all white, so it could mean either part. "
            "Save it without transparency: white where to measure, and black elsewhere."
        )
    if view is None:
        return keep
    if stack.orientation:
        _check_orientation(file, keep.shape[::-1], stack.orientation, view, orientation or UPRIGHT)
    return (
        keep if keep.shape[::-1] == view.region[2:] else keep[View.whole(keep.shape).window_for(view, f"mask {file}")]
    )


def _white(pixels: np.ndarray) -> float:
    return np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1.0


def _check_orientation(file: Path, size: tuple[int, ...], own: int, view: View, frames: int) -> None:
    """Some editors turn a picture by its tag and some do not, so a mask that fits either way could lie either way."""
    shown = size[::-1] if (own in _SIDEWAYS) != (frames in _SIDEWAYS) else size
    if own != frames and shown in (view.sensor, view.region[2:]):
        raise CaptureError(
            f"Viewers turn the mask {file} otherwise than the frames, whose orientation tag is {frames} where its own "
            f"is {own}. So it is unclear which way it lies. Give it as an npy or CSV array, laid out like phase.tif."
        )
