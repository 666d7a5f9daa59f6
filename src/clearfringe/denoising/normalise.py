"""What the image network sees: an image in units of its own pixel-to-pixel variation, beside its noise's levels."""

from typing import NamedTuple

import numpy as np

from clearfringe.denoising.grain import grain_of


class Normalised(NamedTuple):
    """The image equals `mean + unit * planes[0]`."""

    planes: np.ndarray  # (4, H, W): the image, and then each level of the grain
    mean: float
    unit: float


def normalise(image: np.ndarray) -> Normalised:
    """For a finite float32 image."""
    mean = float(image.mean(dtype=float))
    unit = float(np.sqrt(sum(np.mean(np.diff(image, axis=axis) ** 2, dtype=float) for axis in (0, 1)) / 4)) or 1.0
    values = (image - np.float32(mean)) / np.float32(unit)
    return Normalised(np.stack([values, *(np.full_like(values, level) for level in grain_of(values))]), mean, unit)
