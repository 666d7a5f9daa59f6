"""Spatial unwrapping, which changes a pixel by whole turns only.

Along a path, `phase[n + 1] = phase[n] + wrap(wrapped[n + 1] - wrapped[n])` (Itoh, "Analysis of the phase unwrapping
algorithm"). Noise and cliffs make two paths disagree, so the steps below are tried in turn, cheapest first.

1. If all paths agree, any will do.
2. If they agree on a quieter guide, unwrap that, and bring each pixel within half a turn of it.
3. Else take the widest ways round the trouble, and give different labels to what a tear divides.
4. Lastly, part the regions at cliffs, which may hide whole turns although all paths agree.
"""

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.numerics.arrays import as_mask, as_real, check_radians, check_size, for_kernels
from clearfringe.results import CaptureError, PhaseMap, Phasor, Unwrapped
from clearfringe.results.budget import Size
from clearfringe.unwrapping._kernels.runs import unwrap_consistent
from clearfringe.unwrapping.cliffs import parted_at_cliffs
from clearfringe.unwrapping.guide import steered_average
from clearfringe.unwrapping.paths import unwrap_around_cliffs
from clearfringe.unwrapping.ridges import parted_at_ridges


def unwrap(wrapped: ArrayLike, *, mask: ArrayLike | None = None, sigma: ArrayLike | None = None) -> Unwrapped:
    """Remove the 2π jumps from a phase map.

    Args:
        wrapped: (H, W) radians. NaN is left out.
        mask: (H, W), True where a pixel is to be unwrapped.
        sigma: (H, W), each pixel's uncertainty in radians. Doubtful pixels then have less say.

    Returns:
        `phase`, and `regions`: parts that no reliable path joins have different labels, and unknown offsets.

    Raises:
        CaptureError: The map is in degrees, grey levels or turns.

    Examples:
        >>> phase = np.tile(np.linspace(0, 30, 100), (80, 1))
        >>> found = cf.unwrap(np.angle(np.exp(1j * phase)))
        >>> print(np.ptp(found.phase).round(3), found.regions.max())
        30.0 1

    References:
        Itoh, "Analysis of the phase unwrapping algorithm".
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
    check_radians(phase, stride=1 + min(phase.shape) // 32)  # all lines would take longer than the unwrapping
    return parted_at_cliffs(unwrap_along_paths(phase, spread))


def unwrap_along_paths(wrapped: np.ndarray, sigma: np.ndarray | None) -> Unwrapped:
    """The first three steps, for float32 maps. Every cliff is taken to be as low as it can be."""
    return unwrap_consistent(wrapped, wrapped) or _unwrap_noisy(wrapped, [] if sigma is None else [sigma])


def _unwrap_noisy(wrapped: np.ndarray, errors: list[Size]) -> Unwrapped:
    guide, coherence = steered_average(wrapped, errors)
    return unwrap_consistent(guide, wrapped) or unwrap_around_cliffs(guide, coherence, wrapped)


def unwrap_phasor(phasor: Phasor) -> PhaseMap:
    wrapped = for_kernels(phasor.wrapped)
    found = unwrap_consistent(wrapped, wrapped) or _unwrap_noisy(wrapped, [term.size for term in phasor.budget])
    phase, regions = parted_at_ridges(parted_at_cliffs(found), phasor.budget)
    return PhaseMap(phase, regions, phasor.flags, phasor.budget, phasor.view)
