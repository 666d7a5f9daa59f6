"""Solving again the pixels that have a clipped, missing or impulse sample, without that sample.

A sample with residual r and leverage h is an outlier where r² / (1 - h) exceeds its variance many times. That is what
leaving it out would take off the chi-square: Baarda's data snooping.
"""

from collections import Counter

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels import _repair
from clearfringe.demodulation.pixels.borrowing import Loan, borrow
from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.demodulation.pixels.newton import Solution
from clearfringe.demodulation.pixels.rails import clipped_samples
from clearfringe.demodulation.pixels.solver import PixelSolver
from clearfringe.numerics.cells import CELL
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import wrap
from clearfringe.results import Flag

_OUTLIER = 5.0  # sigma
_CROWDED = 1.5  # excess variance of a cell, past which its pixels may misfit together, as where the part moved
_MOST_EXCUSED = 3.0  # excess variance by which the bar for an outlier may rise
_LONE_SAMPLE = 0.92  # share of a pixel's residual that an impulse or a passing shadow explains, and movement does not
_ONE_FRAME = 0.6  # share of the pixels that must agree on the frame, where five frames leave that test blind
_CLIPPED = 0.7  # sigma past the rail, by which the other samples must put a sample for it to count as clipped
_CONTRAST_DRIFT = 0.02  # share by which a lender's contrast may differ unseen, as with the camera's black level
_DEEPEST_TROUGH = 0.1  # of the background
_ROUGH = 0.4  # radians by which samples clipped to black can turn a dark pixel's first solution
_VAGUE = 9.0  # variance of a predicted sample over its own, past which it cannot vouch that a sample is not clipped
_FAR_NEARER = 3  # times nearer to the lenders' background than its rival, at which a reading stands
_IN_COMPANY = 0.2  # of its 3 × 3 pixels: at the tip of a bright patch one neighbour clips too, but not at an impulse
_SAMPLES_FOR_A_THREAD = 8_000  # each is solved several times over
_UNSOLVED = 2000.0  # variance of the phasor over a sample's, past which the samples do not determine it


def outlier_misfit(spare: np.ndarray | int) -> np.ndarray:
    """The chi-square that one outlying sample brings a pixel with this many more samples than three."""
    return _OUTLIER**2 - 3 + np.maximum(spare, 0) + np.sqrt(2 * np.maximum(spare, 0))


def find_suspects(solver: PixelSolver, maps: Maps, flags: np.ndarray, dark: float) -> np.ndarray:
    """Flat indices of the pixels that misfit or may be clipped, unless they never rise `dark` above the floor."""
    limit = f32(outlier_misfit(len(solver.frames) - 3))
    suspect = np.empty(flags.shape, bool)
    in_bands(_repair.mark_suspects, flags.shape, maps, flags, limit, f32(solver.rails.floor + dark), suspect)
    return np.flatnonzero(suspect)


