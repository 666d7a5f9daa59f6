"""What `measure` returns."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from clearfringe.results.bench import Diagnosis
from clearfringe.results.budget import Budget
from clearfringe.results.capture import Capture, View
from clearfringe.results.causes import Cause
from clearfringe.results.display import Displayed, Map
from clearfringe.results.errors import CaptureError
from clearfringe.results.findings import Finding
from clearfringe.results.flags import blanked
from clearfringe.results.phase_map import PhaseMap
from clearfringe.results.phasor import Phasor, Sign
from clearfringe.results.provenance import Part, Provenance
from clearfringe.results.stripes import Stripes
from clearfringe.results.summary import Summary
from clearfringe.results.surface import Surface


@dataclass(frozen=True, repr=False)
class Measurement(Displayed):
    """What each stage made of a capture, shown as one result. Maps are (H, W), and NaN where any stage dropped a pixel.

    With several frequencies, the phasors and the steps are those of the finest.

    Attributes:
        wrapped: Radians from -π to π. None for a Gray code alone.
        phase: Unwrapped radians.
        sigma: One standard deviation of the phase error, in radians.
        modulation: The fringes' swing about the `background`, both in the frames' levels.
        valid: True where a pixel was measured. Elsewhere, `flags` says why not.
        regions: Labels from 1 of the parts that were unwrapped together, and 0 for no value.
        steps: (N,) radians, with NaN for a dropped frame. None for one frame.
        surface: The points in millimetres, if there was a rig.
        findings: What was found, corrected and assumed.
    """

    phasor: Phasor | Stripes  # denoised
    phase_map: PhaseMap
    surface: Surface | None = None
    raw: Phasor | None = None  # before denoising
    rows: "Measurement | None" = None  # the second direction, where both were coded
    second: "Measurement | None" = None  # the phases that a second camera saw; they are not stored
    findings: tuple[Finding, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)
    stored: Summary | None = None  # where it was loaded
    unmasked: Phasor | None = None  # where there is a mask, and the rig takes its scale from all the fringes

    @classmethod
    def of_heights(cls, surface: Surface) -> "Measurement":
        """A surface that came without its phase. Those maps are NaN."""
        blank, flags, unknown = np.full(surface.flags.shape, np.nan, np.float32), surface.flags, Budget(())
        phasor = Phasor(blank, blank, surface.brightness, flags, unknown, Sign.DECLARED, surface.view)
        return cls(phasor, PhaseMap(blank, surface.valid.astype(np.int32), flags, unknown, surface.view), surface)

    @property
    def heights_only(self) -> bool:
        return bool(self.surface and self.surface.from_a_file)

    def __repr__(self) -> str:
        return "<Measurement of {2} x {3} pixels, {valid:.1%} valid>".format(*self.view.region, valid=self.valid.mean())

    @property
    def view(self) -> View:
        return self.phase_map.view

    @property
    def flags(self) -> np.ndarray:
        """Why each pixel was dropped, as bits of `Flag`."""
        return (self.surface or self.phase_map).flags

    @property
    def valid(self) -> np.ndarray:
        return self.flags == 0

    @cached_property
    def wrapped(self) -> np.ndarray | None:
        """None for a Gray code alone."""
        return None if self.phasor.wrapped is None else blanked(self.phasor.wrapped, self.flags)

    @cached_property
    def phase(self) -> np.ndarray:
        return blanked(self.phase_map.phase, self.flags)

    @cached_property
    def sigma(self) -> np.ndarray:
        """One standard deviation of the phase error, in radians."""
        return blanked(self.phase_map.sigma, self.flags)

    @cached_property
    def regions(self) -> np.ndarray:
        return blanked(self.phase_map.regions, self.flags, 0)

    @property
    def modulation(self) -> np.ndarray:
        return self.phasor.modulation

    @property
    def background(self) -> np.ndarray:
        return self.phasor.background

    @property
    def steps(self) -> np.ndarray | None:
        return self.phasor.steps

    @property
    def diagnosis(self) -> Diagnosis | None:
        return self.phasor.diagnosis

    @property
    def absolute(self) -> bool:
        """Whether `phase` counts from the start of the projected pattern."""
        return self.phase_map.absolute

    @property
    def position(self) -> np.ndarray | None:
        """Where on the projected pattern each pixel looks, from 0 to 1, if the phase is absolute."""
        pattern = self.phase_map.pattern
        return self.phase / (2 * np.pi * pattern.finest) if pattern and pattern.absolute else None

    @property
    def projector_px(self) -> np.ndarray | None:
        """The projector's column or row at each pixel, if the phase is absolute and the sequence gives the size."""
        pattern, position = self.phase_map.pattern, self.position
        return position * pattern.pixels if pattern and pattern.pixels and position is not None else None

    @property
    def parts(self) -> tuple[Part, ...]:
        """Of an average: how each result went into it."""
        return self.provenance.parts or ()

    @property
    def summary(self) -> dict[str, Any]:
        """Of a loaded result: its summary.json."""
        return json.loads(self.stored.to_json()) if self.stored else {}

    def finding(self, cause: Cause) -> Finding | None:
        """The first with this cause."""
        of_surface = self.surface.finding(cause) if self.surface else None
        return of_surface or next((finding for finding in self.findings if finding.cause is cause), None)

    def phasor_for(self, purpose: str) -> Phasor:
        """The phasor, where a Gray code alone will not do."""
        if isinstance(self.phasor, Stripes):
            raise CaptureError(f"{purpose} needs fringes, and this is a Gray code alone.", Cause.NO_FRINGES)
        return self.phasor

    def noting(self, *findings: Finding) -> "Measurement":
        return replace(self, findings=self.findings + findings)

    def maps(self) -> list[Map]:
        if self.surface and self.heights_only:
            return self.surface.maps()
        return [
            *(self.surface.maps() if self.surface else []),
            Map("Unwrapped phase", self.phase, "rad"),
            Map("Sigma of the phase", self.sigma, "rad", "spread"),
            *([] if self.wrapped is None else [Map("Wrapped phase", self.wrapped, "rad", "cyclic")]),
            Map("Modulation", self.modulation, "levels", "light"),
        ]


@dataclass(frozen=True)
class Captures:
    """The part's frames, and others by their role."""

    part: Capture
    reference: Capture | Measurement | Phasor | None = None  # measured already, where many parts share it
    second: Capture | None = None  # the part as a second camera saw it
