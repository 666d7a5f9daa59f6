"""Zernike terms in the conventions of other programs and drawings."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.analysis import polynomials
from clearfringe.analysis.forms import chosen
from clearfringe.results import CaptureError, Surface

Basis = Literal["noll", "fringe", "annular"]

_AXES = "x to the right, y up, angles from x toward y"
CONVENTIONS = {
    "noll": polynomials.CONVENTION,
    "fringe": f"Fringe order, each term's height at the rim; {_AXES}",
    "annular": f"annular terms in Noll's order, RMS of the surface over the annulus; {_AXES}",
}
# Groups of one n + |m|, from the highest m down and the cosine first. The 37th term is the next round one.
_GROUPS = [[(2 * group - abs(m), m) for m in range(-group, group + 1)] for group in range(6)]
_FRINGE = [*(term for group in _GROUPS for term in sorted(group, key=lambda term: (term[0], -term[1]))), (12, 0)]


class Coefficient(NamedTuple):
    number: int
    name: str
    nm: float


def check_terms(terms: int, basis: Basis) -> None:
    most = len(_FRINGE) if basis == "fringe" else polynomials.MAX_TERMS
    if not 1 <= terms <= most:
        raise CaptureError(f"The number of Zernike terms must be from 1 to {most}, not {terms}.")


def zernike_terms(
    surface: Surface, terms: int = polynomials.USUAL_TERMS, mask: ArrayLike | None = None, basis: Basis = "noll"
) -> list[Coefficient]:
    """As `zernike`, in a basis of your choice. At least 37 terms are fitted, however few are returned.

    Args:
        terms: How many to return, from piston on.
        mask: (H, W), True for the pixels to use. By default, all that were measured.
        basis: "noll" gives each term's RMS, "fringe" its height at the rim, and "annular" its RMS over the pupil
            without its obstruction.

    Returns:
        Each term's `number`, its `name`, and its coefficient `nm`.

    Examples:
        >>> surface = cf.load("out").surface
        >>> term = cf.zernike_terms(surface, 9, basis="fringe")[4]
        >>> term.name, round(term.nm)
        ('astigmatism 0', 30)

    References:
        Mahajan, "Zernike annular polynomials for imaging systems with annular pupils".
    """
    if basis not in CONVENTIONS:
        raise ValueError(f"The basis must be one of {', '.join(CONVENTIONS)}, not {basis!r}.")
    check_terms(terms, basis)
    pupil = polynomials.pupil_for(surface)
    nolls, mixing = list(range(1, max(terms, polynomials.USUAL_TERMS) + 1)), None
    if basis == "fringe":
        by_orders = {polynomials.orders(noll): noll for noll in range(1, polynomials.MAX_TERMS + 1)}
        nolls = [by_orders[orders] for orders in _FRINGE]
        mixing = np.diag([1 / polynomials.norm(*orders) for orders in _FRINGE])
    elif basis == "annular":
        mixing = _annular(nolls, pupil.obstruction)
    keep = chosen(surface, mask) & pupil.holds(surface.view)
    found = polynomials.fit(surface.upright(), pupil, nolls, keep, mixing).tolist()
    return [Coefficient(n + 1, polynomials.name_of(nolls[n]), 1e6 * found[n]) for n in range(terms)]


def _annular(nolls: list[int], obstruction: float) -> np.ndarray:
    """The matrix that makes the circle's polynomials orthonormal over an annulus, each against those before it.

    That is Gram-Schmidt, as in Mahajan's "Zernike annular polynomials for imaging systems with annular pupils". It is
    done as a QR decomposition, on points that integrate the polynomials' products exactly.
    """
    count = polynomials.orders(max(nolls))[0] + 1
    nodes, weights = np.polynomial.legendre.leggauss(count)
    radii = np.sqrt(obstruction**2 + (1 - obstruction**2) * (nodes + 1) / 2)
    points = np.outer(radii, np.exp(1j * np.pi * np.arange(2 * count) / count)).ravel()
    design = np.array([polynomials.polynomial(noll, points.real, points.imag) for noll in nolls])
    triangle = np.linalg.qr((design * np.sqrt(weights.repeat(2 * count) / (4 * count))).T, "reduced").R
    return np.linalg.inv(triangle.T * np.sign(triangle.diagonal()))
