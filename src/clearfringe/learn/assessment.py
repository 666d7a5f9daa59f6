"""Judging a model on noisy data alone, by tests that no one trick can win.

Two looks with independent noise are each denoised as in use. Blurring makes them agree, but moves each away from the
other's raw values. Doing nothing keeps every defect, but leaves both figures high.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from clearfringe.denoising import Kind, Model, denoise_phasor
from clearfringe.denoising.grain import grain_of
from clearfringe.denoising.images import clean_image, fill_gaps
from clearfringe.denoising.model import Ensemble
from clearfringe.learn.looks import Look
from clearfringe.learn.material import Pair
from clearfringe.numerics.ranks import median

WORTHWHILE = 0.03  # of the error that is left: a smaller gain is not worth another model
# From here up, a figure may be lower than a rival's. The shipped model itself promises four fifths of a defect.
_ENOUGH_COVERED, _ENOUGH_KEPT = 0.93, 0.8
_CHANCE_COVERED, _CHANCE_KEPT = 0.01, 0.03  # what other held-out pixels would change them by
_PAIRS_WITH_DEFECTS = 4


class Score(NamedTuple):
    """The first two are RMS values in radians, or in an image's levels, with each pixel weighted by its precision."""

    disagreement: float  # of the two denoised looks
    distance: float  # of each from the other's raw values. Its square is the true error's plus a constant
    within_two_sigma: float | None  # the share of the disagreements, for a phasor
    defects_kept: float  # the share of their depth that added pits or scratches keep, whichever is less

    def gain_over(self, rival: "Score") -> float:
        """By what share its error is the smaller, and at most 0 unless it is no worse in either figure.

        The rival's random error has the variance disagreement² / 2, and the true error changes as the distance² does.
        """
        steadier = 1 - self.disagreement / rival.disagreement if rival.disagreement else 0.0
        nearer = (rival.distance**2 - self.distance**2) / rival.disagreement**2 if rival.disagreement else 0.0
        return max(steadier, nearer) if min(steadier, nearer) >= 0 else min(steadier, nearer)

    def beats(self, rival: "Score") -> bool:
        return not self.shortfalls(rival)

    def shortfalls(self, rival: "Score") -> list[str]:
        """Why it does not replace the rival, in words that follow its name."""
        covered, rivals_covered = (score.within_two_sigma or 0.0 for score in (self, rival))
        least_covered = min(_ENOUGH_COVERED, rivals_covered - _CHANCE_COVERED)
        least_kept = min(_ENOUGH_KEPT, rival.defects_kept - _CHANCE_KEPT)
        gain = self.gain_over(rival)
        change = f"gains only {gain:.1%} of the error" if gain >= 0 else "is worse in one of the first two columns"
        tests = {
            f"{change}, and must gain {WORTHWHILE:.0%}": gain > WORTHWHILE,
            f"has {covered:.1%} within 2 sigma, and must have {least_covered:.1%}": covered >= least_covered,
            f"keeps {self.defects_kept:.1%} of the defects, and must keep {least_kept:.1%}": (
                self.defects_kept >= least_kept
            ),
        }
        return [words for words, passed in tests.items() if not passed]


class Denoised(NamedTuple):
    values: np.ndarray  # levels, or a phasor of unit length
    sigma: np.ndarray | None = None


Denoiser = Callable[[Look], Denoised]


def denoiser_of(model: Model) -> Denoiser:
    """As `measure` and `denoise` use the model, guards and all."""

    def denoised(look: Look) -> Denoised:
        if model.kind is Kind.IMAGE:
            return Denoised(clean_image(look.values, Ensemble([model], views=1)))
        assert look.phasor
        clean = denoise_phasor(look.phasor, model)
        piston = np.angle(np.nansum(look.values * np.exp(-1j * look.phasor.wrapped)))
        return Denoised(np.exp(1j * (clean.wrapped + piston)), clean.sigma)

    return denoised


def score(denoised: Denoiser, pairs: Sequence[Pair]) -> Score:
    """Of the pixels that have a value in both looks of a pair."""
    total, disagreement, distance, covered = 0.0, 0.0, 0.0, []
    for raw in pairs:
        known = np.isfinite(raw[0].values) & np.isfinite(raw[1].values)
        weight = 1 / sum(_raw_sigma(look)[known].astype(float) ** 2 for look in raw)
        first, second = map(denoised, raw)
        apart = _gap(first.values, second.values)[known]
        total += np.sum(weight)
        disagreement += np.sum(weight * apart**2)
        for clean, other in ((first, raw[1]), (second, raw[0])):
            distance += np.sum(weight * _gap(clean.values, other.values)[known] ** 2) / 2
        if first.sigma is not None and second.sigma is not None:
            covered.append(abs(apart) < 2 * np.hypot(first.sigma, second.sigma)[known])
    some = [pair[0] for pair in pairs[:: -(-len(pairs) // _PAIRS_WITH_DEFECTS)]]
    return Score(
        float(np.sqrt(disagreement / total)),
        float(np.sqrt(distance / total)),
        float(np.concatenate(covered).mean()) if covered else None,
        defects_kept(denoised, some),
    )


def defects_kept(denoised: Denoiser, looks: Sequence[Look]) -> float:
    """The share of their depth that added pits keep, or that added scratches do: whichever is less."""
    seen, whole = np.zeros(2), np.zeros(2)
    for look in looks:
        known, plain = np.isfinite(look.values), denoised(look).values
        # A quarter of a turn at most, since a phase cannot show whether a deeper one goes up or down.
        unit = min(median(_raw_sigma(look)[known]), np.pi / 12 if look.noise else np.inf)
        for number, shape in enumerate((_pits, _scratches)):
            depth = np.float32(unit) * shape(*np.indices(known.shape, np.float32))
            marked = look.with_values(look.values * np.exp(1j * depth) if look.noise else look.values + depth)
            seen[number] += np.sum((_gap(denoised(marked).values, plain) * depth)[known]) / unit**2
            whole[number] += np.sum(depth[known] ** 2) / unit**2
    return float(np.min(seen[whole > 0] / whole[whole > 0], initial=1.0))


def _pits(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Four pixels across and 6 sigma deep."""
    return -6 * np.exp(-((x % 56 - 28) ** 2 + (y % 56 - 28) ** 2) / 6)


def _scratches(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Two pixels across and 4 sigma deep."""
    return np.float32(-4) * ((y + x // 2) % 60 < 2)


def _gap(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.angle(values * others.conj()) if np.iscomplexobj(values) else values - others


@np.errstate(divide="ignore", invalid="ignore")
def _raw_sigma(look: Look) -> np.ndarray:
    """In radians or levels. Rounding alone gives noise, so it is never 0."""
    if look.noise:
        return np.maximum(look.noise.size / abs(look.values), np.finfo(np.float32).eps)
    levels = fill_gaps(look.values)
    return np.full_like(levels, max(grain_of(levels).size, np.spacing(abs(levels).max() or np.float32(1))))
