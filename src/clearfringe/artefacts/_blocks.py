"""The kernels of `blocks`. An `axis` is that along which slopes are taken: 0 down and 1 across."""

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts._grid import fold
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import NAN, principal

BLOCK = 8


@subroutine
def _fade(length: f32, level: f32, next_length: f32, next_level: f32) -> f32:
    """The change of log contrast, to second order."""
    before, after = length * next_level, next_length * level
    return f32(2) * (after - before) / (after + before)


@kernel
def sampled_fades(
    wrapped: np.ndarray, modulation: np.ndarray, background: np.ndarray, axis: int, stride: int
) -> np.ndarray:
    """The log contrast's slopes (K, BLOCK) through each measured block of every `stride`-th line."""
    width = wrapped.shape[1]
    along, apart = (width, 1) if axis == 0 else (1, width)
    lines, blocks = range(0, wrapped.shape[1 - axis], stride), (wrapped.shape[axis] - 1) // BLOCK
    angle, length, level = wrapped.ravel(), modulation.ravel(), background.ravel()
    runs, count = np.empty((len(lines) * blocks, BLOCK), f32), 0
    for block in range(blocks):
        for line in lines:
            at, total = line * apart + block * BLOCK * along, f32(0)
            if np.isnan(angle[at]):
                continue
            for n in range(BLOCK):
                runs[count, n] = _fade(length[at], level[at], length[at + along], level[at + along])
                at += along
                total += runs[count, n] + angle[at]
            count += int(abs(total) < np.inf)
    return runs[:count]


@kernel
def profiles(wrapped: np.ndarray, modulation: np.ndarray, background: np.ndarray, axis: int) -> np.ndarray:
    """Each block's mean slope of phase and of log contrast at each place along it: (BLOCK, 2, rows, columns).

    It is NaN for a block that lacks a pixel, or the next one along.
    """
    (height, width), down, across = wrapped.shape, 1 - axis, axis
    found = np.full((BLOCK, 2, -(-height // BLOCK), -(-width // BLOCK)), NAN)
    whole = (width - across) // BLOCK * BLOCK
    columns = np.zeros((2, found.shape[3] * BLOCK), f32)
    turns, fades, share = columns[0], columns[1], f32(1 / BLOCK)
    for y in range((height - down) // BLOCK * BLOCK):
        angle, next_angle = wrapped[y], wrapped[y + down, across:]
        for x in range(whole):
            turns[x] += share * principal(next_angle[x] - angle[x])
        length, next_length = modulation[y], modulation[y + down, across:]
        level, next_level = background[y], background[y + down, across:]
        for x in range(whole):
            fades[x] += share * _fade(length[x], level[x], next_length[x], next_level[x])
        columns[:, whole:] = NAN
        if axis == 0:
            fold(columns, BLOCK, found[y % BLOCK], y // BLOCK)
        elif y % BLOCK == BLOCK - 1:
            for place in range(BLOCK):
                for block in range(found.shape[3]):
                    found[place, 0, y // BLOCK, block] = turns[BLOCK * block + place]
                    found[place, 1, y // BLOCK, block] = fades[BLOCK * block + place]
            columns.fill(0)
    return found


@kernel
def subtract(top: int, bottom: int, wrapped: np.ndarray, patterns: np.ndarray, flatter: np.ndarray) -> None:
    """`patterns` (2, BLOCK, rows, columns) are the one down and the one across."""
    line = np.empty(patterns.shape[3] * BLOCK, f32)
    for y in range(top, bottom):
        down, angle, result = patterns[0, y % BLOCK, y // BLOCK], wrapped[y], flatter[y]
        for place in range(BLOCK):
            across = patterns[1, place, y // BLOCK]
            for block in range(len(down)):
                line[np.uint64(BLOCK * block + place)] = down[block] + across[block]
        for x in range(len(angle)):
            result[x] = principal(angle[x] - line[x])
