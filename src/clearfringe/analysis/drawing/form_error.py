"""ISO 10110-5's split of a surface's form into power, irregularity, and the part of that which is round."""

from typing import NamedTuple

import numpy as np

from clearfringe.analysis import polynomials
from clearfringe.results import Surface

_ROUND_DEGREE = 5  # in r², so up to r¹⁰: the round terms among the first 36 of the Fringe set


class FormError(NamedTuple):
    """Without piston and tilt. What needs a term that the rig has removed is None."""

    power_mm: float | None  # the PV of the sphere that fits best, and positive for a hollow
    irregularity_mm: float  # the PV of what that sphere leaves
    rotational_mm: float | None  # the PV of the rotationally invariant part of that, where there is a pupil
    rms_total_mm: float | None  # RMSt
    rms_irregularity_mm: float  # RMSi
    rms_asymmetry_mm: float | None  # RMSa, of the irregularity less its rotationally invariant part


def form_error(surface: Surface) -> FormError:
    """Of an upright surface. A sphere is `z = a(x² + y² + z²)` plus a plane, which is linear in its terms."""
    valid = surface.valid
    x, y, z = (axis[valid].astype(float) for axis in (surface.x_mm, surface.y_mm, surface.z_mm))
    x, y, sag = ((axis - axis.mean()) / np.hypot(np.ptp(x), np.ptp(y)) for axis in (x, y, z))
    plane = np.array([np.ones_like(x), x, y])
    total, bowl = (values - _weights(plane, values) @ plane for values in (z, x * x + y * y + sag * sag))
    curvature = float(bowl @ total / (bowl @ bowl))
    irregularity = total - curvature * bowl
    has_power = polynomials.removed_from(surface).isdisjoint(polynomials.ABERRATIONS["defocus"])

    rotational = asymmetry = None
    if surface.pupil:
        radii = np.hypot(*surface.pupil.coordinates(surface.view))[valid].astype(float)
        rings = np.polynomial.legendre.legvander(2 * radii**2 - 1, _ROUND_DEGREE).T
        invariant = _weights(rings, irregularity) @ rings
        rotational, asymmetry = float(np.ptp(invariant)), float(np.std(irregularity - invariant))
    return FormError(
        power_mm=curvature * float(np.ptp(bowl)) if has_power else None,
        irregularity_mm=float(np.ptp(irregularity)),
        rotational_mm=rotational,
        rms_total_mm=float(total.std()) if has_power else None,
        rms_irregularity_mm=float(irregularity.std()),
        rms_asymmetry_mm=asymmetry,
    )


def _weights(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(basis @ basis.T, basis @ values)[0]
