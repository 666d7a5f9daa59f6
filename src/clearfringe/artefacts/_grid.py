"""Kernels that sum pixels over a grid's cells, and bring fields on those cells back to the pixels.

Here and in the kernels that use these, NaN does not count, and the last row and column have no differences. `spans`
(H, 2) are where each row's measured pixels start and stop, so that the background around a part costs next to nothing.
They are unsigned, which spares their loops the test for negative indices.
"""

from typing import NamedTuple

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


class Widened(NamedTuple):
    """The two latest rows of some planes of cells, interpolated to every column of pixels."""

    lines: np.ndarray  # (2, planes, columns): an even row of cells, and an odd one
    rows: np.ndarray  # which those are


@subroutine
def widening(cells: np.ndarray, width: int) -> Widened:
    """Room for `rows_around`, for cells of this width."""
    return Widened(np.empty((2, len(cells), (cells.shape[2] + 1) * width), f32), np.full(2, -1))


@subroutine
def rows_around(cells: np.ndarray, height: int, y: int, held: Widened) -> tuple[np.ndarray, np.ndarray, f32]:
    """The two widened rows of cells between whose centres a row of pixels lies, and the lower one's share in it."""
    place = min(max((y + 0.5) / height - 0.5, 0.0), cells.shape[1] - 1.0)
    upper, lower = int(place), min(int(place) + 1, cells.shape[1] - 1)
    for row in range(upper, lower + 1):
        for plane in range(len(cells) if held.rows[row % 2] != row else 0):
            _widen(cells[plane, row], held.lines[row % 2, plane])
        held.rows[row % 2] = row
    return held.lines[upper % 2], held.lines[lower % 2], f32(place - upper)


@subroutine
def _widen(cells: np.ndarray, line: np.ndarray) -> None:
    """Straight from each cell's centre to the next, and level beyond the first and the last."""
    width, last = len(line) // (len(cells) + 1), len(cells) - 1
    for within in range(width // 2, width // 2 + width):
        share, pixels, following = f32((within + 0.5) / width - 0.5), line[within:], cells[1:]
        for x in range(last):
            pixels[np.uint64(width * x)] = between(cells[x], following[x], share)
        pixels[width * last] = cells[last]
    line[: width // 2].fill(cells[0])


@subroutine
def between(one: f32, other: f32, share: f32) -> f32:
    return one + share * (other - one)


@subroutine
def interpolate(cells: np.ndarray, cell: int, y: int, spans: np.ndarray, held: Widened, lines: np.ndarray) -> None:
    """Each plane of `cells` along the span of one row of pixels."""
    if spans[y, 1]:
        upper, lower, share = rows_around(cells, cell, y, held)
        for plane in range(len(cells)):
            above, below, line = upper[plane], lower[plane], lines[plane]
            for x in range(spans[y, 0], spans[y, 1]):
                line[x] = between(above[x], below[x], share)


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
