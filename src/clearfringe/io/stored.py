"""Images on their way through a denoiser: read as they are stored, and written back at the same depth."""

import io
from pathlib import Path

import cv2
import numpy as np
import tifffile

from clearfringe.io.colour import without_false_colour
from clearfringe.io.folder import write_whole
from clearfringe.io.formats import blaming, open_file
from clearfringe.io.turns import radians_of
from clearfringe.numerics.arrays import check_size
from clearfringe.results import Capture, Region, View

_HOLDS = {".png": ("uint8", "uint16"), ".pgm": ("uint8", "uint16"), ".bmp": ("uint8",)}  # TIFF and npy hold anything
SUFFIXES = (*_HOLDS, ".tif", ".tiff", ".npy")


def read_stored(file: Path, dataset: str | None = None, frame_axis: str | None = None) -> np.ndarray:
    """A file's frames (N, H, W) or (N, H, W, 3), in their own type."""
    stack = open_file(file, alone=True, dataset=dataset, frame_axis=frame_axis)
    check_size(stack.count, (stack.height, stack.width), str(file))
    with blaming(file):
        frames = without_false_colour(stack.load(range(stack.count)))
    return frames.astype(frames.dtype.newbyteorder("="), copy=False)


def read_wrapped(file: Path, turn: float | None, region: Region | None, dataset: str | None) -> Capture:
    """A wrapped phase map, as a capture of one frame in radians."""
    maps = radians_of(read_stored(file, dataset), file, turn)
    whole = View.whole(maps.shape)
    view = whole._replace(region=region or whole.region)
    return Capture(maps[:, *whole.window(view.region)], [str(file)], view)


def holds(suffix: str, frames: np.ndarray) -> bool:
    """Whether a file with this suffix stores the frames without loss."""
    suffix = suffix.lower()
    if suffix in _HOLDS:
        return len(frames) == 1 and frames.dtype.name in _HOLDS[suffix] and not (suffix == ".pgm" and frames.ndim == 4)
    return suffix in SUFFIXES and not (suffix == ".npy" and frames.ndim == 4)


def write_stored(file: Path, frames: np.ndarray) -> None:
    pixels, stream = frames[0] if len(frames) == 1 else frames, io.BytesIO()
    if file.suffix.lower() in _HOLDS:
        stream.write(cv2.imencode(file.suffix, pixels[..., ::-1] if frames.ndim == 4 else pixels)[1].tobytes())
    elif file.suffix.lower() == ".npy":
        np.save(stream, pixels)
    else:
        tifffile.imwrite(stream, pixels, photometric="rgb" if frames.ndim == 4 else "minisblack")
    write_whole(file, stream.getvalue())


def in_type_of(original: np.ndarray, levels: np.ndarray) -> np.ndarray:
    if original.dtype.kind in "iu":
        levels = np.clip(np.rint(levels, dtype=float), np.iinfo(original.dtype).min, np.iinfo(original.dtype).max)
    return levels.astype(original.dtype)
