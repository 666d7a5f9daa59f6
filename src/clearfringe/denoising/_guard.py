"""The loop of `guard`."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel


@kernel
def raise_share(power: np.ndarray, allowed: np.ndarray, bar: f32, share: np.ndarray) -> None:
    """Wiener's share, faded in as the excess passes the `bar`."""
    for y in range(len(share)):
        taken, explained, row = power[y], allowed[y], share[y]
        for x in range(len(row)):
            excess = max(taken[x] / (explained[x] + f32(1e-3)) - f32(1), f32(0))
            row[x] = max(row[x], excess / (f32(1) + excess) * min(f32(3) * (excess / bar - f32(1)), f32(1)))
