"""The kernels of the tables, whose rows run from -π to π. Looking up is slow, so it has loops of its own."""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels._linear import Limits, is_clipped, mark_lit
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
    """A row of `table` holds the ripple, and its change from row to row."""
    rows, ripple = np.empty(wrapped.shape[1], np.uint32), np.empty(wrapped.shape[1], f32)
    for y in range(top, bottom):
        angles = wrapped[y]
        _find_rows(angles, len(table), rows, ripple)
        for x in range(len(angles)):
            ripple[x] = table[rows[x], 0] + ripple[x] * table[rows[x], 1]
        for x in range(len(angles)):
            angles[x] = principal(angles[x] - ripple[x])


@kernel
def _look_up(table: np.ndarray, rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for x in range(len(rows)):
        first[x], second[x] = table[rows[x], 0], table[rows[x], 1]


@kernel
def correct(
    top: int,
    bottom: int,
    frames: np.ndarray,
    tables: np.ndarray,
    gains: np.ndarray,
    law: NoiseLaw,
    least_signal: f32,
    limits: Limits,
    maps: Maps,
) -> None:
    """The first table holds 1 / |z| and b. Each frame's then holds its fringe, and its squared pull on the phase."""
    count, _, width = frames.shape
    places, lit, lines = np.empty(width, np.uint32), np.empty(width, np.uint8), np.empty((3, width), f32)
    first, second, railed = lines[0], lines[1], lines[2]
    for y in range(top, bottom):
        start, stop = mark_lit(maps, y, law, least_signal, lit)
        background, modulation, rows = (
            maps.background[y, start:stop],
            maps.modulation[y, start:stop],
            places[start:stop],
        )
        noise, misfit = maps.noise[y, start:stop], maps.misfit[y, start:stop]
        _find_rows(maps.wrapped[y, start:stop], tables.shape[1], rows, first)
        _look_up(tables[0], rows, first, second)
        for x in range(len(rows)):
            length = first[x] * modulation[x]
            background[x], modulation[x] = background[x] - length * second[x], length
            noise[x] = misfit[x] = railed[x] = 0
        for n in range(count):
            _look_up(tables[1 + n], rows, first, second)
            levels, gain = frames[n, y, start:stop], gains[n]
            for x in range(len(rows)):
                level, expected = f32(levels[x]), gain * background[x] + modulation[x] * first[x]
                noise[x] += second[x] * variance(law, expected)
                misfit[x] += (level - expected) ** 2
                railed[x] += f32((level <= limits.floor) | (level >= limits.ceiling))
        heard = f32(count > 3)  # the misfit of three frames is only the table's
        for x in range(len(rows)):
            spread, chi = np.sqrt(noise[x]), heard * misfit[x] / variance(law, background[x])
            clipped = (railed[x] > 0) & is_clipped(background[x], modulation[x], spread, limits)
            noise[x], misfit[x] = spread, f32(np.inf) if clipped else chi
