"""Taking a stored system error out of a result."""

from dataclasses import replace

import numpy as np

from clearfringe.analysis import polynomials
from clearfringe.analysis.forms import less_form, plane_through
from clearfringe.analysis.overlay import laid_on
from clearfringe.analysis.standards import doubt_of_null, require_one_sign
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import CaptureError, Cause, Finding, Flag, Measurement, Phasor, Surface
from clearfringe.results.flags import blanked, flagged

_DONE = Finding(Cause.ERROR_SUBTRACTED)
_ROUGH = 0.05  # share of neighbours that are over a quarter turn apart. In speckle it is half, and at cliffs far less.


def subtract_error(result: Measurement, error: Measurement) -> Measurement:
    """The result less the error, pixel by pixel. The error's own piston and tilt do not count."""
    _check_alike(result, error)
    if result.surface and error.surface:
        require_one_sign(result, error)
        return replace(result, surface=_less_heights(result.surface, error.surface))
    window, largest = error.view.window_for(result.view, "stored error"), error.regions == 1
    known = np.where(largest, error.phase - plane_through(error.phase, largest), NAN)[window]
    _require_overlap(result.valid, known)
    budget = error.phase_map.budget.mapped(lambda size: size[window]).shared()

    def corrected(phasor: Phasor) -> Phasor:
        return replace(phasor, wrapped=wrap(phasor.wrapped - known), budget=phasor.budget + budget)

    phasor = corrected(result.phasor_for("Subtracting phase"))
    flags = flagged(result.flags, np.isnan(known), Flag.MISSING)
    phase, regions = result.phase - known, blanked(result.regions, flags, 0)
    phase_map = replace(result.phase_map, phase=phase, regions=regions, flags=flags, budget=phasor.budget)
    return replace(result, phasor=phasor, raw=result.raw and corrected(result.raw), phase_map=phase_map).noting(_DONE)


def _less_heights(surface: Surface, error: Surface) -> Surface:
    level = laid_on(replace(error.upright(), z_mm=less_form(error).z_mm), surface, "stored error")
    _require_overlap(surface.valid, level.z_mm)
    of_null = doubt_of_null(surface, error)
    budget = surface.budget + level.budget.shared() + of_null if surface.budget.terms else surface.budget
    less = replace(surface, z_mm=surface.z_mm - surface.facing * level.z_mm, budget=budget)
    less = less.within(less.valid, Flag.UNCALIBRATED).noting(_DONE)
    # The error has its own share of the terms that the rig removed, and more so over a smaller part.
    less = polynomials.without(less, polynomials.circle_of(less), sorted(polynomials.removed_from(surface)))
    if error.budget.terms:
        return less
    return less.noting(Finding(Cause.SIGMA_INCOMPLETE, {"missing": "the stored error's own uncertainty"}))


def _require_overlap(valid: np.ndarray, known: np.ndarray) -> None:
    if not (valid & np.isfinite(known)).any():
        raise CaptureError("The stored error has no value where this capture has one.", Cause.UNLIKE_CAPTURES)


def _check_alike(result: Measurement, error: Measurement) -> None:
    if result.finding(Cause.ERROR_SUBTRACTED):
        raise CaptureError(
            "A system error was already subtracted from this result, and would go twice. Leave --subtract out.",
            Cause.ERROR_SUBTRACTED,
        )
    of_any_rig = result.surface and error.surface and (result.heights_only or error.heights_only)
    if (ours := kind_of(result)) != (theirs := kind_of(error)) and not of_any_rig:
        raise CaptureError(
            f"The result holds {ours}, but the stored error {theirs}. Measure both with one rig.", Cause.UNLIKE_CAPTURES
        )
    if any(map(_is_rough, (result, error))):
        raise CaptureError(
            "The phase jumps from pixel to pixel, as in speckle, so it cannot be denoised or unwrapped before the "
            "subtraction. For the change between two states, give the other capture as --reference.",
            Cause.SPECKLE,
        )


def kind_of(result: Measurement) -> str:
    """What its map holds, in words. Only maps of one kind can be added or subtracted."""
    if not result.surface:
        return "absolute phase" if result.absolute else "phase"
    if result.heights_only:
        return "a file's heights"
    if result.surface.transmitted:
        return "a transmitted wavefront"
    if result.surface.wavelength_nm:
        return "an interferometer's heights"
    return "a scanner's heights" if result.surface.facing > 0 else "a scanner's depths"


def _is_rough(result: Measurement) -> bool:
    """Judged before denoising, which makes smooth nonsense of speckle, and by the pixels that noise does not drown."""
    if result.diagnosis and result.diagnosis.speckled:
        return True
    if not isinstance(result.phasor, Phasor):
        return False
    phasor, rows = result.raw or result.phasor, np.s_[:: 1 + len(result.flags) // 100]
    bends = abs(wrap(np.diff(np.where(result.valid, phasor.wrapped, NAN)[rows], 2, axis=1)))
    quiet = np.isfinite(bends) & (phasor.sigma[rows, 1:-1] < np.pi / 16)
    return bool(quiet.any() and np.mean(bends[quiet] > np.pi / 2) > _ROUGH)
