"""The simulated examples on which the shipped models are trained."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from clearfringe.denoising.flatten import flatten
from clearfringe.denoising.planes import PILOT, PILOT_SCALE
from clearfringe.learn.examples import example
from clearfringe.learn.looks import Look
from clearfringe.simulation import Camera, random_camera, random_scene
from clearfringe.simulation.clutter import random_clutter
from clearfringe.simulation.shapes import log_uniform, outline

SIZE = 256


def simulate_frame(rng: Generator) -> np.ndarray:
    """A noisy image of fringes or of clutter, with its truth as the target. All speckle in it counts as noise."""
    if rng.random() < 0.5:
        light = random_scene(rng, (SIZE, SIZE), speckled_share=0).light(np.zeros(1))
    else:
        light = random_clutter(rng, (SIZE, SIZE))[None]
    light = light.clip(0, 1) ** (log_uniform(rng, 0.5, 2.2) if rng.random() < 0.15 else 1)
    if rng.random() < 0.12:  # a part or a pupil in a dark surround
        part = ndimage.gaussian_filter(np.float32(outline(rng, (SIZE, SIZE), 130)), log_uniform(rng, 0.5, 3))
        light = light * part + log_uniform(rng, 0.005, 0.1) * (1 - part)
    camera = _frame_camera(rng)
    return example(Look(camera.record(light, rng)[0].astype(np.float32)), camera.full_scale * light[0])


def _frame_camera(rng: Generator) -> Camera:
    """Half have white noise, a quarter have a grain, and a quarter compress their frames."""
    kind, level = rng.random(), log_uniform(rng, 0.01, 0.24)
    if kind < 0.24:
        return Camera(log_uniform(rng, 0.001, 0.03), rng.uniform(0.001, 0.01), impulses=5e-4)
    if kind < 0.48:
        return Camera(read_noise=level if rng.random() < 0.9 else log_uniform(rng, 0.001, 0.01))
    if kind < 0.52:
        return Camera(shot_gain=log_uniform(rng, 0.02, 0.2))
    width, white = rng.uniform(0.4, 1.3), log_uniform(rng, 0.01, 0.5)
    if kind < 0.64:
        return Camera(read_noise=0.6 * white * level, correlated_noise=0.6 * level, correlation_px=width)
    if kind < 0.77:
        contrast = log_uniform(rng, 0.03, 0.6)
        return Camera(read_noise=0.2 * white * contrast, speckle=contrast, speckle_px=width * (rng.random() < 0.85))
    level, quality = log_uniform(rng, 0.004, 0.07), int(rng.integers(55, 98))
    if kind < 0.93:
        shot_share = rng.choice([0, rng.random()])
        return Camera(2 * shot_share * level**2, level * np.sqrt(1 - shot_share), jpeg_quality=quality)
    return Camera(read_noise=white * level, correlated_noise=level, correlation_px=width, jpeg_quality=quality)


def simulate_phasor(rng: Generator) -> np.ndarray:
    """A flattened noisy phasor, with its truth as the target."""
    scene, camera = random_scene(rng, (SIZE, SIZE)), random_camera(rng)
    count = rng.choice([3, 4, 4, 4, 4, 5, 6, 8])
    steps = 2 * np.pi * (np.arange(count) + rng.uniform(-0.3, 0.3, count) * (rng.random() < 0.2)) / count
    frames = camera.record(scene.light(steps), rng) / np.float32(camera.full_scale)

    design = np.stack([np.ones(count), np.cos(steps), -np.sin(steps)], axis=1).astype(np.float32)
    solver = np.linalg.pinv(design)
    fit = np.tensordot(solver, frames, 1)
    wrapped, modulation = np.arctan2(fit[2], fit[1]), np.hypot(fit[1], fit[2])

    # The noise is told as demodulation would measure it: a little off, and larger where a sample misfits.
    error = fit[2] * np.cos(scene.phase) - fit[1] * np.sin(scene.phase)
    variance = camera.variance(np.maximum(fit[0], 0))
    if count > 3 and rng.random() < 0.7:
        misfit = np.square(frames - np.tensordot(design, fit, 1)).sum(axis=0)
        variance = np.where(misfit > (20 + 2 * count) * variance, misfit, variance)
    across = np.multiply.outer(solver[2], np.cos(wrapped)) - np.multiply.outer(solver[1], np.sin(wrapped))
    noise = np.sqrt(variance * np.square(across).sum(axis=0))
    true_modulation = scene.modulation
    if rng.random() < 0.06:  # a wrapped map, which has lost its modulation
        error, modulation, noise = np.sin(wrapped - scene.phase), np.ones_like(wrapped), np.ones_like(wrapped)
        true_modulation = ndimage.gaussian_filter(np.cos(wrapped - scene.phase), 3).clip(0)
    error = np.clip(error / noise, -4, 4)
    noise *= error.std() * rng.lognormal(0, 0.15 if rng.random() < 0.2 else 0.03)
    correlation = max(0, np.mean(error[1:] * error[:-1]) / error.var() + rng.normal(0, 0.02))

    kept = _kept(rng, true_modulation / noise)
    flat = flatten(np.where(kept, wrapped, np.nan), modulation, noise, correlation)
    truth, length = scene.phase - flat.phase, true_modulation / flat.unit
    counts = kept * np.clip(true_modulation / noise, 0, 1) ** 2
    target = [length * np.cos(truth) - PILOT_SCALE * flat.planes[PILOT], length * np.sin(truth)]
    return np.concatenate([flat.planes, target, [counts]], dtype=np.float32)


def _kept(rng: Generator, signal_to_noise: np.ndarray) -> np.ndarray:
    """A mask such as demodulation or a user would give."""
    kept = np.ones(signal_to_noise.shape, bool)
    if rng.random() < 0.7:
        kept = ndimage.uniform_filter(signal_to_noise, 3) > min(0.4, np.median(signal_to_noise) / 2)
    if rng.random() < 0.1:
        kept &= ~outline(rng, (SIZE, SIZE), log_uniform(rng, 5, 80))
    if rng.random() < 0.05:
        kept &= rng.random(kept.shape) > log_uniform(rng, 0.001, 0.1)
    return kept
