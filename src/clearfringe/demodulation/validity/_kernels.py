"""The passes over the pixels: summing them into cells, and dropping those below their cell's bar."""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.numerics.cells import CELL, fold_columns, spread_cells
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import NAN, cos_sin, principal
from clearfringe.results import Flag
from clearfringe.results.flags import FLAGS

_NO_FRINGES = FLAGS(Flag.NO_FRINGES)
_LEAST_MODULATION = f32(1e-3)  # of the noise: as good as none, but the noise in radians stays finite


@kernel
def sum_survey(top: int, bottom: int, maps: Maps, flags: np.ndarray, largest_misfit: f32, sums: np.ndarray) -> None:
    columns = np.zeros((6, sums.shape[2] * CELL), np.float32)
    brightness, power, precision = columns[0], columns[1], columns[2]
    misfit, pixels, whole = columns[3], columns[4], columns[5]
    for start in range(top, bottom, CELL):
        columns.fill(0)
        for y in range(start, min(start + CELL, bottom)):
            background, modulation, noise = maps.background[y], maps.modulation[y], maps.noise[y]
            chi, dropped = maps.misfit[y], flags[y]
            for x in range(len(dropped)):
                weight = f32(1) / noise[x] ** 2
                a, b = weight * background[x], weight * modulation[x] ** 2
                known = (dropped[x] == 0) & (b < np.inf)
                brightness[x] += a if known else f32(0)
                power[x] += b if known else f32(0)
                precision[x] += weight if known else f32(0)
                pixels[x] += f32(known)
            for x in range(len(dropped) if largest_misfit else 0):
                counts = f32((dropped[x] == 0) & (chi[x] < np.inf))
                misfit[x] += counts * (chi[x] if chi[x] < largest_misfit else largest_misfit)
                whole[x] += counts
        fold_columns(columns, sums, start // CELL)


@kernel
def sum_faint(
    top: int, bottom: int, maps: Maps, flags: np.ndarray, among: np.ndarray, largest: f32, sums: np.ndarray
) -> None:
    """Each cell's sum (2, ...) of the unflagged phasors over their noise that are below `largest`, in rows `among`."""
    columns = np.zeros((2, sums.shape[2] * CELL), np.float32)
    real, imag = columns[0], columns[1]
    for start in range(top, bottom, CELL):
        columns.fill(0)
        for y in range(start, min(start + CELL, bottom) if among[start // CELL] else start):
            wrapped, modulation, noise, dropped = maps.wrapped[y], maps.modulation[y], maps.noise[y], flags[y]
            for x in range(len(dropped)):
                (cosine, sine), length = cos_sin(wrapped[x]), modulation[x] / noise[x]
                counts = (dropped[x] == 0) & (length < largest)
                real[x] += length * cosine if counts else f32(0)
                imag[x] += length * sine if counts else f32(0)
        fold_columns(columns, sums, start // CELL)


@kernel
def drop_weak(
    top: int, bottom: int, maps: Maps, flags: np.ndarray, least: np.ndarray, excess: np.ndarray, with_misfit: bool
) -> None:
    bar, factor = np.empty(least.shape[1] * CELL, np.float32), np.empty(least.shape[1] * CELL, np.float32)
    for y in range(top, bottom):
        if y % CELL == 0:
            spread_cells(least[y // CELL], bar)
        if y % CELL == 0 and with_misfit:
            spread_cells(excess[y // CELL], factor)
            for x in range(len(factor)):
                factor[x] = np.sqrt(factor[x] - f32(1))
        modulation, wrapped, dropped = maps.modulation[y], maps.wrapped[y], flags[y]
        noise, misfit = maps.noise[y], maps.misfit[y]
        gaps = np.int32(0)
        for x in range(len(noise)):
            gaps |= np.int32((dropped[x] > 0) | ~(modulation[x] >= max(bar[x], _LEAST_MODULATION * noise[x])))
        if gaps:
            _blank(bar, modulation, wrapped, noise, dropped)
        for x in range(len(noise)):
            noise[x] /= modulation[x]
        for x in range(len(noise) if with_misfit else 0):
            misfit[x] = factor[x] * noise[x]


@subroutine
def _blank(
    bar: np.ndarray, modulation: np.ndarray, wrapped: np.ndarray, noise: np.ndarray, dropped: np.ndarray
) -> None:
    """Every pixel is written, since some processors are slow to store only a part of a vector."""
    for x in range(len(dropped)):
        dropped[x] |= _NO_FRINGES * FLAGS((dropped[x] == 0) & ~(modulation[x] >= bar[x]))
    for x in range(len(dropped)):
        blank = NAN if dropped[x] else f32(0)
        length, spread = modulation[x], noise[x] + blank
        least = _LEAST_MODULATION * spread
        wrapped[x], noise[x], modulation[x] = wrapped[x] + blank, spread, least if length < least else length


@kernel
def cell_slopes(
    wrapped: np.ndarray, rows: np.ndarray, columns: np.ndarray, roughest: float
) -> tuple[np.ndarray, np.ndarray]:
    """These cells' mean turns a pixel, across plus i times down, and in which they scatter by `roughest` or more."""
    slope, rough = np.zeros(len(rows), np.complex64), np.empty(len(rows), np.bool_)
    for k in range(len(rows)):
        top, left = min(CELL * rows[k], len(wrapped) - CELL), min(CELL * columns[k], wrapped.shape[1] - CELL)
        cell = wrapped[top : top + CELL, left : left + CELL]
        across = down = across_squared = down_squared = f32(0)
        for i in range(CELL):
            for j in range(CELL - 1):
                a, d = principal(cell[i, j + 1] - cell[i, j]), principal(cell[j + 1, i] - cell[j, i])
                across, across_squared, down, down_squared = (
                    across + a,
                    across_squared + a * a,
                    down + d,
                    down_squared + d * d,
                )
        count = CELL * (CELL - 1)
        scatter = max(across_squared - across**2 / count, down_squared - down**2 / count) / count
        slope[k] = complex(across, down) / count if abs(across + down) < np.inf else 0
        rough[k] = not scatter < roughest**2
    return slope, rough
