"""The base over which a region's height counts. It must not hold any of the region's own level."""

import numpy as np
import scipy

from clearfringe.analysis import polynomials
from clearfringe.analysis.forms import LEAST_PIXELS, less_form
from clearfringe.numerics.cells import blur_known
from clearfringe.numerics.trig import NAN
from clearfringe.results import CaptureError, Cause, Source, Surface

_APART = 15  # times the median misfit about two levels. Noise or a wave can be split too, but seldom so clearly.
_BETTER = 2  # times by which two levels must fit better than one that is bent
_BLURS_PX = 0.3, 1, 3  # from narrow steps to those that are no higher than the noise
_SPECKS_PERCENT = 1.0
_CELLS = 1.5  # a Gray code alone rounds any slope into terraces that are one cell high


def beside(region: np.ndarray, base: np.ndarray) -> np.ndarray:
    """The base without the region. One that lies within the region is a datum on the same face, and stays."""
    return rest if (rest := base & ~region).any() else base


def require_one_level(surface: Surface, top: np.ndarray, base: np.ndarray, outliers_percent: float = 0) -> None:
    """Refuse a step whose base lies on two levels, of which one is the top's."""
    if (top & base).any():
        raise CaptureError("The base lies within the region. Choose one beside the step.", Cause.TOO_FEW_PIXELS)
    top, base = top & surface.valid, base & surface.valid
    heights, nolls = less_form(surface, "plane", base).z_mm, sorted({1, 2, 3} | polynomials.removed_from(surface))
    in_base, on_top = (
        polynomials.at_pixels(nolls, polynomials.circle_of(surface), surface.view, *one.nonzero()).T
        for one in (base, top)
    )
    least = max(LEAST_PIXELS, len(in_base) * max(outliers_percent, _SPECKS_PERCENT) / 100)
    cell_mm = 12**0.5 * float(np.median(np.broadcast_to(surface.budget.size_of(Source.CELLS), base.shape)[base]))
    of_base = np.where(base, heights, NAN).astype(np.float32)[scipy.ndimage.find_objects(base.view(np.uint8))[0]]
    for blur_px in _BLURS_PX:
        if not (levels := _two_levels(of_base, blur_px, in_base)):
            continue
        form, gap, upper = levels
        if gap < _CELLS * cell_mm:
            continue
        of_top = np.mean(heights[top] - on_top @ form) / gap
        own = upper == (of_top > 0.5)
        if min(abs(of_top), abs(of_top - 1)) < 0.5 and min(own.sum(), (~own).sum()) > least:
            unit, scale = surface.unit
            raise CaptureError(
                f"The base lies on two levels, about {scale * gap:.2g} {unit} apart, and {own.mean():.0%} of it is on "
                "the region's own. Choose a base that is clear of the step.",
                Cause.TWO_LEVELS,
            )


def _two_levels(heights: np.ndarray, blur_px: float, basis: np.ndarray) -> tuple[np.ndarray, float, np.ndarray] | None:
    """The lower one's weights of the basis (M, terms), the gap, and which of the M known heights are on the upper."""
    rows, columns = np.isfinite(heights).nonzero()

    def blurred(known: np.ndarray) -> np.ndarray:
        plane = heights.copy()
        plane[rows, columns] = known
        return blur_known(plane, blur_px)[rows, columns]

    # The models are blurred like the heights, or a step's own blur would count against it.
    x, y = columns - columns.mean(), rows - rows.mean()
    bent = np.column_stack([blurred(term) for term in (*basis.T, x * x, x * y, y * y)])
    heights = blur_known(heights, blur_px)
    values, basis = heights[rows, columns], bent[:, :-3]
    # A plane leans toward a step, but the median slope does not.
    slopes = (np.diff(heights, axis=axis) for axis in (0, 1))
    down, across = (np.nanmedian(slope) if np.isfinite(slope).any() else 0 for slope in slopes)
    flat = values - down * rows - across * columns
    upper = flat > np.mean(np.percentile(flat, [_SPECKS_PERCENT / 2, 100 - _SPECKS_PERCENT / 2]))
    for _ in range(3):
        form, (gap,) = np.split(np.linalg.lstsq(np.column_stack([basis, blurred(upper)]), values)[0], [-1])
        upper = (over := values - basis @ form) > gap / 2
    misfit, of_one = abs(over - gap * blurred(upper)), values - bent @ np.linalg.lstsq(bent, values)[0]
    are_two = gap > _APART * np.median(misfit) and np.linalg.norm(of_one) > _BETTER * np.linalg.norm(misfit)
    return (form, float(gap), upper) if are_two else None
