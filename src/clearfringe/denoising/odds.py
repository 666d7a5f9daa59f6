"""Telling relief from noise. Something that stands z sigma out is real with the probability

    p = 1 / (1 + exp((T² - z²) / 2)),

which is Bayes' rule for Gaussian noise with prior odds of exp(-T² / 2).
"""

import numpy as np
from numpy import float32 as f32

Pixels = tuple[np.ndarray, ...]  # rows and columns


def probability(squared_sigmas: np.ndarray, threshold: float) -> np.ndarray:
    """p for z² and T."""
    return 1 / (1 + np.exp((f32(threshold**2) - squared_sigmas) / 2))


def standing_out(sigmas: np.ndarray, limit: float, among: np.ndarray | bool = True) -> Pixels:
    """The pixels that lie further than `limit` from zero."""
    chosen = among & ((sigmas > limit) | (sigmas < -limit))
    return np.unravel_index(np.flatnonzero(chosen), chosen.shape)  # quicker than `nonzero`
