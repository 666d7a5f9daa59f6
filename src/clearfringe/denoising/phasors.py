"""Denoising a phasor: flatten, run the network, guard, and turn back."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.flatten import (
    CORRELATED,
    IMAG,
    NOISE,
    NOISE_CAP,
    PILOT,
    PILOT_SCALE,
    REAL,
    Flattened,
    flatten,
)
from clearfringe.denoising.guard import detail_share, lost_roughness
from clearfringe.denoising.model import Ensemble, Model
from clearfringe.denoising.periodic import periodic_relief
from clearfringe.denoising.tiles import run_tiled
from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.ranks import median, quantile
from clearfringe.numerics.trig import NAN, arctan2, principal
from clearfringe.results import UNKNOWN_SIGMA, Budget, ErrorTerm, Phasor, Source

_RESIDUE_PX = 6.0  # the width of the pilot's narrow blur, over which what is left of the noise is alike


class NoiseBudget(NamedTuple):
    """A phasor's error across its own direction."""

    random: np.ndarray  # standard deviation of what the network is to remove
    lasting: np.ndarray  # and of misfit that no averaging can be trusted to remove
    correlation: float  # of the random part, between neighbours
    persistent_share: float = 0.0  # of the camera's variance, which is in `lasting` and not in `random`
    streaked_share: float = 0.0  # of that variance: alike along whole rows or columns


def denoise_phasor(raw: Phasor, model: Model) -> Phasor:
    """The phasor with less noise and a new sigma. Dropped pixels stay dropped."""
    wrapped, modulation, sigma = clean_phasor(raw.wrapped, raw.modulation, noise_budget(raw), model)
    untouched = (term for term in raw.budget if term.source not in (Source.NOISE, Source.MISFIT))
    budget = Budget.of(ErrorTerm(Source.NOISE, sigma, _RESIDUE_PX), *untouched)
    return replace(raw, wrapped=wrapped, modulation=modulation, budget=budget, model=model.version)


def noise_budget(raw: Phasor) -> NoiseBudget:
    found, maps = raw.diagnosis, (np.empty_like(raw.wrapped), np.empty_like(raw.wrapped))
    kind = (found.noise_correlation, found.persistent_share, found.streaked_share) if found else (0.0, 0.0, 0.0)
    doubt, random_share = f32(found.doubt if found else 0), f32(1 - kind[1])
    in_bands(_split_error, raw.flags.shape, raw.sigma, raw.modulation, raw.noise, doubt, random_share, *maps)
    return NoiseBudget(*maps, *kind)


def clean_phasor(
    wrapped: np.ndarray, modulation: np.ndarray, budget: NoiseBudget, network: Model | Ensemble
) -> tuple[np.ndarray, ...]:
    """The clean wrapped phase, modulation and sigma."""
    shape, valid = wrapped.shape, ~np.isnan(wrapped)
    flat, drowned = _flatten_for_noise(wrapped, modulation, budget)
    periodic = periodic_relief(flat.planes[IMAG], flat.planes[NOISE], budget.correlation, budget.streaked_share) * valid
    flat.planes[IMAG] -= periodic
    clean = run_tiled(network, flat.planes, network.stride)
    if drowned and budget.correlation < 0.2:
        clean[:2] = 0.3 * clean[:2] + 0.7 * _at_half_size(network, flat.planes)
    flat.planes[IMAG] += periodic
    clean[IMAG] += periodic

    # From here on, maps that have served are used again, because fresh memory costs more than the arithmetic.
    removed, error = flat.planes[CORRELATED], np.exp(np.minimum(clean[2], 5), out=clean[2])
    in_bands(_removed_across, shape, flat.planes, clean, removed)
    # By Stein's lemma, the more error the network admits to, the more noise it kept, and the less it can have removed.
    level, allowed = flat.planes[NOISE], error / flat.planes[NOISE]
    np.subtract(valid, np.square(allowed, out=allowed), out=allowed).clip(0, out=allowed)
    share = detail_share(removed, allowed, budget.correlation, budget.streaked_share)
    variance = np.square(np.multiply(error, f32(network.sigma_scale), out=error), out=error)
    if max(budget.correlation, budget.streaked_share) < 0.1:  # other noise is itself like roughness
        kept = np.divide(np.subtract(clean[IMAG], periodic, out=periodic), level, out=periodic)
        roughness = lost_roughness(removed, kept, out=allowed)
        variance += np.multiply(roughness, np.square(level, out=kept), out=roughness)
    if budget.streaked_share and not network.knows_streaks:  # it takes them for scratches, and keeps them
        variance += budget.streaked_share * level**2
    np.sqrt(variance, out=error)

    maps = allowed, periodic, np.empty(shape, f32)
    random_share = f32(1 - budget.persistent_share)
    in_bands(_restore, shape, flat, clean, removed, share, budget.lasting, random_share, wrapped, modulation, maps)
    return maps


