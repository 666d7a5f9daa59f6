"""What `measure` returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from clearfringe.results.capture import View
from clearfringe.results.display import Displayed, Map
from clearfringe.results.phasor import Diagnosis, Flag, Phasor
from clearfringe.results.sequence import Coding
from clearfringe.results.surface import Surface


@dataclass(frozen=True)
class Unwrapped:
    phase: np.ndarray  # float32 radians; NaN where there is no value
    regions: np.ndarray  # int32: 0 for no value, then from 1 by falling size; their offsets are unknown whole turns


@dataclass(frozen=True, repr=False)
class Measurement(Unwrapped, Phasor, Displayed):
    """The denoised phasor, unwrapped. With several frequencies it is that of the finest."""

    view: View
    raw: Phasor | None = None  # before denoising; a stored result does not keep it
    model: str | None = None  # name and checksum of the denoiser's file
    coding: Coding | None = None
    groups: tuple[Diagnosis, ...] = ()  # of each frequency in `coding`
    absolute: bool = False  # whether `phase` counts from the start of the projected pattern
    rows: "Measurement | None" = None  # the second direction, where both were coded
    surface: Surface | None = None
    parts: tuple[Any, ...] = ()  # of an average: how each result went into it
    summary: dict[str, Any] = field(default_factory=dict)  # of a stored result

    def __repr__(self) -> str:
        height, width = self.flags.shape
        return f"<Measurement of {width} x {height} pixels, {self.valid.mean():.1%} valid>"

    @property
    def position(self) -> np.ndarray | None:
        """Where on the projected pattern each pixel looks, from 0 to 1, if the phase is absolute."""
        return self.phase / (2 * np.pi * max(self.coding.fringes)) if self.coding and self.absolute else None

    @property
    def projector_px(self) -> np.ndarray | None:
        """The projector's column or row at each pixel, if the phase is absolute and the sequence gives the size."""
        size = self.coding and self.coding.pixels
        return position * size if size and (position := self.position) is not None else None

    def within(self, keep: np.ndarray, reason: Flag) -> "Measurement":
        """The measurement with the pixels at which `keep` is False dropped."""
        lost = np.flatnonzero(self.valid > keep)
        if not len(lost):
            return self

        def marked(values: np.ndarray, mark: Any) -> np.ndarray:
            if np.array_equal(values.ravel()[lost], np.broadcast_to(mark, len(lost)), equal_nan=True):
                return values
            (values := values.copy()).ravel()[lost] = mark
            return values

        wrapped, phase, sigma = (marked(values, np.nan) for values in (self.wrapped, self.phase, self.sigma))
        flags, regions = marked(self.flags, reason.value), marked(self.regions, 0)
        return replace(self, wrapped=wrapped, phase=phase, sigma=sigma, flags=flags, regions=regions)

    def maps(self) -> list[Map]:
        return [
            *(self.surface.maps() if self.surface else []),
            Map("Unwrapped phase", self.phase, "rad"),
            Map("Sigma of the phase", self.sigma, "rad", "spread"),
            Map("Wrapped phase", self.wrapped, "rad", "cyclic"),
            Map("Modulation", self.modulation, "levels", "light"),
        ]
