"""The mean of 5 x 5 phasors along a slope, as one pass across and one down."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.cells import CELL, spread_cells
from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.trig import NAN, arctan2, cos_sin


def steered_mean(
    wrapped: np.ndarray, weight: np.ndarray, down: np.ndarray, across: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean's angle and length. The slopes are given for each cell."""
    angle, length = np.empty(wrapped.shape, f32), np.empty(wrapped.shape, f32)
    steering = np.stack([np.cos(across), np.sin(across), np.cos(down), np.sin(down)])
    in_bands(_average, wrapped.shape, wrapped, weight, steering, angle, length)
    return angle, length


@kernel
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


@kernel
def _shifts(line: np.ndarray) -> tuple[np.ndarray, ...]:
    return line[0:], line[1:], line[2:], line[3:], line[4:]


@kernel
def _rows(ring: np.ndarray, y: int) -> tuple[np.ndarray, ...]:
    return ring[(y - 2) % 5], ring[(y - 1) % 5], ring[y % 5], ring[(y + 1) % 5], ring[(y + 2) % 5]


@kernel
def _average(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    weight: np.ndarray,
    steering: np.ndarray,
    guide: np.ndarray,
    coherence: np.ndarray,
) -> None:
    height, width = wrapped.shape
    line, ring = np.zeros((3, width + 4), np.float32), np.zeros((3, 5, width), np.float32)
    cosine, sine = np.empty(steering.shape[2] * CELL, np.float32), np.empty(steering.shape[2] * CELL, np.float32)
    for ahead in range(top - 2, bottom + 2):
        real, imag, total = ring[0, ahead % 5], ring[1, ahead % 5], ring[2, ahead % 5]
        if 0 <= ahead < height:
            angles, weights, re, im, counted = wrapped[ahead], weight[ahead], line[0, 2:], line[1, 2:], line[2, 2:]
            for x in range(width):
                (c, s), known, w = cos_sin(angles[x]), abs(angles[x]) < np.inf, weights[x]
                re[x], im[x], counted[x] = (
                    w * c if known else f32(0),
                    w * s if known else f32(0),
                    w if known else f32(0),
                )
            spread_cells(steering[0, ahead // CELL], cosine)
            spread_cells(steering[1, ahead // CELL], sine)
            _steered_sum(_shifts(line[0]), _shifts(line[1]), cosine, sine, real, imag)
            w0, w1, w2, w3, w4 = _shifts(line[2])
            for x in range(width):
                total[x] = w0[x] + w1[x] + w2[x] + w3[x] + w4[x]
        else:
            ring[:, ahead % 5] = 0
        y = ahead - 2
        if y >= top:
            spread_cells(steering[2, y // CELL], cosine)
            spread_cells(steering[3, y // CELL], sine)
            angle, length, angles = guide[y], coherence[y], wrapped[y]
            _steered_sum(_rows(ring[0], y), _rows(ring[1], y), cosine, sine, length, angle)
            w0, w1, w2, w3, w4 = _rows(ring[2], y)
            for x in range(width):
                c, s, known = length[x], angle[x], abs(angles[x]) < np.inf
                direction, share = arctan2(s, c), np.sqrt(c * c + s * s) / (w0[x] + w1[x] + w2[x] + w3[x] + w4[x])
                angle[x], length[x] = direction if known else NAN, share if known else f32(0)
