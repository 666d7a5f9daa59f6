"""The kernels of `fields`. They take many planes at once, which are too small to be worth a call each."""

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts._grid import ONE, ZERO, between, fold, rows_around, widening
from clearfringe.numerics.kernels import kernel, subroutine

_STRETCH = 2048  # values that stay in the nearest cache
_RIDGE = f32(0.005)  # of a good cell's weight: where a window holds less, its mean shrinks to zero
_VOUCHED = f32(3.0**2)  # power in the phase for each in the contrast: two causes can add in one and cancel in the other
_USUAL_RATIO = f32(1.7)  # of those powers: a wrong gain at the contrast V gives 1 / (1 - V² / 2)², and V is about 0.7
_LENIENT = f32(1.5)  # the witness need beat chance by this many times less, since the phase has done so too
_LEAST_POWER, _LEAST_FREEDOM = f32(1e-20), f32(1e-3)

Taps = tuple[np.ndarray, np.ndarray]  # down and across


@kernel
def pooled(weights: np.ndarray, values: np.ndarray, down: int, across: int) -> np.ndarray:
    """Each block's mean of the weights (R, C), and then of the weights times each plane of `values`."""
    height, width = weights.shape
    means = np.empty((1 + len(values), -(-height // down), -(-width // across)), f32)
    columns, share = np.zeros((len(means), means.shape[2] * across), f32), f32(1 / (down * across))
    for y in range(height):
        weight, total = weights[y], columns[0]
        for x in range(width):
            total[x] += share * weight[x]
        for plane in range(len(values)):
            value, total = values[plane, y], columns[1 + plane]
            for x in range(width):
                total[x] += share * weight[x] * value[x]
        if y % down == down - 1 or y == height - 1:
            fold(columns, across, means, y // down)
    return means


@kernel
def local_means(pools: np.ndarray, fields: int, taps: tuple[Taps, ...], area: f32) -> tuple[np.ndarray, ...]:
    """Mean, power and chance from `pooled` planes. The `taps` are the window's, its square's and the evidence's."""
    planes, shape = len(pools) - 1, pools.shape[1:]
    sums, scatter = convolved(pools, *taps[0]), np.zeros((1 + fields, *shape), f32)
    evidence = np.zeros((1 + 2 * fields, *shape), f32)
    weight, summed, total, squared = pools[0].ravel(), sums[0].ravel(), evidence[0].ravel(), scatter[0].ravel()
    for n in range(len(total)):
        total[n], squared[n] = summed[n] + _RIDGE, weight[n] * weight[n]
    for plane in range(planes):
        value, mean, field = pools[1 + plane].ravel(), sums[1 + plane].ravel(), 1 + plane * fields // planes
        squared, power = scatter[field].ravel(), evidence[field].ravel()
        for n in range(len(total)):
            mean[n] = level = mean[n] / total[n]
            squared[n] += (value[n] - weight[n] * level) * (value[n] - weight[n] * level)
            power[n] += level * level * total[n]

    scatter = convolved(scatter, *taps[1])
    for field in range(1, 1 + fields):
        alone, squared, chance = scatter[0].ravel(), scatter[field].ravel(), evidence[fields + field].ravel()
        for n in range(len(total)):
            # Where a few blocks have all the weight, the mean follows them, and their scatter about it says little.
            freedom = max(ONE - f32(3) * alone[n] / (area * total[n] * total[n]), _LEAST_FREEDOM)
            chance[n] = squared[n] / (area * total[n] * freedom)

    evidence = convolved(evidence, *taps[2])
    for plane in range(1, len(evidence)):
        total, part, least = evidence[0].ravel(), evidence[plane].ravel(), _LEAST_POWER if plane <= fields else ZERO
        for n in range(len(total)):
            part[n] = part[n] / total[n] + least
    return sums[1:], evidence[1 : 1 + fields], evidence[1 + fields :]


@kernel
def keep_vouched(mean: np.ndarray, power: np.ndarray, chance: np.ndarray, margin: f32, expected: f32) -> np.ndarray:
    """Multiply each field's `mean` by its gain, and return the variance that is left in all but the last."""
    witness, by_chance, last = power[-1].ravel(), chance[-1].ravel(), len(mean) - 1
    left, gains = np.empty_like(power), np.empty(len(witness), f32)
    for field in range(len(mean)):
        own, scatter, rest = power[field].ravel(), chance[field].ravel(), left[field].ravel()
        for n in range(len(own)):
            kept = max(own[n] - margin * scatter[n], ZERO)
            vouched = max(_VOUCHED * (witness[n] - (margin - _LENIENT) * by_chance[n]), expected)
            g = gains[n] = (kept if field == last else min(kept, vouched)) / own[n]
            missed = max(max(witness[n] - margin * by_chance[n], ZERO) / witness[n] - g, ZERO)
            artefact = min(max(own[n] - by_chance[n], ZERO), _USUAL_RATIO * witness[n])
            rest[n] = missed * missed * artefact + g * g * max(scatter[n] - by_chance[n], ZERO)
        for part in range(mean.shape[1]):
            values = mean[field, part].ravel()
            for n in range(len(values)):
                values[n] *= gains[n]
    return left[:last]


@kernel
def add_enlarged(blocks: np.ndarray, down: int, across: int, gains: np.ndarray, cells: np.ndarray) -> None:
    held = widening(blocks, across)
    for y in range(len(gains)):
        upper, lower, share = rows_around(blocks, down, y, held)
        for plane in range(len(cells)):
            above, below, gain, row = upper[plane], lower[plane], gains[y], cells[plane, y]
            for x in range(len(row)):
                row[x] += gain[x] * between(above[x], below[x], share)


@subroutine
def convolved(planes: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """With zero beyond the border. The taps are even, and run from the middle one outward: 1 + 3k of them.

    A plane is laid out as one long line, with gaps between its rows, so that short rows are as quick as long ones.
    """
    count, height, width = planes.shape
    pitch = width + len(across)
    margin, size = len(down) * pitch, height * pitch
    first, second = np.zeros(size + 2 * margin, f32), np.zeros(size + 2 * margin, f32)
    third, result = np.empty(size + 2 * margin, f32), np.empty_like(planes)
    for plane in range(count):
        for y in range(height):
            source, target = planes[plane, y], first[margin + y * pitch :]
            for x in range(width):
                target[x] = source[x]
        _convolve_line(first, across, 1, margin, margin + size, second)
        _convolve_line(second, down, pitch, margin, margin + size, third)
        for y in range(height):
            source, target = third[margin + y * pitch :], result[plane, y]
            for x in range(width):
                target[x] = source[x]
    return result


@subroutine
def _convolve_line(line: np.ndarray, taps: np.ndarray, step: int, start: int, stop: int, result: np.ndarray) -> None:
    for at in range(start, stop, _STRETCH):
        total = result[at : min(at + _STRETCH, stop)]
        for n in range(1, len(taps), 3):
            near, middle, far = taps[n], taps[n + 1], taps[n + 2]
            a, b, c = line[at - n * step :], line[at - (n + 1) * step :], line[at - (n + 2) * step :]
            d, e, f = line[at + n * step :], line[at + (n + 1) * step :], line[at + (n + 2) * step :]
            if n == 1:
                own, centre = taps[0], line[at:]
                for x in range(len(total)):
                    total[x] = own * centre[x] + near * (a[x] + d[x]) + middle * (b[x] + e[x]) + far * (c[x] + f[x])
            else:
                for x in range(len(total)):
                    total[x] += near * (a[x] + d[x]) + middle * (b[x] + e[x]) + far * (c[x] + f[x])
