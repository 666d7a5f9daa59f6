"""What the image network sees: an image in units of its own pixel-to-pixel variation, beside its noise's levels."""

from typing import NamedTuple

import numpy as np

from clearfringe.denoising.grain import grain_of
from clearfringe.numerics.ranks import quantile

_FEW = 0.02  # of the pixels, which a glint or hot pixels may take up


class Normalised(NamedTuple):
    """The image equals `mean + unit * planes[0]`."""

    planes: np.ndarray  # (4, H, W): the image, and then each level of the grain
    mean: float
    unit: float


def without_glints(image: np.ndarray) -> np.ndarray:
    """With what lies further outside the range of the other levels than that is wide, cut down to there.

    Such a spot would set the unit, and leave all the rest too faint for the network to see.
    """
    sample = image[:: 1 + len(image) // 512]
    low, high = quantile(sample, _FEW), quantile(sample, 1 - _FEW)
    return image.clip(2 * low - high, 2 * high - low) if high > low else image


def normalise(image: np.ndarray) -> Normalised:
    """For a finite float32 image."""
    mean = float(image.mean(dtype=float))
    unit = float(np.sqrt(sum(np.mean(np.diff(image, axis=axis) ** 2, dtype=float) for axis in (0, 1)) / 4)) or 1.0
    values = (image - np.float32(mean)) / np.float32(unit)
    return Normalised(np.stack([values, *(np.full_like(values, level) for level in grain_of(values))]), mean, unit)
