"""The short way for a coarse frequency, which only counts fringes: where it can, it shares the finest one's bench."""

from dataclasses import replace

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.linear import design_matrix, solve_linear
from clearfringe.demodulation.pixels.maps import NoiseLaw
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.demodulation.pixels.ripple import is_nearly_linear
from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.trig import NAN, arctan2
from clearfringe.results import Bench, Budget, ErrorTerm, Phasor, Source
from clearfringe.results.budget import correlation_length


def demodulate_beside(frames: np.ndarray, finest: Phasor) -> Phasor | None:
    """None unless the bench is faultless, and these frames fit its steps, background and noise."""
    assert finest.diagnosis
    found, bench = finest.diagnosis, Bench.ideal(finest.diagnosis.bench.steps)
    spoilt = found.overexposed_share + found.underexposed_share + found.impulse_share
    plain = (found.bench.gains == 1).all() and is_nearly_linear(found.bench, 1)
    if not (plain and spoilt < 1e-4 and len(frames) > 3 and _fits(frames, bench, finest, found.noise)):
        return None
    wrapped, sigma, modulation = (np.empty_like(finest.wrapped) for _ in range(3))
    weights = np.linalg.pinv(design_matrix(bench))[1:].astype(f32)
    in_bands(
        _solve,
        wrapped.shape,
        frames,
        weights,
        finest.budget.size_of(Source.NOISE),
        finest.modulation,
        finest.flags,
        wrapped,
        sigma,
        modulation,
    )
    budget = Budget.of(ErrorTerm(Source.NOISE, sigma, correlation_length(found.noise_correlation)))
    return replace(finest, wrapped=wrapped, modulation=modulation, budget=budget)


def _fits(frames: np.ndarray, bench: Bench, finest: Phasor, noise: float) -> bool:
    sparse, count = np.s_[:: 1 + frames.shape[1] // 64, :: 1 + frames.shape[2] // 64], len(frames)
    lit = finest.flags[sparse] == 0
    maps = solve_linear(frames[:, *sparse].copy(), bench, NoiseLaw(f32(noise**2), f32(0), f32(0)), Rails())
    drift = (maps.background - finest.background[sparse])[lit] / noise
    return bool(
        lit.sum() > 100
        and maps.misfit[lit].mean() < 1.3 * (count - 3)
        and np.mean(drift**2) < 4 / count
        and (maps.modulation > 0.4 * finest.modulation[sparse])[lit].all()
    )


@kernel
def _solve(
    top: int,
    bottom: int,
    frames: np.ndarray,
    weights: np.ndarray,
    noise: np.ndarray,
    finest_modulation: np.ndarray,
    flags: np.ndarray,
    wrapped: np.ndarray,
    sigma: np.ndarray,
    modulation: np.ndarray,
) -> None:
    real, imag = np.empty(frames.shape[2], np.float32), np.empty(frames.shape[2], np.float32)
    for y in range(top, bottom):
        dropped, angle, spread, length = flags[y], wrapped[y], sigma[y], modulation[y]
        finest_spread, finest_length = noise[y], finest_modulation[y]
        for x in range(len(real)):
            real[x] = imag[x] = NAN if dropped[x] else f32(0)
        for n in range(len(frames)):
            row, along, across = frames[n, y], weights[0, n], weights[1, n]
            for x in range(len(real)):
                real[x] += along * f32(row[x])
                imag[x] += across * f32(row[x])
        for x in range(len(real)):
            angle[x], length[x] = arctan2(imag[x], real[x]), np.sqrt(real[x] * real[x] + imag[x] * imag[x])
        for x in range(len(real)):
            level = finest_spread[x] * finest_length[x]
            length[x] = max(length[x], f32(1e-3) * level)
            spread[x] = level / length[x]
            length[x] = length[x] if length[x] == length[x] else f32(0)
