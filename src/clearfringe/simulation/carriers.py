"""Single frames of carrier fringes, under a projector or in laser light."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from clearfringe.simulation.camera import Camera
from clearfringe.simulation.shapes import Shape, field, log_uniform, outline
from clearfringe.simulation.surfaces import random_surface


class SimulatedFrame(NamedTuple):
    """In shares of the camera's full scale."""

    frame: np.ndarray
    phasor: np.ndarray  # the truth, as the lens passes it
    noise: float


def random_carrier_frame(rng: Generator, shape: Shape, period: float, direction: float) -> SimulatedFrame:
    """Open fringes of about this period, whose phase rises in this direction: radians from right toward down."""
    relief, reflectance = random_surface(rng, shape)
    if rng.random() < 0.25:
        carving, shading = _sculpture(rng, shape)
        relief, reflectance = relief / 2 + carving, np.sqrt(reflectance) * shading
    phase = _fringes(rng, shape, period, direction) + _unfolded(relief, period, direction)
    lit = np.ones(shape, np.float32)
    if rng.random() < 0.35:
        for _ in range(rng.integers(1, 4)):  # bodies in front, each with its own slope, colour and shadow
            body = outline(rng, shape, log_uniform(rng, 25, 120))
            if rng.random() < 0.6:
                shadow = np.roll(body, (rng.integers(-8, 9), rng.integers(-30, 31)), (0, 1))
                lit *= 1 - _blurred(shadow, log_uniform(rng, 0.4, 3))
            own = _fringes(rng, shape, max(period * rng.lognormal(0, 0.22), 2.6), direction + rng.normal(0, 0.15))
            phase, lit = np.where(body, own, phase), np.where(body, 1, lit)
            reflectance = np.where(body, reflectance * rng.lognormal(0, 0.7), reflectance)
    if rng.random() < 0.25:  # a pupil, or a part with nothing behind it
        inside = _blurred(outline(rng, shape, log_uniform(rng, 70, 200)), log_uniform(rng, 0.3, 4))
        if rng.random() < 0.5:
            lit *= inside
        else:
            reflectance *= inside + log_uniform(rng, 0.003, 0.1)
    reflectance /= np.quantile(reflectance[::4, ::4], 0.97)

    light, phasor = (_in_laser_light if rng.random() < 0.25 else _projected)(rng, phase, reflectance, lit, period)
    if rng.random() < 0.6:
        spot = rng.uniform(0.35, min(1.1, period / 6))
        light, phasor = _blurred(light, spot), _blurred(phasor.real, spot) + 1j * _blurred(phasor.imag, spot)
    camera = _camera(rng)
    frame = camera.record(light[None], rng)[0] / np.float32(camera.full_scale)
    return SimulatedFrame(frame, phasor, float(np.sqrt(camera.variance(light).mean())))


