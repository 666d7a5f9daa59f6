"""How phase-shifted frames were made, as demodulation finds it."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike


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

    def __post_init__(self) -> None:
        object.__setattr__(self, "harmonics", np.reshape(self.harmonics, (-1, 2)))  # an empty list has no columns

    @classmethod
    def ideal(cls, steps: np.ndarray) -> "Bench":
        count = len(steps)
        return cls(steps, np.ones(count), np.zeros(count), np.ones(count), np.zeros((count, 2)), np.zeros((0, 2)))

    def render(self, phase: np.ndarray, background: ArrayLike, modulation: ArrayLike) -> np.ndarray:
        """The noise-free frames (N, H, W) of a surface with these maps (H, W): the forward model that is fitted."""

        def each_frame(values: np.ndarray) -> np.ndarray:
            return np.asarray(values, phase.dtype)[:, None, None]

        y, x = (np.linspace(-1, 1, size, dtype=phase.dtype) for size in phase.shape)
        down, across = (each_frame(tilt) for tilt in self.tilts.T)
        angle = phase + each_frame(self.steps) + down * y[:, None] + across * x
        wave = np.cos(angle)
        for order, (even, odd) in enumerate(self.harmonics.tolist(), 2):
            wave += even * np.cos(order * angle) + odd * np.sin(order * angle)
        light = background + each_frame(self.contrasts) * modulation * wave
        return each_frame(self.offsets) + each_frame(self.gains) * light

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
class Artefacts:
    """What was taken out of the phase after demodulation. Sizes are RMS, in radians."""

    ripple: dict[int, float] = field(default_factory=dict)  # by its order: the count of its periods in one fringe
    blocks: float = 0.0  # JPEG's pattern
    mottle: float = 0.0  # from stray laser light, of which a part stays
    spot_px: float = 0.0  # the lens's blur, if it had put false relief at the edges of print


@dataclass(frozen=True)
class Diagnosis:
    """What demodulation found out about the capture as a whole. A new field needs a default, for stored results."""

    bench: Bench  # a dropped frame's entries are NaN
    steps_from: Literal["frames", "declared", "corrected"]
    noise: float  # standard deviation of a typical sample, in levels
    noise_correlation: float = 0.0  # between neighbouring pixels
    quantum: float = 0.0  # the gap between the levels that the camera can give
    persistent_share: float = 0.0  # of the noise variance: misfit too smooth to average away
    streaked_share: float = 0.0  # of the noise variance: alike along rows or columns, as banding is
    speckled: bool = False  # the phase's scatter between neighbours was counted as noise
    doubt: float = 0.0  # phase error in radians that the uncertainty of `bench` leaves at every pixel
    saturation: float | None = None  # the level at which samples were found clipped
    overexposed_share: float = 0.0  # of the samples
    underexposed_share: float = 0.0
    impulse_share: float = 0.0
    artefacts: Artefacts | None = None  # None until they have been looked for closely
    copies: int = 0  # frames that only copy another, noise and all. They have its entries in `bench`

    @property
    def frames_used(self) -> int:
        """How many the phase rests on: neither the dropped ones nor the copies."""
        return int(np.isfinite(self.bench.steps).sum()) - self.copies
