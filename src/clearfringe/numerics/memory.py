"""Room for whole maps. The first touch of fresh memory can cost more than the loop that fills it.

The system's allocator gives large arrays' memory back at once. So maps go into one arena while they fit, each as low as
it can, and its slots are used again when nothing refers to them. Slots that were never needed take no memory.
"""

import mmap
import os
import tracemalloc
import weakref
from contextlib import suppress
from ctypes import c_size_t, pythonapi
from math import prod
from threading import Lock

import numpy as np

from clearfringe.numerics.kernels import in_bands

_SLOT = 2**18  # bytes: smaller arrays come and go within what the system's allocator holds on to
_DOMAIN = 0xCF  # of the traces, in which a slot's number stands for an address
_FREE, _TAKEN = b"-", b"#"

_arena = mmap.mmap(-1, 2**29, access=mmap.ACCESS_COPY)  # about what a job on one tile needs
with suppress(AttributeError, OSError):  # only Linux has these, of which one fault maps as much as 512 others
    _arena.madvise(mmap.MADV_HUGEPAGE)
_slots = bytearray(_FREE * (len(_arena) // _SLOT))
_locks: dict[int, Lock] = {}  # by process, since a fork may copy one that is held


def empty_map(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """As `np.empty`, for an array that may be large. `tracemalloc` counts it likewise."""
    size = int(prod(shape)) * np.dtype(dtype).itemsize
    count = -(-size // _SLOT)
    if not _SLOT <= size <= len(_arena) or (first := _claim(count)) < 0:
        return np.empty(shape, dtype)
    values: np.ndarray = np.frombuffer(_arena, dtype, prod(shape), first * _SLOT)  # its views keep it alive
    if tracemalloc.is_tracing():
        pythonapi.PyTraceMalloc_Track(_DOMAIN, c_size_t(first), c_size_t(size))
    weakref.finalize(values, _release, first, count).atexit = False
    return values.reshape(shape)


def copied_map(values: np.ndarray | float, shape: tuple[int, ...]) -> np.ndarray:
    """A float32 map (H, W) with these values, or with this one at every pixel."""
    copy, source = empty_map(shape), np.broadcast_to(np.asarray(values, np.float32), shape)
    in_bands(lambda top, bottom: np.copyto(copy[top:bottom], source[top:bottom]), shape, least=250_000)
    return copy


def _claim(count: int) -> int:
    """The first of this many free slots in a row, which are now taken, or -1."""
    with _locks.setdefault(os.getpid(), Lock()):
        if (first := _slots.find(_FREE * count)) >= 0:
            _slots[first : first + count] = _TAKEN * count
        return first


def _release(first: int, count: int) -> None:
    """It needs no lock, and must take none: a map can die in any thread, at any moment."""
    if tracemalloc.is_tracing():
        pythonapi.PyTraceMalloc_Untrack(_DOMAIN, c_size_t(first))
    _slots[first : first + count] = _FREE * count
