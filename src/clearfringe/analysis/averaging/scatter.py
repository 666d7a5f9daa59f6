"""How much results scatter beyond their own sigma, and over what distances.

Moving air is smooth, and no mean over pixels lowers it. Noise that was stated a little too low is white, and any mean
does. A Gaussian blur of width s leaves `A / (A + 4πs²)` of the variance of an error that is alike over A pixels. So the
excess after each of a few blurs gives the sizes of as many terms.
"""

import numpy as np

from clearfringe.numerics.cells import blur_known
from clearfringe.results import Budget, ErrorTerm, Source
from clearfringe.results.budget import WHOLE_VIEW

_BLURS_PX = 0.0, 1.5, 5.0, 15.0
_CORRELATIONS_PX = 0.0, 2.0, 7.0, WHOLE_VIEW
_POOLED_PX = 6.0  # the least Gaussian width over which a variance is estimated
_LONE_PIXEL = 5  # sigmas, beyond which a pixel keeps its own scatter


def excess_scatter(deviations: np.ndarray, count: np.ndarray, own: Budget) -> Budget:
    """Of one result.

    Args:
        deviations: (N, H, W) from the mean, with NaN where a value did not count.
        count: (H, W) of the values that did.
        own: The terms of one result that are new in each.
    """
    excess = [_excess(deviations, count, own, blur) for blur in _BLURS_PX]
    left = [[_left(correlation, blur) for correlation in _CORRELATIONS_PX] for blur in _BLURS_PX]
    variances = np.maximum(np.tensordot(np.linalg.inv(left).astype(np.float32), excess, 1), 0)
    terms = zip(variances, _CORRELATIONS_PX, strict=True)
    return Budget.of(*(ErrorTerm(Source.SCATTER, np.sqrt(one), length) for one, length in terms if (one > 0).any()))


def _left(correlation_px: float, blur_px: float) -> float:
    return 1 / (1 + 4 * np.pi * blur_px**2 / (2 * np.pi * correlation_px**2 + 1))


def _excess(deviations: np.ndarray, count: np.ndarray, own: Budget, blur_px: float) -> np.ndarray:
    squares, explained = np.zeros((2, *count.shape), np.float32)
    for deviation in deviations:
        squares += np.nan_to_num(blur_known(deviation, blur_px) if blur_px else deviation) ** 2
    for term in own:
        explained += np.float32(_left(term.correlation_px, blur_px)) * term.size**2
    excess = squares / (count - 1) - explained
    # A few results can agree by chance in one place, so it counts as no less there than over the whole view.
    pooled = np.fmax(blur_known(excess, max(_POOLED_PX, blur_px)), max(float(np.nanmean(excess)), 0))
    return np.where(excess > _LONE_PIXEL**2 * (pooled + explained), excess, pooled)
