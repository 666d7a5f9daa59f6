"""Kernels that match phase along the rows of a rectified grid."""

import numpy as np

from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import NAN


@subroutine
def _between(values: np.ndarray, x: float, y: float, cliff: float) -> float:
    """Bilinear, and NaN outside the map or among four pixels that differ by more than `cliff`."""
    if not (0 <= x < values.shape[1] - 1 and 0 <= y < values.shape[0] - 1):
        return np.nan
    column, row = int(x), int(y)
    a, b, c, d = values[row, column], values[row, column + 1], values[row + 1, column], values[row + 1, column + 1]
    if max(a, b, c, d) - min(a, b, c, d) > cliff:
        return np.nan
    upper, lower = a + (x - column) * (b - a), c + (x - column) * (d - c)
    return upper + (y - row) * (lower - upper)


@kernel
def resample(top: int, bottom: int, values: np.ndarray, places: np.ndarray, cliff: float, out: np.ndarray) -> None:
    for row in range(top, bottom):
        for column in range(out.shape[1]):
            out[row, column] = _between(values, places[row, column, 0], places[row, column, 1], cliff)


@kernel
def index_rows(top: int, bottom: int, level: np.ndarray, sigma: np.ndarray, cliff: float, spans: np.ndarray) -> None:
    """For each row and each whole number, the first and the last column from which `level` passes through it.

    Both are -1 where it never does, or does so in separate places. A place with twice the sigma of the best is taken
    for a reflection, and not counted.
    """
    levels = spans.shape[1]
    for row in range(top, bottom):
        best, count = np.full(levels, np.inf), np.zeros(levels, np.int32)
        spans[row] = -1
        for counting in (False, True):
            for column in range(level.shape[1] - 1):
                here, there, error = level[row, column], level[row, column + 1], sigma[row, column]
                if not abs(there - here) <= cliff:
                    continue
                for n in range(max(int(min(here, there)), 0), min(int(max(here, there)) + 1, levels)):
                    if not counting:
                        best[n] = min(best[n], error)
                    elif error <= 2 * best[n]:
                        spans[row, n, 0] = spans[row, n, 0] if count[n] else column
                        spans[row, n, 1] = column
                        count[n] += 1
        for n in range(levels):
            if spans[row, n, 1] - spans[row, n, 0] > 2 * count[n] + 2:  # further apart than noise scatters them
                spans[row, n] = -1


@kernel
def find_level(
    top: int,
    bottom: int,
    wanted: np.ndarray,
    places: np.ndarray,
    own_spans: np.ndarray,
    spans: np.ndarray,
    level: np.ndarray,
    cliff: float,
    found: np.ndarray,
) -> None:
    """The column of `level` that has each `wanted` value in that pixel's row, or NaN for none.

    `found` also gets the slope there, and the kink: how far `level` leaves that straight line within two columns.
    """
    for row in range(top, bottom):
        found[:, row] = NAN
        for column in range(wanted.shape[1]):
            value, x, y = wanted[row, column], places[row, column, 0], places[row, column, 1]
            if not (0 <= value < spans.shape[1] and 0 <= y < len(spans) - 1):
                continue
            first, last = spans[int(y + 0.5), int(value)]
            own_first, own_last = own_spans[int(y + 0.5), int(value)]
            if first < 0 or own_first < 0 or not own_first - 2 <= x <= own_last + 3:
                continue
            total, crossings = 0.0, 0
            before = _between(level, first - 2.0, y, cliff) - value
            for n in range(first - 2, last + 3):
                after = _between(level, n + 1.0, y, cliff) - value
                if before <= 0 < after or after <= 0 < before:
                    total, crossings = total + n + before / (before - after), crossings + 1
                before = after
            if crossings:  # noise can make several
                match = total / crossings
                behind, ahead = _between(level, match - 1, y, cliff), _between(level, match + 1, y, cliff)
                slope, kink = (ahead - behind) / 2, abs((ahead + behind) / 2 - value)
                for reach in (-2, 2):
                    miss = abs(_between(level, match + reach, y, np.inf) - value - reach * slope)
                    kink = miss if miss > kink else kink  # a NaN does not count
                found[0, row, column], found[1, row, column], found[2, row, column] = match, slope, kink
