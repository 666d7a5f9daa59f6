"""Checks on the arrays that users pass."""

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.results import CaptureError, Cause

SMALLEST_SIDE = 8
MAX_PIXELS = 250_000_000  # a frame
MAX_FRAMES = 500
MAX_SAMPLES = 4_000_000_000  # frames times pixels
MOST_RADIANS = 50  # as far as noise that was added to a wrapped map can spread it
_NO_DATA = np.float32(1e15)  # no level is so large, and sums of its square would overflow. Gaps are often ±3.4e38


def check_size(count: int, shape: tuple[int, ...], name: str) -> None:
    """Refuse a capture past the limits. Readers call this with a file's header, before they take memory."""
    height, width = shape
    if height * width > MAX_PIXELS:
        raise CaptureError(
            f"{name}: {width} x {height} pixels is past the limit of {MAX_PIXELS:,} a frame. Crop it.",
            Cause.PAST_A_LIMIT,
        )
    if count > MAX_FRAMES:
        raise CaptureError(
            f"{name}: {count} frames is past the limit of {MAX_FRAMES}. Choose a range of them.", Cause.PAST_A_LIMIT
        )
    if count * height * width > MAX_SAMPLES:
        raise CaptureError(
            f"{name}: {count} frames of {width} x {height} pixels is past the limit of {MAX_SAMPLES:,} samples. "
            "Use fewer frames.",
            Cause.PAST_A_LIMIT,
        )


def as_real(values: ArrayLike, name: str, axes: str, first_optional: bool = False) -> np.ndarray:
    """An array of real numbers with these axes, such as "H, W". A masked array's hidden values become NaN."""
    try:
        array = np.ma.asarray(values) if isinstance(values, list | tuple) else np.asanyarray(values)
    except ValueError as error:
        raise CaptureError(f"The {name} must have the shape ({axes}), but the parts differ in size.") from error
    if array.dtype.kind not in "biuf":
        hint = " Read files with read_frames() first." if array.dtype.kind in "OSU" else ""
        raise CaptureError(f"The {name} must hold real numbers, not {array.dtype}.{hint}")
    if first_optional and array.ndim == axes.count(","):
        array = array[None]
    if array.ndim != len(axes.split(",")):
        raise CaptureError(
            f"The {name} must have the shape ({axes}), not {array.shape}.{_colour_advice(array.shape, axes)}"
        )
    return np.ma.filled(array.astype(np.float32), np.nan) if np.ma.is_masked(array) else np.asarray(array)


def as_levels(values: ArrayLike, name: str, axes: str, first_optional: bool = False) -> np.ndarray:
    """One image or a stack within the limits, in one of the three types for which kernels are compiled."""
    array = as_real(values, name, axes, first_optional)
    if min(array.shape[-2:]) < SMALLEST_SIDE:
        order = f"The shape of the {name}, ({axes}), is {array.shape}"
        raise CaptureError(
            f"{order}, but an image needs at least {SMALLEST_SIDE} pixels a side.{_colour_advice(array.shape, axes)}"
        )
    check_size(len(array) if array.ndim == 3 else 1, array.shape[-2:], f"The {name}")
    array = _without_marks(array) if array.dtype.kind == "f" else array
    return for_kernels(array, array.dtype.type if array.dtype.type in (np.uint8, np.uint16) else np.float32)


def _without_marks(array: np.ndarray) -> np.ndarray:
    """With NaN for infinity and for the huge numbers that mark a missing sample."""
    largest = max(np.fmax.reduce(array, axis=None, initial=0), -np.fmin.reduce(array, axis=None, initial=0))
    return np.where(abs(array) > _NO_DATA, np.nan, array) if largest > _NO_DATA else array


def _colour_advice(shape: tuple[int, ...], axes: str) -> str:
    """What to do with an array whose last axis looks like colours."""
    if len(shape) < 3 or shape[-1] not in (3, 4) or min(shape[-3:-1]) < SMALLEST_SIDE:
        return ""
    advice = " The last axis looks like colours: take the one with the best fringes, such as array[..., 1]."
    if len(shape) == 3 and axes.startswith("N"):
        return (
            f"{advice} If it holds the phase steps, as in one colour picture of three, use np.moveaxis(array, -1, 0)."
        )
    return advice


def as_image(values: ArrayLike, name: str) -> np.ndarray:
    """One float32 map (H, W) within the limits."""
    return for_kernels(as_levels(values, name, "H, W"))


def check_radians(wrapped: np.ndarray, stride: int = 1) -> None:
    """Refuse a wrapped phase (H, W) that is in degrees, levels or turns, from every `stride`-th line."""
    lines = wrapped[::stride], wrapped.T[::stride]
    values = np.concatenate([part[np.isfinite(part)] for part in lines])
    span = float(np.ptp(values)) if values.size else 0.0
    if span > MOST_RADIANS:
        raise CaptureError(
            "The wrapped phase spans far more than 2π, so it is not in radians. Multiply an 8-bit map by 2π / 256."
        )
    if 0.95 < span <= 1:
        # A step of one radian jumps as far, but it does not pass through the values between.
        between = np.mean(abs(values - values.min() - 0.5) < 0.25)
        if between > 0.25 and sum(np.count_nonzero(abs(np.diff(part)) > 0.9) for part in lines) > 4:
            raise CaptureError("The wrapped phase jumps by 1, so it is in turns. Multiply it by 2π for radians.")


def as_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray | None:
    """A boolean map in which True means "keep"."""
    if mask is None:
        return None
    keep = as_real(mask, "mask", "H, W")
    if keep.shape != shape:
        raise CaptureError(f"The mask has the shape {keep.shape} but the image has {shape}. Make them the same.")
    return np.ascontiguousarray(keep > 0)


def as_view(mask: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray | None:
    """A mask of where to look for fringes, which must keep something."""
    keep = as_mask(mask, shape)
    if keep is not None and not keep.any():
        raise CaptureError("The mask keeps no pixel. True, or white, means keep.")
    return keep


def sparse(plane: np.ndarray, most: int = 80) -> np.ndarray:
    """At `most` this many rows and columns."""
    return plane[:: 1 + len(plane) // most, :: 1 + plane.shape[1] // most]


def for_kernels(array: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """The one layout for which kernels are compiled."""
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])
