"""Kernels that sum pixels over the cells of a grid, and bring fields on those cells back to the pixels.

Differences are forward ones, so the last row and column have none. NaN does not count.
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.cells import CELL, fold_columns
from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import NAN, cos_sin, principal

ZERO, ONE = f32(0), f32(1)


@kernel
def _fold(columns: np.ndarray, cell: int, sums: np.ndarray, row: int) -> None:
    """Add up each cell's columns into one row of `sums`, and clear them."""
    for plane in range(len(sums)):
        line, cells = columns[plane], sums[plane, row]
        cells[:] = 0
        for within in range(cell):
            for x in range(len(cells)):
                cells[x] += line[np.uint32(cell * x + within)]
        line[:] = 0


@kernel
def _interpolate(widened: np.ndarray, cell: int, y: int, lines: np.ndarray) -> None:
    """Each of the `widened` planes along one row of pixels."""
    place = min(max((y + 0.5) / cell - 0.5, 0.0), widened.shape[1] - 1.0)
    row, share = int(place), f32(place - int(place))
    for plane in range(len(widened)):
        above, below, line = widened[plane, row], widened[plane, min(row + 1, widened.shape[1] - 1)], lines[plane]
        for x in range(len(line)):
            line[x] = above[x] + share * (below[x] - above[x])


