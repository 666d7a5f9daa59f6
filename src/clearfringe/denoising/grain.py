"""The noise of one image, at three scales: from the image alone, with no second look.

White noise is as strong at each. Demosaicing, compression and speckle are weaker at the finest, where a white-noise
estimate would miss most of them.
"""

from typing import NamedTuple

import cv2
import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from clearfringe.numerics.ranks import quantile

_BEND = np.array([1, -2, 1], np.float32) / np.sqrt(np.float32(6))
_QUIETER_SQUARES = 0.623  # the mean square of the smaller nine tenths of a standard normal variable
_BLOCK = 16  # pixels: small enough that some blocks hold no edge
_MOST_BLOCKS = 48  # along each side
_QUIET = 0.3  # the share of the lit blocks that is taken to show only noise
_RINGS = (0.2, 0.35), (0.1, 0.2)  # cycles a pixel, of the middle and the coarse scale
_CYCLES = 0.15, 0.275, 0.55  # where the coarse, the middle and the fine scale are measured
# Power at the middle over the fine scale. White noise on photographs, fringes and wrapped maps gives 1 to 2, and
# demosaicing, JPEG at quality 75 or a blur of half a pixel give 3 and more.
_COLOURED = 3.0


class Grain(NamedTuple):
    """At each scale, the standard deviation of the white noise that would be as strong there."""

    fine: float
    middle: float
    coarse: float

    @property
    def is_coloured(self) -> bool:
        """Whether neighbouring pixels share their noise."""
        return self.middle**2 > _COLOURED * self.fine**2

    def amplitudes(self, shape: tuple[int, ...]) -> np.ndarray:
        """The filter that gives white noise of unit variance this grain, as `fft2` orders the frequencies."""
        if not self.is_coloured:  # the coarser scales then add nothing but the scene's own texture
            return np.full(shape, self.fine, np.float32)
        levels = np.log(np.maximum([self.coarse, self.middle, self.fine], 1e-3 * self.middle))
        return np.exp(np.interp(_cycles(shape) ** 2, np.square(_CYCLES), levels), dtype=np.float32)

    @property
    def size(self) -> float:
        """The noise's standard deviation."""
        return float(np.sqrt(np.mean(self.amplitudes((_BLOCK, _BLOCK)) ** 2)))


def grain_of(image: np.ndarray) -> Grain:
    """For a finite float32 image."""
    fine = white_noise(image)
    power = _quiet_spectra(image)
    if not len(power):
        return Grain(fine, fine, fine)
    cycles = _cycles((_BLOCK, _BLOCK))
    # Medians ignore the peaks of fringes. The power of noise is exponential, with a median of ln 2 times its mean.
    rings = (np.median(power[:, (cycles > low) & (cycles < high)]) for low, high in _RINGS)
    return Grain(fine, *(float(np.sqrt(ring / np.log(2))) for ring in rings))


def finest_detail(image: np.ndarray) -> np.ndarray:
    """Second differences down and across at once: white noise keeps its variance, and fringes all but vanish."""
    return cv2.sepFilter2D(image, -1, _BEND, _BEND)


def white_noise(image: np.ndarray) -> float:
    """The standard deviation of an image's white noise, from the quieter nine tenths of its finest detail."""
    power = finest_detail(image)[1:-1, 1:-1][:: 1 + len(image) // 512] ** 2
    power = power[power > 1e-10 * power.mean()]  # flat, clipped areas say nothing about the rest
    return float(np.sqrt(power[power <= quantile(power, 0.9)].mean() / _QUIETER_SQUARES)) if power.size else 0.0


def _quiet_spectra(image: np.ndarray) -> np.ndarray:
    """The power spectra (count, _BLOCK, _BLOCK) of the lit blocks that hold the least of the scene.

    Shot noise and speckle grow with the light, so a dark surround would understate them.
    """
    if min(image.shape) < _BLOCK:
        return np.empty((0, _BLOCK, _BLOCK))
    blocks = sliding_window_view(image, (_BLOCK, _BLOCK))[np.ix_(*map(_block_starts, image.shape))]
    blocks = blocks[np.ptp(blocks, axis=(2, 3)) > 0]
    if not len(blocks):
        return blocks
    brightness = blocks.mean(axis=(1, 2), keepdims=True)
    lit = (brightness >= min(brightness.mean(), brightness.max())).ravel()
    taper = np.sin(np.pi * (np.arange(_BLOCK, dtype=np.float32) + 0.5) / _BLOCK) ** 2
    window = np.outer(taper, taper) / np.sum(taper**2)
    power = abs(scipy.fft.fft2((blocks - brightness)[lit] * window)) ** 2
    activity = np.log(power[:, _cycles((_BLOCK, _BLOCK)) > _RINGS[-1][0]] + np.finfo(np.float32).tiny).mean(axis=1)
    return power[activity <= quantile(activity, _QUIET)]


def _block_starts(size: int) -> np.ndarray:
    """Alike from both ends, so that a mirrored image has the same grain."""
    last = size - _BLOCK
    half = np.arange(0, last // 2 + 1, max(_BLOCK // 2, size // _MOST_BLOCKS))
    return np.union1d(half, last - half)


def _cycles(shape: tuple[int, ...]) -> np.ndarray:
    return np.hypot.outer(*(scipy.fft.fftfreq(size) for size in shape))
