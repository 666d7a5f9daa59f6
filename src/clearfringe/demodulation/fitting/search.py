"""Stepwise selection of faults: add the one with the most evidence, drop one that has become needless, and go on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clearfringe.demodulation.fitting._adjustment import best_change
from clearfringe.demodulation.fitting.adjustment import Adjustment, Equations
from clearfringe.demodulation.fitting.faults import (
    AMBIENT,
    FADING,
    FINE_RESPONSE,
    FLICKER,
    RESPONSE,
    STEPS,
    VIBRATION,
    Fault,
    Term,
    price,
)
from clearfringe.demodulation.fitting.layout import numbers_of
from clearfringe.demodulation.fitting.sampling import Triplets
from clearfringe.demodulation.pixels.waveform import HIGHEST_ORDER
from clearfringe.numerics.ranks import quantile
from clearfringe.results import Bench

_MOST_ROUNDS = 25
_LONGEST_STRIDE = 0.4  # of any term in a round: about where a sine stops being its angle
_LINEAR = 0.04  # of any term: such a change leaves an error of about half its square, under a milliradian
_SETTLED = 0.2  # of a fault's price: a round that gains less can change no choice
_SLIGHT = 0.1  # of the chi-square: the weights, and so all gains, then change by a third of what loyalty spans
_LOYALTY = 0.7  # of its price, for which a fault stays once it is on, so that a marginal one does not come and go
_FRAMES_FOR_EVERY_FAULT = 5  # with fewer, a frame's own contrast or tilt passes for other faults
_LATTICE = 0.8  # length of the mean of exp(ikφ), past which the phases sit on k points of the cycle
_CUSP = 0.065  # third harmonic, past which some lie beyond the ninth: gamma 2.2 gives 0.05, and a tone curve 0.1
_CUSP_MISFIT = 0.1  # of the modulation: they leave a hundredth, but alike in all pixels, so that it averages down less
_CUSP_ROUNDS = 8  # the links' weights tighten as the ripple goes, which the gain of a round does not foresee
_CROWDED_MARGIN = 0.8  # on the doubt where few stretches of surface are in view, whose scatter is then poorly known
_PINNED = 1e9  # a precision that nothing outweighs


class Search:
    """An adjustment, and the faults that are switched on in it."""

    def __init__(self, sample: Triplets, start: np.ndarray, faultless: Bench, faults: list[Fault]) -> None:
        self.faultless, self._faultless_numbers = faultless, numbers_of(faultless)
        self.adjustment, self.faults = Adjustment(sample, replace(faultless, steps=start)), faults
        self._posterior: Posterior

    def converge(self, fewest: int = 1) -> None:
        """Gauss-Newton rounds with the faults that are on. The first of all only finds the pixels and the weights."""
        for done in range(1, _MOST_ROUNDS + 1):
            self._posterior = self.linearise(self.faults)
            if self._advance(self._posterior) and self.adjustment.rounds > 1 and done >= fewest:
                break

    def select_faults(self) -> None:
        """Switch faults on and off until no switch is worth its price."""
        if self.adjustment.sample.usable.mean() < 0.99:  # the pixels start from all their samples, clipped or not
            self.converge()
        tried: list[set[Fault]] = []
        while set(self.faults) not in tried:
            tried.append(before := set(self.faults))
            candidates = self.candidates()
            self._posterior = self.linearise(candidates)
            self._switch_faults(candidates, self._posterior)
            is_last = set(self.faults) != before and self._is_slight(self._posterior)
            if (self.faults or before) and not self._advance(self._posterior):
                self.converge()
            if is_last and self.candidates() == candidates:
                return

    def heed_cusp(self) -> None:
        """Refit a profile that is too sharp for its harmonics, with the residual given less say than the links.

        With N equal steps, a ripple at N times the phase and another profile give the very same frames. The residual
        then prefers whichever of them the harmonics fit best, and only the links know the true one.
        """
        if np.hypot(*self.adjustment.bench.harmonics[1]) > _CUSP:
            self.faults = list(dict.fromkeys([*self.faults, *RESPONSE, FINE_RESPONSE[0]]))
            self.adjustment.least_variance = _CUSP_MISFIT**2
            self.converge(fewest=_CUSP_ROUNDS)

    def is_plausible(self) -> bool:
        """Whether no term has strayed further than it does on a working bench."""
        return all(abs(strayed).max() < term.utmost for term, strayed in self._strayed().items())

    def severity(self) -> float:
        """The RMS by which the worst term has strayed, over what is plausible for it."""
        shares = [np.sqrt(np.mean(strayed**2)) / term.plausible for term, strayed in self._strayed().items()]
        return max(shares, default=0.0)

    def doubt(self, steps_known: bool) -> float:
        """RMS phase error, piston aside, from the uncertainty of the terms. Steps that nobody declared always count.

        A pixel whose phase follows the terms by the vector g has the variance gᵀ normal⁻¹ g.
        """
        faults = self.faults if steps_known or STEPS in self.faults else [*self.faults, STEPS]
        known = all(fault in self._posterior.layout.members for fault in faults)
        posterior = self._posterior if known else self.linearise(faults)
        chosen = posterior.layout.among(faults)
        response = self.adjustment.phase_response(posterior.equations, chosen)
        response -= response.mean(axis=1, keepdims=True)
        covariance = np.linalg.inv(posterior.normal[np.ix_(chosen, chosen)])
        variances = np.sum(response * (covariance @ response), axis=0)
        # About the mean, but for the pixels without fringes.
        return float(self.margin * np.sqrt(quantile(variances, 0.6)))

    @property
    def margin(self) -> float:
        return float(1 + _CROWDED_MARGIN * (1 - 1 / np.sqrt(self.adjustment.sample.crowding)))

    def _strayed(self) -> dict[Term, np.ndarray]:
        terms = [term for fault in self.faults for term in fault]
        return {term: term.view(self.adjustment.bench) - term.view(self.faultless) for term in terms}

    def _advance(self, posterior: "Posterior") -> bool:
        """Take one round, in which faults that are off vanish. Returns whether the fit has settled."""
        free = posterior.layout.among(self.faults)
        change, gain = posterior.solve(free)
        self.adjustment.apply(posterior.equations, change * _LONGEST_STRIDE / abs(change).max(initial=_LONGEST_STRIDE))
        gone = posterior.layout.places[~free]
        self.adjustment.numbers[gone] = self._faultless_numbers[gone]
        return bool(gain < _SETTLED * price(0, posterior.equations.freedom) or abs(change).max(initial=0) < _LINEAR / 2)

    def _is_slight(self, posterior: "Posterior") -> bool:
        """Whether the next round changes too little for another linearisation to lead to other choices."""
        change, gain = posterior.solve(posterior.layout.among(self.faults))
        return bool(abs(change).max(initial=0) < _LINEAR / 2 and gain < _SLIGHT * posterior.equations.freedom)

    def _switch_faults(self, candidates: list[Fault], posterior: "Posterior") -> None:
        """Make the best switch, and more for as long as they stay within the linearisation's reach."""
        for _ in candidates:
            worth = self._worth_of_switching(candidates, posterior)
            best = max(worth, key=lambda fault: worth[fault])
            if worth[best] <= 0:
                return
            self.faults = _switched(self.faults, best)
            if abs(posterior.solve(posterior.layout.among(self.faults))[0]).max() > _LINEAR:
                return

    def _worth_of_switching(self, candidates: list[Fault], posterior: "Posterior") -> dict[Fault, float]:
        free = posterior.layout.among(self.faults)
        now, worth = posterior.solve(free)[1], {}
        for fault in candidates:
            members = posterior.layout.members[fault]
            gain = posterior.solve(free ^ members)[1] - now
            cost = self.adjustment.copies * price(int(np.count_nonzero(members)), posterior.equations.freedom)
            worth[fault] = gain + _LOYALTY * cost if fault in self.faults else gain - cost
        return worth

    def candidates(self) -> list[Fault]:
        faults, profiles = [STEPS, FLICKER, AMBIENT], RESPONSE
        if len(self.faultless.steps) >= _FRAMES_FOR_EVERY_FAULT:
            faults += [FADING, VIBRATION]
        if any(fault[0].shared for fault in self.faults):  # the fine ones only in fringes that are known to be impure
            profiles = RESPONSE + FINE_RESPONSE
        # A period of a few whole pixels meets the profile at too few points to show its higher harmonics.
        on_lattice = _moments(self.adjustment.bench.steps[:3]) * _moments(self.adjustment.phase[::7]) > _LATTICE
        return faults + [
            fault for fault in profiles if fault in self.faults or not on_lattice[: 2 * fault[-1].order].any()
        ]

    def linearise(self, faults: Sequence[Fault]) -> "Posterior":
        return Posterior(self.adjustment.linearise(faults), self.adjustment.numbers - self._faultless_numbers)


