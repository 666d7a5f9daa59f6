"""Spatial unwrapping as a cascade, cheapest first. Every route changes a pixel by whole turns only."""

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.numerics.arrays import as_mask, as_real, check_size, for_kernels
from clearfringe.results import CaptureError, PhaseMap, Phasor, Unwrapped
from clearfringe.unwrapping.guide import steered_average
from clearfringe.unwrapping.paths import unwrap_around_cliffs
from clearfringe.unwrapping.runs import unwrap_consistent


def unwrap(wrapped: ArrayLike, *, mask: ArrayLike | None = None, sigma: ArrayLike | None = None) -> Unwrapped:
    """Remove the 2π jumps from a phase map.

    Args:
        wrapped: (H, W) radians. NaN is left out.
        mask: (H, W), True where a pixel is to be unwrapped.
        sigma: (H, W), each pixel's uncertainty in radians. Doubtful pixels then have less say.

    Returns:
        `phase`, and `regions`: parts that no reliable path joins have different labels, and unknown offsets.
    """
    values = as_real(wrapped, "wrapped phase", "H, W")
    check_size(1, values.shape, "The wrapped phase")
    phase, keep = for_kernels(values), as_mask(mask, values.shape)
    spread = None if sigma is None else as_real(sigma, "sigma", "H, W")
    if spread is not None and spread.shape != phase.shape:
        raise CaptureError(f"Sigma has the shape {spread.shape} but the phase has {phase.shape}. Make them the same.")
    if not phase.size:
        return Unwrapped(phase, np.zeros(phase.shape, np.int32))
    if keep is not None:
        phase = np.where(keep, phase, np.float32(np.nan))

    if result := unwrap_consistent(phase, phase):
        return result
    guide, coherence = steered_average(phase, spread)
    return unwrap_consistent(guide, phase) or unwrap_around_cliffs(guide, coherence, phase)


def unwrap_phasor(phasor: Phasor) -> PhaseMap:
    phase, regions = unwrap(phasor.wrapped, sigma=phasor.sigma)
    return PhaseMap(phase, regions, phasor.flags, phasor.budget, phasor.view)
