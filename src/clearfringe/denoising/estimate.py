"""The network's estimate of a flattened phasor."""

import cv2
import numpy as np

from clearfringe.denoising.flatten import typical_sigma
from clearfringe.denoising.model import Ensemble, Model
from clearfringe.denoising.planes import LOG_ERROR, NOISE, Flattened
from clearfringe.denoising.tiles import run_whole

_DROWNED = 1.0  # radians: the noise is as long as the phasor, so a single pixel says next to nothing
_WHITE = 0.2  # the most correlation between neighbours at which a mean of four about halves the noise
# Where the planes are mirrored out to the stride, the network takes each pixel's image for a second look at it. The
# variance is then twice what it expects on the last line, and the excess about halves with each line before that.
_MIRRORED = np.log1p(0.5 ** np.arange(6, dtype=np.float32)) / 2


def estimate(flat: Flattened, network: Model | Ensemble, correlation: float) -> np.ndarray:
    """The planes REAL, IMAG and LOG_ERROR.

    Drowned fringes need a wider view than the network has, so it also gets the means of four pixels. The mean of the
    two estimates had 4 % less error than the first on 80 random scenes, and was the better on 75.
    """
    clean = run_whole(network, flat.planes, network.stride)
    for lines in (clean[LOG_ERROR], clean[LOG_ERROR].T):
        if len(lines) % network.stride:
            last = lines[: -len(_MIRRORED) - 1 : -1]
            last += _MIRRORED[: len(last), None]
    if correlation < _WHITE and typical_sigma(flat) > _DROWNED:
        clean[:LOG_ERROR] += _at_half_size(flat.planes, network)
        clean[:LOG_ERROR] /= 2
    return clean


def _at_half_size(planes: np.ndarray, network: Model | Ensemble) -> np.ndarray:
    """The unit follows the noise, so it halves with it: the noise's plane stays as it is, and the others double."""
    _, height, width = planes.shape
    half = (width + 1) // 2, (height + 1) // 2
    small = np.stack([2 * cv2.resize(plane, half, interpolation=cv2.INTER_AREA) for plane in planes])
    small[NOISE] /= 2
    clean = run_whole(network, small, network.stride)[:LOG_ERROR]
    return np.stack([cv2.resize(plane, (width, height)) / 2 for plane in clean])
