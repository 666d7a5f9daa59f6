"""The kernels of `print_edges`."""

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts._grid import ONE, ZERO, fold, interpolate, widening, with_a_next
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import NAN, principal

_STEEPEST = f32(100)  # radians a square pixel: no lens gives such a pull, which only a black pixel's rounding can


@subroutine
def _differ(one: f32, other: f32, share: f32) -> bool:
    return bool(abs(one - other) > share * min(one, other))


@kernel
def has_sharp_edge(
    top: int, bottom: int, brightness: np.ndarray, noise: np.ndarray, flags: np.ndarray, least: f32, sigmas: f32
) -> bool:
    """Whether a measured pixel of an even row differs from the second below or beside it.

    It must do so by the share `least`, and by `sigmas` of its noise. Only a row that has the first reads the noise.
    """
    for y in range(top, min(bottom, len(brightness) - 2), 2):
        here, right, below, spread, flag = brightness[y], brightness[y, 2:], brightness[y + 2], noise[y], flags[y]
        found = False
        for x in range(len(right)):
            found |= _differ(here[x], right[x], least) | _differ(here[x], below[x], least)
        if not found:
            continue
        found = False
        for x in range(len(right)):
            share = max(least, sigmas * spread[x])
            found |= (flag[x] == 0) & (_differ(here[x], right[x], share) | _differ(here[x], below[x], share))
        if found:
            return True
    return False


@subroutine
def _derivative(far_back: f32, back: f32, ahead: f32, far_ahead: f32) -> f32:
    """Good to fourth order, which an edge under a spot of one pixel needs."""
    return f32(2 / 3) * (ahead - back) - f32(1 / 12) * (far_ahead - far_back)


@subroutine
def _inward(border: f32, next_one: f32, third: f32) -> f32:
    """The derivative on the border, by way of the logarithm.

    Across an edge the one-sided formula of first order falls short and that of second overshoots. This is their mean.
    """
    return border * (f32(1.5) * np.log(next_one / border) - f32(0.25) * np.log(third / border))


@subroutine
def _gradient(image: np.ndarray, y: int, down: np.ndarray, across: np.ndarray) -> None:
    """Along one row. Within two pixels of the border it is coarser."""
    height, width = image.shape
    row = image[y]
    if 2 <= y < height - 2:
        far_above, above, below, far_below = image[y - 2], image[y - 1], image[y + 1], image[y + 2]
        for x in range(width):
            down[x] = _derivative(far_above[x], above[x], below[x], far_below[x])
    else:
        way = 1 if y < 2 else -1
        for x in range(width):
            if 0 < y < height - 1:
                down[x] = (image[y + 1, x] - image[y - 1, x]) / 2
            else:
                down[x] = way * _inward(row[x], image[y + way, x], image[y + 2 * way, x])
    left, right, far_right, inner = row[1:], row[3:], row[4:], across[2:]
    for x in range(width - 4):
        inner[x] = _derivative(row[x], left[x], right[x], far_right[x])
    across[0], across[1] = _inward(row[0], row[1], row[2]), (row[2] - row[0]) / 2
    across[-1], across[-2] = -_inward(row[-1], row[-2], row[-3]), (row[-1] - row[-3]) / 2


@kernel
def pull(
    top: int, bottom: int, brightness: np.ndarray, spans: np.ndarray, slope: np.ndarray, cell: int, pulls: np.ndarray
) -> None:
    """`∇φ · ∇ln A`, and zero where it is not known."""
    lines, held = np.empty((4, pulls.shape[1]), f32), widening(slope, cell)
    down, across, rise_down, rise_across = lines[0], lines[1], lines[2], lines[3]
    for y in range(top, bottom):
        level, result = brightness[y], pulls[y]
        result.fill(0)
        if spans[y, 1]:
            interpolate(slope, cell, y, spans, held, lines)
            _gradient(brightness, y, rise_down, rise_across)
        for x in range(spans[y, 0], spans[y, 1]):
            value = (down[x] * rise_down[x] + across[x] * rise_across[x]) / level[x]
            result[x] = value if abs(value) < _STEEPEST else ZERO


@kernel
def pull_products(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    pulls: np.ndarray,
    noise: np.ndarray,
    spans: np.ndarray,
    slope: np.ndarray,
    cell: int,
    sums: np.ndarray,
) -> None:
    """The count, `t·t`, `t·p`, `p·p` and the noise's variance.

    `t` is the gradient of the pull, and `p` that of the phase less the smooth one. Large cells skip rows.
    """
    columns, lines = np.zeros((5, sums.shape[2] * cell), f32), np.empty((4, wrapped.shape[1]), f32)
    count, tt, tp, pp, variances = columns[0], columns[1], columns[2], columns[3], columns[4]
    down, across, lower, beside = lines[0], lines[1], lines[2], lines[3]
    held = widening(slope, cell)
    for start in range(top, bottom, cell):
        for y in range(start, min(start + cell, len(wrapped) - 1), 1 + cell // 8):
            interpolate(slope, cell, y, spans, held, lines)
            first, last = with_a_next(spans, y)
            here, right, below, spread = wrapped[y], wrapped[y, 1:], wrapped[y + 1], noise[y]
            for x in range(first, last):
                down[x] = principal(below[x] - here[x] - down[x])
                across[x] = principal(right[x] - here[x] - across[x])
            here, right, below = pulls[y], pulls[y, 1:], pulls[y + 1]
            for x in range(first, last):
                lower[x], beside[x] = below[x] - here[x], right[x] - here[x]
            for x in range(first, last):
                square = down[x] * down[x] + across[x] * across[x]
                known = square < np.inf
                count[x] += ONE if known else ZERO
                tt[x] += lower[x] * lower[x] + beside[x] * beside[x] if known else ZERO
                tp[x] += lower[x] * down[x] + beside[x] * across[x] if known else ZERO
                pp[x] += square if known else ZERO
                variances[x] += spread[x] * spread[x] if known else ZERO
        fold(columns, cell, sums, start // cell)


@kernel
def subtract_pull(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    pulls: np.ndarray,
    spans: np.ndarray,
    fields: np.ndarray,
    cell: int,
    doubt: f32,
    flatter: np.ndarray,
) -> None:
    """`fields` are the spot's variance and the largest shift. `pulls` becomes `doubt` times the shift's size."""
    lines, held = np.empty((2, wrapped.shape[1]), f32), widening(fields, cell)
    variance, largest = lines[0], lines[1]
    for y in range(top, bottom):
        interpolate(fields, cell, y, spans, held, lines)
        angle, row, result = wrapped[y], pulls[y], flatter[y]
        result.fill(NAN)
        for x in range(spans[y, 0], spans[y, 1]):
            shift = max(min(variance[x] * row[x], largest[x]), -largest[x])
            row[x], result[x] = doubt * abs(shift), principal(angle[x] - shift)


@kernel
def clear_shifts(
    top: int, bottom: int, pulls: np.ndarray, noise: np.ndarray, flags: np.ndarray, least: f32, variance: f32, most: f32
) -> bool:
    """Turn the measured pulls that exceed `least` times the noise into their shifts' sizes, and the others into 0.

    Returns whether any does.
    """
    found = False
    for y in range(top, bottom):
        row, spread, dropped = pulls[y], noise[y], flags[y]
        for x in range(len(row)):
            clear = (abs(row[x]) > least * spread[x]) & (dropped[x] == 0)
            row[x] = min(variance * abs(row[x]), most) if clear else ZERO
            found |= clear
    return found
