"""A conic tested at its centre of curvature."""

import numpy as np

from clearfringe.analysis import polynomials
from clearfringe.analysis.forms import spread_over
from clearfringe.results import CaptureError, Cause, Surface

_NUDGE = 1e-2  # of the conic, over which its departure is as good as linear


def departure_mm(squared_mm: np.ndarray, radius_mm: float, conic: float) -> np.ndarray:
    """The conic's distance from the sphere that has its radius R, at r² from the axis: about `conic · r⁴ / (8R³)`."""
    root = 1 - (1 + conic) * squared_mm / radius_mm**2
    if np.nanmin(root) <= 0:
        raise CaptureError(
            "No conic with this radius_mm is as wide as the pupil. Check the rig.", Cause.RIG_CONTRADICTED
        )
    sag = squared_mm / (radius_mm * (1 + np.sqrt(root)))
    return radius_mm - np.sign(radius_mm) * np.sqrt(squared_mm + (radius_mm - sag) ** 2)


def best_conic(surface: Surface, radius_mm: float | None = None) -> float | None:
    """The conic that fits best beside the first ten Zernike terms, or None where the heights cannot tell.

    It takes a pupil, the radius of curvature from the rig or the caller, and heights with their spherical aberration.
    """
    null = surface.finding(Cause.NULLED) or surface.finding(Cause.AGAINST_A_SPHERE)
    if null and radius_mm and not np.isclose(radius_mm, null.facts["radius_mm"]):
        raise CaptureError(
            f"It was measured with a radius of {null.facts['radius_mm']:g} mm. Another needs a new rig and run.",
            Cause.RIG_CONTRADICTED,
        )
    radius_mm, nulled = (null.facts["radius_mm"], null.facts.get("conic", 0.0)) if null else (radius_mm, 0.0)
    spherical_is_out = polynomials.removed_from(surface) >= set(polynomials.ABERRATIONS["spherical"])
    if not (radius_mm and surface.pupil) or spherical_is_out or surface.transmitted:
        return None
    pixels = np.divmod(spread_over(surface.valid, 60_000), surface.z_mm.shape[1])
    x, y = (axis[pixels].astype(float) for axis in np.broadcast_arrays(*surface.pupil.coordinates(surface.view)))
    squared = (x * x + y * y) * polynomials.pupil_radius_mm(surface) ** 2
    rate = (departure_mm(squared, radius_mm, nulled) - departure_mm(squared, radius_mm, nulled - _NUDGE)) / _NUDGE
    design = np.column_stack([rate, *(polynomials.polynomial(noll, x, y) for noll in range(1, 11))])
    return nulled + float(np.linalg.lstsq(design, surface.z_mm[pixels])[0][0])
