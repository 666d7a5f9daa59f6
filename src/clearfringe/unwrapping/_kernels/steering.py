"""The mean of 5 x 5 phasors along a slope, as one pass across and one down."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.arrays import for_kernels
from clearfringe.numerics.cells import CELL, spread_cells
from clearfringe.numerics.kernels import in_bands, kernel, subroutine
from clearfringe.numerics.memory import empty_map
from clearfringe.numerics.trig import NAN, arctan2, cos_sin
from clearfringe.results.budget import Size

_FAINTEST = f32(1e-6)  # a coherence of 0 means no value


def summed_squares(sizes: list[Size], shape: tuple[int, ...], at_most: float) -> np.ndarray:
    """A float32 map, which is `at_most` where any of the sizes is NaN."""
    total, maps = empty_map(shape), [for_kernels(size) for size in sizes if isinstance(size, np.ndarray)]
    uniform = sum(size**2 for size in sizes if not isinstance(size, np.ndarray))

    def add_up(top: int, bottom: int) -> None:
        total[top:bottom] = min(uniform, at_most)
        for size in maps:
            _add_squares(size[top:bottom].ravel(), f32(at_most), total[top:bottom].ravel())

    in_bands(add_up, shape)
    return total


@kernel
def _add_squares(sizes: np.ndarray, at_most: f32, total: np.ndarray) -> None:
    for n in range(len(total)):
        more = total[n] + sizes[n] * sizes[n]
        total[n] = more if more < at_most else at_most


def steered_mean(
    wrapped: np.ndarray, variance: np.ndarray, down: np.ndarray, across: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The angle and length of the mean, weighted by the inverse variance. The slopes are given for each cell."""
    angle, length = empty_map(wrapped.shape), empty_map(wrapped.shape)
    in_bands(_average, wrapped.shape, wrapped, variance, down, across, angle, length)
    return angle, length


@subroutine
def _steer(slopes: np.ndarray, cells: np.ndarray, steering: np.ndarray) -> None:
    """The cosine and sine of a row of cells' slopes, at each pixel."""
    for x in range(len(slopes)):
        cells[0, x], cells[1, x] = cos_sin(slopes[x])
    spread_cells(cells[0], steering[0])
    spread_cells(cells[1], steering[1])


@subroutine
def _steered_sum(
    real: tuple[np.ndarray, ...],
    imag: tuple[np.ndarray, ...],
    cosine: np.ndarray,
    sine: np.ndarray,
    out_real: np.ndarray,
    out_imag: np.ndarray,
) -> None:
    """Five lines of phasors, each turned back by its distance from the middle one times the slope, and added."""
    (r0, r1, r2, r3, r4), (i0, i1, i2, i3, i4) = real, imag
    for x in range(len(out_real)):
        c, s = cosine[x], sine[x]
        out_real[x] = (
            r2[x]
            + c * (r3[x] + r1[x])
            + s * (i3[x] - i1[x])
            + (c * c - s * s) * (r4[x] + r0[x])
            + f32(2) * c * s * (i4[x] - i0[x])
        )
    for x in range(len(out_real)):
        c, s = cosine[x], sine[x]
        out_imag[x] = (
            i2[x]
            + c * (i3[x] + i1[x])
            - s * (r3[x] - r1[x])
            + (c * c - s * s) * (i4[x] + i0[x])
            - f32(2) * c * s * (r4[x] - r0[x])
        )


@subroutine
def _shifts(line: np.ndarray) -> tuple[np.ndarray, ...]:
    return line[0:], line[1:], line[2:], line[3:], line[4:]


@subroutine
def _rows(ring: np.ndarray, y: int) -> tuple[np.ndarray, ...]:
    return ring[(y - 2) % 5], ring[(y - 1) % 5], ring[y % 5], ring[(y + 1) % 5], ring[(y + 2) % 5]


@kernel
def _average(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    variance: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    guide: np.ndarray,
    coherence: np.ndarray,
) -> None:
    height, width = wrapped.shape
    line, ring = np.zeros((3, width + 4), np.float32), np.zeros((3, 5, width), np.float32)
    cells, steering = np.empty((2, down.shape[1]), f32), np.empty((2, 2, down.shape[1] * CELL), f32)
    lengthwise, sideways = steering[0], steering[1]
    for ahead in range(top - 2, bottom + 2):
        real, imag, total = ring[0, ahead % 5], ring[1, ahead % 5], ring[2, ahead % 5]
        if 0 <= ahead < height:
            angles, spreads, re, im, counted = wrapped[ahead], variance[ahead], line[0, 2:], line[1, 2:], line[2, 2:]
            for x in range(width):
                (c, s), known, w = cos_sin(angles[x]), abs(angles[x]) < np.inf, f32(1) / spreads[x]
                re[x], im[x], counted[x] = (
                    w * c if known else f32(0),
                    w * s if known else f32(0),
                    w if known else f32(0),
                )
            if ahead % CELL == 0 or ahead == top - 2:
                _steer(across[ahead // CELL], cells, sideways)
            _steered_sum(_shifts(line[0]), _shifts(line[1]), sideways[0], sideways[1], real, imag)
            w0, w1, w2, w3, w4 = _shifts(line[2])
            for x in range(width):
                total[x] = w0[x] + w1[x] + w2[x] + w3[x] + w4[x]
        else:
            ring[:, ahead % 5] = 0
        y = ahead - 2
        if y >= top:
            if y % CELL == 0 or y == top:
                _steer(down[y // CELL], cells, lengthwise)
            angle, length, angles = guide[y], coherence[y], wrapped[y]
            _steered_sum(_rows(ring[0], y), _rows(ring[1], y), lengthwise[0], lengthwise[1], length, angle)
            w0, w1, w2, w3, w4 = _rows(ring[2], y)
            for x in range(width):
                c, s, known = length[x], angle[x], abs(angles[x]) < np.inf
                direction, share = arctan2(s, c), np.sqrt(c * c + s * s) / (w0[x] + w1[x] + w2[x] + w3[x] + w4[x])
                angle[x], length[x] = direction if known else NAN, max(share, _FAINTEST) if known else f32(0)
