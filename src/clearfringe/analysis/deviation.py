"""Heights over a fitted form, filtered, with the error budget carried through both.

A term of the budget with the correlation length L is alike over an area of `A = 2πL² + 1` pixels. So a weighted sum
`Σ w·z` over n pixels has the variance `min(A, n) · Σ w²σ²`, or less. A mean, a fitted form at any point and a filtered
height are all such sums.
"""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from clearfringe.analysis import polynomials
from clearfringe.analysis.forms import less_form, spread_over
from clearfringe.analysis.rounding import lost_to_the_lens, spread_by_the_lens
from clearfringe.results import Budget, CaptureError, Cause, ErrorTerm, Source, Surface
from clearfringe.results.budget import OF_A_TRIANGULATION, WHOLE_VIEW

Fit = Literal["none", "level", "plane", "sphere"]

_NOLLS = {"none": (), "level": (1,), "plane": (1, 2, 3), "sphere": (1, 2, 3, 4)}  # what each fit can take up
_CUTOFF = (np.log(2) / 2) ** 0.5 / np.pi  # the sigma of a Gaussian that halves a wave of length 1, as in ISO 16610-61
_WIDEST_FILTER = 1 / 8  # of the region: past that, little of any shape is left
_SAMPLE = 20_000  # pixels of the datum that give its leverage to a percent


@dataclass(frozen=True)
class Deviation:
    surface: Surface  # whose heights are the deviations, toward the camera, and NaN outside the area
    sigma_mm: np.ndarray  # of each measured pixel in the area, like `values`
    form_sigma_mm: np.ndarray  # the part of that which tilts or bends them all together
    lost_mm: np.ndarray  # what the lens may have taken from each, with its sign
    spread_mm: np.ndarray  # (2, n): how much too high and how much too low it may have made each, on an edge
    mean_sigma_mm: float  # of their mean

    @property
    def values(self) -> np.ndarray:
        return self.surface.z_mm[self.surface.valid].astype(float)

    def within(self, keep: np.ndarray) -> "Deviation":
        kept = keep[self.surface.valid]
        doubts = self.sigma_mm[kept], self.form_sigma_mm[kept], self.lost_mm[kept], self.spread_mm[:, kept]
        return Deviation(self.surface.within(keep), *doubts, self.mean_sigma_mm)


def deviation(
    surface: Surface,
    area: np.ndarray,
    datum: np.ndarray,
    fit: Fit,
    filter_mm: float = 0,
    outliers_percent: float = 0,
    edges: bool = False,
) -> Deviation:
    """Of the measured pixels in `area`, from the form that fits those in `datum` without their outliers.

    Args:
        filter_mm: The wavelength that a Gaussian low-pass halves.
        edges: Whether to find `spread_mm`, which is otherwise 0.
    """
    area, datum = area & surface.valid, datum & surface.valid
    nolls, apart = set(_NOLLS[fit]), not np.array_equal(area, datum)
    if apart and nolls:  # what a rig took from the whole view, it took partly from the area: so fit that again
        nolls |= polynomials.removed_from(surface) | _perhaps_removed(surface, datum)
    surface, of_the_rig = _without_smooth_errors(surface, area, datum, fit)
    levelled = _levelled(surface, datum, fit, nolls)
    if outliers_percent and nolls:
        low, high = np.percentile(levelled.z_mm[datum], [outliers_percent, 100 - outliers_percent])
        datum = datum & (levelled.z_mm >= low) & (levelled.z_mm <= high)
        levelled = _levelled(surface, datum, fit, nolls)
    # A peak may lie on the area's border, so the heights around it count. Those with no sigma are taken as they are.
    local = Budget(tuple(term for term in surface.budget if term.correlation_px < WHOLE_VIEW))
    z, sigma = levelled.z_mm, local.sigma(surface.flags)
    blur = np.stack([lost_to_the_lens(z, sigma), *(spread_by_the_lens(z, sigma) if edges else ())])
    blur *= bool(surface.budget.terms)
    levelled = levelled.within(area)

    count, variance = int(np.count_nonzero(area)), np.zeros(np.count_nonzero(area))
    of_mean = sum(min(_area_px(term), count) * np.mean(_variance(term, area)) / count for term in surface.budget)
    if filter_mm:
        # Levelling lengthens a slope's steps. It shortens a staircase's, whose points then spread no less on the whole.
        spacing_mm = np.maximum(levelled.spacing_mm(), surface.within(area).spacing_mm())
        levelled, blur, variance = _filtered(levelled, blur, filter_mm, spacing_mm)
    else:
        variance += sum(_variance(term, area) for term in surface.budget)
    of_form, of_mean = np.zeros(count) + of_the_rig, of_mean + np.mean(of_the_rig)
    if nolls:
        at_pixels, at_mean = _form_variance(surface, area, datum, sorted(nolls), apart)
        of_form, of_mean = of_form + at_pixels, of_mean + at_mean
    sigmas = np.sqrt(variance + of_form), np.sqrt(of_form)
    blur = blur.reshape(len(blur), -1).compress(area.ravel(), axis=1)
    spread = blur[1:] if edges else np.zeros((2, count), np.float32)
    return Deviation(levelled, *sigmas, blur[0], spread, float(np.sqrt(of_mean)))


