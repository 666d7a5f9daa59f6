"""The loops of `layers`. They work on a run of eight pixels or tiles at a time, which stays in the first cache.

Features are (rows, columns, channels), with the channels in whole groups of `LANES`. The operands of a product are
(matrices, groups, run × lanes), so that the eight rows of a group lie at fixed distances.
"""

from typing import Any

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.compact._lanes import LANES, load, spread, store
from clearfringe.numerics.kernels import kernel, subroutine

Lanes = Any
TILE, PATCH = 4, 6  # a tile of outputs, and the inputs that it depends on, in pixels a side
_RUN = 8  # as many sums as keep two multipliers busy
_SPAN = _RUN * TILE  # pixels


@subroutine
def _multiply(values: np.ndarray, weights: np.ndarray, first: int, products: np.ndarray) -> None:
    """`products[n] = values[n] @ matrix[first + n]`, for a run of rows. The sums never leave the registers."""
    for n in range(len(values)):
        for output in range(products.shape[1]):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = spread(0)
            for group in range(values.shape[1]):
                for c in range(LANES):
                    weight = load(weights, (first + n, output, (group * LANES + c) * LANES))
                    s0 = s0 + weight * spread(values[n, group, c])
                    s1 = s1 + weight * spread(values[n, group, c + LANES])
                    s2 = s2 + weight * spread(values[n, group, c + 2 * LANES])
                    s3 = s3 + weight * spread(values[n, group, c + 3 * LANES])
                    s4 = s4 + weight * spread(values[n, group, c + 4 * LANES])
                    s5 = s5 + weight * spread(values[n, group, c + 5 * LANES])
                    s6 = s6 + weight * spread(values[n, group, c + 6 * LANES])
                    s7 = s7 + weight * spread(values[n, group, c + 7 * LANES])
            sums = s0, s1, s2, s3, s4, s5, s6, s7
            for row in range(_RUN):
                store(products, (n, output, row * LANES), sums[row])


@subroutine
def _evaluated(d0: Lanes, d1: Lanes, d2: Lanes, d3: Lanes, d4: Lanes, d5: Lanes) -> tuple[Lanes, ...]:
    """Bᵀd."""
    two, four = spread(2), spread(4)
    even_1, odd_1 = d4 - four * d2, d3 - four * d1
    even_2, odd_2 = d4 - d2, d3 - d1
    at_zero, at_infinity = even_2 + four * (d0 - d2), d5 - d3 - four * odd_2
    return at_zero, even_1 + odd_1, even_1 - odd_1, even_2 + two * odd_2, even_2 - two * odd_2, at_infinity


@subroutine
def _interpolated(m0: Lanes, m1: Lanes, m2: Lanes, m3: Lanes, m4: Lanes, m5: Lanes) -> tuple[Lanes, ...]:
    """Aᵀm."""
    even_1, odd_1, even_2, odd_2 = m1 + m2, m1 - m2, m3 + m4, m3 - m4
    return m0 + even_1 + even_2, odd_1 + spread(2) * odd_2, even_1 + spread(4) * even_2, odd_1 + spread(8) * odd_2 + m5


@subroutine
def _evaluate_down(source: np.ndarray, y: int, left: int, columns: np.ndarray) -> None:
    """Bᵀd down each column of a run's patches. Beyond the border d is zero."""
    height, width, _ = source.shape
    zero = spread(0)
    for n in range(_SPAN + 2):
        x = left + n - 1
        rows = height - y if 0 <= x < width else 0
        for group in range(len(columns)):
            c = group * LANES
            d = _evaluated(
                load(source, (y - 1, x, c)) if rows > 0 and y > 0 else zero,
                load(source, (y, x, c)) if rows > 0 else zero,
                load(source, (y + 1, x, c)) if rows > 1 else zero,
                load(source, (y + 2, x, c)) if rows > 2 else zero,
                load(source, (y + 3, x, c)) if rows > 3 else zero,
                load(source, (y + 4, x, c)) if rows > 4 else zero,
            )
            for i in range(PATCH):
                store(columns, (group, (n * PATCH + i) * LANES), d[i])


@subroutine
def _evaluate_across(columns: np.ndarray, i: int, values: np.ndarray) -> None:
    """Row i of each patch's BᵀdB."""
    step = PATCH * LANES
    for group in range(len(columns)):
        for tile in range(_RUN):
            at = tile * TILE * step + i * LANES
            d = _evaluated(
                load(columns, (group, at)),
                load(columns, (group, at + step)),
                load(columns, (group, at + 2 * step)),
                load(columns, (group, at + 3 * step)),
                load(columns, (group, at + 4 * step)),
                load(columns, (group, at + 5 * step)),
            )
            for j in range(PATCH):
                store(values, (j, group, tile * LANES), d[j])


@subroutine
def _interpolate_across(products: np.ndarray, i: int, columns: np.ndarray) -> None:
    """Row i of each tile's mA."""
    for group in range(len(columns)):
        for tile in range(_RUN):
            at = tile * LANES
            m = _interpolated(
                load(products, (0, group, at)),
                load(products, (1, group, at)),
                load(products, (2, group, at)),
                load(products, (3, group, at)),
                load(products, (4, group, at)),
                load(products, (5, group, at)),
            )
            for j in range(TILE):
                store(columns, (group, ((tile * TILE + j) * PATCH + i) * LANES), m[j])


