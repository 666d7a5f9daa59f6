"""One pixel from each square block of a map. It is never a mean, so every value that is shown was measured."""

import cv2
import numpy as np

_SURROUNDINGS = (9, 9)  # blocks: well over the width of a feature that thinning could lose


def firsts(values: np.ndarray, block: int) -> np.ndarray:
    """Each block's top left pixel."""
    return values[::block, ::block]


def highest(values: np.ndarray, block: int) -> np.ndarray:
    return _reduced(values, block, np.fmax)


def extremes(values: np.ndarray, block: int) -> np.ndarray:
    """Each block's highest or lowest pixel, whichever is further from the surroundings: scratches and spikes stay."""
    high, low = highest(values, block), _reduced(values, block, np.fmin)
    known, middle = np.isfinite(high), np.nan_to_num((high + low) / 2)
    # The middle exceeds the mean of the known blocks around, whose sum and count the two filters give.
    above = middle * cv2.blur(known.astype(middle.dtype), _SURROUNDINGS) > cv2.blur(middle, _SURROUNDINGS)
    return np.where(above, high, low)


def _reduced(values: np.ndarray, block: int, choose: np.ufunc) -> np.ndarray:
    """Down the rows and then along them. The last blocks may be short."""
    for _ in range(2):
        best = values[::block].copy(order="K")
        for offset in range(1, block):
            rows = values[offset::block]
            choose(best[: len(rows)], rows, out=best[: len(rows)])
        values = best.T
    return values
