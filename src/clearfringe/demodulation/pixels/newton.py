"""The general path: each pixel solved on its own, with harmonics, tilt, and any of its samples left out."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw, variance
from clearfringe.demodulation.pixels.waveform import steepness, waveform
from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import arctan2, principal
from clearfringe.results import Bench

_BLOCK = 256  # pixels solved side by side, so that the loops vectorise and stay in the cache
_SHAKY = 100.0  # variance of the phasor over a sample's, past which further rounds would only run away


class Solution(NamedTuple):
    maps: Maps  # (M,) each
    expected: np.ndarray  # (N, M): the level that the fit gives each sample, used or not
    leverage: np.ndarray  # (N, M): that level's variance over a sample's
    covariance: np.ndarray  # (3, M): of background with itself and with modulation, and of modulation, likewise


def solve_pixels(
    levels: np.ndarray,
    used: np.ndarray,
    position: np.ndarray,
    bench: Bench,
    law: NoiseLaw,
    prior: np.ndarray | None = None,
) -> Solution:
    """Fit the `used` ones of float32 levels (N, M) at these positions (2, M).

    `prior` (2, M) is a background borrowed from elsewhere, and its weight in samples.
    """
    count, pixels = levels.shape
    solution = Solution(Maps.empty((pixels,)), *(np.empty((rows, pixels), f32) for rows in (count, count, 3)))
    terms = np.column_stack([bench.steps, bench.tilts, bench.gains, bench.gains * bench.contrasts, bench.offsets])
    rounds = 1 + int(np.searchsorted([0, 0.1, 0.35, 0.6], steepness(bench.harmonics)))
    prior = np.zeros((2, pixels), f32) if prior is None else prior
    levels, used = np.ascontiguousarray(levels), np.ascontiguousarray(used)
    _solve(levels, used, position, terms.astype(f32), bench.harmonics.astype(f32), rounds, law, prior, solution)
    return solution


@kernel
def _solve(
    levels: np.ndarray,
    used: np.ndarray,
    position: np.ndarray,
    terms: np.ndarray,
    harmonics: np.ndarray,
    rounds: int,
    law: NoiseLaw,
    prior: np.ndarray,
    solution: Solution,
) -> None:
    """Gauss-Newton in background, modulation and arc. The first round takes a plain cosine, for which it is exact."""
    count, pixels = levels.shape
    maps = solution.maps
    sums, angle = np.empty((9, _BLOCK), np.float32), np.empty(_BLOCK, np.float32)
    pace = np.ones(_BLOCK, np.float32)
    profile = np.empty((count, 2, _BLOCK), np.float32)
    for start in range(0, pixels, _BLOCK):
        stop = min(start + _BLOCK, pixels)
        size = stop - start
        background, modulation, phase = (
            maps.background[start:stop],
            maps.modulation[start:stop],
            maps.wrapped[start:stop],
        )
        ys, xs, borrowed, credit = (
            position[0, start:stop],
            position[1, start:stop],
            prior[0, start:stop],
            prior[1, start:stop],
        )
        for i in range(size):
            background[i], modulation[i], phase[i], pace[i] = 0, 0, 0, 1
        for turn in range(rounds + 1):
            for n in range(count):
                step, down, across = terms[n, 0], terms[n, 1], terms[n, 2]
                for i in range(size):
                    angle[i] = phase[i] + step + down * ys[i] + across * xs[i]
                waveform(angle[:size], harmonics[: len(harmonics) if turn else 0], profile[n, 0], profile[n, 1])
                value, slope, expected = profile[n, 0], profile[n, 1], solution.expected[n, start:stop]
                gain, depth, offset = terms[n, 3], terms[n, 4], terms[n, 5]
                for i in range(size):
                    value[i], slope[i] = depth * value[i], depth * slope[i]
                    expected[i] = offset + gain * background[i] + modulation[i] * value[i]
            sums[:] = 0
            for i in range(size):
                sums[0, i], sums[6, i] = credit[i], credit[i] * (borrowed[i] - background[i])
            for n in range(count):
                row, kept, expected = levels[n, start:stop], used[n, start:stop], solution.expected[n, start:stop]
                _accumulate(row, kept, expected, terms[n, 3], profile[n, 0], profile[n, 1], sums.ravel())
            _invert(sums.ravel())
            if turn < rounds:
                _advance(sums.ravel(), pace, background, modulation, phase)

        noise, misfit = maps.noise[start:stop], maps.misfit[start:stop]
        for i in range(size):
            noise[i], misfit[i] = credit[i] * sums[2, i] ** 2 * variance(law, background[i]), 0
            for entry in range(3):
                solution.covariance[entry, start + i] = sums[(0, 1, 3)[entry], i]
        for n in range(count):
            row, kept, expected = levels[n, start:stop], used[n, start:stop], solution.expected[n, start:stop]
            _propagate(terms[n, 3], profile[n, 0], profile[n, 1], sums.ravel(), solution.leverage[n, start:stop], angle)
            for i in range(size):
                added, squared = angle[i] ** 2 * variance(law, expected[i]), (row[i] - expected[i]) ** 2
                noise[i] += added if kept[i] else f32(0)
                misfit[i] += squared if kept[i] else f32(0)
        for i in range(size):
            noise[i], misfit[i] = np.sqrt(noise[i]), misfit[i] / variance(law, background[i])


# `sums` holds, for each pixel of a block, the upper triangle of its normal matrix (or inverse), then its gradient.


@kernel
def _accumulate(
    levels: np.ndarray,
    used: np.ndarray,
    expected: np.ndarray,
    gain: f32,
    value: np.ndarray,
    slope: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(levels)):
        weight, residual = f32(used[i]), levels[i] - expected[i]
        residual = residual if used[i] else f32(0)
        g, v, s = weight * gain, weight * value[i], weight * slope[i]
        products = g * g, g * v, g * s, v * v, v * s, s * s, g * residual, v * residual, s * residual
        for k in range(9):
            sums[k * _BLOCK + i] += products[k]


@kernel
def _entries(sums: np.ndarray, i: int) -> tuple[f32, f32, f32, f32, f32, f32]:
    return (
        sums[i],
        sums[_BLOCK + i],
        sums[2 * _BLOCK + i],
        sums[3 * _BLOCK + i],
        sums[4 * _BLOCK + i],
        sums[5 * _BLOCK + i],
    )


@kernel
def _invert(sums: np.ndarray) -> None:
    for i in range(_BLOCK):
        # In double precision with a slight ridge, so that too few samples give a huge variance and no more.
        a, b, c, d, e, f = _entries(sums, i)
        aa, bb, cc, dd, ee, ff = (
            a * 1.000002 + 1e-6,
            float(b),
            float(c),
            d * 1.000002 + 1e-6,
            float(e),
            f * 1.000002 + 1e-6,
        )
        minors = (
            dd * ff - ee * ee,
            cc * ee - bb * ff,
            bb * ee - cc * dd,
            aa * ff - cc * cc,
            bb * cc - aa * ee,
            aa * dd - bb * bb,
        )
        scale = 1 / (aa * minors[0] + bb * minors[1] + cc * minors[2])
        for k in range(6):
            sums[k * _BLOCK + i] = scale * minors[k]


@kernel
def _advance(
    sums: np.ndarray, pace: np.ndarray, background: np.ndarray, modulation: np.ndarray, phase: np.ndarray
) -> None:
    for i in range(len(phase)):
        a, b, c, d, e, f = _entries(sums, i)
        u, v, w = pace[i] * sums[6 * _BLOCK + i], pace[i] * sums[7 * _BLOCK + i], pace[i] * sums[8 * _BLOCK + i]
        pace[i] = pace[i] if d + f < _SHAKY else f32(0)
        along, across = modulation[i] + b * u + d * v + e * w, c * u + e * v + f * w
        background[i] += a * u + b * v + c * w
        modulation[i] = np.sqrt(along * along + across * across)
        phase[i] = principal(phase[i] + arctan2(across, along))


@kernel
def _propagate(
    gain: f32, value: np.ndarray, slope: np.ndarray, sums: np.ndarray, leverage: np.ndarray, arc: np.ndarray
) -> None:
    """One frame's leverage, and how far its samples move the arc."""
    for i in range(len(leverage)):
        a, b, c, d, e, f = _entries(sums, i)
        v, s = value[i], slope[i]
        arc[i] = c * gain + e * v + f * s
        leverage[i] = gain * (a * gain + b * v + c * s) + v * (b * gain + d * v + e * s) + s * arc[i]
