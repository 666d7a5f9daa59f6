"""Room for whole maps. The first touch of fresh memory can cost more than the loop that fills it.

So a large map's memory is kept for the next one, once nothing refers to it. The system's allocator would give it back.
"""

import weakref
from math import prod

import numpy as np

from clearfringe.numerics.kernels import in_bands

MOST_KEPT = 2**29  # bytes: about what a job on one tile needs
_LEAST_KEPT = 2**19  # bytes: smaller arrays come and go within what the system's allocator holds on to
_HUGE_PAGE = 2**21  # bytes, which one fault maps in place of 512
_SLACK = 1.25  # times a map's size, that its block may have

# Blocks by their ids, the latest last. Each step on this is atomic, for a map can die in any thread at any moment.
_idle: dict[int, np.ndarray] = {}


def empty_map(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """As `np.empty`, for an array that may be large."""
    size = prod(shape) * np.dtype(dtype).itemsize
    if size < _LEAST_KEPT:
        return np.empty(shape, dtype)
    block = _block(size if size < _HUGE_PAGE else size + -size % _HUGE_PAGE)
    values: np.ndarray = np.frombuffer(block.data, dtype, prod(shape))  # all views of this keep it alive
    weakref.finalize(values, _keep, block).atexit = False
    return values.reshape(shape)


def copied_map(values: np.ndarray | float, shape: tuple[int, ...]) -> np.ndarray:
    """A float32 map (H, W) with these values, or with this one at every pixel."""
    copy, source = empty_map(shape), np.broadcast_to(np.asarray(values, np.float32), shape)
    in_bands(lambda top, bottom: np.copyto(copy[top:bottom], source[top:bottom]), shape, least=250_000)
    return copy


def _block(size: int) -> np.ndarray:
    """The latest idle one that fits, which may still be in a cache, or else a new one."""
    for block in reversed(list(_idle.values())):
        if size <= len(block) <= _SLACK * size and _idle.pop(id(block), None) is not None:
            return block
    if size < _HUGE_PAGE:
        return np.empty(size, np.uint8)
    # NumPy asks Linux for huge pages, but a block gets only those that lie wholly within its memory.
    room = np.empty(size + _HUGE_PAGE, np.uint8)
    return room[-room.ctypes.data % _HUGE_PAGE :][:size]


def _keep(block: np.ndarray) -> None:
    _idle[id(block)], total = block, 0
    for kept in reversed(list(_idle.values())):
        total += len(kept)
        if total > MOST_KEPT:
            _idle.pop(id(kept), None)
