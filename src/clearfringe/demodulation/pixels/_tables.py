"""The kernels of the tables, whose rows run from -π to π. Looking up is slow, so it has loops of its own."""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw, variance
from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import PI, TURN, principal


@kernel
def _find_rows(angles: np.ndarray, count: int, rows: np.ndarray, beyond: np.ndarray) -> None:
    """The nearest of `count` rows to each angle, and how many rows beyond it that lies. NaN gets the first."""
    per_radian = f32(count - 1) / TURN
    for x in range(len(angles)):
        place = (angles[x] + PI) * per_radian if abs(angles[x]) < f32(3.142) else f32(0)
        rows[x], beyond[x] = np.int32(np.rint(place)), place - np.rint(place)


@kernel
def subtract_ripple(top: int, bottom: int, wrapped: np.ndarray, table: np.ndarray) -> None:
    rows, ripple = np.empty(wrapped.shape[1], np.uint32), np.empty(wrapped.shape[1], f32)
    for y in range(top, bottom):
        angles = wrapped[y]
        _find_rows(angles, len(table), rows, ripple)
        for x in range(len(angles)):
            ripple[x] = table[rows[x]]
        for x in range(len(angles)):
            angles[x] = principal(angles[x] - ripple[x])


@kernel
def correct_three(
    top: int, bottom: int, frames: np.ndarray, table: np.ndarray, law: NoiseLaw, floor: f32, ceiling: f32, maps: Maps
) -> None:
    """A row of `table` holds the ripple and its change a row, 1 / |z|, b, and each sample's share in the noise."""
    width = frames.shape[2]
    rows, lines = np.empty(width, np.uint32), np.empty((6, width), f32)
    ripple, gain, shift, first, second, third = lines[0], lines[1], lines[2], lines[3], lines[4], lines[5]
    for y in range(top, bottom):
        background, modulation, angles = maps.background[y], maps.modulation[y], maps.wrapped[y]
        _find_rows(angles, len(table), rows, ripple)
        for x in range(width):
            row = rows[x]
            ripple[x], gain[x], shift[x] = table[row, 0] + ripple[x] * table[row, 1], table[row, 2], table[row, 3]
            first[x], second[x], third[x] = table[row, 4], table[row, 5], table[row, 6]
        for x in range(width):
            length = gain[x] * modulation[x]
            angles[x], modulation[x] = principal(angles[x] - ripple[x]), length
            background[x] -= length * shift[x]
        p, q, r, noise, misfit = frames[0, y], frames[1, y], frames[2, y], maps.noise[y], maps.misfit[y]
        for x in range(width):
            a, b, c = f32(p[x]), f32(q[x]), f32(r[x])
            noise[x] = np.sqrt(first[x] * variance(law, a) + second[x] * variance(law, b) + third[x] * variance(law, c))
            good = (floor < a) & (a < ceiling) & (floor < b) & (b < ceiling) & (floor < c) & (c < ceiling)
            misfit[x] = f32(0) if good else f32(np.inf)
