"""Statistics on a coarse grid of cells, for whatever varies slowly."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import in_bands, kernel, side_by_side, subroutine
from clearfringe.numerics.trig import arctan2, cos_sin

CELL = 4  # pixels a side


class CellSums(NamedTuple):
    phasor: np.ndarray  # Σ phasor / noise
    weight: np.ndarray  # Σ 1 / noise
    pixels: np.ndarray


def cell_grid(planes: int, shape: tuple[int, ...], dtype: type = f32) -> np.ndarray:
    """Room for this many numbers in each cell of an image."""
    return np.empty((planes, *(-(-size // CELL) for size in shape)), dtype)


def blur(cells: np.ndarray, width: float) -> np.ndarray:
    """Gaussian blur of float32 or complex64 values."""
    planes = cells.view(f32).reshape(*cells.shape, -1)
    return cv2.GaussianBlur(planes, (0, 0), width, borderType=cv2.BORDER_REFLECT).view(cells.dtype).reshape(cells.shape)


def blur_known(values: np.ndarray, width: float) -> np.ndarray:
    """Gaussian blur of a float32 map among its known values. NaN stays NaN."""
    known = np.isfinite(values)
    total, weight = blur(np.where(known, values, f32(0)), width), blur(known.astype(f32), width)
    return np.divide(total, weight, out=np.full_like(total, np.nan), where=known)


def extremes(values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most of a float32 map's known values, in a square around each pixel.

    Where none is known, the least is far above the most.
    """
    square, far = np.ones((size, size), np.uint8), f32(1e30)
    return cv2.erode(np.fmin(values, far), square), cv2.dilate(np.fmax(values, -far), square)


def sum_cells(wrapped: np.ndarray, modulation: np.ndarray, noise: np.ndarray, reference: np.ndarray) -> CellSums:
    """Sum a phasor over each cell, turned back by the `reference` phase. NaN does not count."""
    sums = cell_grid(4, wrapped.shape)
    in_bands(_sum_cells, wrapped.shape, wrapped, modulation, noise, reference, sums, align=CELL)
    return CellSums(sums[0] + 1j * sums[1], sums[2], sums[3])


def local_slope(
    wrapped: np.ndarray, modulation: np.ndarray | None, noise: np.ndarray, width: float
) -> list[np.ndarray]:
    """The phase's slope down and across each cell, in radians a pixel, averaged over `width` cells.

    A pixel counts by its modulation, if that is given, over its noise.
    """
    sums = cell_grid(4, wrapped.shape)
    in_bands(_sum_turns, wrapped.shape, wrapped, modulation, noise, sums, align=CELL)

    def along(real: np.ndarray, imag: np.ndarray) -> np.ndarray:
        return _angles(blur(real, width), blur(imag, width))

    return side_by_side(partial(along, *sums[:2]), partial(along, *sums[2:]))


def lag_products(cells: np.ndarray, axis: int) -> np.ndarray:
    """The next cell along `axis` times each cell's conjugate, and zero for the last."""
    product = np.roll(cells, -1, axis) * cells.conj()
    np.moveaxis(product, axis, 0)[-1] = 0
    return product


@subroutine
def fold_columns(columns: np.ndarray, sums: np.ndarray, row: int) -> None:
    """Add up each cell's columns (planes, CELL * cells) into one row of `sums`."""
    for plane in range(len(sums)):
        line, cells = columns[plane], sums[plane, row]
        for x in range(len(cells)):
            cells[x] = line[CELL * x] + line[CELL * x + 1] + line[CELL * x + 2] + line[CELL * x + 3]


@subroutine
def spread_cells(cells: np.ndarray, line: np.ndarray) -> None:
    """Give each pixel of a line its cell's value."""
    for x in range(len(cells)):
        for within in range(CELL):
            line[CELL * x + within] = cells[x]


@kernel
def _sum_cells(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    modulation: np.ndarray,
    noise: np.ndarray,
    reference: np.ndarray,
    sums: np.ndarray,
) -> None:
    columns = np.zeros((4, sums.shape[2] * CELL), np.float32)
    real, imag, weight, count = columns[0], columns[1], columns[2], columns[3]
    for start in range(top, bottom, CELL):
        columns.fill(0)
        for y in range(start, min(start + CELL, bottom)):
            angles, others, lengths, spreads = wrapped[y], reference[y], modulation[y], noise[y]
            for x in range(len(angles)):
                angle = angles[x] - others[x]
                cosine, sine = cos_sin(angle)
                known, share = abs(angle) < np.inf, f32(1) / spreads[x]
                length = lengths[x] * share
                real[x] += length * cosine if known else f32(0)
                imag[x] += length * sine if known else f32(0)
                weight[x] += share if known else f32(0)
                count[x] += f32(1) if known else f32(0)
        fold_columns(columns, sums, start // CELL)


@kernel
def _sum_turns(
    top: int, bottom: int, wrapped: np.ndarray, modulation: np.ndarray | None, noise: np.ndarray, sums: np.ndarray
) -> None:
    """Of the next unit phasor down, and then across, times each pixel's conjugate: real and imaginary parts."""
    height, width = wrapped.shape
    columns, weights = np.zeros((4, sums.shape[2] * CELL), f32), np.empty(width, f32)
    lines = np.zeros((2, 2, width + 1), f32)
    _unit_phasors(wrapped[top], lines[top % 2, 0], lines[top % 2, 1])
    for y in range(top, bottom):
        here, below, spreads = lines[y % 2], lines[(y + 1) % 2], noise[y]
        if y + 1 < height:
            _unit_phasors(wrapped[y + 1], below[0], below[1])
        else:
            below.fill(0)
        for x in range(width):
            weight = (f32(1) if modulation is None else modulation[y, x]) / spreads[x]
            weights[x] = weight if weight < np.inf else f32(0)
        _add_turns(weights, here[0], here[1], below[0], below[1], columns[0], columns[1])
        _add_turns(weights, here[0], here[1], here[0, 1:], here[1, 1:], columns[2], columns[3])
        if y % CELL == CELL - 1 or y == bottom - 1:
            fold_columns(columns, sums, y // CELL)
            columns.fill(0)


@subroutine
def _unit_phasors(angles: np.ndarray, real: np.ndarray, imag: np.ndarray) -> None:
    for x in range(len(angles)):
        known = abs(angles[x]) < np.inf
        cosine, sine = cos_sin(angles[x] if known else f32(0))
        real[x], imag[x] = f32(known) * cosine, sine


@subroutine
def _add_turns(
    weights: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, real: np.ndarray, imag: np.ndarray
) -> None:
    for x in range(len(weights)):
        real[x] += weights[x] * (a[x] * c[x] + b[x] * d[x])
    for x in range(len(weights)):
        imag[x] += weights[x] * (a[x] * d[x] - b[x] * c[x])


@kernel
def _angles(real: np.ndarray, imag: np.ndarray) -> np.ndarray:
    angles = np.empty_like(real)
    for y in range(len(real)):
        for x in range(real.shape[1]):
            angles[y, x] = arctan2(imag[y, x], real[y, x])
    return angles
