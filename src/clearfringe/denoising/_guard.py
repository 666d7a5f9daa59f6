"""The loops of `guard` and `scratches`."""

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


@kernel
def strongest_lines(
    start: int,
    stop: int,
    values: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    reach: int,
    variances: np.ndarray,
    best_line: np.ndarray,
    best_power: np.ndarray,
) -> None:
    """For each pixel, the line of `offsets` with the largest squared sum of `values` over its variance, and that.

    No offset is larger than the `reach`.
    """
    height, width = values.shape
    flat, steps = values.ravel(), np.empty(offsets.shape[:2], np.int64)
    for line in range(len(offsets)):
        for step in range(offsets.shape[1]):
            steps[line, step] = offsets[line, step, 0] * width + offsets[line, step, 1]
    for n in range(start, stop):
        inside = reach <= rows[n] < height - reach and reach <= columns[n] < width - reach
        for line in range(len(offsets)):
            total, centre = f32(0), rows[n] * width + columns[n]
            if inside:
                for step in range(offsets.shape[1]):
                    total += flat[np.uint64(centre + steps[line, step])]
            else:
                for step in range(offsets.shape[1]):
                    y, x = rows[n] + offsets[line, step, 0], columns[n] + offsets[line, step, 1]
                    if 0 <= y < height and 0 <= x < width:
                        total += values[y, x]
            if total * total / variances[line] > best_power[n]:
                best_line[n], best_power[n] = line, total * total / variances[line]
