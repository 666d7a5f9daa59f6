"""Zernike polynomials, in Noll's order and with unit RMS over the whole circle."""

from collections.abc import Iterable
from dataclasses import replace
from math import comb, isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.analysis.forms import chosen, spread_over
from clearfringe.results import CaptureError, Cause, Pupil, Surface, View

CONVENTION = "Noll's order, RMS of the surface; x to the right, y up, angles from x toward y"
NAMES = (
    *("piston", "tilt x", "tilt y", "defocus", "astigmatism 45", "astigmatism 0", "coma y", "coma x"),
    *("trefoil y", "trefoil x", "spherical", "secondary astigmatism 0", "secondary astigmatism 45"),
    *("quadrafoil 0", "quadrafoil 22.5", "secondary coma x", "secondary coma y", "secondary trefoil x"),
    *("secondary trefoil y", "pentafoil x", "pentafoil y", "secondary spherical"),
)
ABERRATIONS = {
    "piston": (1,),
    "tilt": (2, 3),
    "defocus": (4,),
    "astigmatism": (5, 6),
    "coma": (7, 8),
    "spherical": (11,),
}
USUAL_TERMS, MAX_TERMS = 37, 231
_ABSENT = 0.02  # of the heights' RMS. Fits to other samples of 60,000 pixels differ by 0.4 % in each term.


class Term(NamedTuple):
    noll: int
    name: str
    rms_nm: float


def orders(noll: int) -> tuple[int, int]:
    """The radial order n, and the azimuthal m, which is negative for a sine."""
    n = (isqrt(8 * noll - 7) - 1) // 2
    place = noll - n * (n + 1) // 2
    m = place - (place + n) % 2
    return n, -m if noll % 2 else m


def norm(n: int, m: int) -> float:
    """The height at the rim of a polynomial with unit RMS."""
    return ((n + 1) * (2 if m else 1)) ** 0.5


def name_of(noll: int) -> str:
    return NAMES[noll - 1] if noll <= len(NAMES) else "n {}, m {}".format(*orders(noll))


def polynomial(noll: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """At these points of the unit circle."""
    n, signed = orders(noll)
    m, half = abs(signed), (n - abs(signed)) // 2
    radial = np.polyval(
        [(-1) ** k * comb(n - k, k) * comb(n - 2 * k, half - k) for k in range(half + 1)], x * x + y * y
    )
    turn = (x + 1j * y) ** m
    return norm(n, m) * radial * (turn.imag if signed < 0 else turn.real)


def at_pixels(nolls: Iterable[int], circle: Pupil, view: View, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """These polynomials of the circle, one after the other along the first axis."""
    x, y = (axis.ravel().astype(float) for axis in circle.coordinates(view))
    return np.array([polynomial(noll, x[columns], y[rows]) for noll in nolls])


def circle_of(surface: Surface) -> Pupil:
    """Its pupil, or else the circle around the sensor."""
    return surface.pupil or Pupil.around(surface.view)


def pupil_for(surface: Surface) -> Pupil:
    if surface.pupil is None:
        raise CaptureError(
            "Zernike terms need a round pupil. Give pupil_px in the rig, --pupil-px, or pupil= to `zernike`.",
            Cause.NO_PUPIL,
        )
    return surface.pupil


def pupil_radius_mm(surface: Surface) -> float:
    return circle_of(surface).radius * surface.spacing_mm()[0]


def removed_from(surface: Surface) -> set[int]:
    """The terms that its rig took out of the heights."""
    removed = surface.finding(Cause.TERMS_REMOVED)
    return {noll for name in removed.facts["terms"] for noll in ABERRATIONS[name]} if removed else set()


def absent_from(surface: Surface) -> list[str]:
    """The aberrations that a file's heights lack, as they do once an interferometer has removed them.

    What least squares leaves is orthogonal to each term that it fitted. Tilt is always one of those.
    """
    rows, columns = np.divmod(spread_over(surface.valid, 60_000), surface.z_mm.shape[1])
    heights = surface.z_mm[rows, columns].astype(float)
    heights -= heights.mean()

    def lacks(name: str) -> bool:
        nolls = sorted({1, 2, 3, *ABERRATIONS[name]})
        design = at_pixels(nolls, circle_of(surface), surface.view, rows, columns).T
        return bool(np.std(design @ np.linalg.lstsq(design, heights)[0]) < _ABSENT * heights.std())

    return list(filter(lacks, ("defocus", "astigmatism", "coma", "spherical"))) if lacks("tilt") else []


def fit(
    surface: Surface, pupil: Pupil, nolls: Iterable[int], keep: np.ndarray, mixing: np.ndarray | None = None
) -> np.ndarray:
    """The least-squares coefficients of these polynomials in millimetres, or of the sums that `mixing`'s rows give."""
    rows, columns = np.divmod(spread_over(keep, 60_000), keep.shape[1])
    design = at_pixels(nolls, pupil, surface.view, rows, columns)
    if mixing is not None:
        design = mixing @ design
    normal = design @ design.T
    if np.linalg.cond(normal) > 1e6:
        raise CaptureError(
            f"Too little of the pupil was measured to tell {len(design)} Zernike terms apart.", Cause.TOO_FEW_PIXELS
        )
    return np.linalg.solve(normal, design @ surface.z_mm[rows, columns])


def without(surface: Surface, circle: Pupil, nolls: list[int]) -> Surface:
    """The surface less the sum of these polynomials that fits it best."""
    if not nolls:
        return surface
    x, y = circle.coordinates(surface.view)
    found = fit(surface, circle, nolls, surface.valid)
    form = sum(value * polynomial(noll, x, y) for noll, value in zip(nolls, found, strict=True))
    return replace(surface, z_mm=(surface.z_mm - form).astype(np.float32))


def zernike(
    surface: Surface, terms: int = USUAL_TERMS, mask: ArrayLike | None = None, pupil: Pupil | None = None
) -> list[Term]:
    """Fit Zernike's terms to the heights by least squares, in Noll's order, with X to the right and Y up.

    Args:
        terms: How many to return, from piston on.
        mask: (H, W), True for the pixels to use. By default, all that were measured.
        pupil: (x, y, radius) in the sensor's pixels. By default, the surface's own.

    Returns:
        Each term's number `noll`, its `name`, and its signed `rms_nm` of surface.

    Examples:
        >>> surface = cf.load("out").surface
        >>> term = cf.zernike(surface, 11)[5]
        >>> term.name, round(term.rms_nm)
        ('astigmatism 0', 12)

    References:
        Noll, "Zernike polynomials and atmospheric turbulence".
    """
    circle = Pupil(*pupil) if pupil else pupil_for(surface)
    if not 1 <= terms <= MAX_TERMS:
        raise CaptureError(f"The number of Zernike terms must be from 1 to {MAX_TERMS}, not {terms}.")
    keep = chosen(surface, mask) & circle.holds(surface.view)
    found = fit(surface.upright(), circle, range(1, terms + 1), keep)
    return [Term(noll, name_of(noll), 1e6 * value) for noll, value in enumerate(found.tolist(), 1)]