@kernel
def slopes(top: int, bottom: int, wrapped: np.ndarray, cell: int, sums: np.ndarray) -> None:
    """The count of pixels, the phase's differences down and across, and their squares."""
    columns = np.zeros((4, sums.shape[2] * cell), f32)
    count, downs, acrosses, squares = columns[0], columns[1], columns[2], columns[3]
    for start in range(top, bottom, cell):
        for y in range(start, min(start + cell, len(wrapped) - 1)):
            here, right, below = wrapped[y], wrapped[y, 1:], wrapped[y + 1]
            for x in range(len(right)):
                down, across = principal(below[x] - here[x]), principal(right[x] - here[x])
                square = down * down + across * across
                known = square < np.inf
                count[x] += ONE if known else ZERO
                downs[x] += down if known else ZERO
                acrosses[x] += across if known else ZERO
                squares[x] += square if known else ZERO
        _fold(columns, cell, sums, start // cell)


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
            _interpolate(normal, cell, y, lines)
            here, right, below, beyond = wrapped[y], wrapped[y, 1:], wrapped[y + 1], wrapped[y + 1, 1:]
            for x in range(len(right)):
                r, b, d = principal(right[x] - here[x]), principal(below[x] - here[x]), principal(beyond[x] - here[x])
                turned[x] = (down[x] * (b + d - r) + across[x] * (r + d - b)) / f32(2) - smooth[x]
                angle[x] = here[x] + (r + b + d) / f32(4)
            here, right, below, beyond = contrast[y], contrast[y, 1:], contrast[y + 1], contrast[y + 1, 1:]
            for x in range(len(right)):
                h, r, b, d = here[x], right[x], below[x], beyond[x]
                faded[x] = f32(2) * (down[x] * (b + d - r - h) + across[x] * (r + d - b - h)) / (h + r + b + d)
            for x in range(len(right)):
                p, c = turned[x], faded[x]
                known = p * p + c * c < np.inf
                turned[x], faded[x], angle[x] = p if known else ZERO, c if known else ZERO, angle[x] if known else ZERO
                count[x] += ONE if known else ZERO
            for x in range(len(right)):
                energy[x] += turned[x] * turned[x] + faded[x] * faded[x]
                turns[x] += turned[x]
                fades[x] += faded[x]
            for n in range(len(orders)):
                order = -orders[n]
                a, b, c, d = columns[4 + 4 * n], columns[5 + 4 * n], columns[6 + 4 * n], columns[7 + 4 * n]
                for x in range(len(right)):
                    down[x], across[x] = cos_sin(order * angle[x])
                for x in range(len(right)):
                    a[x] += turned[x] * down[x]
                    b[x] += turned[x] * across[x]
                for x in range(len(right)):
                    c[x] += faded[x] * down[x]
                    d[x] += faded[x] * across[x]
        _fold(columns, cell, sums, start // cell)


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
        for n in range(len(orders)):
            _interpolate(amplitudes[n], cell, y, lines)
            order = orders[n]
            for x in range(len(angle)):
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


@kernel
def _derivative(far_back: f32, back: f32, ahead: f32, far_ahead: f32, shift: f32) -> f32:
    """The first derivative, to fourth order, plus `shift² / 3` times the third."""
    near, far = ahead - back, far_ahead - far_back
    return near / f32(2) + (far - f32(2) * near) * (min(shift * shift, ONE) / f32(6) - f32(1 / 12))


@kernel
def _gradient(image: np.ndarray, y: int, variance: f32, lines: np.ndarray) -> None:
    """Along one row, from the phase's slope in the first two `lines` into the last two. Plain near the border."""
    height, width = image.shape
    slope_down, slope_across, down, across = lines[0], lines[1, 2:], lines[2], lines[3]
    above, below, row = image[max(y - 1, 0)], image[min(y + 1, height - 1)], image[y]
    if 2 <= y < height - 2:
        far_above, far_below = image[y - 2], image[y + 2]
        for x in range(width):
            down[x] = _derivative(far_above[x], above[x], below[x], far_below[x], variance * slope_down[x])
    else:
        for x in range(width):
            down[x] = (below[x] - above[x]) * (f32(0.5) if 0 < y < height - 1 else ONE)
    left, right, far_right, inner = row[1:], row[3:], row[4:], across[2:]
    for x in range(width - 4):
        inner[x] = _derivative(row[x], left[x], right[x], far_right[x], variance * slope_across[x])
    across[0], across[1] = row[1] - row[0], (row[2] - row[0]) / 2
    across[-1], across[-2] = row[-1] - row[-2], (row[-1] - row[-3]) / 2


@kernel
def pull(
    top: int, bottom: int, modulation: np.ndarray, slope: np.ndarray, variance: f32, cell: int, pulls: np.ndarray
) -> None:
    """`∇φ · ∇ln B`, with the next term for a spot of this `variance`. Zero where it is not known."""
    lines = np.empty((4, pulls.shape[1]), f32)
    down, across, rise_down, rise_across = lines[0], lines[1], lines[2], lines[3]
    for y in range(top, bottom):
        _interpolate(slope, cell, y, lines)
        _gradient(modulation, y, variance, lines)
        length, result = modulation[y], pulls[y]
        for x in range(len(result)):
            value = (down[x] * rise_down[x] + across[x] * rise_across[x]) / length[x]
            result[x] = value if abs(value) < np.inf else ZERO


@kernel
def pull_products(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    pulls: np.ndarray,
    noise: np.ndarray,
    slope: np.ndarray,
    cell: int,
    sums: np.ndarray,
) -> None:
    """The count, `t·t`, `t·p`, `p·p` and the noise's variance.

    `t` is the gradient of the pull, and `p` that of the phase less the smooth one.
    """
    columns, lines = np.zeros((5, sums.shape[2] * cell), f32), np.empty((4, wrapped.shape[1] - 1), f32)
    count, tt, tp, pp, variances = columns[0], columns[1], columns[2], columns[3], columns[4]
    down, across, lower, beside = lines[0], lines[1], lines[2], lines[3]
    for start in range(top, bottom, cell):
        for y in range(start, min(start + cell, len(wrapped) - 1)):
            _interpolate(slope, cell, y, lines)
            here, right, below, spread = wrapped[y], wrapped[y, 1:], wrapped[y + 1], noise[y]
            for x in range(len(right)):
                down[x] = principal(below[x] - here[x] - down[x])
                across[x] = principal(right[x] - here[x] - across[x])
            here, right, below = pulls[y], pulls[y, 1:], pulls[y + 1]
            for x in range(len(right)):
                lower[x], beside[x] = below[x] - here[x], right[x] - here[x]
            for x in range(len(right)):
                square = down[x] * down[x] + across[x] * across[x]
                known = square < np.inf
                count[x] += ONE if known else ZERO
                tt[x] += lower[x] * lower[x] + beside[x] * beside[x] if known else ZERO
                tp[x] += lower[x] * down[x] + beside[x] * across[x] if known else ZERO
                pp[x] += square if known else ZERO
                variances[x] += spread[x] * spread[x] if known else ZERO
        _fold(columns, cell, sums, start // cell)


@kernel
def subtract_pull(
    top: int, bottom: int, wrapped: np.ndarray, pulls: np.ndarray, fields: np.ndarray, cell: int, flatter: np.ndarray
) -> None:
    """`fields` are the spot's variance and the largest shift. `pulls` becomes the size of the shift."""
    lines = np.empty((2, wrapped.shape[1]), f32)
    variance, largest = lines[0], lines[1]
    for y in range(top, bottom):
        _interpolate(fields, cell, y, lines)
        angle, row, result = wrapped[y], pulls[y], flatter[y]
        for x in range(len(angle)):
            shift = max(min(variance[x] * row[x], largest[x]), -largest[x])
            row[x], variance[x] = abs(shift), principal(angle[x] - shift)
        for x in range(len(angle)):
            result[x] = variance[x] if angle[x] == angle[x] else NAN


@kernel
def cell_means(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    modulation: np.ndarray,
    background: np.ndarray,
    noise: np.ndarray,
    means: np.ndarray,
) -> None:
    """Of phase, modulation, background and the noise's variance, in the whole cells of `CELL` pixels a side.

    The phase is unwrapped around the cell's second row and column. A cell that lacks a pixel gets NaN.
    """
    columns = np.empty((4, means.shape[2] * CELL), f32)
    angles, lengths, levels, variances = columns[0], columns[1], columns[2], columns[3]
    share = f32(1 / CELL**2)
    for start in range(top, bottom - CELL + 1, CELL):
        columns[:] = 0
        middle = wrapped[start + 1]
        for y in range(start, start + CELL):
            angle, length, level, spread = wrapped[y], modulation[y], background[y], noise[y]
            for x in range(len(angles)):
                angles[x] += share * principal(angle[x] - middle[x])
            for x in range(len(angles)):
                lengths[x] += share * length[x]
                levels[x] += share * level[x]
                variances[x] += share * spread[x] * spread[x]
        fold_columns(columns, means, start // CELL)
        phases = means[0, start // CELL]
        for x in range(len(phases)):
            centre, around = middle[CELL * x + 1], ZERO
            for within in range(CELL):
                around += principal(middle[CELL * x + within] - centre)
            phases[x] += centre + around / f32(CELL)


@kernel
def bend_power(cells: np.ndarray) -> np.ndarray:
    """The mean of the squared second differences down and across, modulo turns, over 6. NaN on the border."""
    power = np.full_like(cells, NAN)
    for y in range(1, len(cells) - 1):
        left, here, right, above, below = cells[y], cells[y, 1:], cells[y, 2:], cells[y - 1, 1:], cells[y + 1, 1:]
        result = power[y, 1:]
        for x in range(len(right)):
            twice = f32(2) * here[x]
            down, across = principal(above[x] + below[x] - twice), principal(left[x] + right[x] - twice)
            result[x] = (down * down + across * across) / f32(12)
    return power
