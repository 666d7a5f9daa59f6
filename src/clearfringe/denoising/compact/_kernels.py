"""The loops of `layers`. They work on a run of eight pixels or tiles at a time, which stays in the first cache.

Features are (rows, columns, channels), with the channels in whole groups of `LANES`. The operands of a product are
(matrices, groups, run × lanes), so that the eight rows of a group lie at fixed distances.

Only the pixels `inside` are written, and only those are read as they are. A convolution's source or target may hold
fewer rows than the level has, and then holds row y at y modulo their count.
"""

from typing import Any

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.compact._lanes import LANES, load, spread, store, store_apart
from clearfringe.numerics.kernels import kernel, subroutine

Lanes = Any
TILE, PATCH = 4, 6  # a tile of outputs, and the inputs that it depends on, in pixels a side
_RUN = 8  # as many sums as keep two multipliers busy
_COLUMN = PATCH * LANES  # numbers in one column of a patch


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
            store_apart(products, (n, output, 0), LANES, (s0, s1, s2, s3, s4, s5, s6, s7))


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
def _six(columns: np.ndarray, group: int, at: int, step: int) -> tuple[Lanes, ...]:
    """One line of a patch, whose values lie `step` numbers apart."""
    return (
        load(columns, (group, at)),
        load(columns, (group, at + step)),
        load(columns, (group, at + 2 * step)),
        load(columns, (group, at + 3 * step)),
        load(columns, (group, at + 4 * step)),
        load(columns, (group, at + 5 * step)),
    )


@subroutine
def _evaluate_down(
    source: np.ndarray, inside: np.ndarray, y: int, left: int, right: int, columns: np.ndarray, first: int
) -> None:
    """Bᵀd down these columns of a row of patches, into `columns` from the `first` on. What is not inside is zero."""
    (height, width), held, zero = inside.shape, len(source), spread(0)
    top = y % held
    above, below = (y - 1) % held, (y + TILE) % held
    for x in range(left, right):
        rows, at = height - y if 0 <= x < width else 0, np.uint64(x)
        known = (
            rows > 0 and y > 0 and inside[y - 1, at],
            rows > 0 and inside[y, at],
            rows > 1 and inside[y + 1, at],
            rows > 2 and inside[y + 2, at],
            rows > 3 and inside[y + 3, at],
            rows > 4 and inside[y + 4, at],
        )
        for group in range(len(columns)):
            c = group * LANES
            d = _evaluated(
                load(source, (above, x, c)) if known[0] else zero,
                load(source, (top, x, c)) if known[1] else zero,
                load(source, (top + 1, x, c)) if known[2] else zero,
                load(source, (top + 2, x, c)) if known[3] else zero,
                load(source, (top + 3, x, c)) if known[4] else zero,
                load(source, (below, x, c)) if known[5] else zero,
            )
            store_apart(columns, (group, (first + x - left) * _COLUMN), LANES, d)


@subroutine
def _evaluate_across(columns: np.ndarray, starts: np.ndarray, i: int, values: np.ndarray) -> None:
    """Row i of each patch's BᵀdB. `starts` are the patches' first columns."""
    for group in range(len(columns)):
        for tile in range(_RUN):
            at = starts[tile] * _COLUMN + i * LANES
            d = _evaluated(*_six(columns, group, at, _COLUMN))
            store_apart(values, (0, group, tile * LANES), len(columns) * _RUN * LANES, d)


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
            store_apart(columns, (group, tile * TILE * _COLUMN + i * LANES), _COLUMN, m)


@subroutine
def _interpolate_down(
    columns: np.ndarray,
    bias: np.ndarray,
    floor: f32,
    add: bool,
    corners: np.ndarray,
    inside: np.ndarray,
    target: np.ndarray,
) -> None:
    """AᵀmA plus the bias, and at least the `floor`, written or added to the target's tiles at these corners."""
    height, width = inside.shape
    for tile in range(len(corners)):
        y, left = corners[tile, 0], corners[tile, 1]
        top = y % len(target)
        for x in range(left, min(left + TILE, width)):
            at = (tile * TILE + x - left) * _COLUMN
            for group in range(len(columns)):
                m = _interpolated(*_six(columns, group, at, LANES))
                offset = load(bias, (group, 0))
                for i in range(TILE):
                    if y + i < height and inside[np.uint64(y + i), np.uint64(x)]:
                        value, place = max(m[i] + offset, spread(floor)), (top + i, x, group * LANES)
                        store(target, place, value + load(target, place) if add else value)


@subroutine
def _has_any(inside: np.ndarray, top: int, rows: int, left: int, columns: int) -> bool:
    for y in range(top, min(top + rows, inside.shape[0])):
        for x in range(left, min(left + columns, inside.shape[1])):
            if inside[y, x]:
                return True
    return False