def filter_reach_px(surface: Surface, filter_mm: float) -> float:
    """Beyond this distance, a straight edge of the region holds under 1 % of the filter's weight."""
    return 2.5 * _CUTOFF * filter_mm / min(surface.spacing_mm())


def _perhaps_removed(surface: Surface, datum: np.ndarray) -> set[int]:
    """Of the terms that a file lacks: defocus, which goes from most, and others where they double the datum's misfit.

    Symmetry alone can make those zero, and fitting them in a small datum for nothing would magnify its noise.
    """
    if not (absent := surface.finding(Cause.TERMS_ABSENT)):
        return set()
    pixels = np.divmod(spread_over(datum, _SAMPLE), datum.shape[1])

    def misfit(nolls: set[int]) -> float:
        basis, heights = _basis(surface, sorted(nolls), *pixels).T, surface.z_mm[pixels]
        return float(np.var(heights - basis @ np.linalg.lstsq(basis, heights)[0]))

    groups = {name: set(polynomials.ABERRATIONS[name]) for name in absent.facts["terms"]}
    nolls = {1, 2, 3}.union(*groups.values())
    least = misfit(nolls)
    for name in reversed(groups):
        if name != "defocus" and misfit(nolls - groups[name]) < 2 * least:
            nolls -= groups[name]
    return nolls


def _without_smooth_errors(
    surface: Surface, area: np.ndarray, datum: np.ndarray, fit: Fit
) -> tuple[Surface, np.ndarray | float]:
    """The surface without a triangulating rig's terms, and the variance that the fit leaves of them in the area.

    At a distance r from the datum's middle, a level leaves `r / L` of a warp, and a plane `√3/2 · (r / L)²`: the next
    terms of its Taylor series. A wrong scale of depth counts as far as the fit cannot follow its map.
    """
    smooth = [term for term in surface.budget if term.source in OF_A_TRIANGULATION]
    if fit == "none" or not smooth:
        return surface, 0.0
    fitted, judged = np.divmod(spread_over(datum, _SAMPLE), datum.shape[1]), np.nonzero(area)
    distances = np.hypot(judged[0] - fitted[0].mean(), judged[1] - fitted[1].mean())
    distances = np.maximum(distances, np.hypot(fitted[0].std(), fitted[1].std()))  # the fit is no tangent
    variance = np.zeros(len(distances))
    for term in smooth:
        size = np.broadcast_to(term.size, area.shape)
        if term.source is Source.WARP:
            reach = distances / term.correlation_px
            variance += size[judged] ** 2 * np.minimum(reach**2 if fit == "level" else 0.75 * reach**4, 2)
        else:
            nolls = list(_NOLLS[fit])
            weights = np.linalg.lstsq(_basis(surface, nolls, *fitted).T, size[fitted])[0]
            variance += (size[judged] - weights @ _basis(surface, nolls, *judged)) ** 2
    rest = Budget(tuple(term for term in surface.budget if term.source not in OF_A_TRIANGULATION))
    return replace(surface, budget=rest), variance


