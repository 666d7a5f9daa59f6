"""Deciding where there are fringes.

A weak pixel among good ones stays, with a large sigma. An area goes only where the frames show that its fringes are
absent, or so faint in both modulation and contrast that they are stray light.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.numerics.cells import CELL, blur, cell_grid, fold_columns, lag_products, spread_cells, sum_cells
from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.ranks import median, quantile
from clearfringe.numerics.trig import NAN
from clearfringe.results import Budget, Diagnosis, ErrorTerm, Flag, Phasor, Sign, Source, View
from clearfringe.results.budget import WHOLE_VIEW, correlation_length
from clearfringe.results.flags import FLAGS

_STRAY, _FAINT = (
    0.1,
    0.36,
)  # shares of the expected modulation: always too little, and too little unless far above noise
_NO_FRINGES = FLAGS(Flag.NO_FRINGES)
_LEAST_MODULATION = f32(1e-3)  # of the noise: as good as none, but the noise in radians stays finite
_AROUND = np.ones((3, 3), np.uint8)


class Survey(NamedTuple):
    """Means over the unflagged pixels in every other row of each cell. The first three are weighted by precision."""

    background: np.ndarray
    power: np.ndarray  # of the modulation
    variance: np.ndarray  # of the phasor
    misfit: np.ndarray  # over the pixels whose samples are all good
    pixels: np.ndarray  # how many are unflagged
    whole: np.ndarray  # how many of those have only good samples


def survey(maps: Maps, flags: np.ndarray, largest_misfit: float) -> Survey:
    sums = cell_grid(6, flags.shape)
    in_bands(_survey, flags.shape, maps, flags, f32(largest_misfit), sums, align=CELL)
    weight = sums[2] + np.finfo(f32).tiny
    sums[2] = sums[4]
    sums[:3] /= weight
    sums[3] /= np.maximum(sums[5], 1)
    return Survey(*sums)


def excess_variance(cells: Survey, spare: int, correlation: float) -> np.ndarray:
    """By what factor each cell's residual exceeds the noise law beyond chance, as where something moved. At least 1."""
    if spare == 0:
        return np.ones_like(cells.misfit)
    total, count = cv2.blur(cells.misfit * cells.whole, (5, 3)), cv2.blur(cells.whole, (5, 3)) * f32(spare) + f32(0.1)
    chance = np.sqrt(count * f32(4**2 * 2 / 15 * (1 + 5 * correlation**2)))
    return np.maximum(total / (count + chance), 1)


def least_modulation(
    cells: Survey, maps: Maps, flags: np.ndarray, sample_noise: float, correlation: float, offsets: np.ndarray
) -> np.ndarray:
    """For each cell, the modulation below which a pixel is dropped."""
    noise = np.sqrt(cells.variance)
    modulation = np.sqrt(np.maximum(cells.power - 2 * cells.variance, 0))
    typical, contrast = _typical(cells, modulation)
    expected = np.minimum(typical, contrast * cells.background) if contrast else np.full_like(noise, typical)
    limit = np.minimum(np.maximum(10 * noise, _STRAY * expected), _FAINT * expected)
    # Near black, rounding and clipping fake some modulation, and so does taking off offsets that never got there.
    limit = np.maximum(limit, f32(min(2 * sample_noise, 0.06 * typical)))
    if offsets.any():
        limit[expected < 0.1 * typical] += np.ptp(offsets)

    # Near the noise, a cell's own power decides nothing, but fringes still add up across neighbouring cells.
    drowned = (modulation < 2 * noise) & (cells.pixels > 0)
    weak, strong = (modulation < limit) & ~drowned, (modulation > 1.7 * limit) & ~drowned
    if drowned.any():
        for level, chance in _coherent_modulation(maps, flags, drowned, correlation):
            most = (level + 3 * chance) * cells.variance
            present = (level > 4 * chance + 0.1 + correlation) & (most > limit**2)
            weak |= drowned & ~present & (most < np.maximum(limit, 0.09 * typical) ** 2)
            strong |= drowned & (most > (1.7 * limit) ** 2)
        if typical < 4 * sample_noise:  # in noise this strong, a few cells can seem empty by chance
            weak = cv2.morphologyEx(weak.view(np.uint8), cv2.MORPH_OPEN, _AROUND) > 0

    least = 0.15 * modulation - 3 * noise
    if weak.any():
        weak = ~_anchored(~weak & (cells.pixels > 0), strong & ~weak) & (cells.pixels > 0)
        rim = cv2.dilate(weak.view(np.uint8), _AROUND) > 0
        inside = cv2.erode((weak | (cells.pixels == 0)).view(np.uint8), _AROUND) > 0
        # A shadow's rim is settled pixel by pixel, on the raw modulation.
        brightest = cv2.dilate(modulation, np.ones((5, 5), np.uint8))
        least[rim] = np.maximum(np.minimum(3.5 * noise, 0.45 * brightest), cv2.dilate(limit * weak, _AROUND))[rim]
        least[weak] = np.maximum(4.5 * noise, 1.5 * limit)[weak]
        least[inside] = np.inf
    return least


