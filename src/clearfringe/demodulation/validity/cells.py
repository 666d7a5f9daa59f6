"""What each cell of the view holds: how bright it is, how strong its fringes are, and how well they fit."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.demodulation.validity import _kernels
from clearfringe.numerics.cells import CELL, cell_grid
from clearfringe.numerics.kernels import in_bands

_POOL = (3, 3)  # cells whose residuals are pooled
_BEYOND_CHANCE = 4  # standard errors


class Survey(NamedTuple):
    """Means over the unflagged pixels of each cell. The first three are weighted by precision."""

    background: np.ndarray
    power: np.ndarray  # of the modulation
    variance: np.ndarray  # of the phasor
    misfit: np.ndarray  # over the pixels whose samples are all good
    pixels: np.ndarray  # how many are unflagged
    whole: np.ndarray  # how many of those have only good samples


def survey(maps: Maps, flags: np.ndarray, largest_misfit: float = 0.0) -> Survey:
    """A pixel's misfit counts up to `largest_misfit`, so that one impulse does not spoil its cell. 0 leaves it out."""
    sums = cell_grid(6, flags.shape)
    in_bands(_kernels.sum_survey, flags.shape, maps, flags, f32(largest_misfit), sums, align=CELL)
    weight = sums[2] + np.finfo(f32).tiny
    sums[2] = sums[4]
    sums[:3] /= weight
    sums[3] /= np.maximum(sums[5], 1)
    return Survey(*sums)


def excess_variance(cells: Survey, spare: int, correlation: float) -> np.ndarray:
    """By what factor each cell's residual exceeds the noise law beyond chance, as where something moved. At least 1.

    A chi-square of k degrees of freedom has the mean k and the variance 2k, and more where neighbours' noise is alike.
    """
    if spare == 0:
        return np.ones_like(cells.misfit)
    total, pixels = (
        cv2.boxFilter(part, -1, _POOL, normalize=False) for part in (cells.misfit * cells.whole, cells.whole)
    )
    freedom = pixels * f32(spare) + 1
    chance = np.sqrt(freedom * f32(2 * (1 + 5 * correlation**2)))
    return np.maximum(total / (freedom + _BEYOND_CHANCE * chance), 1)
