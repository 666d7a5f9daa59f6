"""Whether a standard's result can be an interferometer's own error.

It is that only if its rig described the standard. A rig that was written for the part puts the part's null into it.
"""

import numpy as np

from clearfringe.analysis import polynomials
from clearfringe.analysis.conics import departure_mm
from clearfringe.results import Budget, CaptureError, Cause, ErrorTerm, Measurement, Sign, Source, Surface
from clearfringe.results.budget import WHOLE_VIEW

_SPHERICAL = 11  # in Noll's order
_MATCHES = 1 / 4  # of a null: what a standard of that conic may leave of it. A sphere leaves it all.
_OWN_WAVES = 1 / 40  # RMS of spherical aberration that an interferometer may well have: a twelfth of a wave PV


def doubt_of_null(part: Surface, error: Surface) -> Budget:
    """A null that is no larger than an interferometer's own aberration may have cancelled it, and so counts as error.

    Raises:
        CaptureError: The error holds a null, or the two differ in a Bath interferometer's astigmatism.
    """
    if not (part.from_a_file or error.from_a_file) and _is_on_axis(part) != _is_on_axis(error):
        raise CaptureError(
            "Only one of the result and the stored error was corrected for the separation of the beams. Give "
            "beam_separation_mm in both rigs, or in neither.",
            Cause.UNLIKE_CAPTURES,
        )
    nulled = part if error.from_a_file else error  # a file does not tell its rig, which may have been the part's
    if not ((null := nulled.finding(Cause.NULLED)) and nulled.wavelength_nm):
        return Budget.of()
    at_the_rim = departure_mm(np.array(polynomials.pupil_radius_mm(nulled) ** 2), **null.facts)
    null_mm = abs(float(at_the_rim)) / (6 * 5**0.5)  # the RMS of ρ⁴ without its defocus
    terms = polynomials.fit(error, polynomials.circle_of(error), range(1, _SPHERICAL + 1), error.valid)
    left_mm, own_mm = abs(float(terms[-1])), 1e-6 * _OWN_WAVES * nulled.wavelength_nm
    if left_mm > max(_MATCHES * null_mm, own_mm if error.from_a_file else 0):
        raise CaptureError(
            f"The stored error has {1e6 * left_mm:.0f} nm RMS of spherical aberration, and the null for a conic of "
            f"{null.facts['conic']:g} is {1e6 * null_mm:.0f} nm. If the standard is a sphere, that null is in the "
            "error: measure it with a rig that has no `conic`, and subtract that result's folder. If it has this "
            'conic, add "spherical" to `remove` in its rig.',
            Cause.RIG_CONTRADICTED,
        )
    in_doubt = null_mm < own_mm and _SPHERICAL not in polynomials.removed_from(error)
    return Budget.of(ErrorTerm(Source.CALIBRATION, null_mm * in_doubt, WHOLE_VIEW, shared=True))


def require_one_sign(result: Measurement, error: Measurement) -> None:
    """The sign that a rig states for the part shows which way the steps run, and the standard's ran that way too."""
    ours, theirs = (one.finding(Cause.SIGN_STATED) for one in (result, error))
    if not (ours and result.phasor.sign is Sign.ASSUMED):
        return
    if theirs and bool(result.finding(Cause.NULLED)) == bool(error.finding(Cause.NULLED)):
        return
    if not theirs and error.phasor.sign is not Sign.ASSUMED:
        return
    if ours.facts.get("reversed", False) != bool(theirs and theirs.facts.get("reversed")):
        raise CaptureError(
            "The sign that a rig states has reversed only one of the result and the stored error, so the error would "
            "be added. State no sign for a sphere. If the steps run backward, measure part and standard with --flip.",
            Cause.SIGN_UNKNOWN,
        )


def _is_on_axis(surface: Surface) -> bool:
    return bool(surface.finding(Cause.BATH_ASTIGMATISM))
