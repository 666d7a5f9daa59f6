"""The noise that the denoiser is told of."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.results import Phasor, Source


class Noise(NamedTuple):
    """A phasor's random error across its own direction."""

    size: np.ndarray  # standard deviation, in the modulation's units
    correlation: float = 0.0  # between neighbouring pixels
    streaked_share: float = 0.0  # of its variance: alike along whole rows or columns

    @property
    def area(self) -> float:
        """The sum over all pixels of their correlation with one, if that falls as a Gaussian: 1 for white noise."""
        lags = np.arange(-12, 13)
        return float(np.sum(self.correlation ** (lags**2)) ** 2)


def noise_of(raw: Phasor) -> Noise:
    """The part of its budget that averaging over neighbours can lower.

    Misfit that varies from capture to capture counts too, or it would pass for detail.
    """
    sigma = raw.budget.size_of(Source.NOISE)
    for misfit in random_misfit(raw):
        sigma = np.sqrt(sigma**2 + misfit**2)
    found, length = raw.diagnosis, noise_length(raw)
    persistent, streaked = (found.persistent_share, found.streaked_share) if found else (0.0, 0.0)
    size = np.multiply(sigma, raw.modulation, dtype=f32)
    size *= f32(np.sqrt(1 - persistent))
    return Noise(size, float(np.exp(-0.5 / length**2)) if length else 0.0, streaked)


def random_misfit(raw: Phasor) -> list[np.ndarray | float]:
    """The sizes of the misfit that repeats do not share, if there is any."""
    return [term.size for term in raw.budget if term.source is Source.MISFIT and not term.shared and np.any(term.size)]


def noise_length(raw: Phasor) -> float:
    """The `correlation_px` of its noise."""
    return max(term.correlation_px for term in raw.budget if term.source is Source.NOISE)


def noise_spectrum(correlation: float, size: int) -> np.ndarray:
    """The power (size, size) of noise with unit variance and a Gaussian correlation, and at least white noise's."""
    lags = np.fft.fftfreq(size, 1 / size)
    line = np.fft.fft(correlation ** (lags**2)).real
    return np.maximum(np.outer(line, line), 1, dtype=f32)
