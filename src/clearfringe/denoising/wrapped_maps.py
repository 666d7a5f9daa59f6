"""Denoising a wrapped phase map, as a phasor of unit length, which has no jumps to blur."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from clearfringe.denoising.flatten import flatten_for_noise, unflatten
from clearfringe.denoising.model import Ensemble, ModelFile, load_ensemble
from clearfringe.denoising.noise import Noise
from clearfringe.denoising.phasors import clean_phasor
from clearfringe.denoising.spectra import spectral_peaks
from clearfringe.denoising.tiles import run_tiled
from clearfringe.networks.kinds import Kind
from clearfringe.numerics.arrays import as_image, check_radians
from clearfringe.numerics.cells import blur
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import wrap
from clearfringe.results import UNKNOWN_SIGMA

# Where the network's result is believed. Of pure noise it makes plausible fringes, with no sigma to warn of them.
_LARGEST_SIGMA = 0.55  # radians
_LEAST_AGREEMENT = 0.2  # mean cosine between the input and the result
_LEAST_PEAK = 0.08  # of the unit phasor: a chance peak of one window, diluted by its neighbours, has less
_ROUNDING = 1e-6  # radians


def denoise_phase(
    wrapped: ArrayLike,
    *,
    model: ModelFile | Sequence[ModelFile] | None = None,
    ensemble: bool = False,
    guard: bool = True,
    device: str = "cpu",
) -> np.ndarray:
    """A wrapped phase map (H, W) in radians with less noise and its 2π jumps as sharp: float32 in [-π, π].

    NaN stays NaN, and an area of pure noise stays as it is. The other arguments are those of `denoise`.

    Examples:
        >>> phase = np.tile(np.arange(100) / 3, (80, 1))
        >>> noisy = np.angle(np.exp(1j * np.random.default_rng(0).normal(phase, 0.4)))
        >>> error = np.angle(np.exp(1j * (cf.denoise_phase(noisy) - phase)))
        >>> print(error.std() < 0.1)
        True
    """
    network, phase = load_ensemble(Kind.PHASOR, model, 8 if ensemble else 1, device), as_wrapped(wrapped)
    if np.isnan(phase).all():
        return phase
    return (_guarded if guard else _bare)(phase, phase_noise(phase), network)


def _bare(phase: np.ndarray, noise: Noise, network: Ensemble) -> np.ndarray:
    flat, nothing = flatten_for_noise(phase, np.ones_like(phase), noise.size, noise.correlation), np.zeros_like(phase)
    clean, _ = unflatten(flat, run_tiled(network, flat.planes, network.stride), nothing, nothing, nothing)
    return np.where(np.isnan(phase), phase, clean)


def _guarded(phase: np.ndarray, noise: Noise, network: Ensemble) -> np.ndarray:
    """The network's result where it holds, else the peaks of local spectra where there are any, and else the input."""
    clean, _, errors = clean_phasor(phase, np.ones_like(phase), noise, network)
    sigma = np.minimum(np.sqrt(sum(np.square(size) for size in errors)), np.float32(UNKNOWN_SIGMA))
    lost = is_lost(phase, clean, sigma)
    if not lost.any():
        return clean
    peaks = spectral_peaks(np.nan_to_num(np.exp(1j * phase)), noise.correlation, lost)
    return np.select([~lost, abs(peaks) > _LEAST_PEAK], [clean, np.angle(peaks)], wrap(phase))


def is_lost(phase: np.ndarray, clean: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """Where the network's result is not to be believed."""
    agrees = blur(np.nan_to_num(np.cos(clean - phase) - _LEAST_AGREEMENT), 10) > 0
    return ~np.isnan(phase) & ~(agrees & (blur(sigma, 6) < _LARGEST_SIGMA))


def untouched_share(before: np.ndarray, after: np.ndarray) -> float:
    """The share of a map's values that `denoise_phase` left as they were, since it found no fringes there."""
    known = np.isfinite(before)
    unchanged = abs(wrap(after - before)) < _ROUNDING
    return float(unchanged[known].mean()) if known.any() else 0.0


def as_wrapped(wrapped: ArrayLike) -> np.ndarray:
    """Float32 radians, with NaN for whatever is not finite."""
    phase = as_image(wrapped, "wrapped phase")
    phase = np.where(np.isfinite(phase), phase, np.float32(np.nan))
    check_radians(phase)
    return phase


def phase_noise(phase: np.ndarray) -> Noise:
    """The noise across the unit phasor, from the phase's twist over small squares, in which any slope cancels.

    For Gaussian noise n, the mean of `1 - cos(twist)` is twice that of `sin² n`, however often the noise wraps.
    """
    near, far = (_twist_energy(phase, lag) for lag in (1, 2))
    typical_near, typical_far = (max(_typical(energy), 1e-8) for energy in (near, far))
    # Noise that neighbours share twists a small square less than a larger one.
    variances = -np.log(np.maximum(1 - 2 * np.array([typical_near, typical_far]), 0.05))
    correlation = float(np.clip(0.95 - np.sqrt(variances[0] / variances[1]), 0, 0.8))
    # Speckle maps are much noisier in some parts than in others. An edge adds far less than the allowance.
    local = cv2.blur(np.where(np.isnan(far), np.float32(typical_far), far), (25, 25)) - np.float32(0.05)
    noise = np.sqrt(np.clip(local, typical_far if correlation else typical_near, 0.5, dtype=np.float32))
    return Noise(noise, correlation)


def _twist_energy(phase: np.ndarray, lag: int) -> np.ndarray:
    down = phase[lag:] - phase[:-lag]
    return np.pad(np.sin((down[:, lag:] - down[:, :-lag]) / 2) ** 2, (0, lag), "edge")


def _typical(energy: np.ndarray) -> float:
    """The mean, without edges and without blank margins."""
    energy = energy[energy > 0]
    return min(float(np.minimum(energy, 20 * median(energy)).mean()), 0.5) if energy.size else 0.0
