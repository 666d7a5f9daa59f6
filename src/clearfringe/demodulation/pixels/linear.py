"""The fast path: for cosine fringes with no tilt or offset, one small matrix demodulates every pixel."""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw, variance
from clearfringe.demodulation.pixels.rails import Rails, may_be_clipped, reach_of
from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.trig import arctan2
from clearfringe.results import Bench

_NO_RAILS = f32(-np.inf), f32(np.inf)
_BEYOND_ROUNDING = f32(1 - 1e-6)  # keeps the rounding of a difference of energies from passing for a residual


def design_matrix(bench: Bench) -> np.ndarray:
    """How each frame follows the background and the phasor's real and imaginary parts: (N, 3)."""
    depth = bench.gains * bench.contrasts
    return np.stack([bench.gains, depth * np.cos(bench.steps), -depth * np.sin(bench.steps)], axis=1)


def solve_linear(frames: np.ndarray, bench: Bench, law: NoiseLaw, rails: Rails) -> Maps:
    return solve_mixed(frames, np.eye(len(frames)), design_matrix(bench), law, reach_of(rails, bench))


def solve_mixed(
    planes: np.ndarray, mixing: np.ndarray, design: np.ndarray, law: NoiseLaw, reach: tuple[f32, f32] = _NO_RAILS
) -> Maps:
    """Demodulate the frames `mixing @ planes` without forming them. The misfit holds only if the planes are frames."""
    solver = np.linalg.pinv(design)
    # The variance across the phasor is a polynomial in its direction (c, s): of degree 2, and 3 for shot noise.
    squares = np.stack([solver[2] ** 2, -2 * solver[1] * solver[2], solver[1] ** 2])
    cubic = np.append(squares @ design[:, 1], 0) + np.insert(squares @ design[:, 2], 0, 0)
    gains = tuple(np.concatenate([squares.sum(axis=1), cubic], dtype=f32))
    maps = Maps.empty(planes.shape[1:])
    # The kernel takes four planes at a time, so the last is repeated with no weight to fill the last four.
    numbers = np.minimum(np.arange(-(-len(planes) // 4) * 4), len(planes) - 1)
    # On an orthonormal basis of the design, the residual is simply the energy that the projections do not hold.
    basis, triangle = np.linalg.qr(design)
    table = np.zeros((len(numbers), 3), f32)
    table[: len(planes)] = mixing.T @ basis
    unmix = tuple(np.linalg.inv(triangle)[np.triu_indices(3)].astype(f32))
    in_bands(_solve, planes.shape[1:], planes, numbers, table, unmix, gains, law, *reach, maps)
    return maps


@kernel
def _column(table: np.ndarray, n: int, k: int) -> tuple[f32, f32, f32, f32]:
    return table[n, k], table[n + 1, k], table[n + 2, k], table[n + 3, k]


@kernel
def _dot(a: tuple[f32, ...], b: tuple[f32, ...]) -> f32:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@kernel
def _solve(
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
    maps: Maps,
) -> None:
    """`table` holds the basis, with a row for each of the frames that `numbers` names."""
    width, repeats = frames.shape[2], f32(len(numbers) - len(frames))
    sums = np.empty((4, width), np.float32)
    first, real, imag, energy = sums[0], sums[1], sums[2], sums[3]
    slack = f32(1 if len(frames) > 3 else -1)
    cc, cs, ss, ccc, ccs, css, sss = gains
    isotropic = (
        abs(cc - ss) + abs(cs) + abs(ccc) + abs(ccs) + abs(css) + abs(sss) < 1e-4 * cc
    )  # four or more equal steps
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
            real[x], imag[x] = unmix[3] * v + unmix[4] * w, unmix[5] * w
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
