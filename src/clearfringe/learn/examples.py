"""A look as the planes that a network is trained on."""

import numpy as np

from clearfringe.denoising.flatten import flatten
from clearfringe.denoising.images import fill_gaps
from clearfringe.denoising.normalise import normalise
from clearfringe.denoising.planes import IMAG, NOISE, PILOT, PILOT_SCALE, REAL
from clearfringe.learn.looks import Look

_IMPULSE = 9  # sigma: a target that lies further from the look is no noise that a mean could remove


def example(look: Look, target: np.ndarray | None = None) -> np.ndarray:
    """The planes that the network gets for this look, the target in the same units, and the weights."""
    counts = np.isfinite(look.values) & (True if target is None else np.isfinite(target))
    wanted = np.full_like(look.values, np.nan) if target is None else np.where(counts, target, 0)
    if look.noise is None:
        planes, mean, unit = normalise(fill_gaps(look.values))
        return np.concatenate([planes, [(wanted - mean) / unit, counts]], dtype=np.float32)
    flat = flatten(np.angle(look.values), abs(look.values), look.noise.size, look.noise.correlation)
    wanted = wanted * np.exp(-1j * flat.phase) / flat.unit - PILOT_SCALE * flat.planes[PILOT]
    counts &= ~(abs(wanted - flat.planes[REAL] - 1j * flat.planes[IMAG]) > _IMPULSE * flat.planes[NOISE])
    return np.concatenate([flat.planes, [wanted.real, wanted.imag, counts]], dtype=np.float32)
