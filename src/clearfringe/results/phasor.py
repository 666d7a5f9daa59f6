"""The phasor, which the stages pass on, and what demodulation found out."""

from dataclasses import dataclass, replace
from enum import IntFlag
from typing import Literal

import numpy as np

UNKNOWN_SIGMA = float(np.pi / np.sqrt(3))  # the standard deviation of a phase that could be anything


class Flag(IntFlag):
    """Why a pixel was dropped. A measured pixel has no flag."""

    MASKED = 1
    NO_FRINGES = 2
    SATURATED = 4
    MISSING = 8
    ORDER_IN_DOUBT = 16
    NO_HEIGHT = 32


@dataclass(frozen=True)
class Bench:
    """How the frames were made, with one entry a frame in each array but `harmonics`.

    Frame n is `offsets[n] + gains[n] * (background + contrasts[n] * modulation * w(phase + steps[n] + tilts[n] · p))`,
    where p is (y, x) from -1 to 1 across the view, and `w(t)` is `cos t` plus `a cos kt + b sin kt` for each row (a, b)
    of `harmonics`, from k = 2.
    """

    steps: np.ndarray
    gains: np.ndarray
    offsets: np.ndarray
    contrasts: np.ndarray
    tilts: np.ndarray
    harmonics: np.ndarray

    @classmethod
    def ideal(cls, steps: np.ndarray) -> "Bench":
        count = len(steps)
        return cls(steps, np.ones(count), np.zeros(count), np.ones(count), np.zeros((count, 2)), np.zeros((0, 2)))

    def of_frames(self, chosen: np.ndarray) -> "Bench":
        return replace(self, **{name: values[chosen] for name, values in vars(self).items() if name != "harmonics"})

    def with_gaps(self, used: np.ndarray) -> "Bench":
        """The bench spread over the `used` ones of more frames, with NaN for the others."""
        wider = replace(
            self,
            **{
                name: np.full((len(used), *values.shape[1:]), np.nan)
                for name, values in vars(self).items()
                if name != "harmonics"
            },
        )
        for name in vars(self).keys() - {"harmonics"}:
            getattr(wider, name)[used] = getattr(self, name)
        return wider

    def reversed(self) -> "Bench":
        """The bench that gives the same frames from the negated phase."""
        return replace(self, steps=0 - self.steps, tilts=0 - self.tilts, harmonics=self.harmonics * [1, -1] + 0)


@dataclass(frozen=True)
class Diagnosis:
    """What demodulation found out about the capture as a whole."""

    bench: Bench  # a dropped frame's entries are NaN
    steps_from: Literal["frames", "declared", "corrected"]
    noise: float  # standard deviation of a typical sample, in levels
    noise_correlation: float = 0.0  # between neighbouring pixels
    persistent_share: float = 0.0  # of the noise variance: misfit too smooth to average away
    streaked_share: float = 0.0  # of the noise variance: alike along rows or columns, as banding is
    speckled: bool = False  # the phase's scatter between neighbours was counted as noise
    doubt: float = 0.0  # phase error in radians that the uncertainty of `bench` leaves at every pixel
    saturation: float | None = None  # the level at which samples were found clipped
    overexposed_share: float = 0.0  # of the samples
    underexposed_share: float = 0.0
    impulse_share: float = 0.0


@dataclass(frozen=True)
class Phasor:
    """`modulation * exp(i wrapped)` at every pixel, with its uncertainty. Maps are float32 and (H, W)."""

    wrapped: np.ndarray  # radians in [-π, π]; NaN where dropped
    sigma: np.ndarray  # one standard deviation of the phase error; NaN where dropped
    modulation: np.ndarray  # in the frames' levels, like the next two
    background: np.ndarray
    noise: np.ndarray  # what the camera's noise adds across the phasor; sigma also counts local misfit and doubt
    flags: np.ndarray  # uint8, bits of `Flag`
    diagnosis: Diagnosis

    @property
    def steps(self) -> np.ndarray:
        """Each frame's phase step in radians, and NaN for a dropped frame."""
        return self.diagnosis.bench.steps

    @property
    def valid(self) -> np.ndarray:
        """True where a phase was measured."""
        return self.flags == 0

    @property
    def rms_sigma(self) -> float:
        """The RMS of sigma, with its worst hundredth cut down, so that specks of dust do not rule it."""
        stride = 1 + int(np.sqrt(self.sigma.size / 100_000))
        sigma = next((part for part in (self.sigma[::stride, ::stride], self.sigma) if np.isfinite(part).any()), None)
        return (
            np.inf if sigma is None else float(np.sqrt(np.nanmean(np.minimum(sigma, np.nanquantile(sigma, 0.99)) ** 2)))
        )

    def reversed(self) -> "Phasor":
        """The same frames read with their steps running the other way."""
        return replace(
            self, wrapped=-self.wrapped, diagnosis=replace(self.diagnosis, bench=self.diagnosis.bench.reversed())
        )
