"""The kernels of `ripple`."""

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts._grid import ONE, ZERO, fold, interpolate
from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import NAN, cos_sin, principal


@kernel
def _span(row: np.ndarray) -> tuple[np.uint64, np.uint64]:
    """From the first known value to the last. Unsigned, so that loops over it need no test for negative indices."""
    start, stop = 0, len(row)
    while start < stop and np.isnan(row[start]):
        start += 1
    while start < stop and np.isnan(row[stop - 1]):
        stop -= 1
    return np.uint64(start), np.uint64(stop)


@kernel
def ripples(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    contrast: np.ndarray,
    normal: np.ndarray,
    orders: np.ndarray,
    cell: int,
    sums: np.ndarray,
) -> None:
    """Sums of the slopes `p` of phase and `c` of log contrast along the fringes' normal, less the smooth one.

    `normal` is its direction down and across, and the smooth slope along it. The sums are the count of pixels,
    `p² + c²`, `p`, `c`, and for each order k the real and imaginary parts of `p exp(-ikφ)` and of `c exp(-ikφ)`.

    All are taken at the centre of two by two pixels. There the noise of φ is independent of that of the slopes, which
    otherwise fakes a ripple wherever the noise changes within a fringe.
    """
    columns, lines = np.zeros((len(sums), sums.shape[2] * cell), f32), np.empty((6, wrapped.shape[1] - 1), f32)
    count, energy, turns, fades = columns[0], columns[1], columns[2], columns[3]
    down, across, smooth, angle, turned, faded = lines[0], lines[1], lines[2], lines[3], lines[4], lines[5]
    for start in range(top, bottom, cell):
        for y in range(start, min(start + cell, len(wrapped) - 1)):
            first, last = _span(wrapped[y, :-1])
            interpolate(normal, cell, y, lines)
            here, right, below, beyond = wrapped[y], wrapped[y, 1:], wrapped[y + 1], wrapped[y + 1, 1:]
            for x in range(first, last):
                r, b, d = principal(right[x] - here[x]), principal(below[x] - here[x]), principal(beyond[x] - here[x])
                turned[x] = (down[x] * (b + d - r) + across[x] * (r + d - b)) / f32(2) - smooth[x]
                angle[x] = here[x] + (r + b + d) / f32(4)
            here, right, below, beyond = contrast[y], contrast[y, 1:], contrast[y + 1], contrast[y + 1, 1:]
            for x in range(first, last):
                h, r, b, d = here[x], right[x], below[x], beyond[x]
                faded[x] = f32(2) * (down[x] * (b + d - r - h) + across[x] * (r + d - b - h)) / (h + r + b + d)
            for x in range(first, last):
                p, c = turned[x], faded[x]
                known = p * p + c * c < np.inf
                turned[x], faded[x], angle[x] = p if known else ZERO, c if known else ZERO, angle[x] if known else ZERO
                count[x] += ONE if known else ZERO
            for x in range(first, last):
                energy[x] += turned[x] * turned[x] + faded[x] * faded[x]
                turns[x] += turned[x]
                fades[x] += faded[x]
            for n in range(len(orders)):
                order = -orders[n]
                a, b, c, d = columns[4 + 4 * n], columns[5 + 4 * n], columns[6 + 4 * n], columns[7 + 4 * n]
                for x in range(first, last):
                    down[x], across[x] = cos_sin(order * angle[x])
                for x in range(first, last):
                    a[x] += turned[x] * down[x]
                    b[x] += turned[x] * across[x]
                for x in range(first, last):
                    c[x] += faded[x] * down[x]
                    d[x] += faded[x] * across[x]
        fold(columns, cell, sums, start // cell)


@kernel
def subtract_ripples(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    modulation: np.ndarray,
    amplitudes: np.ndarray,
    orders: np.ndarray,
    cell: int,
    smoother: np.ndarray,
) -> None:
    """Put phase and modulation less their ripple in `smoother`, which may hold them already.

    Each order has four planes of `amplitudes`, laid out like the sums of `ripples`.
    """
    lines, totals = np.empty((4, wrapped.shape[1]), f32), np.empty((2, wrapped.shape[1]), f32)
    a, b, c, d, turn, fade = lines[0], lines[1], lines[2], lines[3], totals[0], totals[1]
    for y in range(top, bottom):
        angle, length, new_angle, new_length = wrapped[y], modulation[y], smoother[0, y], smoother[1, y]
        totals[:] = 0
        first, last = _span(angle)
        for n in range(len(orders) if first < last else 0):
            interpolate(amplitudes[n], cell, y, lines)
            order = orders[n]
            for x in range(first, last):
                cosine, sine = cos_sin(order * angle[x])
                turn[x] += a[x] * cosine - b[x] * sine
                fade[x] += c[x] * cosine - d[x] * sine
        for x in range(len(angle)):
            known = angle[x] == angle[x]
            fade[x] = length[x] * (ONE - min(fade[x], f32(0.9))) if known else length[x]
            turn[x] = principal(angle[x] - turn[x]) if known else NAN
        for x in range(len(angle)):
            new_angle[x] = turn[x]
        for x in range(len(angle)):
            new_length[x] = fade[x]
