"""A camera that adds noise to light and digitises it."""

from dataclasses import dataclass

import cv2
import numpy as np
import scipy
from numpy.random import Generator

from clearfringe.simulation.shapes import log_uniform


@dataclass(frozen=True)
class Camera:
    """Noise figures are shares of full scale. The first three are the dual-domain paper's sensor model."""

    shot_gain: float = 0.0  # variance per unit of light
    read_noise: float = 0.0  # white, standard deviation
    impulses: float = 0.0  # share of samples that read black or white
    correlated_noise: float = 0.0  # standard deviation of noise that neighbours share, as after demosaicing
    correlation_px: float = 1.0
    speckle: float = 0.0  # contrast of speckle that changes from frame to frame
    speckle_px: float = 0.0  # the width of the Gaussian spot that makes its grain
    banding: float = 0.0  # standard deviation of an offset for each row of each frame
    bits: int = 8
    jpeg_quality: int | None = None  # from 1 to 100, for a camera of 8 bits that compresses its frames

    @property
    def full_scale(self) -> int:
        return 2**self.bits - 1

    def variance(self, light: np.ndarray) -> np.ndarray:
        """Variance of a sample, before impulses and clipping."""
        floor = self.read_noise**2 + self.correlated_noise**2 + self.banding**2 + 1 / (12 * self.full_scale**2)
        return floor + self.shot_gain * light + (self.speckle * light) ** 2

    def record(self, light: np.ndarray, rng: Generator) -> np.ndarray:
        """Integer frames from light (N, H, W) that runs from 0 to 1."""
        light = np.maximum(light, 0, dtype=np.float32)
        if self.speckle:
            light *= self._speckle(light.shape, rng)
        light += np.sqrt(self.shot_gain * light + self.read_noise**2) * rng.standard_normal(light.shape, np.float32)
        if self.correlated_noise:
            white = rng.standard_normal(light.shape, np.float32)
            clumps = scipy.ndimage.gaussian_filter(white, self.correlation_px, axes=(1, 2))
            light += self.correlated_noise / clumps.std() * clumps
        if self.banding:
            light += self.banding * rng.standard_normal((*light.shape[:2], 1), np.float32)
        hits = rng.integers(light.size, size=rng.binomial(light.size, self.impulses))
        light.flat[hits] = rng.integers(2, size=len(hits))
        frames = np.rint(np.clip(light, 0, 1) * self.full_scale).astype(np.min_scalar_type(self.full_scale))
        if self.jpeg_quality:
            for frame in frames:
                _, file = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])
                frame[:] = cv2.imdecode(file, cv2.IMREAD_GRAYSCALE)
        return frames

    def _speckle(self, shape: tuple[int, ...], rng: Generator) -> np.ndarray:
        """Factors on the light, with a mean of 1. A spot lowers their contrast, so they start with more."""
        spot = cv2.getGaussianKernel(2 * round(4 * self.speckle_px) + 1, self.speckle_px)
        variance = (self.speckle / float(np.sum(spot**2))) ** 2
        factors = rng.standard_gamma(1 / variance, shape, np.float32) * variance
        return scipy.ndimage.gaussian_filter(factors, self.speckle_px, axes=(1, 2))


def random_camera(rng: Generator) -> Camera:
    """Any camera from quiet to very noisy. It never has banding, which is kept back to test learning on new noise."""
    kind = rng.random()
    level = log_uniform(rng, 0.025, 0.24) if rng.random() < 0.8 else log_uniform(rng, 0.003, 0.025)
    if kind < 0.25:
        return Camera(log_uniform(rng, 0.001, 0.02), rng.uniform(0.001, 0.01), impulses=5e-4)
    if kind < 0.8:
        return Camera(read_noise=level, impulses=1e-3 if rng.random() < 0.1 else 0)
    if kind < 0.95:
        white, width = level * log_uniform(rng, 0.03, 0.7), rng.uniform(0.45, 1.5)
        return Camera(read_noise=white, correlated_noise=0.6 * level, correlation_px=width)
    return Camera(read_noise=0.01, speckle=rng.uniform(0.1, 0.9))
