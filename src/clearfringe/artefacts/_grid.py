"""Kernels that sum pixels over a grid's cells, and bring fields on those cells back to the pixels.

Here and in the kernels that use these, NaN does not count, and the last row and column have no differences. `spans`
(H, 2) are where each row's measured pixels start and stop, so that the background around a part costs next to nothing.
They are unsigned, which spares their loops the test for negative indices.
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import principal

ZERO, ONE = f32(0), f32(1)


@kernel
def find_spans(top: int, bottom: int, wrapped: np.ndarray, spans: np.ndarray) -> None:
    for y in range(top, bottom):
        row = wrapped[y]
        start, stop = np.int32(len(row)), np.int32(0)
        for x in range(len(row)):
            known = row[x] == row[x]
            start = min(start, np.int32(x) if known else np.int32(len(row)))
            stop = max(stop, np.int32(x + 1) if known else np.int32(0))
        spans[y, 0], spans[y, 1] = min(start, stop), stop


@subroutine
def with_a_next(spans: np.ndarray, y: int) -> tuple[np.uint64, np.uint64]:
    """A row's span without its last pixel."""
    return spans[y, 0], max(spans[y, 1], np.uint64(1)) - np.uint64(1)


@subroutine
def fold(columns: np.ndarray, cell: int, sums: np.ndarray, row: int) -> None:
    """Add up each cell's columns into one row of `sums`, and clear them."""
    for plane in range(len(sums)):
        line, cells = columns[plane], sums[plane, row]
        cells.fill(0)
        for within in range(0, cell - 3, 4):
            a, b, c, d = line[within:], line[within + 1 :], line[within + 2 :], line[within + 3 :]
            for x in range(len(cells)):
                at = np.uint64(cell * x)
                cells[x] += a[at] + b[at] + c[at] + d[at]
        for within in range(cell - cell % 4, cell):
            for x in range(len(cells)):
                cells[x] += line[np.uint64(cell * x + within)]
        line.fill(0)


@subroutine
def rows_around(y: int, cell: int, rows: int) -> tuple[int, int, f32]:
    """The two rows of cells between whose centres a row of pixels lies, and the lower one's share in it."""
    place = min(max((y + 0.5) / cell - 0.5, 0.0), rows - 1.0)
    return int(place), min(int(place) + 1, rows - 1), f32(place - int(place))


@subroutine
def interpolate(widened: np.ndarray, cell: int, y: int, spans: np.ndarray, lines: np.ndarray) -> None:
    """Each of the `widened` planes along the span of one row of pixels."""
    upper, lower, share = rows_around(y, cell, widened.shape[1])
    for plane in range(len(widened)):
        above, below, line = widened[plane, upper], widened[plane, lower], lines[plane]
        for x in range(spans[y, 0], spans[y, 1]):
            line[x] = above[x] + share * (below[x] - above[x])


@kernel
def slopes(top: int, bottom: int, wrapped: np.ndarray, spans: np.ndarray, cell: int, sums: np.ndarray) -> None:
    """The count of pixels, the phase's differences down and across, and their squares."""
    columns = np.zeros((4, sums.shape[2] * cell), f32)
    count, downs, acrosses, squares = columns[0], columns[1], columns[2], columns[3]
    for start in range(top, bottom, cell):
        for y in range(start, min(start + cell, len(wrapped) - 1)):
            here, right, below = wrapped[y], wrapped[y, 1:], wrapped[y + 1]
            for x in range(*with_a_next(spans, y)):
                down, across = principal(below[x] - here[x]), principal(right[x] - here[x])
                square = down * down + across * across
                known = square < np.inf
                count[x] += ONE if known else ZERO
                downs[x] += down if known else ZERO
                acrosses[x] += across if known else ZERO
                squares[x] += square if known else ZERO
        fold(columns, cell, sums, start // cell)
