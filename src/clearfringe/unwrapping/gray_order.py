"""Checking that no two frames of a Gray code have changed places.

A pattern that is swapped with its inverse turns one bit over, and two swapped patterns exchange two bits. Either way
the code still reads, but leaps at some of its edges. A cliff makes it leap too, but only a swap's leaps vanish when
the swap is undone, and undoing one that never happened makes new leaps. So each is tried.
"""

from collections.abc import Iterator

import numpy as np

from clearfringe.results import CaptureError, Cause

_LARGEST_STEP = 2  # cells from one pixel to the next. Narrower cells than that would not be resolved
_LEAST_MENDED = 20  # leaps: one edge across a fifth of the hundred lines that are looked at
_ODDS = 3  # leaps mended for each one made. Noise and cliffs give about one


def require_frame_order(neighbours: np.ndarray, bits: int) -> None:
    """`neighbours` (M, 2) are the cells that were read on both sides of the code's edges."""
    cells = np.arange(2**bits)
    word_of = cells ^ (cells >> 1)
    cell_of = np.argsort(word_of)
    leaps = _leaps(neighbours)
    for undone in _swaps(word_of[neighbours.astype(int)], bits):
        left = _leaps(cell_of[undone])
        if np.sum(leaps & ~left) >= _LEAST_MENDED + _ODDS * np.sum(left & ~leaps):
            raise CaptureError(
                "The Gray code leaps at its own edges, so its frames are out of order. Its patterns come coarsest "
                "first, and each before its inverse.",
                Cause.SEQUENCE_CONTRADICTED,
            )


def _swaps(words: np.ndarray, bits: int) -> Iterator[np.ndarray]:
    """The words with a bit turned over, or exchanged with the next coarser. Turning the coarsest mirrors them all."""
    for place in range(bits - 1):
        differ = ((words >> place) ^ (words >> (place + 1))) & 1
        yield words ^ (1 << place)
        yield words ^ (differ * (0b11 << place))


def _leaps(neighbours: np.ndarray) -> np.ndarray:
    return abs(neighbours[:, 1] - neighbours[:, 0]) > _LARGEST_STEP
