"""The kernel of `mixing`."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel, subroutine

BANK_PX = 4  # from the middle of a filled shadow to full light. A wider one has no fringes there, and is dropped


@kernel
def steps_in_troughs(top: int, bottom: int, modulation: np.ndarray, z: np.ndarray, dim: f32, size: np.ndarray) -> bool:
    """Where a height has under `dim` of both banks' modulation: the share that it lacks, times the step between them.

    The larger of down and across. Other pixels of `size` are left alone. Returns whether there is any.
    """
    found, width = False, z.shape[1] - 2 * BANK_PX
    for y in range(max(top, BANK_PX), min(bottom, len(z) - BANK_PX)):
        here, heights = modulation[y, BANK_PX:], z[y, BANK_PX:]
        left, right = modulation[y], modulation[y, 2 * BANK_PX :]
        above, below = modulation[y - BANK_PX, BANK_PX:], modulation[y + BANK_PX, BANK_PX:]
        in_row = False
        for x in range(width):
            in_row |= (here[x] < dim * max(min(left[x], right[x]), min(above[x], below[x]))) & (heights[x] < np.inf)
        for x in range(width if in_row else 0):
            across, down, middle = min(left[x], right[x]), min(above[x], below[x]), x + BANK_PX
            if (here[x] < dim * max(across, down)) & (heights[x] < np.inf):
                one = (1 - here[x] / across) * _step(z[y], middle) if here[x] < dim * across else 0
                other = (1 - here[x] / down) * _step(z[:, middle], y) if here[x] < dim * down else 0
                size[y, middle], found = max(one, other), True
    return found


@subroutine
def _step(line: np.ndarray, middle: int) -> f32:
    """Between the banks, less what the slope beyond them explains. 0 if either has no height."""
    near = line[middle + BANK_PX] - line[middle - BANK_PX]
    if not abs(near) > 0:
        return f32(0)
    if 2 * BANK_PX <= middle < len(line) - 2 * BANK_PX:
        beyond_slope = abs(near + near - (line[middle + 2 * BANK_PX] - line[middle - 2 * BANK_PX]))
        if beyond_slope < abs(near):
            return beyond_slope
    return abs(near)