@subroutine
def _interpolate_down(
    columns: np.ndarray,
    bias: np.ndarray,
    floor: f32,
    add: bool,
    y: int,
    left: int,
    inside: np.ndarray,
    target: np.ndarray,
) -> None:
    """AᵀmA plus the bias, and at least the `floor`, written or added to the target."""
    height, width, _ = target.shape
    for n in range(min(_SPAN, width - left)):
        at = n * PATCH * LANES
        for group in range(len(columns)):
            m = _interpolated(
                load(columns, (group, at)),
                load(columns, (group, at + LANES)),
                load(columns, (group, at + 2 * LANES)),
                load(columns, (group, at + 3 * LANES)),
                load(columns, (group, at + 4 * LANES)),
                load(columns, (group, at + 5 * LANES)),
            )
            offset = load(bias, (group, 0))
            for i in range(TILE):
                if y + i < height:
                    value = max(m[i] + offset, spread(floor)) if inside[y + i, left + n] else spread(0)
                    place = y + i, left + n, group * LANES
                    store(target, place, value + load(target, place) if add else value)


@subroutine
def _has_any(inside: np.ndarray, top: int, rows: int, left: int, columns: int) -> bool:
    for y in range(top, min(top + rows, inside.shape[0])):
        for x in range(left, min(left + columns, inside.shape[1])):
            if inside[y, x]:
                return True
    return False


@kernel
def convolve(
    top: int,
    bottom: int,
    source: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    floor: f32,
    add: bool,
    inside: np.ndarray,
    target: np.ndarray,
) -> None:
    inputs, outputs = source.shape[2] // LANES, len(bias)
    before = np.empty((inputs, (_SPAN + 2) * PATCH * LANES), f32)
    values, products = np.empty((PATCH, inputs, _RUN * LANES), f32), np.empty((PATCH, outputs, _RUN * LANES), f32)
    after = np.zeros((outputs, _SPAN * PATCH * LANES), f32)
    for y in range(top, bottom, TILE):
        for left in range(0, source.shape[1], _SPAN):
            wanted = _has_any(inside, y, np.int64(TILE), left, np.int64(_SPAN))
            if wanted:
                _evaluate_down(source, y, left, before)
                for i in range(PATCH):
                    _evaluate_across(before, i, values)
                    _multiply(values, weights, i * PATCH, products)
                    _interpolate_across(products, i, after)
            if wanted or not add:
                _interpolate_down(after, bias, floor, add, y, left, inside, target)


@kernel
def mix(
    top: int,
    bottom: int,
    source: np.ndarray,
    steps: tuple[int, int],
    offsets: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    inside: np.ndarray,
    target: np.ndarray,
) -> None:
    """The cell of the target's pixel (y, x) has the values `source[y * steps[0] + x * steps[1] + offsets]`."""
    width, whole_groups = target.shape[1], True
    for n in range(len(offsets)):
        whole_groups &= n % LANES == 0 or offsets[n] == offsets[n - 1] + 1
    values = np.empty((1, len(offsets) // LANES, _RUN * LANES), f32)
    products = np.empty((1, len(bias), _RUN * LANES), f32)
    for y in range(top, bottom):
        for left in range(0, width, _RUN):
            if _has_any(inside, y, np.int64(1), left, np.int64(_RUN)):
                for n in range(_RUN):
                    cell = y * steps[0] + min(left + n, width - 1) * steps[1]
                    for group in range(values.shape[1]):
                        first = group * LANES
                        if whole_groups:
                            store(values, (0, group, n * LANES), load(source, (cell + offsets[first],)))
                        else:
                            for c in range(LANES):
                                values[0, group, n * LANES + c] = source[np.uint64(cell + offsets[first + c])]
                _multiply(values, weights, np.int64(0), products)
            for n in range(min(_RUN, width - left)):
                for group in range(len(bias)):
                    value = load(products, (0, group, n * LANES)) + load(bias, (group, 0))
                    store(target, (y, left + n, group * LANES), value if inside[y, left + n] else spread(0))


@kernel
def add_enlarged(top: int, bottom: int, coarse: np.ndarray, inside: np.ndarray, fine: np.ndarray) -> None:
    """A fine pixel lies a quarter of the way from its own coarse one to the next."""
    height, width, channels = coarse.shape
    quarter = spread(0.25)
    for y in range(top, bottom):
        row, next_row = y // 2, min(max(y // 2 + 2 * (y % 2) - 1, 0), height - 1)
        for x in range(2 * width):
            if not inside[y, x]:
                continue
            column, next_column = x // 2, min(max(x // 2 + 2 * (x % 2) - 1, 0), width - 1)
            for c in range(0, channels, LANES):
                near, beside = load(coarse, (row, column, c)), load(coarse, (row, next_column, c))
                near = near + quarter * (load(coarse, (next_row, column, c)) - near)
                beside = beside + quarter * (load(coarse, (next_row, next_column, c)) - beside)
                store(fine, (y, x, c), load(fine, (y, x, c)) + near + quarter * (beside - near))
