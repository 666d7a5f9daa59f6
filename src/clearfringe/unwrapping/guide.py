"""A quieter copy of a noisy map, to unwrap in its place.

A plain average would cancel dense fringes, so each neighbour at the offset d is first turned back by the local slope s:

    coherence · exp(i guide) = Σ w · exp(i (φ(d) - s·d)) / Σ w,  over 5 × 5 pixels
"""

import numpy as np

from clearfringe.numerics.cells import local_slope
from clearfringe.results.budget import Size
from clearfringe.unwrapping._kernels.steering import steered_mean, summed_squares

_TRUSTED = 0.3  # radians: pixels with less uncertainty than this count about alike
_LEAST_WEIGHT = 1e-3  # so that a patch of hopeless pixels still has a mean
_SLOPE_CELLS = 2.0  # the slope is averaged over more pixels than the phasor, for a difference is noisier


def steered_average(wrapped: np.ndarray, errors: list[Size]) -> tuple[np.ndarray, np.ndarray]:
    """The guide and its coherence, up to 1. Where the input is NaN, they are NaN and 0.

    A pixel's weight is the inverse of its variance, which is the sum of the squared `errors`.
    """
    variance = summed_squares([_TRUSTED, *errors], wrapped.shape, at_most=_TRUSTED**2 / _LEAST_WEIGHT)
    return steered_mean(wrapped, variance, *local_slope(wrapped, None, variance, _SLOPE_CELLS))
