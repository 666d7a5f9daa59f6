"""The kernels of `ripple`."""

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts._grid import ONE, ZERO, between, fold, interpolate, rows_around, widening, with_a_next
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import cos_sin, principal

Maps = tuple[np.ndarray, np.ndarray, np.ndarray]  # wrapped phase, modulation and background


@subroutine
def _thinned_row(maps: Maps, stride: int, y: int, spans: np.ndarray, lines: np.ndarray) -> None:
    """Phase and contrast at every `stride`-th pixel of row `stride · y`."""
    angle, length, level = maps[0][stride * y], maps[1][stride * y], maps[2][stride * y]
    phase, contrast = lines[0], lines[1]
    phase.fill(np.nan)
    for x in range(spans[y, 0], spans[y, 1]):
        at = np.uint64(stride) * x
        phase[x], contrast[x] = angle[at], length[at] / level[at]


@kernel
def ripples(
    top: int,
    bottom: int,
    maps: Maps,
    stride: int,
    spans: np.ndarray,
    normal: np.ndarray,
    orders: np.ndarray,
    cell: int,
    sums: np.ndarray,
) -> None:
    """Sums of the slopes `p` of phase and `c` of log contrast along the fringes' normal, less the smooth one.

    Only every `stride`-th pixel counts, and the other arguments are in those units. `normal` is the direction down and
    across, and the smooth slope along it. The sums are the count of pixels, `p² + c²`, `p`, `c`, and for each order k
    the real and imaginary parts of `p exp(-ikφ)` and of `c exp(-ikφ)`.

    All are taken at the centre of two by two pixels. There the noise of φ is independent of that of the slopes, which
    otherwise fakes a ripple wherever the noise changes within a fringe.
    """
    width, held = sums.shape[2] * cell, widening(normal, cell)
    columns, lines, rows = np.zeros((len(sums), width), f32), np.empty((9, width), f32), np.ones((2, 2, width), f32)
    _thinned_row(maps, stride, top, spans, rows[top % 2])
    count, energy, turns, fades = columns[0], columns[1], columns[2], columns[3]
    down, across, smooth, angle, turned, faded = lines[0], lines[1], lines[2], lines[3], lines[4], lines[5]
    p_or_0, c_or_0, angle_or_0 = lines[6], lines[7], lines[8]
    for start in range(top, bottom, cell):
        for y in range(start, min(start + cell, len(spans) - 1)):
            (first, last), upper, lower = with_a_next(spans, y), rows[y % 2], rows[(y + 1) % 2]
            _thinned_row(maps, stride, y + 1, spans, lower)
            interpolate(normal, cell, y, spans, held, lines)
            here, right, below, beyond = upper[0], upper[0, 1:], lower[0], lower[0, 1:]
            for x in range(first, last):
                r, b, d = principal(right[x] - here[x]), principal(below[x] - here[x]), principal(beyond[x] - here[x])
                turned[x] = (down[x] * (b + d - r) + across[x] * (r + d - b)) / f32(2) - smooth[x]
                angle[x] = here[x] + (r + b + d) / f32(4)
            here, right, below, beyond = upper[1], upper[1, 1:], lower[1], lower[1, 1:]
            for x in range(first, last):
                h, r, b, d = here[x], right[x], below[x], beyond[x]
                faded[x] = f32(2) * (down[x] * (b + d - r - h) + across[x] * (r + d - b - h)) / (h + r + b + d)
            for x in range(first, last):
                p, c, centre = turned[x], faded[x], angle[x]
                known = p * p + c * c < np.inf
                p_or_0[x], c_or_0[x], angle_or_0[x] = (p, c, centre) if known else (ZERO, ZERO, ZERO)
                count[x] += ONE if known else ZERO
            for x in range(first, last):
                energy[x] += p_or_0[x] * p_or_0[x] + c_or_0[x] * c_or_0[x]
                turns[x] += p_or_0[x]
                fades[x] += c_or_0[x]
            for n in range(len(orders)):
                _add_order(-orders[n], angle_or_0, p_or_0, c_or_0, first, last, columns[4 + 4 * n :])
        fold(columns, cell, sums, start // cell)


@subroutine
def _add_order(
    order: f32, angle: np.ndarray, p: np.ndarray, c: np.ndarray, first: np.uint64, last: np.uint64, columns: np.ndarray
) -> None:
    p_real, p_imag, c_real, c_imag = columns[0], columns[1], columns[2], columns[3]
    for x in range(first, last):
        (cosine, sine), turned, faded = cos_sin(order * angle[x]), p[x], c[x]
        p_real[x] += turned * cosine
        p_imag[x] += turned * sine
        c_real[x] += faded * cosine
        c_imag[x] += faded * sine


@kernel
def subtract_ripples(
    top: int,
    bottom: int,
    maps: tuple[np.ndarray, np.ndarray],
    spans: np.ndarray,
    amplitudes: np.ndarray,
    orders: np.ndarray,
    cell: int,
    smoother: tuple[np.ndarray, np.ndarray],
) -> None:
    """Put phase and modulation less their ripple in `smoother`, which may be those `maps` themselves.

    Each order has four planes of `amplitudes`, laid out like the sums of `ripples`.
    """
    totals, held = np.empty((2, maps[0].shape[1]), f32), widening(amplitudes, cell)
    turn, fade = totals[0], totals[1]
    for y in range(top, bottom):
        angle, length = maps[0][y], maps[1][y]
        totals.fill(0)
        for n in range(len(orders) if spans[y, 1] else 0):
            order, (upper, lower, share) = orders[n], rows_around(amplitudes, cell, y, held)
            a, b, c, d = upper[4 * n], upper[4 * n + 1], upper[4 * n + 2], upper[4 * n + 3]
            e, f, g, h = lower[4 * n], lower[4 * n + 1], lower[4 * n + 2], lower[4 * n + 3]
            for x in range(spans[y, 0], spans[y, 1]):
                cosine, sine = cos_sin(order * angle[x])
                turned = between(a[x], e[x], share) * cosine - between(b[x], f[x], share) * sine
                faded = between(c[x], g[x], share) * cosine - between(d[x], h[x], share) * sine
                turn[x] += turned
                fade[x] += faded
        for x in range(len(angle)):
            turn[x] = principal(angle[x] - turn[x])
            fade[x] = length[x] * (ONE - (min(fade[x], f32(0.9)) if angle[x] == angle[x] else ZERO))
        for plane in range(2):
            source, target = totals[plane], smoother[plane][y]
            for x in range(len(source)):
                target[x] = source[x]


@kernel
def take_variance(top: int, bottom: int, size: np.ndarray, variance: np.ndarray) -> None:
    """Turn `variance` into the standard deviation that is left of `size` without it."""
    for y in range(top, bottom):
        whole, part = size[y], variance[y]
        for x in range(len(part)):
            rest = whole[x] * whole[x] - part[x]
            part[x] = np.sqrt(ZERO if rest < 0 else rest)
