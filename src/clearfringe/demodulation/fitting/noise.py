"""Measuring the noise from what the fit leaves over, which assumes nothing about the surface.

A pixel with N good samples leaves a residual of N - 3 degrees of freedom. Its energy over that count is fitted as

    variance = read + shot · (level - black),

the photon transfer curve of EMVA 1288. The residual's correlation between pixels then says what kind of noise it is.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.fitting._adjustment import NO_DIAGONAL, inverse_roots
from clearfringe.demodulation.fitting.sampling import Sampler, centred
from clearfringe.demodulation.fitting.speckle import LINE, is_speckled, phase_scatter
from clearfringe.demodulation.pixels.maps import UNIT_LAW, NoiseLaw, position, variance
from clearfringe.demodulation.pixels.newton import Solution, solve_pixels
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.numerics.ranks import median, quantile
from clearfringe.results import Bench, CaptureError, Cause

_NEAR, _FAR = 1, 4  # lags in pixels: a camera's noise is alike at the first at most, and a misfit at both
_MOST_ALIKE = 0.99  # keeps something of the residual for the camera's noise
_MOST_CORRELATED = 0.9
_ALL_BUT = 0.3  # of the variance, left once a stray frame is taken out
_IMPULSE = 3.6  # standard deviations of the cube root of a chi-square: 1 in 6,000, by Wilson and Hilferty
_USUAL_SHOT = 0.7  # shot noise's share of the variance at a usual exposure
_DIM = 0.7  # of the background: where crests are clipped, the residual hears only levels below this
_BEYOND_CHANCE = 4  # standard errors: a false share of 1 % would outweigh all that denoising leaves
_ENOUGH_SPARE = 30  # pixels with a residual, which give the noise within an eighth
_FEWEST_HEARD = 8  # pixels, to tell the noise from
_CLIPPED = 0.05  # share of a frame, which is more than its impulses
_SURE_SLOPE = 3  # standard errors
_FEWEST_RUNGS = 3  # equal gaps between levels: a cosine sampled at quarter turns has two
_WIDEST_QUANTUM = 0.03  # of the modulation, where the levels are too sparse to show it

_OVEREXPOSED = "The frames are so overexposed that hardly a pixel keeps three samples. Shorten the exposure."
_CRUSHED = (
    "So much is clipped to black that hardly a pixel keeps three samples. "
    "Raise the camera's black level or the exposure, or take more steps."
)


class Noise(NamedTuple):
    law: NoiseLaw
    typical: float  # standard deviation of a sample among the fringes
    swing: float  # their typical amplitude over the frames
    quantum: float
    correlation: float
    persistent_share: float
    streaked_share: float
    speckle: float  # how many times the law's variance the phasor has, at least 1
    stray_frame: int | None  # one that alone causes most of the residual


class _Draw(NamedTuple):
    levels: np.ndarray
    used: np.ndarray
    solution: Solution


def measure_noise(sampler: Sampler, bench: Bench, rails: Rails, nulled: bool = False) -> Noise:
    """The noise law, from pixels among the fringes and elsewhere alike, and how neighbours' noise is related."""
    count = int(np.clip(3600 / max(len(bench.steps) - 3, 1), 300, 4000))
    points = np.concatenate([sampler.near_active(count), sampler.probes[:, : count // 4]], axis=1)
    directions = np.tile(np.eye(2, dtype=int), points.shape[1] // 2 + 1)[:, : points.shape[1]]

    def draw(lag: int, size: int | None = None, law: NoiseLaw = UNIT_LAW) -> _Draw:
        """Alternate points are displaced down and across."""
        moved = points[:, :size] + lag * directions[:, :size]
        levels = sampler.at(moved).astype(f32)
        used = np.isfinite(levels) & ~sampler.clipped(moved, rails)
        return _Draw(levels, used, solve_pixels(levels, used, position(moved, sampler.shape), bench, law))

    here, distant = draw(0), draw(_FAR, count // 2)
    maps = here.solution.maps
    spare = here.used.sum(axis=0) - 3
    if np.count_nonzero(spare[:count] > 0) > _ENOUGH_SPARE:
        # A sample shows in the residual by 1 - leverage, so under harmonics that is mostly the noise of the flat parts.
        shares = here.used * np.clip(1 - here.solution.leverage, 1e-3, 1)
        energy, level = maps.misfit, np.sum(shares * here.solution.expected, axis=0) / (shares.sum(axis=0) + 1e-9)
        centre, near, far = (_residual(pixels, count // 2) for pixels in (here, draw(_NEAR, count // 2), distant))
        persistent, along_one = sorted(_likeness(centre[:, axis::2], far[:, axis::2]) for axis in (0, 1))
        streaked = along_one - persistent
        correlation = max(0.0, (_likeness(centre, near) - persistent - streaked / 2) / (1 - along_one))
    else:
        energy, level, correlation = _between_neighbours(here, draw(1), draw(2), count, bench)
        spare, persistent, streaked = np.isfinite(energy).astype(int), 0.0, 0.0

    swings = np.sqrt(2 * np.mean(centred(here.levels[:, :count].astype(float)) ** 2, axis=0))
    swing = median(swings) or float(swings.max())
    known = (spare > 0) & (maps.modulation > 1e-4 * swing)
    if known.sum() < _FEWEST_HEARD:
        _refuse_clipped(here.levels[:, :count], rails)
    quantum = _quantum(here.levels, swing)
    least = max(quantum**2 / 12, (1e-4 * swing) ** 2)  # what rounding adds, to whole levels or to float32
    # Shot noise follows the levels that the residual hears. Where misfit outweighs it, it follows the background.
    laws = [_fit_law(energy[known], spare[known], by[known], least) for by in (level, maps.background)]
    law, _ = min(laws, key=lambda fitted: fitted[1])
    among_fringes = level[:count][known[:count] | ~known[:count].any()]
    heard, light = median(among_fringes), median(maps.background[:count])
    if nulled or heard < _DIM * light:
        law = _with_usual_shot(law, f32(heard))
    typical = variance(law, f32(light))
    speckle = 1.0
    if is_speckled(maps, distant.solution.maps, np.sqrt(typical / len(bench.steps))):
        speckle = phase_scatter([draw(lag, count, law).solution.maps for lag in LINE])
    return Noise(
        law,
        float(np.sqrt(typical)),
        swing,
        quantum,
        min(correlation, _MOST_CORRELATED),
        persistent / speckle,
        streaked / speckle,
        speckle,
        _stray_frame(here, count),
    )


def _refuse_clipped(levels: np.ndarray, rails: Rails) -> None:
    """Where too few pixels can tell the noise, because most frames are clipped. One blank frame is another fault."""
    for clipped, advice in ((levels >= rails.ceiling, _OVEREXPOSED), (levels <= rails.floor, _CRUSHED)):
        if median(clipped.mean(axis=1)) > _CLIPPED:
            raise CaptureError(advice, Cause.NO_FRINGES)


def _with_usual_shot(law: NoiseLaw, heard: f32) -> NoiseLaw:
    """Where every residual is of about the level `heard`. The phase rests on brighter samples, seldom as quiet."""
    there = variance(law, heard)
    if heard > 0 and law.shot < (usual := _USUAL_SHOT * there / heard):
        return NoiseLaw(f32(there), f32(usual), heard)
    return law


def _quantum(levels: np.ndarray, swing: float) -> float:
    """The gap between neighbouring levels. A pattern that repeats after a few pixels skips most, at uneven gaps."""
    gaps = np.diff(np.sort(levels[np.isfinite(levels)][:2000]))
    gaps = gaps[gaps > 0]
    smallest = float(gaps.min(initial=np.inf))
    is_a_ladder = len(gaps) >= _FEWEST_RUNGS and quantile(gaps, 0.75) < 1.01 * smallest
    return smallest if is_a_ladder else min(smallest, _WIDEST_QUANTUM * swing)


def _stray_frame(pixels: _Draw, count: int) -> int | None:
    """With fewer than six samples in a pixel, the residual has too few directions to single one out."""
    frames = len(pixels.levels)
    if quantile(pixels.used[:, :count].sum(axis=0), 0.75) < 6:
        return None
    energy = _residual(pixels, count) ** 2
    explained = np.sum(energy / np.maximum(1 - pixels.solution.leverage[:, :count], 0.05), axis=1)
    shares = explained / (energy.sum() + 1e-300)
    return int(shares.argmax()) if (1 - shares.max()) / (frames - 4) < _ALL_BUT / (frames - 3) else None


def _residual(pixels: _Draw, count: int) -> np.ndarray:
    """Of the first `count` pixels, scaled to at most 1, with impulses cut down to that."""
    residual = np.where(pixels.used, pixels.levels - pixels.solution.expected, 0)[:, :count].astype(float)
    return (residual / (4 * np.linalg.norm(residual) / np.sqrt(residual.size) + 1e-300)).clip(-1, 1)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two residuals, shrunk to nothing where chance would give it."""
    products = np.einsum("nm,nm->m", first, second)
    total, chance = float(products.sum()), _BEYOND_CHANCE * float(np.linalg.norm(products))
    if total <= chance:
        return 0.0
    return min((total - chance**2 / total) / float(np.linalg.norm(first) * np.linalg.norm(second)), _MOST_ALIKE)


def _between_neighbours(
    here: _Draw, near: _Draw, far: _Draw, count: int, bench: Bench
) -> tuple[np.ndarray, np.ndarray, float]:
    """Three frames leave no residual, so compare neighbours in whichever of brightness and contrast is the steadier.

    Returns each point's squared difference in units of a sample's variance, the mean level of the samples as they
    weigh in it, and the correlation of the noise.
    """
    maps = here.solution.maps
    contrast = median(maps.modulation[:count] / np.maximum(maps.background[:count], maps.modulation[:count] + 1e-30))

    def energy(other: _Draw, a: float, b: float) -> np.ndarray:
        first, second = (a * d.solution.maps.background + b * d.solution.maps.modulation for d in (here, other))
        spread = np.array([a * a, 2 * a * b, b * b]) @ (here.solution.covariance + other.solution.covariance)
        solved = (here.used.sum(axis=0) >= 3) & (other.used.sum(axis=0) >= 3)
        return np.where(solved, (first - second).astype(float) ** 2 / spread, np.nan)

    def typical(values: np.ndarray) -> float:
        values = np.sort(values[:count][np.isfinite(values[:count])])
        return float(values[: len(values) * 9 // 10].sum() / max(len(values), 1)) + 1e-300

    blend = min(((1.0, 0.0), (-contrast, 1.0)), key=lambda blend: typical(energy(far, *blend)))
    distant = energy(far, *blend)
    level = (_level_heard(here, *blend, bench) + _level_heard(far, *blend, bench)) / 2
    return distant, level, max(0.0, 0.92 - typical(energy(near, *blend)) / typical(distant))


def _level_heard(pixels: _Draw, a: float, b: float, bench: Bench) -> np.ndarray:
    """The mean of each pixel's levels, as their variances weigh in that of `a · background + b · modulation`."""
    value, slope = waveform(pixels.solution.maps.wrapped + bench.steps[:, None], bench.harmonics)
    design = pixels.used * np.array([np.ones(value.shape), value, slope])
    roots = inverse_roots(np.einsum("inm,jnm->ijm", design, design), NO_DIAGONAL)
    weights = np.einsum("inm,im->nm", design, np.einsum("ijm,jm->im", roots, a * roots[0] + b * roots[1])) ** 2 + 1e-12
    return np.sum(weights * pixels.solution.expected, axis=0) / weights.sum(axis=0)


def _fit_law(energy: np.ndarray, spare: np.ndarray, level: np.ndarray, least: float) -> tuple[NoiseLaw, float]:
    """Fit `energy / spare` as a rising line in `level`, leaving out what only an impulse explains.

    Also returns the deviance, which is lower for a likelier law.
    """
    if len(energy) < _FEWEST_HEARD:
        return NoiseLaw(f32(least), f32(0), f32(0)), 0.0
    black = quantile(level, 0.02)
    observed, level = energy / spare, np.maximum(level - black, 0).astype(float)
    spread = 2 / (9 * np.arange(1, spare.max() + 1))
    limit = ((1 - spread + _IMPULSE * np.sqrt(spread)) ** 3)[spare - 1]
    read, shot = max(quantile(observed, 0.7), least), 0.0
    for _ in range(3):
        expected = read + shot * level
        weight = spare * (observed < limit * expected) * (read / expected) ** 2 + 1e-300
        mean, centre = weight @ observed / weight.sum(), weight @ level / weight.sum()
        moment = weight * (level - centre)
        lever = moment @ (level - centre) + 1e-300
        slope = moment @ observed / lever
        # Where all points are about as bright, the slope is mere chance, and would be carried out to crest and trough.
        slope *= max(0, 1 - _SURE_SLOPE**2 * 2 * read**2 / (slope**2 * lever + 1e-300))
        slope *= lever > read * weight.sum()  # levels that differ only by their noise
        shot = float(min(max(slope, 0), 0.97 * mean / (centre + 1e-300)))
        read = max(float(mean - shot * centre), least)
    expected = read + shot * level
    deviance = spare @ (np.log(expected) + np.minimum(observed / expected, limit))
    return NoiseLaw(f32(read), f32(shot), f32(black)), float(deviance)
