"""Dividing a phasor by its pilot and back, so that the network need not know the fringes' period or brightness."""

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising import _planes
from clearfringe.denoising.pilot import find_pilot
from clearfringe.denoising.planes import (
    LOG_ERROR,
    NOISE,
    NOISE_CAP,
    PILOT,
    PILOT_SCALE,
    Comparison,
    Flattened,
)
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.memory import empty_map
from clearfringe.numerics.ranks import median, quantile

_NOISY = 0.35  # radians: with more noise than this, the pilot's first slopes are worth averaging more widely
_MOST_CAUTION = 2.5
_LEAST_LENGTH = 0.85  # of the bolder pilot's: a cautious one that is shorter has lost the fringes somewhere
_LARGEST_LOG_ERROR = 5.0  # far past any use, and short of overflow
_SPARSE = np.s_[::8, ::8]


def flatten(
    wrapped: np.ndarray, modulation: np.ndarray, noise: np.ndarray, correlation: float, caution: float = 1.0
) -> Flattened:
    """Flatten a phasor whose noise has this standard deviation, and this correlation between neighbours."""
    pilot = find_pilot(wrapped, modulation, noise, caution)
    flat = Flattened(empty_map((5, *wrapped.shape)), empty_map(wrapped.shape), empty_map(wrapped.shape))
    in_bands(_planes.flatten, wrapped.shape, wrapped, modulation, noise, f32(correlation), pilot, flat)
    return flat


def flatten_for_noise(wrapped: np.ndarray, modulation: np.ndarray, noise: np.ndarray, correlation: float) -> Flattened:
    """The same, with a smoother pilot under strong noise. Above 1 rad, random scenes then have 17 % less error."""
    bold = flatten(wrapped, modulation, noise, correlation)
    if (sigma := typical_sigma(bold)) < _NOISY:
        return bold
    cautious = flatten(wrapped, modulation, noise, correlation, caution=min(1 + 2 * sigma, _MOST_CAUTION))
    measured = bold.planes[NOISE][_SPARSE] < NOISE_CAP
    before, after = (flat.planes[PILOT][_SPARSE][measured] + f32(1e-6) for flat in (bold, cautious))
    return bold if quantile(after / before, 0.01) < _LEAST_LENGTH else cautious


def typical_sigma(flat: Flattened) -> float:
    """The median noise over the pilot's length, in radians."""
    level, length = flat.planes[NOISE][_SPARSE], PILOT_SCALE * flat.planes[PILOT][_SPARSE] + f32(1e-6)
    measured = level < NOISE_CAP
    return median((level / length)[measured]) if measured.any() else 0.0


def compare(flat: Flattened, clean: np.ndarray, sigma_scale: float) -> Comparison:
    """What the network did to its input. `sigma_scale` calibrates the error that it expects.

    By Stein's lemma, the more error it admits to, the more noise it kept, and the less it can have removed.
    """
    found = Comparison(*(empty_map(clean.shape[1:]) for _ in Comparison._fields))

    def band(top: int, bottom: int) -> None:
        rows = np.minimum(clean[LOG_ERROR, top:bottom], _LARGEST_LOG_ERROR, out=found.unsure[top:bottom])
        np.exp(rows, out=rows)
        rows *= f32(sigma_scale)
        _planes.compare(top, bottom, flat.planes, clean, found)

    in_bands(band, clean.shape[1:])
    return found


def unflatten(
    flat: Flattened, clean: np.ndarray, share: np.ndarray, periodic: np.ndarray, height: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The phase and modulation of the `clean` planes with a `share` of the raw ones, and the `periodic` relief.

    What is not raw is raised by `height`, in radians.
    """
    wrapped, modulation = empty_map(share.shape), empty_map(share.shape)
    in_bands(_planes.unflatten, share.shape, flat, clean, share, periodic, height, wrapped, modulation)
    return wrapped, modulation
