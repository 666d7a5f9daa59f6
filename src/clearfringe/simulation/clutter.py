"""Scenes without fringes, with the statistics of photographs: objects of all sizes that hide each other."""

import cv2
import numpy as np
from numpy.random import Generator

from clearfringe.simulation.shapes import Shape, axes, field, lettering, log_uniform, outline, stroke


def random_clutter(rng: Generator, shape: Shape) -> np.ndarray:
    """Light (H, W) from 0 to 1."""
    textures = [_texture(rng, shape) for _ in range(4)]
    shading = field(rng, shape, log_uniform(rng, 8, 60), tail=rng.uniform(2.5, 4))

    def face() -> np.ndarray:
        texture, shade = (
            np.flip(plane, tuple(rng.choice(2, rng.integers(3), replace=False)))
            for plane in (textures[rng.integers(len(textures))], shading)
        )
        roughness = log_uniform(rng, 0.002, 0.03) if rng.random() < 0.45 else log_uniform(rng, 0.03, 0.18)
        return rng.uniform(0.1, 0.85) + roughness * texture + log_uniform(rng, 0.01, 0.12) * shade

    light = face()
    for _ in range(int(log_uniform(rng, 3, 24))):
        kind = rng.random()
        if kind < 0.75:
            cover = outline(rng, shape, log_uniform(rng, 6, 150)).astype(np.float32)
        else:
            cover = stroke(rng, shape, log_uniform(rng, 0.7, 6)) if kind < 0.97 else lettering(rng, shape)
        focus = rng.uniform(0.3, 0.8) if rng.random() < 0.8 else log_uniform(rng, 0.8, 5)
        light += cv2.GaussianBlur(cover, (0, 0), focus) * (face() - light)
    return cv2.GaussianBlur(light, (0, 0), rng.uniform(0.25, 0.7)).clip(0, 1)


def _texture(rng: Generator, shape: Shape) -> np.ndarray:
    """With no mean, and unit variance."""
    kind = rng.random()
    if kind < 0.4:  # rock, water, wood
        stretch = log_uniform(rng, 1, 8) if rng.random() < 0.6 else 1
        texture = field(rng, shape, log_uniform(rng, 0.7, 20), stretch, rng.uniform(1, 2.2))
        texture *= np.exp(rng.uniform(0, 0.7) * field(rng, shape, log_uniform(rng, 3, 25)))
    elif kind < 0.8:
        texture = _leaves(rng, shape)
    else:  # planks, bricks, cloth
        along, across = axes(rng, shape)
        along += log_uniform(rng, 0.1, 12) * field(rng, shape, 30)
        texture = _stripes(rng, along) + (rng.random() < 0.4) * _stripes(rng, across)
        texture += log_uniform(rng, 0.03, 0.5) * texture.std() * field(rng, shape, 3, tail=1.5)
    return (texture - texture.mean()) / (texture.std() + 1e-6)


def _leaves(rng: Generator, shape: Shape) -> np.ndarray:
    """The dead-leaves model: ellipses whose number falls with the cube of their radius, so that no scale stands out."""
    count, smallest = 1200, log_uniform(rng, 1.2, 5)
    radii = np.minimum(smallest / np.sqrt(rng.random(count)), 50)
    slim, heading, spread = log_uniform(rng, 1, 3.5), rng.uniform(0, 180), log_uniform(rng, 3, 180)
    places, angles = rng.random((count, 2)) * shape[::-1], heading + spread * rng.standard_normal(count)
    canvas = np.full(shape, 128, np.uint8)
    for place, radius, angle, level in zip(places, radii, angles, rng.normal(128, 45, count), strict=True):
        cv2.ellipse(canvas, (place, (2 * radius * slim, 2 * radius / slim), angle), (level,), -1, cv2.LINE_AA)
    return canvas.astype(np.float32)


def _stripes(rng: Generator, position: np.ndarray) -> np.ndarray:
    """A random profile across straight lines, which repeats or not."""
    period = log_uniform(rng, 3, 30) if rng.random() < 0.6 else 400.0
    knots = np.sort(rng.uniform(0, period, 2 + int(period / log_uniform(rng, 1.5, 8))))
    return np.interp(position, knots, rng.laplace(size=len(knots)), period=period).astype(np.float32)