def _typical(cells: Survey, modulation: np.ndarray) -> tuple[float, float]:
    """Modulation and contrast where the fringes are good. Contrast is 0 where the levels have no true zero."""
    sparse = np.s_[:: 1 + len(modulation) // 48, :: 1 + modulation.shape[1] // 48]
    modulation, background, variance = modulation[sparse], cells.background[sparse], cells.variance[sparse]
    lit = modulation**2 > 4 * variance
    lit = lit if lit.sum() >= 4 else cells.pixels[sparse] > 0
    if not lit.any():
        return 0.0, 0.0
    lit &= modulation >= 0.25 * quantile(modulation[lit], 0.97)
    typical, brightness = median(modulation[lit]), median(background[lit])
    return typical, typical / brightness if brightness > 0.3 * typical else 0.0


def _coherent_modulation(
    maps: Maps, flags: np.ndarray, among: np.ndarray, correlation: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The squared signal-to-noise ratio that these cells share, near and far, with its standard error."""
    usable = np.where((flags == 0) & (maps.modulation < 5 * maps.noise), maps.wrapped, NAN)
    phasor = among * sum_cells(usable, maps.modulation, maps.noise, np.zeros_like(usable)).phasor / CELL**2
    members = among.astype(f32)
    pairs = lag_products(members, 0) + lag_products(members, 1)
    products = [lag_products(phasor, axis) for axis in (0, 1)]
    for width in (2.5, 6.0):
        support = blur(pairs, width) + f32(1e-6)
        level = sum(abs(blur(product, width)) for product in products) / support
        # Under a dim surface's own modulation the products scatter more than under noise alone.
        scatter = (1 + 8 * correlation) * np.sqrt(2 / CELL**4 + 2 * level / CELL**2)
        yield level, scatter / np.sqrt(4 * np.pi * width**2 * support)


def _anchored(passable: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """The passable cells in or beside a solid patch that holds a strong one. Others passed by chance."""
    solid = cv2.morphologyEx(passable.view(np.uint8), cv2.MORPH_OPEN, _AROUND) | strong
    count, patches = cv2.connectedComponents(solid, connectivity=4)
    anchored = (np.bincount(patches[strong], minlength=count) > 0)[patches]
    return passable & (cv2.dilate(anchored.view(np.uint8), _AROUND) > 0)


def drop_weak(maps: Maps, flags: np.ndarray, least: np.ndarray, excess: np.ndarray) -> None:
    """Flag what is below `least`, and blank all that is flagged.

    The noise becomes radians, and the misfit the further radians that its cell's `excess` variance adds.
    """
    in_bands(_drop_weak, flags.shape, maps, flags, least, excess, align=CELL)


def as_phasor(maps: Maps, flags: np.ndarray, found: Diagnosis, misfits: bool = False) -> Phasor:
    """Of maps that `drop_weak` has been through."""
    budget = Budget.of(
        ErrorTerm(Source.NOISE, maps.noise, correlation_length(found.noise_correlation)),
        ErrorTerm(Source.MISFIT, maps.misfit if misfits else 0.0, 2 * CELL),
        ErrorTerm(Source.STEPS, found.doubt, WHOLE_VIEW),
    )
    sign, view = Sign.of_steps(found.bench.steps, found.steps_from), View.whole(flags.shape)
    return Phasor(maps.wrapped, maps.modulation, maps.background, flags, budget, sign, view, found)


@kernel
def _survey(top: int, bottom: int, maps: Maps, flags: np.ndarray, largest_misfit: f32, sums: np.ndarray) -> None:
    columns = np.zeros((6, sums.shape[2] * CELL), np.float32)
    brightness, power, precision, misfit, pixels, whole = (
        columns[0],
        columns[1],
        columns[2],
        columns[3],
        columns[4],
        columns[5],
    )
    for start in range(top, bottom, CELL):
        columns.fill(0)
        for y in range(start, min(start + CELL, bottom), 2):
            background, modulation, noise, chi, dropped = (
                maps.background[y],
                maps.modulation[y],
                maps.noise[y],
                maps.misfit[y],
                flags[y],
            )
            for x in range(len(dropped)):
                weight = f32(1) / noise[x] ** 2
                a, b = weight * background[x], weight * modulation[x] ** 2
                known = (dropped[x] == 0) & (b < np.inf)
                brightness[x] += a if known else f32(0)
                power[x] += b if known else f32(0)
                precision[x] += weight if known else f32(0)
                pixels[x] += f32(known)
            for x in range(len(dropped)):
                counts = f32((dropped[x] == 0) & (chi[x] < np.inf))
                misfit[x] += counts * (chi[x] if chi[x] < largest_misfit else largest_misfit)
                whole[x] += counts
        fold_columns(columns, sums, start // CELL)


@kernel
def _drop_weak(top: int, bottom: int, maps: Maps, flags: np.ndarray, least: np.ndarray, excess: np.ndarray) -> None:
    bar, factor = np.empty(least.shape[1] * CELL, np.float32), np.empty(least.shape[1] * CELL, np.float32)
    for y in range(top, bottom):
        if y % CELL == 0:
            spread_cells(least[y // CELL], bar)
            spread_cells(excess[y // CELL], factor)
            for x in range(len(factor)):
                factor[x] = np.sqrt(factor[x] - f32(1))
        modulation, wrapped, dropped = maps.modulation[y], maps.wrapped[y], flags[y]
        noise, misfit = maps.noise[y], maps.misfit[y]
        gaps = np.int32(0)
        for x in range(len(noise)):
            gaps |= np.int32((dropped[x] > 0) | ~(modulation[x] >= max(bar[x], _LEAST_MODULATION * noise[x])))
        for x in range(len(noise) if gaps else 0):
            dropped[x] = _NO_FRINGES if (dropped[x] == 0) & ~(modulation[x] >= bar[x]) else dropped[x]
        for x in range(len(noise) if gaps else 0):
            if dropped[x]:
                noise[x] = wrapped[x] = NAN
            else:
                modulation[x] = max(modulation[x], _LEAST_MODULATION * noise[x])
        for x in range(len(noise)):
            noise[x] /= modulation[x]
            misfit[x] = factor[x] * noise[x]