def _moments(angles: np.ndarray) -> np.ndarray:
    """The length of the mean of exp(ik · angle), for k from 1 to twice the highest harmonic."""
    multiples = np.outer(np.arange(1, 2 * HIGHEST_ORDER + 1), angles).astype(np.float32)
    return np.hypot(np.cos(multiples).sum(axis=1), np.sin(multiples).sum(axis=1)) / len(angles)


def _switched(faults: list[Fault], fault: Fault) -> list[Fault]:
    return [other for other in faults if other != fault] if fault in faults else [*faults, fault]


class Posterior:
    """The linearised problem, with a weak pull toward a faultless bench."""

    def __init__(self, equations: Equations, strayed: np.ndarray, precision: np.ndarray | None = None) -> None:
        """`strayed` is how far all the bench's numbers lie from a faultless one's."""
        self.equations, self.layout, self._strayed = equations, equations.layout, strayed
        self._precision = precision = self.layout.precision if precision is None else precision
        frame_mean, strayed = self.layout.frame_mean, strayed[self.layout.places]
        # What all frames share belongs to the surface, so each term's mean is pinned.
        self.normal = equations.normal + _PINNED * frame_mean + np.diag(precision)
        self._undoing = frame_mean @ strayed - strayed
        self._gradient = equations.gradient + precision * self._undoing

    def solve(self, free: np.ndarray) -> tuple[np.ndarray, float]:
        """The best change with these unknowns free and all others faultless, and the chi-square that it gains."""
        return best_change(self.normal, self._gradient, free, self._undoing)

    def with_prior(self, precision: np.ndarray) -> "Posterior":
        return Posterior(self.equations, self._strayed, precision)

    def log_narrowing(self, free: np.ndarray) -> float:
        """How far the frames narrow these unknowns down: the log of the posterior's determinant over the prior's."""
        prior, block = _PINNED * self.layout.frame_mean + np.diag(self._precision), np.ix_(free, free)
        return float(np.linalg.slogdet(self.normal[block])[1] - np.linalg.slogdet(prior[block])[1])
