"""The loops of `pilot`."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.cells import CELL
from clearfringe.numerics.kernels import kernel, subroutine


@subroutine
def _spline(within: int) -> tuple[f32, f32]:
    """Weights of the cells before and after in a quadratic B-spline, which keeps ramps straight and has no kinks."""
    t = (within + 0.5) / CELL
    return f32(0.5 * (1 - t) ** 2), f32(0.5 * t**2)


@subroutine
def enlarge_row(cells: np.ndarray, y: int, line: np.ndarray, wide: np.ndarray) -> None:
    """Row y of pixels, in whole cells, from bordered `cells`. `line` is room for one row of those."""
    before, after = _spline(y % CELL)
    above, middle, below = cells[y // CELL], cells[y // CELL + 1], cells[y // CELL + 2]
    for x in range(len(line)):
        line[x] = middle[x] + before * (above[x] - middle[x]) + after * (below[x] - middle[x])
    for x in range(len(line) - 2):
        centre, left, right = line[x + 1], line[x] - line[x + 1], line[x + 2] - line[x + 1]
        for within in range(CELL):
            before, after = _spline(within)
            wide[CELL * x + within] = centre + before * left + after * right


@kernel
def enlarge(top: int, bottom: int, cells: np.ndarray, full: np.ndarray) -> None:
    line, wide = np.empty(cells.shape[1], f32), np.empty(CELL * cells.shape[1], f32)
    for y in range(top, bottom):
        enlarge_row(cells, y, line, wide)
        row = full[y]
        for x in range(len(row)):
            row[x] = wide[x]
