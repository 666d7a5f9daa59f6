"""The loop of `errors`."""

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.evidence import Errors, Evidence
from clearfringe.numerics.kernels import kernel

_TINY = np.finfo(f32).eps


@kernel
def deal_out(
    top: int,
    bottom: int,
    at: Evidence,
    chance: f32,
    slow_share: f32,
    smoothing_share: f32,
    source: tuple[int, int],
    target: tuple[int, int],
    width: int,
    errors: Errors,
) -> None:
    """Rows count from the corner `source` in the evidence, and from `target` in the errors."""
    zero, one = f32(0), f32(1)
    variance, sigma = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(top, bottom):
        y, left, to_y, to_left = source[0] + row, source[1], target[0] + row, target[1]
        raw, level, unit = at.raw[y, left:], at.level[y, left:], at.unit[y, left:]
        modulation, unsure, removed = at.modulation[y, left:], at.unsure[y, left:], at.removed[y, left:]
        share, in_dents, lost = at.share[y, left:], at.in_dents[y, left:], at.lost[y, left:]
        slow_noise, smoothing = errors.slow_noise[to_y, to_left:], errors.smoothing[to_y, to_left:]
        noise, lost_relief = errors.noise[to_y, to_left:], errors.lost_relief[to_y, to_left:]
        for x in range(width):
            own = min(unsure[x], one + max(removed[x] * removed[x] - chance * chance, zero))
            variance[x] = share[x] + (one - share[x]) * max(own, in_dents[x])
        for x in range(width):
            sigma[x] = f32(raw[x] == raw[x]) * level[x] / max(modulation[x] / unit[x], _TINY)
        for x in range(width):
            filtered = max(one - variance[x], zero)
            slow = filtered * slow_share
            rest = max(variance[x] - slow, zero)
            fine = min(rest, filtered * smoothing_share)
            slow_noise[x], smoothing[x] = sigma[x] * np.sqrt(slow), sigma[x] * np.sqrt(fine)
            noise[x] = sigma[x] * np.sqrt(max(rest - fine, zero))
        for x in range(width):
            lost_relief[x] = np.sqrt(max(f32(raw[x] == raw[x]) * (one - share[x]) * lost[x], zero))
