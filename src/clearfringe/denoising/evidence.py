"""What a denoised pixel's error follows from, and the terms that it has."""

from typing import NamedTuple

import numpy as np


class Evidence(NamedTuple):
    """The maps that a pixel's error follows from."""

    raw: np.ndarray  # the raw phase, which is NaN where there is none
    level: np.ndarray  # the raw noise, in the `unit` of the network's planes
    unit: np.ndarray
    modulation: np.ndarray  # after denoising
    unsure: np.ndarray  # as in `Comparison`, like the next
    removed: np.ndarray
    share: np.ndarray  # of what was removed that was given back
    in_dents: np.ndarray  # the variance that came back with dents
    lost: np.ndarray  # the variance of lost relief, in square radians


class Errors(NamedTuple):
    """Standard deviations in radians."""

    slow_noise: np.ndarray
    smoothing: np.ndarray
    noise: np.ndarray
    lost_relief: np.ndarray
