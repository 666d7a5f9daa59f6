"""Kernels that sum pixels over a grid's cells, and bring fields on those cells back to the pixels.

Here and in the kernels that use these, NaN does not count, and the last row and column have no differences.
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import principal

ZERO, ONE = f32(0), f32(1)


@kernel
def fold(columns: np.ndarray, cell: int, sums: np.ndarray, row: int) -> None:
    """Add up each cell's columns into one row of `sums`, and clear them."""
    for plane in range(len(sums)):
        line, cells = columns[plane], sums[plane, row]
        cells[:] = 0
        for within in range(cell):
            for x in range(len(cells)):
                cells[x] += line[np.uint32(cell * x + within)]
        line[:] = 0


@kernel
def interpolate(widened: np.ndarray, cell: int, y: int, lines: np.ndarray) -> None:
    """Each of the `widened` planes along one row of pixels."""
    place = min(max((y + 0.5) / cell - 0.5, 0.0), widened.shape[1] - 1.0)
    row, share = int(place), f32(place - int(place))
    for plane in range(len(widened)):
        above, below, line = widened[plane, row], widened[plane, min(row + 1, widened.shape[1] - 1)], lines[plane]
        for x in range(len(line)):
            line[x] = above[x] + share * (below[x] - above[x])


@kernel
def slopes(top: int, bottom: int, wrapped: np.ndarray, cell: int, sums: np.ndarray) -> None:
    """The count of pixels, the phase's differences down and across, and their squares."""
    columns = np.zeros((4, sums.shape[2] * cell), f32)
    count, downs, acrosses, squares = columns[0], columns[1], columns[2], columns[3]
    for start in range(top, bottom, cell):
        for y in range(start, min(start + cell, len(wrapped) - 1)):
            here, right, below = wrapped[y], wrapped[y, 1:], wrapped[y + 1]
            for x in range(len(right)):
                down, across = principal(below[x] - here[x]), principal(right[x] - here[x])
                square = down * down + across * across
                known = square < np.inf
                count[x] += ONE if known else ZERO
                downs[x] += down if known else ZERO
                acrosses[x] += across if known else ZERO
                squares[x] += square if known else ZERO
        fold(columns, cell, sums, start // cell)
