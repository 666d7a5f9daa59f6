"""Finding the bench: start from an ideal one, and switch on each kind of fault only on evidence.

A small sample of pixels screens for faults from each distinct guess at the steps, and a large one measures them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clearfringe.demodulation.fitting.adjustment import Adjustment
from clearfringe.demodulation.fitting.faults import STEPS
from clearfringe.demodulation.fitting.nulled import among_rivals, is_nulled
from clearfringe.demodulation.fitting.odds import doubt_of_choice, doubt_of_sliding
from clearfringe.demodulation.fitting.resection import resect
from clearfringe.demodulation.fitting.sampling import Sampler, Triplets
from clearfringe.demodulation.fitting.search import Search
from clearfringe.demodulation.fitting.sharpness import refit_if_sharp
from clearfringe.demodulation.fitting.steps import aligned, direction, equal_steps, from_zero, guess_steps
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.demodulation.pixels.solver import is_nearly_linear
from clearfringe.demodulation.pixels.waveform import HIGHEST_ORDER
from clearfringe.numerics.ranks import median, quantile
from clearfringe.results import Bench

_SCREENING_SAMPLES = 780  # triplets times frames: the evidence for a fault grows with both
_FEWEST_TO_SCREEN, _FEWEST_TO_MEASURE = 56, 450  # triplets, which each frame's own terms need however many frames
_MOST_ADJUSTED = 40  # frames; the rest are resected
_NEARLY_EXPECTED = 0.25  # radians, within which a guess leads to the same fit as the equal or declared steps
_SAME_STEPS = 0.1  # radians
_MOSTLY_SOLVED = 0.8  # share of pixels with three good samples, below which half of the triplets lack a link
_COST_OF_A_FAULT = 0.1  # in log-likelihood a triplet, so that of two fits that are alike the simpler wins


class Fit(NamedTuple):
    bench: Bench
    doubt: float  # radians of phase error that the bench's own uncertainty causes
    disorder: float  # how little contrast and phase follow from the neighbours', noise aside; about 1 for no fringes
    nulled: bool = False  # the view holds only a short arc of the fringe
    few_fringes: bool = False
    rival_doubt: float = 0.0  # further radians, from other benches that so few fringes or good samples cannot exclude

    @property
    def all_doubt(self) -> float:
        return float(np.hypot(self.doubt, self.rival_doubt))


def screening_sample(sampler: Sampler, rails: Rails) -> Triplets:
    return sampler.triplets(_screened(len(sampler.frames)), rails)


def _screened(frames: int) -> int:
    return max(_SCREENING_SAMPLES // frames, _FEWEST_TO_SCREEN)


def fit_bench(
    sampler: Sampler, sample: Triplets, rails: Rails, declared: np.ndarray | None, finer: np.ndarray | None
) -> Fit:
    """The simplest bench that explains the frames, from the `declared` steps and a `finer` pattern's harmonics."""
    profile = np.zeros((0, 2)) if finer is None else finer
    frames = len(sampler.frames)
    count = _screened(frames)
    floor = min(0.0, quantile(sample.levels, 0.01))  # the links take logarithms of brightness
    unit = float(np.sqrt(2 * median(sample.levels.var(axis=0))))

    def scaled(sample: Triplets) -> Triplets:
        return replace(sample, levels=(sample.levels - floor) / unit, noise=sample.noise / unit)

    # Frames at regular intervals might all share one step.
    anchors = np.sort(np.random.default_rng(0).permutation(frames)[:_MOST_ADJUSTED])
    sample = scaled(sample)
    expected = None if declared is None else declared[anchors]
    if expected is not None and is_nulled(Adjustment(sample.of_frames(anchors), Bench.ideal(expected))):
        sample = scaled(sampler.triplets(max(2 * count, _FEWEST_TO_MEASURE // 2), rails))
        search, doubt = among_rivals(sample.of_frames(anchors), _faultless(expected, profile))
    else:
        search = _best_search(sample.of_frames(anchors), expected, profile)
        # Faint harmonics that the small sample can show at all, it has measured well enough.
        if all(fault[0].shared for fault in search.faults) and is_nearly_linear(search.adjustment.bench, 1):
            doubt = search.doubt(steps_known=declared is not None)
        else:
            sample = scaled(sampler.triplets(max(5 * count, _FEWEST_TO_MEASURE), rails))
            search.adjustment = Adjustment(sample.of_frames(anchors), search.adjustment.bench)
            search.select_faults()
            doubt = refit_if_sharp(search, steps_known=declared is not None)

    bench = search.adjustment.bench
    if frames > len(anchors):
        bench = resect(sample, search.adjustment, search.faults + ([STEPS] if declared is None else []), declared)
    if declared is None:
        bench = bench if direction(bench.steps) > 0 else bench.reversed()
        bench = replace(bench, steps=from_zero(bench.steps))
    orders = np.flatnonzero(bench.harmonics.any(axis=1)).max(initial=-1) + 1
    bench = replace(bench, offsets=bench.offsets * unit + floor * (1 - bench.gains), harmonics=bench.harmonics[:orders])
    fit = Fit(bench, doubt, search.adjustment.disorder, is_nulled(search.adjustment), not sample.has_many_fringes)
    is_clipped = np.mean(sample.usable.sum(axis=0) >= 3) < _MOSTLY_SOLVED
    if not (fit.few_fringes or is_clipped) or finer is not None:  # a coarse pattern only counts a finer one's turns
        return fit
    sliding = doubt_of_sliding(search, doubt, fit.nulled) if fit.few_fringes else 0.0
    return fit._replace(rival_doubt=float(np.hypot(doubt_of_choice(search, declared is not None), sliding)))


def _faultless(steps: np.ndarray, profile: np.ndarray) -> Bench:
    harmonics = np.zeros((HIGHEST_ORDER - 1, 2))
    harmonics[: len(profile)] = profile
    return replace(Bench.ideal(steps), harmonics=harmonics)


def _best_search(sample: Triplets, declared: np.ndarray | None, profile: np.ndarray) -> Search:
    """Follow each distinct start to its end: until its faults are corrected, the right one can fit worst."""
    expected = equal_steps(len(sample.levels)) if declared is None else declared
    guesses = [aligned(guess, expected) for guess in guess_steps(sample)] if declared is None else [expected]
    faultless = _faultless(expected, profile)
    if any(abs(guess - expected).max() < _NEARLY_EXPECTED for guess in guesses):
        search = Search(sample, expected, faultless, [])
        search.select_faults()
        return search
    searches: list[Search] = []
    reached: list[np.ndarray] = []
    for guess in guesses:
        search = Search(sample, guess, faultless, [STEPS])
        search.converge()
        steps = search.adjustment.bench.steps
        if all(abs(aligned(steps, other) - other).max() > _SAME_STEPS for other in reached):
            reached.append(steps)
            search.select_faults()
            searches.append(search)
    return min(searches, key=lambda search: search.adjustment.cost + _COST_OF_A_FAULT * len(search.faults))