def _flatten_for_noise(wrapped: np.ndarray, modulation: np.ndarray, budget: NoiseBudget) -> tuple[Flattened, bool]:
    """Strong noise gets a smoother pilot, unless that loses the fringes. Also says if noise drowns smooth fringes."""
    flat, sparse = flatten(wrapped, modulation, budget.random, budget.correlation), np.s_[::8, ::8]
    noise, pilot = flat.planes[NOISE][sparse], flat.planes[PILOT][sparse] + f32(1e-6)
    measured = noise < NOISE_CAP
    noisiness = median((noise / (PILOT_SCALE * pilot))[measured]) if measured.any() else 0
    if noisiness < 0.35:
        return flat, False
    smoother = flatten(wrapped, modulation, budget.random, budget.correlation, caution=min(1 + 2 * noisiness, 2.5))
    if quantile((smoother.planes[PILOT][sparse] / pilot)[measured], 0.01) < 0.85:
        return flat, False
    return smoother, noisiness > 1


def _at_half_size(network: Model | Ensemble, planes: np.ndarray) -> np.ndarray:
    """Where noise drowns each pixel, the network does better on means of four, through which it sees twice as far."""
    small = np.stack([cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for plane in planes])
    small[NOISE] /= 2
    gain = f32(1.8)  # by which the unit, being mostly noise, shrinks
    clean = run_tiled(network, gain * small, network.stride)[:2] / gain
    return np.stack([cv2.resize(plane, planes.shape[:0:-1]) for plane in clean])


@kernel
def _split_error(
    top: int,
    bottom: int,
    sigma: np.ndarray,
    modulation: np.ndarray,
    noise: np.ndarray,
    doubt: f32,
    random_share: f32,
    told: np.ndarray,
    lasting: np.ndarray,
) -> None:
    """What sigma holds beyond the camera's noise and the doubt is local misfit."""
    for y in range(top, bottom):
        spread, length, camera, random, steady = sigma[y], modulation[y], noise[y], told[y], lasting[y]
        for x in range(len(spread)):
            least, total = camera[x] ** 2, (spread[x] ** 2 - doubt * doubt) * length[x] ** 2
            total = total if total > f32(1.001) * least else least
            random[x], steady[x] = np.sqrt(random_share * total), np.sqrt(max(total - random_share * least, f32(0)))


@kernel
def _removed_across(top: int, bottom: int, planes: np.ndarray, clean: np.ndarray, removed: np.ndarray) -> None:
    for y in range(top, bottom):
        real, imag, noise, pilot = planes[REAL, y], planes[IMAG, y], planes[NOISE, y], planes[PILOT, y]
        clean_real, clean_imag, row = clean[REAL, y], clean[IMAG, y], removed[y]
        for x in range(len(row)):
            c, s = clean_real[x] + f32(PILOT_SCALE) * pilot[x], clean_imag[x]
            across = c * (imag[x] - s) - s * (real[x] - clean_real[x])
            across /= noise[x] * np.sqrt(c * c + s * s + f32(1e-12))
            row[x] = across if noise[x] < NOISE_CAP else f32(0)


@kernel
def _restore(
    top: int,
    bottom: int,
    flat: Flattened,
    clean: np.ndarray,
    removed: np.ndarray,
    share: np.ndarray,
    lasting: np.ndarray,
    random_share: f32,
    raw_wrapped: np.ndarray,
    raw_modulation: np.ndarray,
    maps: tuple[np.ndarray, ...],
) -> None:
    planes = flat.planes
    for y in range(top, bottom):
        real, imag, level, pilot = planes[REAL, y], planes[IMAG, y], planes[NOISE, y], planes[PILOT, y]
        clean_real, clean_imag, error, given = clean[REAL, y], clean[IMAG, y], clean[2, y], share[y]
        wrapped, modulation, sigma = maps[0][y], maps[1][y], maps[2][y]
        taken, stays = removed[y], lasting[y]
        turn, unit, was, was_length = flat.phase[y], flat.unit[y], raw_wrapped[y], raw_modulation[y]
        for x in range(len(wrapped)):
            c = clean_real[x] + given[x] * (real[x] - clean_real[x]) + f32(PILOT_SCALE) * pilot[x]
            s = clean_imag[x] + given[x] * (imag[x] - clean_imag[x])
            wrapped[x], modulation[x] = arctan2(s, c), np.sqrt(c * c + s * s)
        for x in range(len(wrapped)):
            # Where the network changed little, it can be little worse than its input, whatever it fears.
            own = min(error[x] ** 2, level[x] ** 2 * max(f32(1), taken[x] ** 2 - f32(3)))
            # Giving back the share k of a mix of detail and noise leaves k times the noise's variance.
            left = (f32(1) - given[x]) * own + given[x] * level[x] ** 2
            # Local misfit is part of `level` too, and must count only once.
            steady = (stays[x] / unit[x]) ** 2
            across = np.sqrt(steady + left * max(f32(1) / random_share - steady / level[x] ** 2, f32(0)))
            sigma[x] = min(across / modulation[x], f32(UNKNOWN_SIGMA))
        for x in range(len(wrapped)):
            known, angle, spread = was[x] == was[x], principal(turn[x] + wrapped[x]), sigma[x]
            wrapped[x], sigma[x] = angle if known else NAN, spread if known else NAN
        for x in range(len(wrapped)):
            length, before = unit[x] * modulation[x], was_length[x]
            modulation[x] = length if was[x] == was[x] else before
