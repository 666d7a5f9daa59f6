"""A quieter copy of a noisy map, to unwrap in its place.

A plain average would cancel dense fringes, so each neighbour at the offset d is first turned back by the local slope s:

    coherence · exp(i guide) = Σ w · exp(i (φ(d) - s·d)) / Σ w,  over 5 × 5 pixels
"""

import numpy as np

from clearfringe.numerics.cells import local_slope
from clearfringe.numerics.kernels import in_bands
from clearfringe.unwrapping._kernels.steering import steered_mean

_TRUSTED = 0.3  # radians: pixels with less uncertainty than this count about alike
_LEAST_WEIGHT = 1e-3  # so that a patch of hopeless pixels still has a mean
_SLOPE_CELLS = 2.0  # the slope is averaged over more pixels than the phasor, for a difference is noisier


def steered_average(wrapped: np.ndarray, sigma: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The guide, which is NaN where the input is, and its coherence from 0 to 1."""
    weight = ones = np.ones(wrapped.shape, np.float32)
    if sigma is not None:
        weight = np.empty_like(ones)

        def weigh(top: int, bottom: int) -> None:
            np.fmax(1 / (1 + (sigma[top:bottom] / _TRUSTED) ** 2), _LEAST_WEIGHT, out=weight[top:bottom])

        in_bands(weigh, weight.shape)
    return steered_mean(wrapped, weight, *local_slope(wrapped, weight, ones, _SLOPE_CELLS))
