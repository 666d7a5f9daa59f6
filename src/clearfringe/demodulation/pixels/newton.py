"""Gauss-Newton: each pixel solved on its own, with harmonics, tilt, offsets, and any of its samples left out.

About a pixel's present phase, with t = phase + step[n] + tilt[n] · p, frame n is linear in three unknowns:

    level[n] - offset[n] = gain[n] · background + depth[n] · (w(t) · along + w'(t) · across)

A round solves those by least squares, and then turns the phase by the angle of (along, across), whose length is the
modulation. For a pure cosine that is exact from any start, so a first round takes w = cos where there is no start.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels import _newton
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw
from clearfringe.demodulation.pixels.rails import Rails, clipping_limits
from clearfringe.demodulation.pixels.waveform import polynomials, steepness
from clearfringe.numerics.kernels import in_bands
from clearfringe.results import Bench

# A round leaves about the harmonics' steepness times the square of the last one's error. Each of these needs one more.
_STEEPNESS_FOR_A_ROUND = (0.1, 0.35, 0.6)
_ROUNDS_FOR_A_CONTRAST = 3  # its start may be a background that is wrong by half
_NEAR_START = 0.15  # radians of RMS tilt, within which one round takes the linear solution to a few milliradians
_PLAIN = polynomials(np.zeros((0, 2)))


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

    `prior` (4, M) is a background from elsewhere and its weight in samples, and then likewise a contrast c, which
    counts as the observation `modulation - c · background = 0`.
    """
    count, pixels = levels.shape
    solution = Solution(Maps.empty((pixels,)), *(np.empty((rows, pixels), f32) for rows in (count, count, 3)))
    prior = np.zeros((4, pixels), f32) if prior is None else prior
    rounds = _rounds_from_nothing(bench, more=_ROUNDS_FOR_A_CONTRAST if prior[3].any() else 0)
    levels, used = np.ascontiguousarray(levels), np.ascontiguousarray(used)
    _newton.solve_samples(levels, used, position, prior, _terms(bench), rounds, law, *solution)
    return solution


def refine(maps: Maps, frames: np.ndarray, bench: Bench, law: NoiseLaw, rails: Rails, least_signal: float) -> None:
    """Improve the linear solution of whole frames in place.

    Long stretches of a row in which no modulation exceeds `least_signal` times a sample's noise are left as they are.
    """
    near = not bench.offsets.any() and rms_tilt(bench) < _NEAR_START
    rounds = polynomials(bench.harmonics)[None] if near else _rounds_from_nothing(bench)
    limits = clipping_limits(bench, rails)
    in_bands(_newton.refine_rows, frames.shape[1:], frames, _terms(bench), rounds, law, f32(least_signal), limits, maps)


def rms_tilt(bench: Bench) -> float:
    """How far the frames' steps stray in the view's corners, in radians."""
    return float(np.sqrt(np.mean(abs(bench.tilts).sum(axis=1) ** 2)))


def _terms(bench: Bench) -> np.ndarray:
    depths = bench.gains * bench.contrasts
    return np.array([bench.steps, *bench.tilts.T, bench.gains, depths, bench.offsets], f32).T.copy()


def _rounds_from_nothing(bench: Bench, more: int = 0) -> np.ndarray:
    """The profile that each round takes: a plain cosine, and then the bench's."""
    if not bench.harmonics.any():
        return np.array([_PLAIN] * (2 + more))
    count = 2 + int(np.searchsorted(_STEEPNESS_FOR_A_ROUND, steepness(bench.harmonics)))
    return np.array([_PLAIN] + [polynomials(bench.harmonics)] * (count + more))