@subroutine
def _tiles(inside: np.ndarray, top: int, bottom: int) -> np.ndarray:
    """The corners (K, 2) of the tiles in these rows that have a pixel inside."""
    corners, count = np.empty(((bottom - top + TILE) * (inside.shape[1] + TILE) // TILE**2, 2), np.int64), 0
    for y in range(top, bottom, TILE):
        for x in range(0, inside.shape[1], TILE):
            corners[count, 0], corners[count, 1] = y, x
            count += _has_any(inside, y, np.int64(TILE), x, np.int64(TILE))
    return corners[:count]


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
    before, after = np.empty((inputs, _RUN * PATCH * _COLUMN), f32), np.empty((outputs, _RUN * TILE * _COLUMN), f32)
    values, products = np.empty((PATCH, inputs, _RUN * LANES), f32), np.empty((PATCH, outputs, _RUN * LANES), f32)
    tiles, starts = _tiles(inside, top, bottom), np.zeros(_RUN, np.int64)
    for first in range(0, len(tiles), _RUN):
        run, filled, tile = tiles[first : first + _RUN], 0, 0
        while tile < len(run):  # the patches of tiles in a line share two columns
            y, left, right = run[tile, 0], run[tile, 1], run[tile, 1]
            while tile < len(run) and run[tile, 0] == y and run[tile, 1] == right:
                starts[tile] = filled + right - left
                tile, right = tile + 1, right + TILE
            _evaluate_down(source, inside, y, left - 1, right + 1, before, filled)
            filled += right - left + 2
        for i in range(PATCH):
            _evaluate_across(before, starts, i, values)
            _multiply(values, weights, i * PATCH, products)
            _interpolate_across(products, i, after)
        _interpolate_down(after, bias, floor, add, run, inside, target)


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
    values = np.zeros((1, len(offsets) // LANES, _RUN * LANES), f32)
    products = np.empty((1, len(bias), _RUN * LANES), f32)
    for y in range(top, bottom):
        for left in range(0, width, _RUN):
            if not _has_any(inside, y, np.int64(1), left, np.int64(_RUN)):
                continue
            count = min(_RUN, width - left)
            for n in range(count):
                cell = y * steps[0] + (left + n) * steps[1]
                for group in range(values.shape[1] if inside[y, left + n] else 0):
                    first = group * LANES
                    if whole_groups:
                        store(values, (0, group, n * LANES), load(source, (cell + offsets[first],)))
                    else:
                        for c in range(LANES):
                            values[0, group, n * LANES + c] = source[np.uint64(cell + offsets[first + c])]
            _multiply(values, weights, np.int64(0), products)
            for n in range(count):
                for group in range(len(bias) if inside[y, left + n] else 0):
                    value = load(products, (0, group, n * LANES)) + load(bias, (group, 0))
                    store(target, (y, left + n, group * LANES), value)


@kernel
def add_enlarged(top: int, bottom: int, coarse: np.ndarray, inside: np.ndarray, fine: np.ndarray) -> None:
    """A fine pixel lies a quarter of the way from its own coarse one to the next, which counts as zero outside."""
    height, width, channels = coarse.shape
    quarter, zero = spread(0.25), spread(0)
    for y in range(top, bottom):
        row, next_row = y // 2, min(max(y // 2 + 2 * (y % 2) - 1, 0), height - 1)
        here, there = inside[y], inside[2 * next_row]
        for x in range(2 * width):
            if not here[x]:
                continue
            column, next_column = x // 2, min(max(x // 2 + 2 * (x % 2) - 1, 0), width - 1)
            known = here[2 * next_column], there[x], there[2 * next_column]
            for c in range(0, channels, LANES):
                near, beside = load(coarse, (row, column, c)), load(coarse, (row, next_column, c)) if known[0] else zero
                near = near + quarter * ((load(coarse, (next_row, column, c)) if known[1] else zero) - near)
                beside = beside + quarter * ((load(coarse, (next_row, next_column, c)) if known[2] else zero) - beside)
                store(fine, (y, x, c), load(fine, (y, x, c)) + near + quarter * (beside - near))


@kernel
def shuffled(features: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Planes of twice the size: each takes four channels for the four pixels of a cell."""
    rows, columns, channels = features.shape
    planes = np.empty((channels // 4, 2 * rows, 2 * columns), f32)
    source, target = features.view(np.uint64), planes.view(np.uint64)  # two pixels side by side move as one number
    for y in range(rows):
        for pair in range(channels // 2):
            cells, known, line = source[y], inside[y], target[pair // 2, 2 * y + pair % 2]
            for x in range(columns):
                line[x] = cells[x, pair] * np.uint64(known[x])
    return planes