def repair(solver: PixelSolver, pixels: np.ndarray, maps: Maps, flags: np.ndarray, excess: np.ndarray) -> Counter[str]:
    """Mend the suspect `pixels` that misfit by more than their cell's `excess` variance explains, or may be clipped.

    Flags those that are past mending, and counts the samples left out by their kind.
    """
    if len(solver.frames) == 3:  # they cannot misfit, so only a sample that is at a rail or missing can be mended
        pixels = pixels[solver.good_samples(pixels) < 3]
    y, x = np.divmod(pixels, flags.shape[1])
    misfit, excess = maps.misfit[y, x], excess[y // CELL, x // CELL]
    crowded, excess = excess > _CROWDED, np.minimum(excess, _MOST_EXCUSED)
    spared = misfit < f32(outlier_misfit(len(solver.frames) - 3)) * excess
    crowded &= ~spared
    crowded[crowded] = solver.good_samples(pixels[crowded]) == len(solver.frames)
    if crowded.any() and not _lone_samples_are_to_blame(solver, pixels[crowded]):
        spared |= crowded
    pixels, excess = pixels[~spared], excess[~spared]
    if not len(pixels):
        return Counter()
    borrowed = borrow(solver, pixels, maps, flags)

    def band(start: int, stop: int) -> Counter[str]:
        patients = (
            _Patients(solver, pixels[part], excess[part], Loan(*borrowed[:, part]))
            for part in solver.chunks(start, stop)
        )
        return sum((chunk.mend(maps, flags) for chunk in patients), Counter())

    return sum(in_bands(band, (len(pixels), len(solver.frames)), least=_SAMPLES_FOR_A_THREAD), Counter())


def _lone_samples_are_to_blame(solver: PixelSolver, pixels: np.ndarray) -> bool:
    points, levels = solver.gather(pixels[:: 1 + len(pixels) // 1000])
    found = solver.solve(levels, np.ones(levels.shape, bool), points)
    residual = levels - found.expected
    gains = _gain_without(residual, found)
    explained = median(gains.max(axis=0) / (np.sum(residual**2, axis=0) + np.finfo(f32).tiny))
    agreeing = np.bincount(gains.argmax(axis=0)).max() / levels.shape[1]
    return bool(explained > _LONE_SAMPLE and (len(levels) > 5 or agreeing > _ONE_FRAME))


def _gain_without(residual: np.ndarray, found: Solution) -> np.ndarray:
    """By how much each pixel's sum of squares would fall without each sample."""
    return residual**2 / np.maximum(1 - found.leverage, 0.05)


class _Patients:
    """A chunk of suspect pixels, with their samples (N, M) sorted into kinds."""

    def __init__(self, solver: PixelSolver, pixels: np.ndarray, excess: np.ndarray, loan: Loan) -> None:
        self.solver, self.pixels, self.excess = solver, pixels, excess
        self.points, self.levels = solver.gather(pixels)
        law, rails = solver.law, solver.rails
        self.variance = (law.read + law.shot * np.maximum(loan.background - law.black, 0)) * excess
        self.present, self.good = np.isfinite(self.levels), rails.hold(self.levels)
        high, low = self.levels >= rails.ceiling, self.levels <= rails.floor
        among_clipped = clipped_samples(solver.frames, self.points, rails)
        no_impulse = clipped_samples(solver.frames, self.points, rails, _IN_COMPANY)
        self.prior = self._prior(loan, overexposed=(high & no_impulse).any(axis=0) | (high.sum(axis=0) > 1))

        # Noise alone also reaches a rail now and then, and such a sample is better kept than guessed.
        found = solver.solve(self.levels, self.good, self.points, self.prior)
        surprise = (found.expected - self.levels) / np.sqrt(self.variance * (1 + abs(found.leverage)))
        untestable = found.leverage > _UNSOLVED
        blinded = high.sum(axis=0) > len(high) - 2
        vague = (found.leverage > _VAGUE) & (surprise > 1 - _OUTLIER)
        self.over = high & ((among_clipped & ((surprise > _CLIPPED) | vague | untestable)) | blinded)
        self.under = low & among_clipped & ((surprise < -_CLIPPED) | untestable)
        self.used = self.good | (self.present & ~self.over & ~self.under & (abs(surprise) < _OUTLIER - 1))
        # A loan that puts a clipped sample well within the rails is wrong, as a bright neighbour's is for dark print.
        denied = ~self.over & ~self.under & ~self.used & (self.used.sum(axis=0) < 3)
        self.contradicted = (high & among_clipped & denied).any(axis=0) | self._has_a_dimmer_reading(found, high, loan)
        self.darker_than_lent = (low & no_impulse & denied).any(axis=0)
        self.first_misfit = found.maps.misfit / excess

    def _prior(self, loan: Loan, overexposed: np.ndarray) -> np.ndarray:
        """The loan, weighted in samples.

        An overexposed pixel is brighter than those that can lend, so it borrows their contrast, which reflectance does
        not change. Two samples and a contrast allow two backgrounds, of which the higher explains the clipping. So the
        solver starts from the highest that the darkest sample allows.
        """
        by_contrast = overexposed & np.isfinite(loan.contrast_variance)
        levels = np.where(self.present, self.levels, self.solver.rails.ceiling)
        least = levels.mean(axis=0)
        start = np.maximum(levels.min(axis=0) / np.maximum(1 - loan.contrast, _DEEPEST_TROUGH), least)
        scatter = loan.background_variance + self.variance / 8
        contrast_scatter = (loan.contrast_variance + (_CONTRAST_DRIFT * loan.contrast) ** 2) * abs(least * start)
        return np.array(
            [
                np.where(by_contrast, start, loan.background),
                np.where(by_contrast, 0, self.variance / scatter),
                loan.contrast,
                np.where(by_contrast, self.variance / (contrast_scatter + self.variance / 8), 0),
            ],
            f32,
        )

    def _has_a_dimmer_reading(self, found: Solution, high: np.ndarray, loan: Loan) -> np.ndarray:
        """Where the lower of those backgrounds explains the clipping too, as when the good samples lie on one flank.

        The higher stands all the same if it is far nearer to the lenders' background.
        """
        twofold = (self.prior[3] > 0) & (self.good.sum(axis=0) <= 3)
        if twofold.any():
            levels, good, points, prior = (
                part.compress(twofold, axis=1) for part in (self.levels, self.good, self.points, self.prior)
            )
            ceiling, first = self.solver.rails.ceiling, Maps(*(plane[twofold] for plane in found.maps))
            prior[0] = ceiling / (1 + prior[2])  # the dimmest fringe that reaches the rail
            other = self.solver.solve(levels, good, points, prior)
            reaches = other.expected > ceiling - 3 * np.sqrt(self.variance[twofold] * (1 + abs(other.leverage)))
            fits = (reaches | ~high[:, twofold]).all(axis=0) & (other.maps.misfit < first.misfit + 3**2)
            differs = abs(wrap(other.maps.wrapped - first.wrapped)) * first.modulation > 2 * first.noise
            higher, lower = (abs(maps.background - loan.background[twofold]) for maps in (first, other.maps))
            twofold[twofold] = fits & differs & (_FAR_NEARER * higher > lower)
        return twofold

    def mend(self, maps: Maps, flags: np.ndarray) -> Counter[str]:
        found, spare = self._solve_without_outliers()
        clipped = self.over.any(axis=0) | self.contradicted
        glare = clipped & ~(self.levels < self.solver.rails.ceiling - 3 * np.sqrt(self.variance)).any(axis=0)
        determined = (found.maps.noise**2 < _UNSOLVED * self.variance) & (found.leverage.max(axis=0) < _UNSOLVED)
        _, _, contrast, credit = self.prior
        surplus = found.maps.modulation - contrast * found.maps.background
        determined &= (spare >= 0) | (credit * surplus**2 < self.variance)  # else no background gives that contrast
        unlit = (self.good.sum(axis=0) < 2) & self.under.any(axis=0)  # one lit sample gives only a sector
        solved = determined & (spare >= -1) & ~glare & ~unlit & ~self.contradicted & ~self.darker_than_lent
        # A missing sample may have been too bright, and then the neighbours' background is no guide.
        solved &= self._explains_clipping(found) & (self.present.sum(axis=0) >= 3)

        # With too few samples to tell which are wrong, the misfit goes into the pixel's error bar.
        misfit = found.maps.misfit / self.excess
        unsettled = (misfit > outlier_misfit(spare)) | ((spare < 2) & ((self.good & ~self.used).sum(axis=0) > 1))
        found.maps.noise[:] *= np.sqrt(np.where(unsettled, np.maximum(misfit, self.first_misfit), 1))
        maps.store(self.pixels[solved], Maps(*(plane[solved] for plane in found.maps)))

        reason = np.select(
            [clipped, ~self.present.all(axis=0), unlit], [Flag.SATURATED, Flag.MISSING, Flag.NO_FRINGES], 0
        )
        flags.ravel()[self.pixels[~solved]] = reason[~solved]
        # A pixel that is merely too dark keeps its first solution, as a rough one, and is judged with its neighbours.
        dark = self.pixels[~solved & (reason == 0)]
        maps.noise.ravel()[dark] = np.hypot(maps.noise.ravel()[dark], _ROUGH * maps.modulation.ravel()[dark])
        impulses = self.present & ~self.used & ~self.over & ~self.under
        kinds = {"over": self.over, "under": self.under & solved, "impulse": impulses}
        return Counter({kind: int(samples.sum()) for kind, samples in kinds.items()} | {"pixels": len(self.pixels)})

    def _explains_clipping(self, found: Solution) -> np.ndarray:
        """Two samples in a trough also fit a shallow fringe, which takes the clipped ones for impulses.

        But where most samples are at the ceiling, none is there by accident, and none had less light than a good one.
        """
        ceiling = self.solver.rails.ceiling
        high = self.levels >= ceiling
        least = np.where(self.over, np.where(self.good, self.levels, -np.inf).max(axis=0), ceiling)
        too_dark = high & (found.expected < least - 3 * np.sqrt(self.variance))
        return ~too_dark.any(axis=0) | (2 * high.sum(axis=0) <= len(high))

    def _solve_without_outliers(self) -> tuple[Solution, np.ndarray]:
        """Strike each pixel's worst sample while it is an outlier and two are to spare. Also returns how many are."""
        for strikes_left in reversed(range(2 + len(self.levels) // 5)):
            spare, prior = self.used.sum(axis=0) - 3, self.prior.copy()
            prior[1::2, (spare >= 1) | self.used.all(axis=0)] = 0
            found = self.solver.solve(self.levels, self.used, self.points, prior)
            residual = np.where(self.used, self.levels - found.expected, 0)
            energy = _gain_without(residual, found) / self.variance
            struck = np.flatnonzero((energy.max(axis=0) > _OUTLIER**2) & (spare >= 2))
            if not (len(struck) and strikes_left):
                break
            self.used[energy.argmax(axis=0)[struck], struck] = False
        return found, spare
