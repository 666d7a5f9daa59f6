"""Room for whole maps. The first touch of fresh memory can cost more than the loop that fills it."""

from math import prod

import numpy as np

_HUGE_PAGE = 2**21  # bytes, which one fault maps in place of 512


def empty_map(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """As `np.empty`, but a large map covers whole huge pages.

    NumPy asks Linux for these from two pages' size on, but a map gets only those that lie wholly within its memory.
    """
    size = prod(shape) * np.dtype(dtype).itemsize
    if size < 2 * _HUGE_PAGE:
        return np.empty(shape, dtype)
    room = np.empty(size + -size % _HUGE_PAGE + _HUGE_PAGE, np.uint8)
    return room[-room.ctypes.data % _HUGE_PAGE :][:size].view(dtype).reshape(shape)
