"""The kernels of `witness`."""

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts._grid import ZERO
from clearfringe.numerics.cells import CELL, fold_columns
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import NAN, principal


@kernel
def cell_means(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    modulation: np.ndarray,
    background: np.ndarray,
    noise: np.ndarray,
    means: np.ndarray,
) -> None:
    """Of phase, modulation, background and the noise's variance, in the whole cells of `CELL` pixels a side.

    The phase is unwrapped around the cell's second row and column. A cell that lacks a pixel gets NaN.
    """
    columns = np.empty((4, means.shape[2] * CELL), f32)
    angles, lengths, levels, variances = columns[0], columns[1], columns[2], columns[3]
    share = f32(1 / CELL**2)
    for start in range(top, bottom - CELL + 1, CELL):
        columns[:] = 0
        middle = wrapped[start + 1]
        for y in range(start, start + CELL):
            angle, length, level, spread = wrapped[y], modulation[y], background[y], noise[y]
            for x in range(len(angles)):
                angles[x] += share * principal(angle[x] - middle[x])
            for x in range(len(angles)):
                lengths[x] += share * length[x]
                levels[x] += share * level[x]
                variances[x] += share * spread[x] * spread[x]
        fold_columns(columns, means, start // CELL)
        phases = means[0, start // CELL]
        for x in range(len(phases)):
            centre, around = middle[CELL * x + 1], ZERO
            for within in range(CELL):
                around += principal(middle[CELL * x + within] - centre)
            phases[x] += centre + around / f32(CELL)


@kernel
def bend_power(cells: np.ndarray) -> np.ndarray:
    """The mean of the squared second differences down and across, modulo turns, over 6. NaN on the border."""
    power = np.full_like(cells, NAN)
    for y in range(1, len(cells) - 1):
        left, here, right, above, below = cells[y], cells[y, 1:], cells[y, 2:], cells[y - 1, 1:], cells[y + 1, 1:]
        result = power[y, 1:]
        for x in range(len(right)):
            twice = f32(2) * here[x]
            down, across = principal(above[x] + below[x] - twice), principal(left[x] + right[x] - twice)
            result[x] = (down * down + across * across) / f32(12)
    return power


@kernel
def halved(cells: np.ndarray, turns: bool) -> np.ndarray:
    """The means of two by two cells. Angles, which are known but for whole `turns`, are unwrapped first."""
    means = np.empty((cells.shape[0] // 2, cells.shape[1] // 2), f32)
    for y in range(len(means)):
        upper, lower, row = cells[2 * y], cells[2 * y + 1], means[y]
        for x in range(len(row)):
            left, right = _midway(upper[2 * x], lower[2 * x], turns), _midway(upper[2 * x + 1], lower[2 * x + 1], turns)
            row[x] = _midway(left, right, turns)
    return means


@subroutine
def _midway(one: f32, other: f32, turns: bool) -> f32:
    return one + f32(0.5) * (principal(other - one) if turns else other - one)
