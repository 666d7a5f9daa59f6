"""The kernels of the tables, whose rows run from -π to π. Looking up is slow, so it has loops of its own."""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels._linear import Limits, is_clipped, mark_lit
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw, variance
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import PI, TURN, principal


@subroutine
def _find_rows(angles: np.ndarray, count: int, rows: np.ndarray, beyond: np.ndarray) -> None:
    """The nearest of `count` rows to each angle, and how many rows beyond it that lies. NaN gets the first."""
    per_radian = f32(count - 1) / TURN
    for x in range(len(angles)):
        place = (angles[x] + PI) * per_radian if abs(angles[x]) < f32(3.142) else f32(0)
        rows[x], beyond[x] = np.int32(np.rint(place)), place - np.rint(place)


@subroutine
def _look_up(table: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """These rows of a table with two columns, one after the other. A row moves as one number."""
    source, target = table.ravel().view(np.uint64), found.view(np.uint64)
    for x in range(len(rows)):
        target[x] = source[rows[x]]


@kernel
def subtract_ripple(top: int, bottom: int, wrapped: np.ndarray, table: np.ndarray) -> None:
    """A row of `table` holds the ripple, and its change from row to row."""
    width = wrapped.shape[1]
    rows, beyond, found = np.empty(width, np.uint32), np.empty(width, f32), np.empty(2 * width, f32)
    for y in range(top, bottom):
        angles = wrapped[y]
        _find_rows(angles, len(table), rows, beyond)
        _look_up(table, rows, found)
        for x in range(width):
            angles[x] = principal(angles[x] - found[2 * x] - beyond[x] * found[2 * x + 1])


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
    places, lit = np.empty(width, np.uint32), np.empty(width, np.uint8)
    found, railed = np.empty(2 * width, f32), np.empty(width, f32)
    for y in range(top, bottom):
        start, stop = mark_lit(maps, y, law, least_signal, lit)
        background, modulation, rows = (
            maps.background[y, start:stop],
            maps.modulation[y, start:stop],
            places[start:stop],
        )
        noise, misfit = maps.noise[y, start:stop], maps.misfit[y, start:stop]
        _find_rows(maps.wrapped[y, start:stop], tables.shape[1], rows, found)
        _look_up(tables[0], rows, found)
        for x in range(len(rows)):
            length = found[2 * x] * modulation[x]
            background[x], modulation[x] = background[x] - length * found[2 * x + 1], length
            noise[x] = misfit[x] = railed[x] = 0
        for n in range(count):
            _look_up(tables[1 + n], rows, found)
            levels, gain = frames[n, y, start:stop], gains[n]
            for x in range(len(rows)):
                level, expected = f32(levels[x]), gain * background[x] + modulation[x] * found[2 * x]
                noise[x] += found[2 * x + 1] * variance(law, expected)
                misfit[x] += (level - expected) ** 2
                railed[x] += f32((level <= limits.floor) | (level >= limits.ceiling))
        heard = f32(count > 3)  # the misfit of three frames is only the table's
        for x in range(len(rows)):
            spread, chi = np.sqrt(noise[x]), heard * misfit[x] / variance(law, background[x])
            clipped = (railed[x] > 0) & is_clipped(background[x], modulation[x], spread, limits)
            noise[x], misfit[x] = spread, f32(np.inf) if clipped else chi
