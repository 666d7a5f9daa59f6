"""Finding the bench: start from an ideal one, and switch on each kind of fault only on evidence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clearfringe.demodulation.fitting.adjustment import Adjustment, Equations, Term
from clearfringe.demodulation.fitting.sampling import Sampler, Triplets
from clearfringe.demodulation.fitting.steps import aligned, direction, equal_steps, from_zero, guess_steps
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.demodulation.pixels.ripple import is_nearly_linear
from clearfringe.numerics.ranks import median, quantile
from clearfringe.results import Bench

Fault = tuple[Term, ...]

_STEPS: Fault = (Term("steps"),)
_FLICKER: Fault = (Term("gains"),)
_AMBIENT: Fault = (Term("offsets"),)
_FADING: Fault = (Term("contrasts"),)
_VIBRATION: Fault = (Term("tilts", 0), Term("tilts", 1))


def _harmonics(column: int, *orders: int) -> Fault:
    return tuple(Term("harmonics", column, order) for order in orders)


# A response curve keeps the fringe symmetric. A projector's dither or lopsided blur does not.
_RESPONSE = [_harmonics(0, 2, 3), _harmonics(0, 4, 5)]
_FINE_RESPONSE = [_harmonics(0, 6, 7, 8, 9), _harmonics(1, 2, 3), _harmonics(1, 4, 5), _harmonics(1, 6, 7, 8, 9)]

# How far a term plausibly strays, with the modulation as the unit of level. It decides only what the frames leave open.
_PLAUSIBLE = {"steps": 1.0, "gains": 0.2, "offsets": 0.3, "contrasts": 0.2, "tilts": 1.0, "harmonics": 0.2}
_NEARLY_EXPECTED = 0.25  # radians


class Fit(NamedTuple):
    bench: Bench
    doubt: float  # radians of phase error that the bench's own uncertainty causes
    disorder: float  # how little contrast and phase follow from the neighbours', noise aside; about 1 for no fringes


def fit_bench(sampler: Sampler, rails: Rails, declared: np.ndarray | None, profile: np.ndarray) -> Fit:
    """The simplest bench that explains the frames. A small sample screens for faults, and a large one measures them."""
    count = int(np.clip(780 / len(sampler.frames), 56, 350))
    sample = sampler.triplets(count, rails)
    floor = min(0.0, quantile(sample.levels, 0.01))  # the links take logarithms of brightness
    unit = float(np.sqrt(2 * median(sample.levels.var(axis=0))))

    def scaled(sample: Triplets) -> Triplets:
        return replace(sample, levels=(sample.levels - floor) / unit, noise=sample.noise / unit)

    search = _best_search(scaled(sample), declared, profile)
    # Faint harmonics that the small sample can show at all, it has measured well enough.
    if not (all(fault[0].shared for fault in search.faults) and is_nearly_linear(search.adjustment.bench, 1)):
        search.adjustment = Adjustment(scaled(sampler.triplets(max(5 * count, 450), rails)), search.adjustment.bench)
        search.select_faults()

    bench = search.adjustment.bench
    if declared is None:
        bench = bench if direction(bench.steps) > 0 else bench.reversed()
        bench = replace(bench, steps=from_zero(bench.steps))
    orders = np.flatnonzero(bench.harmonics.any(axis=1)).max(initial=-1) + 1
    bench = replace(bench, offsets=bench.offsets * unit + floor * (1 - bench.gains), harmonics=bench.harmonics[:orders])
    return Fit(bench, search.doubt(steps_known=declared is not None), search.adjustment.disorder)


def _best_search(sample: Triplets, declared: np.ndarray | None, profile: np.ndarray) -> "_Search":
    """Follow each distinct start to its end: until its faults are corrected, the right one can fit worst."""
    expected = equal_steps(len(sample.levels)) if declared is None else declared
    guesses = [aligned(guess, expected) for guess in guess_steps(sample)] if declared is None else [expected]
    faultless = replace(Bench.ideal(expected), harmonics=np.pad(profile, ((0, 8 - len(profile)), (0, 0))))
    if any(abs(guess - expected).max() < _NEARLY_EXPECTED for guess in guesses):
        search = _Search(sample, expected, faultless, [])
        search.select_faults()
        return search
    searches: list[_Search] = []
    reached: list[np.ndarray] = []
    for guess in guesses:
        search = _Search(sample, guess, faultless, [_STEPS])
        search.converge()
        steps = search.adjustment.bench.steps
        if all(abs(aligned(steps, other) - other).max() > 0.1 for other in reached):
            reached.append(steps)
            search.select_faults()
            searches.append(search)
    return min(searches, key=lambda search: search.adjustment.cost + 0.1 * len(search.faults))


class _Search:
    """An adjustment, and the faults that are switched on in it."""

    def __init__(self, sample: Triplets, start: np.ndarray, faultless: Bench, faults: list[Fault]) -> None:
        self.faultless = faultless
        self.adjustment, self.faults = Adjustment(sample, replace(self.faultless, steps=start)), faults
        self._posterior: _Posterior

    def converge(self) -> None:
        for rounds in range(25):
            posterior = self._linearise(self.faults)
            change, gain = posterior.solve(self.faults)
            self.adjustment.apply(posterior.equations, change * 0.4 / abs(change).max(initial=0.4))
            if rounds and gain < 1 + 1e-3 * posterior.equations.freedom:
                break

    def select_faults(self) -> None:
        """Add the fault with the most evidence, or drop one that the others have made needless, until none is left."""
        tried: list[set[Fault]] = []
        while set(self.faults) not in tried:
            linear = not (self.faults or tried or self.faultless.harmonics.any())
            if not linear or self.adjustment.sample.usable.mean() < 0.99:  # else the start is right
                self.converge()
            tried.append(set(self.faults))
            candidates = self._candidates()
            posterior = self._posterior = self._linearise(candidates)
            now = posterior.solve(self.faults)[1]
            worth = {}
            for fault in candidates:
                toggled = [other for other in candidates if (other in self.faults) != (other == fault)]
                # In chi-square: well beyond chance, and a real share of what the sample can tell.
                price = 20 + 2 * len(posterior.indices([fault])) + 0.005 * posterior.equations.freedom
                gain = posterior.solve(toggled)[1] - now
                worth[fault] = gain + 0.7 * price if fault in self.faults else gain - price
            best = max(worth, key=lambda fault: worth[fault])
            if worth[best] <= 0:
                return
            if best in self.faults:
                self.faults.remove(best)
                for term in best:
                    term.view(self.adjustment.bench)[:] = term.view(self.faultless)
            else:
                self.faults.append(best)
        self.converge()

    def doubt(self, steps_known: bool) -> float:
        """RMS phase error, piston aside, from the uncertainty of the terms. Steps that nobody declared always count."""
        faults = self.faults if steps_known or _STEPS in self.faults else [*self.faults, _STEPS]
        chosen = self._posterior.indices(faults)
        normal, response = (
            self._posterior.normal[np.ix_(chosen, chosen)],
            self._posterior.equations.phase_response[chosen],
        )
        response = response - response.mean(axis=1, keepdims=True)
        # With few stretches of surface in view, the links' own scatter is poorly known.
        margin = 1.8 - 0.8 / np.sqrt(self.adjustment.sample.crowding)
        return float(margin * np.sqrt(quantile(np.sum(response * (np.linalg.inv(normal) @ response), axis=0), 0.6)))

    def _candidates(self) -> list[Fault]:
        faults = [_STEPS, _FLICKER, _AMBIENT] + [_FADING, _VIBRATION] * (len(self.faultless.steps) >= 5)
        # The fine ones are looked for only in fringes that are known to be impure.
        profiles = _RESPONSE + _FINE_RESPONSE * any(fault[0].shared for fault in self.faults)
        # A period of a few whole pixels meets the profile at too few points to show its higher harmonics.
        turn = np.exp(1j * np.add.outer(self.adjustment.bench.steps[:3], self.adjustment.phase[::7])).ravel()
        on_lattice = abs(np.cumprod(np.tile(turn, (18, 1)), axis=0).mean(axis=1)) > 0.8
        return faults + [
            fault for fault in profiles if fault in self.faults or not on_lattice[: 2 * fault[-1].order].any()
        ]

    def _linearise(self, faults: Sequence[Fault]) -> "_Posterior":
        equations = self.adjustment.linearise([term for fault in faults for term in fault])
        return _Posterior(equations, self.adjustment.bench, self.faultless)


class _Posterior:
    """The linearised problem, with a weak pull toward a faultless bench."""

    def __init__(self, equations: Equations, bench: Bench, faultless: Bench) -> None:
        precision, strayed = np.zeros_like(equations.normal), np.zeros_like(equations.gradient)
        for term, where in equations.slices.items():
            size = where.stop - where.start
            precision[where, where] = np.eye(size) * (max(term.order - 1, 1) / _PLAUSIBLE[term.field]) ** 2
            strayed[where] = term.view(bench) - term.view(faultless)
            if not term.shared:  # what all frames share belongs to the surface, so each term's mean is pinned
                precision[where, where] += 1e9 / size
                strayed[where] -= strayed[where].sum() / size
        self.equations, self._strayed = equations, strayed
        self.normal, self._gradient = equations.normal + precision, equations.gradient - precision @ strayed

    def indices(self, faults: Sequence[Fault]) -> np.ndarray:
        spans = [self.equations.slices[term] for fault in faults for term in fault]
        return np.array([index for span in spans for index in range(span.start, span.stop)], int)

    def solve(self, free: Sequence[Fault]) -> tuple[np.ndarray, float]:
        """The best change with these faults free and all others gone, and the chi-square that it gains."""
        chosen, change = self.indices(free), -self._strayed
        change[chosen] = 0
        rows = self.normal[chosen]
        change[chosen] = np.linalg.solve(rows[:, chosen], self._gradient[chosen] - rows @ change)
        return change, float(2 * change @ self._gradient - change @ self.normal @ change)
