"""The noise and the measures of the denoising papers, for repeating their experiments. Images run from 0 to 1."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from clearfringe.numerics.trig import wrap
from clearfringe.simulation.camera import Camera


class PhaseErrors(NamedTuple):
    """In radians."""

    mean: float
    rms: float
    beside_jumps: float  # the mean within a pixel of a 2π jump, and NaN if there is none


def sensor_noise(clean: np.ndarray, rng: Generator) -> np.ndarray:
    """The image with shot, read and impulse noise, of strengths drawn from the dual-domain paper's ranges."""
    camera = Camera(rng.uniform(0.001, 0.02), rng.uniform(0.001, 0.01), impulses=5e-4)
    return camera.record(clean[None], rng)[0] / np.float32(camera.full_scale)


def poisson_noise(clean: np.ndarray, rng: Generator) -> np.ndarray:
    """The image as counted in photons, of which white has between 5 and 50."""
    photons = rng.uniform(5, 50)
    return (rng.poisson(photons * clean) / photons).astype(np.float32)


def gaussian_noise(clean: np.ndarray, rng: Generator, levels: float = 25) -> np.ndarray:
    """The image with white noise of this many levels in 255, unclipped."""
    return (clean + rng.normal(0, levels / 255, clean.shape)).astype(np.float32)


def psnr(clean: np.ndarray, found: np.ndarray) -> float:
    """The peak signal-to-noise ratio in decibels, after clipping to the range."""
    return float(-10 * np.log10(np.mean((found.clip(0, 1) - clean) ** 2)))


def phase_errors(phase: np.ndarray, found: np.ndarray) -> PhaseErrors:
    """Of a wrapped map against the true phase, both in radians."""
    error = abs(wrap(found - phase))
    beside_jump = cv2.morphologyEx(wrap(phase), cv2.MORPH_GRADIENT, np.ones((3, 3))) > np.pi
    at_jumps = float(error[beside_jump].mean()) if beside_jump.any() else np.nan
    return PhaseErrors(float(error.mean()), float(np.sqrt(np.mean(error**2))), at_jumps)
