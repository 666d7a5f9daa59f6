"""Measuring jumps in a phase, and sharing out the pixels that lie on them."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import in_bands, kernel, subroutine
from clearfringe.numerics.trig import NAN, PI, principal

_WAITING = -1  # the label, for a while, of a point that has found none yet


def jumps(phase: np.ndarray) -> np.ndarray:
    """By how much the rise across each value exceeds both rises beside it: the more of down and across, or else 0."""
    found = np.empty(phase.shape, f32)
    in_bands(_jumps, phase.shape, phase, found)
    return found


@subroutine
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


def sharpest_bends(phase: np.ndarray, size: int) -> np.ndarray:
    """The largest second difference of neighbouring pixels, down or across, in each whole cell of this size."""
    found = np.empty([whole // size for whole in phase.shape], f32)
    in_bands(_sharpest_bends, (len(found) * size, phase.shape[1]), phase, size, found, align=size)
    return found


@kernel
def _sharpest_bends(top: int, bottom: int, phase: np.ndarray, size: int, found: np.ndarray) -> None:
    height, width = phase.shape
    most, missing = np.empty(width, f32), np.full(width, NAN)
    for cell in range(top // size, bottom // size):
        most[:] = 0
        for y in range(cell * size, (cell + 1) * size):
            row = phase[y]
            _keep_larger(row[:-2], row[1:-1], row[2:], most[1:-1])
            _keep_larger(phase[y - 1] if y else missing, row, phase[y + 1] if y + 1 < height else missing, most)
        for x in range(found.shape[1]):
            largest = f32(0)
            for n in range(size):
                largest = max(largest, most[x * size + n])
            found[cell, x] = largest


@subroutine
def _keep_larger(before: np.ndarray, middle: np.ndarray, after: np.ndarray, most: np.ndarray) -> None:
    for x in range(len(most)):
        bend = abs(principal(before[x] - middle[x] + after[x] - middle[x]))
        most[x] = bend if bend > most[x] else most[x]


def extend_labels(phase: np.ndarray, labels: np.ndarray, points: np.ndarray, tolerance: float) -> np.ndarray:
    """Give each point the label of a neighbour from which it goes straight on, a pixel's depth at a time.

    Points are flat indices. Returns those that are left with no label.
    """
    left = points[labels.take(points) == 0]
    _extend(phase, labels, left.copy(), float(tolerance))
    left = left[labels.take(left) == _WAITING]
    labels.put(left, 0)
    return left


@kernel
def _extend(phase: np.ndarray, labels: np.ndarray, due: np.ndarray, tolerance: float) -> None:
    height, width = phase.shape
    angles, named, count = phase.ravel(), labels.ravel(), len(due)
    later, found = np.empty_like(due), np.empty(count, labels.dtype)
    while count:
        for m in range(count):
            at, found[m], best = due[m], _WAITING, tolerance
            for step, room in _ways(at, height, width):
                if room > 0 and named[at + step] > 0:
                    bend, near = np.pi, named[at + step]
                    if room > 1 and named[at + 2 * step] == near:
                        bend = abs(angles[at] - 2 * angles[at + step] + angles[at + 2 * step])
                    if bend < best:
                        found[m], best = near, bend
        for m in range(count):
            named[due[m]] = found[m]
        # Only a new label within two pixels can change a waiting point's answer.
        count, before = 0, count
        for m in range(before):
            if found[m] == _WAITING:
                continue
            for step, room in _ways(due[m], height, width):
                for distance in range(1, min(room, 2) + 1):
                    at = due[m] + distance * step
                    if named[at] == _WAITING:
                        named[at], later[count] = 0, at
                        count += 1
        due, later = later, due


@subroutine
def _ways(at: int, height: int, width: int) -> tuple[tuple[int, int], ...]:
    """From a flat index, the step to each neighbour, and how many such steps stay within the map."""
    y = int((at + 0.5) / width)
    x = at - y * width
    return (-1, x), (1, width - 1 - x), (-width, y), (width, height - 1 - y)


@kernel
def in_solid_squares(marks: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The points that a square of 3 × 3 marks covers, or a square that the border cuts. Such marks become 2."""
    width, flat = marks.shape[1], marks.ravel()
    for at in points:
        y, x = divmod(at, width)
        square = marks[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
        solid = True
        for mark in square.flat:  # Numba's own `all` would import SciPy in every run
            solid &= mark > 0
        if solid:
            square.fill(2)
    kept, count = np.empty_like(points), 0
    for at in points:
        kept[count] = at
        count += flat[at] == 2
    return kept[:count]
