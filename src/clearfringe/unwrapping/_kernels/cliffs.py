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
def extend_labels(phase: np.ndarray, labels: np.ndarray, points: np.ndarray, tolerance: float) -> np.ndarray:
    """Give each point the label of a neighbour from which it goes straight on, a pixel's depth at a time.

    Points are flat indices. Returns those that are left with no label.
    """
    height, width = phase.shape
    angles, named = phase.ravel(), labels.ravel()
    left = points[named[points] == 0]
    rows, found = left // width, np.empty(len(left), labels.dtype)
    count, before = len(left), 0
    while count != before:
        for m in range(count):
            at, y, best = left[m], rows[m], tolerance
            x, found[m] = at - y * width, 0
            for step, room in ((-1, x), (1, width - 1 - x), (-width, y), (width, height - 1 - y)):
                if room > 0 and named[np.uint64(at + step)]:
                    bend, near = np.pi, named[at + step]
                    if room > 1 and named[at + 2 * step] == near:
                        bend = abs(angles[at] - 2 * angles[at + step] + angles[at + 2 * step])
                    if bend < best:
                        found[m], best = near, bend
        count, before = 0, count
        for m in range(before):
            if found[m]:
                named[left[m]] = found[m]
            else:
                left[count], rows[count] = left[m], rows[m]
                count += 1
    return left[:count]
