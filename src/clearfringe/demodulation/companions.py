"""The short way for a coarse frequency, which only counts fringes: where it can, it shares the finest one's bench."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation import validity
from clearfringe.demodulation.pixels.linear import solve_linear
from clearfringe.demodulation.pixels.maps import NoiseLaw
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.demodulation.pixels.solver import is_nearly_linear
from clearfringe.numerics.kernels import side_by_side
from clearfringe.results import Bench, Budget, ErrorTerm, Phasor, Source
from clearfringe.results.budget import correlation_length

_SPOILT = 1e-4  # share of the samples that were clipped or impulses, which this way does not look for
_FEWEST_LIT = 100  # pixels of the sample
_MISFIT = 1.3  # times the noise's variance, which the residual may have
_DRIFT = 2.0  # times the variance that noise gives the difference of two backgrounds
_FADED = 0.4  # of the finest frequency's modulation, which a coarser one normally exceeds
_CHANCE = 3  # times its noise, by which one of the sample's pixels may seem fainter than it is


def demodulate_beside(frames: np.ndarray, finest: Phasor) -> Phasor | None:
    """None unless the bench is faultless, and these frames fit its steps, background and noise."""
    found = finest.diagnosis
    assert found
    plain = (found.bench.gains == 1).all() and is_nearly_linear(found.bench, 1)
    spoilt = found.overexposed_share + found.underexposed_share + found.impulse_share
    if not (plain and spoilt < _SPOILT and _fits(frames, finest, found.bench.steps, found.noise)):
        return None
    maps = solve_linear(frames, Bench.ideal(found.bench.steps), _white(found.noise), Rails())
    noise = partial(np.multiply, finest.budget.size_of(Source.NOISE), finest.modulation, out=maps.noise)
    _, flags = side_by_side(noise, finest.flags.copy)
    validity.drop_below(maps, flags)
    budget = Budget.of(ErrorTerm(Source.NOISE, maps.noise, correlation_length(found.noise_correlation)))
    phasor = replace(finest, wrapped=maps.wrapped, modulation=maps.modulation, flags=flags, budget=budget)
    # Three frames leave no residual, so only their own background can show a fault in a part of the view.
    return replace(phasor, background=maps.background) if len(frames) == 3 else phasor


def _white(noise: float) -> NoiseLaw:
    return NoiseLaw(f32(noise**2), f32(0), f32(0))


def _fits(frames: np.ndarray, finest: Phasor, steps: np.ndarray, noise: float) -> bool:
    sparse, count = np.s_[:: 1 + frames.shape[1] // 64, :: 1 + frames.shape[2] // 64], len(frames)
    lit = finest.flags[sparse] == 0
    maps = solve_linear(frames[:, *sparse].copy(), Bench.ideal(steps), _white(noise), Rails())
    drift = (maps.background - finest.background[sparse])[lit] / noise
    return bool(
        lit.sum() > _FEWEST_LIT
        and (count == 3 or maps.misfit[lit].mean() < _MISFIT * (count - 3))
        and np.mean(drift**2) < _DRIFT * 2 / count
        and (maps.modulation + _CHANCE * maps.noise > _FADED * finest.modulation[sparse])[lit].all()
    )
