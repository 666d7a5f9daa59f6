"""The kernels of `fields`. They take many planes at once, which are too small to be worth a call each."""

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts._grid import fold
from clearfringe.numerics.kernels import kernel, subroutine

_STRETCH = 2048  # values that stay in the nearest cache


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
