"""What the network removed, seen at ever coarser scales, where wide and faint relief rises out of the noise."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.planes import Comparison
from clearfringe.numerics.cells import blur
from clearfringe.numerics.kernels import side_by_side
from clearfringe.numerics.memory import empty_map

_OCTAVES = 4  # the last is a mean over a Gaussian of 9 pixels; what is wider still stays in the pilot
_LEAST_SIDE = 8  # samples: a smaller grid is not halved
_NO_WEIGHT = f32(1e-12)
_LARGEST_POWER = f32(3**2)  # of noise and roughness, in variances: more is a defect or an edge


class Scale(NamedTuple):
    """Means over a Gaussian window, with each pixel weighted by its precision. Each octave halves the grid."""

    removed: np.ndarray  # radians
    unsure: np.ndarray  # as in `Comparison`
    precision: np.ndarray  # one over the variance that noise gives these means
    noise_left: float  # that variance over a single pixel's
    area: float  # in pixels, over which that noise is alike
    spacing: int  # in pixels

    @property
    def correlation(self) -> float:
        """Of the noise, between neighbouring samples."""
        return float(np.exp(-np.pi * self.spacing**2 / self.area))

    def power(self) -> np.ndarray:
        """The square of what was removed, over the noise's variance at this scale, with outliers cut down."""
        return np.minimum(np.square(self.removed) * self.precision, _LARGEST_POWER)

    def around(self, values: np.ndarray, width_px: float) -> np.ndarray:
        """The mean of a map on this grid over a wider Gaussian window, weighted by precision."""
        width = width_px / self.spacing
        return _wide_blur(values * self.precision, width) / _wide_blur(self.precision, width)


def noise_left(noise_area: float, window_area: float) -> float:
    """The share of the noise's variance that a mean keeps. An area is a sum of correlations; a blur adds its own."""
    return noise_area / (noise_area + window_area)


def scales_of(found: Comparison, noise_area: float) -> Iterator[Scale]:
    """The octaves of a Gaussian pyramid, from half size down, for noise that is alike over `noise_area` pixels."""

    def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.multiply(first, second, out=empty_map(first.shape))

    fine_weight = product(found.strength, found.strength)
    sums = side_by_side(
        lambda: cv2.pyrDown(fine_weight),
        lambda: cv2.pyrDown(product(found.strength, found.removed)),
        lambda: cv2.pyrDown(product(fine_weight, found.unsure)),
    )
    for octave in range(1, _OCTAVES + 1):
        weight = sums[0] + _NO_WEIGHT
        window_area = 4 * np.pi * (4**octave - 1) / 3  # each halving blurs by one of the finer grid's samples
        left = noise_left(noise_area, window_area)
        precision = weight / f32(left)
        precision[[0, -1]] /= 2  # at a border the window is mirrored, and so has each pixel twice
        precision[:, [0, -1]] /= 2
        yield Scale(sums[1] / weight, sums[2] / weight, precision, left, noise_area + window_area, 2**octave)
        if min(weight.shape) < _LEAST_SIDE:
            return
        sums = [cv2.pyrDown(total) for total in sums]


def on_grid_of(finer: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """A map of the same octave as it is, and one of the next coarser octave enlarged."""
    return plane if plane.shape == finer.shape else cv2.pyrUp(plane, empty_map(finer.shape), finer.shape[::-1])


def _wide_blur(plane: np.ndarray, width: float) -> np.ndarray:
    """A Gaussian blur whose cost does not grow with its width, since it is done on a coarser grid."""
    if width < 4 or min(plane.shape) < _LEAST_SIDE:
        return blur(plane, width)
    return on_grid_of(plane, _wide_blur(cv2.pyrDown(plane), np.sqrt(width**2 - 2) / 2))
