"""The noise of one image, at three scales: from the image alone, with no second look.

White noise is as strong at each. Demosaicing, compression and speckle are weaker at the finest, where a white-noise
estimate would miss most of them.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clearfringe.numerics.ranks import quantile

_BEND = np.array([1, -2, 1], np.float32) / np.sqrt(np.float32(6))
_QUIETER_SQUARES = 0.623  # the mean square of the smaller nine tenths of a standard normal variable
_BLOCK = 16  # pixels: small enough that some blocks hold no edge
_LARGE_BLOCK = 48  # pixels: strong fringes leak a hundred times less of their amplitude into the rings
_MOST_PIXELS = 768  # in the blocks along each side
_WIDEST = 6.0  # coarse over middle level, of a grain that a Gaussian spot of 1.3 pixels makes. A wider one is scene
_LEAST_LIT = 0.2  # share of the blocks
_QUIET = 0.3  # the share of the lit blocks that is taken to show only noise
_RINGS = (0.42, 0.8), (0.2, 0.35), (0.1, 0.2)  # cycles a pixel, of the fine, the middle and the coarse scale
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
        return self._through_all_scales(shape)

    def _through_all_scales(self, shape: tuple[int, ...]) -> np.ndarray:
        levels = np.log(np.maximum([self.coarse, self.middle, self.fine], 1e-3 * self.middle))
        return np.exp(np.interp(_cycles(shape) ** 2, np.square(_CYCLES), levels), dtype=np.float32)

    @property
    def size(self) -> float:
        """The noise's standard deviation."""
        return float(np.sqrt(np.mean(self.amplitudes((_BLOCK, _BLOCK)) ** 2)))

    @property
    def largest_size(self) -> float:
        """The same if all three levels are the noise's, as with a wide grain under white noise."""
        return float(np.sqrt(np.mean(self._through_all_scales((_BLOCK, _BLOCK)) ** 2))) if self.middle else self.fine


def grain_of(image: np.ndarray) -> Grain:
    """For a finite float32 image."""
    fine = white_noise(image)
    return Grain(fine, *(_ring_levels(image, _BLOCK, 2)[1:] or (fine, fine)))


def least_grain(image: np.ndarray, grain: Grain) -> Grain:
    """The `grain` with less of the scene in it, which under a quiet camera can outweigh the noise a hundredfold.

    A scene only adds to the power in a ring. Small blocks fit between its edges, and large ones confine its fringes.
    """
    fine, middle, coarse = map(min, grain, _ring_levels(image, _LARGE_BLOCK, 4) or grain)
    return Grain(fine, middle, min(coarse, _WIDEST * middle))


def finest_detail(image: np.ndarray) -> np.ndarray:
    """Second differences down and across at once: white noise keeps its variance, and fringes all but vanish."""
    return cv2.sepFilter2D(image, -1, _BEND, _BEND)


def white_noise(image: np.ndarray) -> float:
    """The standard deviation of an image's white noise, from the quieter nine tenths of its finest detail."""
    power = finest_detail(image)[1:-1, 1:-1][:: 1 + len(image) // 512] ** 2
    power = power[power > 1e-10 * power.mean()]  # flat, clipped areas say nothing about the rest
    return typical_size(power)


def typical_size(power: np.ndarray) -> float:
    """The standard deviation of Gaussian values, from the smaller nine tenths of their squares."""
    return float(np.sqrt(power[power <= quantile(power, 0.9)].mean() / _QUIETER_SQUARES)) if power.size else 0.0


def _ring_levels(image: np.ndarray, side: int, steepness: int) -> list[float]:
    """The grain from blocks of this side, under this power of a sine. Empty if none fits, or all are flat."""
    if side > min(image.shape):
        return []
    power, cycles = _quiet_spectra(image, side, steepness), _cycles((side, side))
    # Medians ignore the peaks of fringes. The power of noise is exponential, with a median of ln 2 times its mean.
    rings = (power[:, (cycles > low) & (cycles < high)] for low, high in _RINGS)
    return [float(np.sqrt(np.median(ring) / np.log(2))) for ring in rings if ring.size]


def _quiet_spectra(image: np.ndarray, side: int, steepness: int) -> np.ndarray:
    """The power spectra (count, side, side) of the lit blocks that hold the least of the scene.

    Shot noise and speckle grow with the light, so a dark surround would understate them. But a glint is not the scene.
    """
    blocks = sliding_window_view(image, (side, side))[np.ix_(*(_block_starts(size, side) for size in image.shape))]
    blocks = blocks[np.ptp(blocks, axis=(2, 3)) > 0]
    if not len(blocks):
        return blocks
    brightness = blocks.mean(axis=(1, 2), keepdims=True)
    lit = (brightness >= min(brightness.mean(), quantile(brightness, 1 - _LEAST_LIT))).ravel()
    taper = np.sin(np.pi * (np.arange(side, dtype=np.float32) + 0.5) / side) ** steepness
    window = np.outer(taper, taper) / np.mean(taper**2)
    power = abs(np.fft.fft2((blocks - brightness)[lit] * window, norm="ortho")) ** 2
    activity = np.log(power[:, _cycles((side, side)) > _RINGS[-1][0]] + np.finfo(np.float32).tiny).mean(axis=1)
    return power[activity <= quantile(activity, _QUIET)]


def _block_starts(size: int, side: int) -> np.ndarray:
    """Alike from both ends, so that a mirrored image has the same grain."""
    last = size - side
    half = np.arange(0, last // 2 + 1, max(side // 2, size * side // _MOST_PIXELS))
    return np.union1d(half, last - half)


def _cycles(shape: tuple[int, ...]) -> np.ndarray:
    return np.hypot.outer(*(np.fft.fftfreq(size) for size in shape))
