"""The phasor, which has no 2π jumps to blur."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property

import numpy as np

from clearfringe.results.bench import Bench, Diagnosis
from clearfringe.results.budget import Budget, Source
from clearfringe.results.capture import View
from clearfringe.results.surface import Pupil

UNKNOWN_SIGMA = float(np.pi / np.sqrt(3))  # the standard deviation of a phase that could be anything

_STILL_STEP = 0.05  # radians: a smaller step is a repeated frame, and has no direction
_AMBIGUOUS_STEP = 2.8  # radians: so near half a turn that it could have gone either way
_ONE_WAY = 7 / 8  # of the steps: one slip in eight is a swapped frame, and more is a hand on the mirror


class Sign(StrEnum):
    """How the phase's sign is known. The frames alone never show it."""

    DECLARED = auto()
    ASSUMED = auto()  # by a convention that holds from capture to capture, such as that steps increase
    UNKNOWN = auto()  # a toss-up

    @classmethod
    def of_steps(cls, steps: np.ndarray, steps_from: str) -> "Sign":
        if steps_from != "frames":
            return cls.DECLARED
        gaps = np.angle(np.exp(1j * np.diff(steps[np.isfinite(steps)])))
        gaps = gaps[abs(gaps) > _STILL_STEP]
        clear = gaps[abs(gaps) < _AMBIGUOUS_STEP]
        one_way = max(np.count_nonzero(clear > 0), np.count_nonzero(clear < 0))
        return cls.ASSUMED if one_way >= _ONE_WAY * len(gaps) else cls.UNKNOWN


@dataclass(frozen=True, repr=False)
class Phasor:
    """`modulation * exp(i wrapped)` at every pixel, with its uncertainty. Maps are float32 and (H, W).

    Attributes:
        wrapped: Radians from -π to π, and NaN where a pixel was dropped.
        sigma: One standard deviation of the phase error, in radians.
        modulation: The fringes' swing about the `background`, both in the frames' levels.
        valid: True where a pixel was measured. Elsewhere, `flags` says why not.
        steps: (N,) radians, with NaN for a dropped frame.
    """

    wrapped: np.ndarray  # radians in [-π, π]; NaN where dropped
    modulation: np.ndarray  # in the frames' levels, like the background
    background: np.ndarray
    flags: np.ndarray  # bits of `Flag`
    budget: Budget  # in radians
    sign: Sign
    view: View
    diagnosis: Diagnosis | None = None  # where it came from steps
    model: str | None = None  # name and checksum of the file that denoised it
    rim: Pupil | None = None  # a round edge of one frame's fringes, in the maps' pixels, that the flags show less well
    frame: np.ndarray | None = None  # where it came from one, on any scale: that shows how sharp its rim is

    def __repr__(self) -> str:
        return "<Phasor of {2} x {3} pixels, {valid:.1%} valid>".format(*self.view.region, valid=self.valid.mean())

    @property
    def steps(self) -> np.ndarray | None:
        """Each frame's phase step in radians, and NaN for a dropped frame."""
        return self.diagnosis.bench.steps if self.diagnosis else None

    @property
    def valid(self) -> np.ndarray:
        """True where a phase was measured."""
        return self.flags == 0

    @cached_property
    def sigma(self) -> np.ndarray:
        """One standard deviation of the phase error, and NaN where dropped."""
        return self.budget.sigma(self.flags, UNKNOWN_SIGMA)

    @property
    def noise(self) -> np.ndarray:
        """What noise adds across the phasor, in levels."""
        return self.budget.size_of(Source.NOISE) * self.modulation

    @property
    def rms_sigma(self) -> float:
        """The RMS of sigma, with its worst hundredth cut down, so that specks of dust do not rule it."""
        stride = 1 + int(np.sqrt(self.sigma.size / 100_000))
        for sample in (self.sigma[::stride, ::stride], self.sigma):
            if np.isfinite(sample).any():
                return float(np.sqrt(np.nanmean(np.minimum(sample, np.nanquantile(sample, 0.99)) ** 2)))
        return np.inf

    def reversed(self) -> "Phasor":
        """The same frames read with the other sign, as if their steps ran the other way."""
        negated = replace(self, wrapped=-self.wrapped)
        return negated.with_bench(self.diagnosis.bench.reversed()) if self.diagnosis else negated

    def with_bench(self, bench: Bench) -> "Phasor":
        """The same phasor, as told of other frames."""
        assert self.diagnosis
        found = replace(self.diagnosis, bench=bench)
        return replace(self, diagnosis=found, sign=Sign.of_steps(bench.steps, found.steps_from))