def _fringes(rng: Generator, shape: Shape, period: float, direction: float) -> np.ndarray:
    """The phase of straight or bent fringes."""
    y, x = np.indices(shape, np.float32)
    distance = x * float(np.cos(direction)) + y * float(np.sin(direction))
    if rng.random() < 0.5:
        width = log_uniform(rng, 20, 90)
        bend = cv2.resize(field(rng, (shape[0] // 2, shape[1] // 2), width / 2), shape[::-1])
        distance += min(rng.uniform(0, 0.3), (period - 2.4) / 6) * width * _blurred(bend, 1)
    return 2 * np.pi * distance / period + rng.uniform(0, 2 * np.pi)


def _sculpture(rng: Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Rounded forms with creases between them, and the shading that their slopes make under light from one side."""
    width = log_uniform(rng, 5, 25)
    height = width * (field(rng, shape, width, tail=4) + rng.uniform(0, 1) * abs(field(rng, shape, 1.5 * width)))
    down, across = np.gradient(_blurred(height, 1) * log_uniform(rng, 0.1, 0.7))
    facing = (1 + rng.normal(0, 0.5) * across + rng.normal(0, 0.3) * down) / np.sqrt(1 + down**2 + across**2)
    return height * log_uniform(rng, 0.01, 0.12), np.maximum(facing, 0.1)


def _unfolded(relief: np.ndarray, period: float, direction: float) -> np.ndarray:
    """The relief, lowered if its slopes would cancel the carrier's. Cliffs and fine detail may."""
    down, across = (slope[::4, ::4] for slope in np.gradient(relief))
    against = -cv2.medianBlur(across * float(np.cos(direction)) + down * float(np.sin(direction)), 5)
    return relief / max(1.0, float(np.quantile(against, 0.99)) * period / (2 * np.pi) / 0.55)


def _projected(
    rng: Generator, phase: np.ndarray, reflectance: np.ndarray, lit: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """The light and the phasor under a projector, perhaps with gamma, glints and room light."""
    gamma = rng.uniform(0.7, 2.4) if rng.random() < 0.35 else 1.0
    depth, room = rng.uniform(0.6, 1) if rng.random() < 0.75 else rng.uniform(0.15, 0.6), log_uniform(rng, 0.005, 0.3)

    def pattern(angle: np.ndarray) -> np.ndarray:
        return ((1 + depth * np.cos(angle)) / (1 + depth)) ** gamma

    cycle = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    fundamental = float(2 * np.mean(pattern(cycle) * np.cos(cycle)))
    gain = reflectance * rng.uniform(0.45, 1.1) / (1 + room)
    if rng.random() < 0.15:
        glints = field(rng, (len(phase), phase.shape[1]), log_uniform(rng, 1.5, 12), log_uniform(rng, 1, 6))
        gain *= 1 + log_uniform(rng, 0.5, 4) * np.maximum(glints - 1.7, 0)
    black = rng.uniform(0, 0.15) if rng.random() < 0.2 else 0
    return black + gain * (room + lit * pattern(phase)), gain * lit * fundamental * np.exp(1j * phase)


def _in_laser_light(
    rng: Generator, phase: np.ndarray, reflectance: np.ndarray, lit: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """The light and the phasor of two mottled beams, of which the reference may reach beyond the object's."""
    shape = len(phase), phase.shape[1]
    mottle, grain = log_uniform(rng, 0.02, 0.25), log_uniform(rng, 0.6, 4)
    wave = lit * np.sqrt(reflectance) * rng.uniform(0.3, 1) * (1 + mottle * field(rng, shape, grain, tail=3))
    reference = 1 + mottle * field(rng, shape, grain, tail=3)
    if rng.random() < 0.4:
        reference *= lit
    phasor = 2 * rng.uniform(0.4, 1) * wave * reference * np.exp(1j * phase)
    light = wave**2 + reference**2 + phasor.real
    exposure = rng.uniform(0.5, 1.15) / float(np.quantile(light[::3, ::3], 0.98) + 0.5)
    gamma = rng.uniform(0.45, 1) if rng.random() < 0.4 else 1.0  # as a consumer's camera stores it
    stored = np.maximum(exposure * light, 0) ** gamma
    return stored, exposure * phasor * gamma * np.maximum(exposure * (light - phasor.real), 0.02) ** (gamma - 1)


def _camera(rng: Generator) -> Camera:
    """Mostly quiet, since binning long periods leaves little noise."""
    level, kind = log_uniform(rng, 0.002, 0.03) if rng.random() < 0.8 else log_uniform(rng, 0.03, 0.12), rng.random()
    if kind < 0.25:
        return Camera(2 * level**2, level / 3, impulses=rng.choice([0, 5e-4]), bits=10)
    if kind < 0.85:
        return Camera(read_noise=level, bits=10)
    return Camera(read_noise=level / 3, correlated_noise=0.7 * level, correlation_px=rng.uniform(0.5, 1.3))


def _blurred(plane: np.ndarray, width: float) -> np.ndarray:
    return cv2.GaussianBlur(np.ascontiguousarray(plane, np.float32), (0, 0), width)
