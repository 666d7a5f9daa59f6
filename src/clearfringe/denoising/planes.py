"""What the phasor network sees: the phasor's departure from its pilot, in units that follow the noise."""

from typing import NamedTuple

import numpy as np

REAL, IMAG, NOISE, PILOT, CORRELATED = range(5)  # the planes of the network's input
LOG_ERROR = 2  # its output has REAL and IMAG, and then this
PILOT_SCALE = 5.0  # brings the PILOT plane near 1 like the others
NOISE_CAP = 4.0  # a noisier pixel is shrunk to this level, so a missing one is simply zero


def is_missing(planes: np.ndarray) -> np.ndarray:
    return (planes[NOISE] == NOISE_CAP) & (planes[REAL] == 0)


class Flattened(NamedTuple):
    """The phasor equals `unit * (REAL + PILOT_SCALE * PILOT + i IMAG) * exp(i phase)`."""

    planes: np.ndarray  # (5, H, W)
    phase: np.ndarray
    unit: np.ndarray


class Comparison(NamedTuple):
    """The network's estimate beside its input, at each pixel."""

    strength: np.ndarray  # the estimate's length over the noise: one over the raw phase's sigma, or 0 with no phase
    removed: np.ndarray  # the raw phase less the estimate, in sigma
    unsure: np.ndarray  # the variance that the network expects of its own error, over the noise's
    explained: np.ndarray  # the mean square of `removed` that noise alone would give
