"""The kernels of the linear solver, and those that the solvers which improve on it share."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw, variance
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import arctan2

_BEYOND_ROUNDING = f32(1 - 1e-6)  # keeps the rounding of a difference of energies from passing for a residual


class Limits(NamedTuple):
    """What tells a clipped fringe of any profile."""

    trough: f32  # of the profile
    crest: f32
    least_light: f32  # that no frame clips
    most_light: f32
    floor: f32  # the rails
    ceiling: f32
    slack: f32  # in standard deviations of the phasor


@subroutine
def may_be_clipped(trough: f32, crest: f32, floor: f32, ceiling: f32, slack: f32) -> np.bool:
    """A fringe with a clipped sample is fitted as reaching past the rail, so the samples themselves need no search.

    Where the fit follows even a clipped sample, the `slack` must be negative.
    """
    return (crest > ceiling + slack) | (trough < floor - slack) | (trough > ceiling - abs(slack))


@subroutine
def is_clipped(background: f32, modulation: f32, noise: f32, limits: Limits) -> np.bool:
    """For a pixel that has a sample at a rail."""
    low, high = background + modulation * limits.trough, background + modulation * limits.crest
    return may_be_clipped(low, high, limits.least_light, limits.most_light, limits.slack * noise)


@subroutine
def mark_lit(maps: Maps, y: int, law: NoiseLaw, least_signal: f32, lit: np.ndarray) -> tuple[int, int]:
    """Mark where a row's modulation reaches `least_signal` times a sample's noise. Returns the span of the marks."""
    background, modulation = maps.background[y], maps.modulation[y]
    start, stop = np.int32(len(lit)), np.int32(0)
    for x in range(len(lit)):
        lit[x] = shows = not modulation[x] ** 2 < least_signal**2 * variance(law, background[x])
        start = min(start, np.int32(x) if shows else np.int32(len(lit)))
        stop = max(stop, np.int32(x + 1) if shows else np.int32(0))
    return int(min(start, stop)), int(stop)


@subroutine
def _column(table: np.ndarray, n: int, k: int) -> tuple[f32, f32, f32, f32]:
    return table[n, k], table[n + 1, k], table[n + 2, k], table[n + 3, k]


@subroutine
def _dot(a: tuple[f32, ...], b: tuple[f32, ...]) -> f32:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@kernel
def solve(
    top: int,
    bottom: int,
    frames: np.ndarray,
    numbers: np.ndarray,
    table: np.ndarray,
    unmix: tuple[f32, ...],
    gains: tuple[f32, ...],
    law: NoiseLaw,
    floor: f32,
    ceiling: f32,
    slack: f32,
    maps: Maps,
) -> None:
    """`table` holds the basis, with a row for each of the frames that `numbers` names."""
    width, repeats = frames.shape[2], f32(len(numbers) - len(frames))
    sums = np.empty((4, width), np.float32)
    first, real, imag, energy = sums[0], sums[1], sums[2], sums[3]
    cc, cs, ss, ccc, ccs, css, sss = gains
    # With four or more equal steps, the noise is the same in every direction.
    isotropic = abs(cc - ss) + abs(cs) + abs(ccc) + abs(ccs) + abs(css) + abs(sss) < 1e-4 * cc
    for y in range(top, bottom):
        for x in range(width):
            first[x] = real[x] = imag[x] = energy[x] = 0
        for n in range(0, len(numbers), 4):
            p, q, r, s = (
                frames[numbers[n], y],
                frames[numbers[n + 1], y],
                frames[numbers[n + 2], y],
                frames[numbers[n + 3], y],
            )
            a, b, c = _column(table, n, 0), _column(table, n, 1), _column(table, n, 2)
            for x in range(width):
                levels = f32(p[x]), f32(q[x]), f32(r[x]), f32(s[x])
                first[x] += _dot(a, levels)
                real[x] += _dot(b, levels)
                imag[x] += _dot(c, levels)
                energy[x] += _dot(levels, levels)
        background, modulation, wrapped = maps.background[y], maps.modulation[y], maps.wrapped[y]
        noise, misfit, last = maps.noise[y], maps.misfit[y], frames[-1, y]
        for x in range(width):
            u, v, w = first[x], real[x], imag[x]
            background[x] = unmix[0] * u + unmix[1] * v + unmix[2] * w
            real[x], imag[x] = unmix[3] * u + unmix[4] * v + unmix[5] * w, unmix[6] * u + unmix[7] * v + unmix[8] * w
            energy[x] = _BEYOND_ROUNDING * energy[x] - (repeats * f32(last[x]) ** 2 + u * u + v * v + w * w)
        for x in range(width):
            wrapped[x] = arctan2(imag[x], real[x])
            modulation[x] = np.sqrt(real[x] * real[x] + imag[x] * imag[x])
        for x in range(width):
            typical = variance(law, background[x])
            noise[x] = np.sqrt(cc * typical)
            railed = may_be_clipped(
                background[x] - modulation[x], background[x] + modulation[x], floor, ceiling, slack * noise[x]
            )
            chi = f32(0) if energy[x] < 0 else energy[x] / typical
            misfit[x] = f32(np.inf) if railed else chi
        for x in range(0 if isotropic else width):
            length, typical = modulation[x], variance(law, background[x])
            across, along = imag[x] / length, real[x] / length
            u, v = along if length > 0 else f32(1), across if length > 0 else f32(0)
            even = typical * (cc * u * u + cs * u * v + ss * v * v)
            odd = law.shot * length * (u * u * (ccc * u + ccs * v) + v * v * (css * u + sss * v))
            noise[x] = np.sqrt(max(even + odd, f32(0.25) * even))
