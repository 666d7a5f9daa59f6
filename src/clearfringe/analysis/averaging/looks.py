"""What each result brings to an average, and whether results may be averaged at all."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from clearfringe.analysis.registration import moved
from clearfringe.analysis.subtraction import kind_of
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import UNKNOWN_SIGMA, Budget, CaptureError, Cause, Measurement, Sign
from clearfringe.results.budget import Size
from clearfringe.results.provenance import Move

_TAKEN_OUT = {
    Cause.NULLED: "its null (the rig's conic and radius)",
    Cause.BATH_ASTIGMATISM: "the separation of its beams",
    Cause.TERMS_REMOVED: "the terms that its rig removed",
    Cause.ERROR_SUBTRACTED: "whether a system error was subtracted",
}
_SAME_PUPIL = 0.05  # share by which pupils that were found anew can differ in millimetres


@dataclass(frozen=True)
class Look:
    """One result's heights, or else its phase."""

    values: np.ndarray  # NaN where unknown
    budget: Budget
    unit_a_radian: Size | None  # the size of a radian in the values, if they are as they were before denoising

    @classmethod
    def of(cls, result: Measurement) -> "Look":
        """Denoising is undone where the result allows it: what it takes from the surface, no mean gives back."""
        surface, raw, phasor = result.surface, result.raw, result.phasor_for("An average")
        values = surface.z_mm if surface else np.where(result.regions == 1, result.phase, NAN)
        budget, rate = (surface or result.phase_map).budget, surface.mm_a_radian if surface else 1.0
        if raw is None or rate is None:
            return cls(values, budget, None)
        # The phasor's own terms come first in a budget. Those after them are the reference's and the rig's.
        later = Budget(budget.terms[len(phasor.budget.terms) :])
        unit: Size = np.abs(rate)
        own = raw.budget.mapped(lambda size: np.minimum(size, np.float32(UNKNOWN_SIGMA))).scaled(unit)
        return cls(values + rate * wrap(raw.wrapped - phasor.wrapped), own + later, unit)

    @property
    def sigma(self) -> np.ndarray:
        return self.budget.sigma(np.isnan(self.values))

    def moved(self, move: Move) -> "Look":
        """The values are interpolated by a cubic, which leaves their noise nearly as the budget states it."""
        budget = self.budget.mapped(lambda size: moved(size, move))
        return replace(self, values=moved(self.values, move, cv2.INTER_CUBIC), budget=budget)


def is_absolute(result: Measurement) -> bool:
    """Whether its piston, tilt and sign are the part's own, as a scanner's are, and not the bench's."""
    return not (result.surface.wavelength_nm or result.heights_only) if result.surface else result.absolute


def has_stated_sign(result: Measurement) -> bool:
    return is_absolute(result) or result.phasor.sign is Sign.DECLARED or bool(result.finding(Cause.SIGN_STATED))


def check_alike(first: Measurement, other: Measurement, name: str) -> None:
    differences = {
        f"holding {kind_of(other)}": kind_of(other) != kind_of(first),
        "its size or region": other.view != first.view,
        "having a sigma": bool(other.surface and other.surface.budget.terms)
        != bool(first.surface and first.surface.budget.terms),
        "its patterns": not first.surface and other.phase_map.pattern != first.phase_map.pattern,
        "its pupil's size": abs(np.log(_pupil_mm(other) / _pupil_mm(first))) > _SAME_PUPIL,
    } | {what: _told(other, cause) != _told(first, cause) for cause, what in _TAKEN_OUT.items()}
    for what, differs in differences.items():
        if differs:
            raise CaptureError(
                f"{name} differs from the first result in {what}. Measure all alike, with one rig.",
                Cause.UNLIKE_CAPTURES,
            )


def _told(result: Measurement, cause: Cause) -> dict[str, object] | None:
    """A finding's facts, without a size that follows from the pupil as it was found."""
    finding = result.finding(cause)
    return finding.facts | {"rms_nm": None} if finding else None


def _pupil_mm(result: Measurement) -> float:
    surface = result.surface
    return surface.pupil.radius * surface.spacing_mm()[0] if surface and surface.pupil else 1.0
