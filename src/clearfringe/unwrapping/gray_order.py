"""Checking that no two frames of a Gray code have changed places, and that none is blank or repeats another.

A pattern that is swapped with its inverse turns one bit over, and two swapped patterns exchange two bits. Either way
the code still reads, but leaps at some of its edges. A cliff makes it leap too, but only a swap's leaps vanish when
the swap is undone, and undoing one that never happened makes new leaps. So each is tried.
"""

from collections.abc import Iterator

import numpy as np

from clearfringe.results import CaptureError, Cause

_LARGEST_STEP = 2  # cells from one pixel to the next. Narrower cells than that would not be resolved
_LEAST_MENDED = 20  # leaps: one edge across a fifth of the hundred lines that are looked at
_LEAST_MISSING = 10  # edges, of which one crosses a tenth of those lines
_ODDS = 3  # leaps mended for each one made. Noise and cliffs give about one


def require_frame_order(neighbours: np.ndarray, bits: int) -> None:
    """`neighbours` (M, 2) are the cells that were read on both sides of the code's edges."""
    cells = np.arange(2**bits)
    word_of = cells ^ (cells >> 1)
    cell_of = np.argsort(word_of)
    leaps, words = _leaps(neighbours), word_of[neighbours.astype(int)]
    require_no_twins(neighbours, bits)
    for undone in _swaps(words, bits):
        left = _leaps(cell_of[undone])
        if np.sum(leaps & ~left) >= _LEAST_MENDED + _ODDS * np.sum(left & ~leaps):
            raise CaptureError(
                "The Gray code leaps at its own edges, so its frames are out of order. Its patterns come coarsest "
                "first, and each before its inverse.",
                Cause.SEQUENCE_CONTRADICTED,
            )


def require_every_pattern(seen: np.ndarray, missing: np.ndarray) -> None:
    """A blank or stale pattern has no edges of its own. A cliff can hide an edge too, but not all of one pattern's.

    Each edge that was `seen` or is `missing` is given as the higher of its two cells.
    """
    lacks = np.bincount(pattern_of(missing[missing > 0]), minlength=1)
    has = np.bincount(pattern_of(seen), minlength=len(lacks))[: len(lacks)]
    if (lacks >= _LEAST_MISSING + _ODDS * has).any():
        raise spoilt_pattern()


def pattern_of(cell: np.ndarray) -> np.ndarray:
    """The pattern, from the finest, that changes just before each cell: that of its lowest binary one."""
    number = cell.astype(int)
    return np.log2(number & -number).astype(int)


def require_no_twins(neighbours: np.ndarray, bits: int) -> None:
    """One bit changes at each edge. Two that change only together are one pattern, which was captured twice."""
    differ = np.bitwise_xor(*neighbours.astype(int).T)
    changes = differ ^ (differ >> 1)
    counts = np.bincount(changes, minlength=2**bits)
    for place in range(bits - 1):
        if counts[0b11 << place] >= _LEAST_MENDED + _ODDS * (counts[0b01 << place] + counts[0b10 << place]):
            raise spoilt_pattern()


def spoilt_pattern() -> CaptureError:
    return CaptureError(
        "One of the Gray code's patterns does not change where it should, so a frame is blank, stale or out of order.",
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
