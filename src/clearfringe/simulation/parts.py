"""Parts that lie on a plate. Heights are in turns: one turn shifts the finest fringes by a period."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from clearfringe.simulation.shapes import Shape, axes, field, log_uniform


class Part(NamedTuple):
    """Two maps of (H, W)."""

    height: np.ndarray  # toward the camera
    reflectance: np.ndarray  # from 0 to 1


def smooth(rng: Generator, shape: Shape, turns: float = 0.5) -> Part:
    """A dome or a dent of up to this height, which runs smoothly into the plate."""
    height = turns * rng.uniform(0.5, 1) * rng.choice([1, -1]) * np.exp(-2.5 * _radii(rng, shape, 0.35) ** 2)
    return Part(height, np.exp(0.1 * field(rng, shape, 20) - 0.3))


def tall(rng: Generator, shape: Shape) -> Part:
    """A smooth part that may be over a turn high."""
    return smooth(rng, shape, 1.4)


def stepped(rng: Generator, shape: Shape) -> Part:
    """Blocks and pockets with sharp edges, of up to two and a half turns. Some have a tilted top, or another colour."""
    height, reflectance = smooth(rng, shape, 0.1)
    for _ in range(rng.integers(1, 3)):
        face = _face(rng, shape)
        slope = rng.choice([0, 0.003]) * axes(rng, shape)[0]
        height += face * (rng.choice([1, 1, -0.5]) * log_uniform(rng, 0.05, 2.5) + slope - slope[face].mean())
        reflectance[face] *= rng.choice([1, rng.uniform(0.4, 1)])
    return Part(height, reflectance)


def dark(rng: Generator, shape: Shape) -> Part:
    """A smooth part with a patch of dark paint."""
    height, reflectance = smooth(rng, shape)
    reflectance[_face(rng, shape)] *= log_uniform(rng, 0.03, 0.4)
    return Part(height, reflectance)


def hidden(rng: Generator, shape: Shape) -> Part:
    """A smooth or stepped part behind a black bar that crosses the view."""
    height, reflectance = (smooth if rng.random() < 0.5 else stepped)(rng, shape)
    reflectance[abs(axes(rng, shape, reach=-0.2)[0]) < rng.uniform(2, 8)] = 0
    return Part(height, reflectance)


def covering(rng: Generator, shape: Shape) -> Part:
    """A tilted slab that leaves none of the plate in view."""
    height, reflectance = smooth(rng, shape, 0.1)
    return Part(height + rng.uniform(0.2, 1.5) + rng.uniform(0.002, 0.004) * axes(rng, shape)[0], reflectance)


PARTS: tuple[Callable[[Generator, Shape], Part], ...] = (smooth, tall, stepped, dark, hidden, covering)


def _radii(rng: Generator, shape: Shape, size: float) -> np.ndarray:
    """The distance from a point near the middle, in units of about `size` times the view's shorter side."""
    return np.hypot(*axes(rng, shape, reach=-0.35)) / (size * min(shape) * rng.uniform(0.8, 1.2))


def _face(rng: Generator, shape: Shape) -> np.ndarray:
    """A disc, a rectangle, a rib, or a terrace that crosses the view. Each lies at any angle."""
    kind, size = rng.random(), min(shape)
    along, across = axes(rng, shape, reach=-0.25)
    if kind < 0.35:
        return _radii(rng, shape, 0.2) < 1
    if kind < 0.85:
        half_width = rng.uniform(0.05, 0.2) * size if kind < 0.7 else rng.uniform(1, 4)
        return (abs(along) < rng.uniform(0.1, 0.4) * size) & (abs(across) < half_width)
    return along > 0.2 * size
