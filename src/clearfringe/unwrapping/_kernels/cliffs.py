"""Measuring jumps in a phase, and sharing out the pixels that lie on them."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.trig import NAN, PI, principal


def jumps(phase: np.ndarray) -> np.ndarray:
    """By how much the rise across each value exceeds both rises beside it: the more of down and across, or else 0."""
    found = np.empty(phase.shape, f32)
    in_bands(_jumps, phase.shape, phase, found)
    return found


@kernel
def _jump(far_before: f32, before: f32, after: f32, far_after: f32) -> f32:
    rise = after - before
    first, second = principal(rise - (before - far_before)), principal(rise - (far_after - after))
    first, second = first if first == first else second, second if second == second else first
    least = min(abs(first), abs(second))
    return least if (first * second > 0) | (least > PI / 2) else f32(0)  # near half a turn, a sign means nothing


@kernel
def _jumps(top: int, bottom: int, phase: np.ndarray, found: np.ndarray) -> None:
    height, width = phase.shape
    padded, missing = np.full(width + 6, NAN), np.full(width, NAN)
    for y in range(top, bottom):
        row, out, inner = phase[y], found[y], padded[3:]
        for x in range(width):
            inner[x] = row[x]
        a, b, c, d = padded, padded[2:], padded[4:], padded[6:]
        for x in range(width):
            out[x] = _jump(a[x], b[x], c[x], d[x])
        a, b = phase[y - 3] if y >= 3 else missing, phase[y - 1] if y >= 1 else missing
        c, d = phase[y + 1] if y + 1 < height else missing, phase[y + 3] if y + 3 < height else missing
        for x in range(width):
            out[x] = max(out[x], _jump(a[x], b[x], c[x], d[x]))


@kernel
def extend_labels(phase: np.ndarray, labels: np.ndarray, points: np.ndarray, tolerance: float) -> None:
    """Give these points (M, 2) the label of a neighbour from which they go straight on, a pixel's depth at a time."""
    height, width = phase.shape
    found, grew = np.zeros(len(points), labels.dtype), True
    while grew:
        grew = False
        for m in range(len(found)):
            y, x, best = points[m, 0], points[m, 1], tolerance
            found[m] = labels[y, x]
            if found[m]:
                continue
            for down, across in ((0, -1), (0, 1), (-1, 0), (1, 0)):
                v, u = y + down, x + across
                if 0 <= v < height and 0 <= u < width and labels[v, u]:
                    bend, beyond = np.pi, (v + down, u + across)
                    if 0 <= beyond[0] < height and 0 <= beyond[1] < width and labels[beyond] == labels[v, u]:
                        bend = abs(phase[y, x] - 2 * phase[v, u] + phase[beyond])
                    if bend < best:
                        found[m], best, grew = labels[v, u], bend, True
        for m in range(len(found)):
            labels[points[m, 0], points[m, 1]] = found[m]