def _levelled(surface: Surface, datum: np.ndarray, fit: Fit, nolls: set[int]) -> Surface:
    if fit == "none":
        return surface.upright()
    levelled = less_form(surface, fit, datum)
    if nolls == set(_NOLLS[fit]):
        return levelled
    rows, columns = np.divmod(spread_over(datum, 5 * _SAMPLE), datum.shape[1])
    weights = np.linalg.lstsq(_basis(surface, sorted(nolls), rows, columns).T, levelled.z_mm[rows, columns])[0]
    form = np.tensordot(weights, _basis(surface, sorted(nolls), *np.indices(datum.shape)), 1)
    return replace(levelled, z_mm=(levelled.z_mm - form).astype(np.float32))


def _basis(surface: Surface, nolls: list[int], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return polynomials.at_pixels(nolls, polynomials.circle_of(surface), surface.view, rows, columns)


def _area_px(term: ErrorTerm) -> float:
    return 2 * np.pi * term.correlation_px**2 + 1


def _variance(term: ErrorTerm, pixels: np.ndarray | tuple[np.ndarray, ...]) -> np.ndarray | float:
    return np.square(term.size[pixels], dtype=float) if isinstance(term.size, np.ndarray) else term.size**2


def _form_variance(
    surface: Surface, area: np.ndarray, datum: np.ndarray, nolls: list[int], apart: bool
) -> tuple[np.ndarray, float]:
    """Of the fitted form at each pixel of the area, and of its mean there. It grows away from the datum."""
    count, pixels = int(np.count_nonzero(datum)), np.divmod(spread_over(datum, _SAMPLE), datum.shape[1])
    # An error as wide as the datum is one that the fit takes from it. Only elsewhere does the fit add it.
    terms = [term for term in surface.budget if apart or _area_px(term) < count]
    variance = sum(min(_area_px(term), count) * _variance(term, pixels) for term in terms)
    vectors, strengths, directions = np.linalg.svd(_basis(surface, nolls, *pixels).T, full_matrices=False)
    covariance = (vectors.T * variance) @ vectors * (len(vectors) / count)
    # A datum such as one row leaves a tilt open, and the form's error away from it has no bound.
    levers = (directions / np.maximum(strengths, 1e-9 * strengths[0])[:, None]) @ _basis(
        surface, nolls, *area.nonzero()
    )
    centre = levers.mean(axis=1)
    return np.sum(levers * (covariance @ levers), axis=0), float(centre @ covariance @ centre)


def _filtered(
    surface: Surface, blur: np.ndarray, filter_mm: float, spacing_mm: np.ndarray
) -> tuple[Surface, np.ndarray, np.ndarray]:
    """All maps, and each measured pixel's variance. Along each axis a width s leaves `√(A / (A + 4πs²))` of it."""
    known, widths = surface.valid, _CUTOFF * filter_mm / spacing_mm
    extents = np.array([np.count_nonzero(known.any(axis=axis)) for axis in (0, 1)])
    if (widths > _WIDEST_FILTER * extents).all():
        raise CaptureError(f"A filter of {filter_mm:g} mm is about as wide as its region, and would hide it all.")

    def smoothed(values: np.ndarray | float) -> np.ndarray:
        plane = np.where(known, values, 0).astype(np.float32)
        return cv2.GaussianBlur(plane, (0, 0), widths[0], sigmaY=widths[1], borderType=cv2.BORDER_CONSTANT)[known]

    support, variance = smoothed(1.0), np.zeros(np.count_nonzero(known))
    for term in surface.budget:
        left = np.prod(1 + 4 * np.pi * widths**2 / _area_px(term)) ** -0.5
        variance += np.minimum(left / support, 1) * smoothed(np.square(term.size)) / support  # an edge has fewer pixels
    heights, blur = surface.z_mm.copy(), blur.copy()
    for plane in (heights, *blur):
        plane[known] = smoothed(plane) / support
    return replace(surface, z_mm=heights), blur, variance
