"""Random surfaces: their relief in radians of phase, and their reflectance."""

import numpy as np
from numpy.random import Generator

from clearfringe.simulation.shapes import Shape, axes, field, lettering, log_uniform, outline, stroke


def random_surface(rng: Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Relief and reflectance (0 to 1): a smooth form that carries a random choice of features."""
    relief, reflectance = _form(rng, shape), np.ones(shape, np.float32)
    if rng.random() < 0.42:
        _raise_blocks(rng, relief, reflectance)
    for chance, feature in ((0.22, _tool_marks), (0.27, _grain), (0.22, _pits), (0.18, _scratches), (0.04, _engraving)):
        if rng.random() < chance:
            relief += feature(rng, shape)
    if rng.random() < 0.3:
        _print_on(rng, reflectance)
    if rng.random() < 0.2:
        reflectance *= np.exp(log_uniform(rng, 0.02, 0.4) * field(rng, shape, log_uniform(rng, 0.4, 8), tail=2))
    reflectance *= np.exp(log_uniform(rng, 0.01, 0.4) * field(rng, shape, log_uniform(rng, 25, 90)))
    return relief, np.minimum(reflectance / np.quantile(reflectance[::4, ::4], 0.98), 1.2)


def random_defects(rng: Generator, shape: Shape) -> np.ndarray:
    """The relief of pits or of scratches, up to about 1.3 deep."""
    return (_pits if rng.random() < 0.5 else _scratches)(rng, shape)


def _form(rng: Generator, shape: Shape) -> np.ndarray:
    if rng.random() < 0.2:  # sculpted
        width = log_uniform(rng, 5, 30)
        tail = rng.uniform(3, 5) if rng.random() < 0.5 else None
        return width * log_uniform(rng, 0.01, 0.3) * field(rng, shape, width, tail=tail)
    width = log_uniform(rng, 25, 100)
    return width * log_uniform(rng, 0.003, 0.12) * field(rng, shape, width)


def _raise_blocks(rng: Generator, relief: np.ndarray, reflectance: np.ndarray) -> None:
    """Cliffs of any height, around faces that are level, sloping, domed or chamfered."""
    shape = relief.shape[0], relief.shape[1]
    highest, tinted = rng.choice([0.6, 1.6, 1.6, np.pi, 10]), rng.random() < 0.25
    for _ in range(int(log_uniform(rng, 2, 16))):
        radius, height = log_uniform(rng, 8, 110), rng.choice([-1, 1]) * highest * rng.uniform(0.1, 1)
        face, kind = outline(rng, shape, radius), rng.random()
        if kind < 0.76:
            relief += float(height) * face
        elif kind < 0.86:
            relief += face * (float(height) + axes(rng, shape)[0] * log_uniform(rng, 0.005, 0.4))
        elif kind < 0.93:
            squared = np.hypot(*axes(rng, shape)) ** 2
            face = squared < radius**2
            relief += np.sqrt(np.maximum(radius**2 - squared, 0)) * rng.uniform(-0.3, 0.3)
        else:
            relief += float(height) * np.clip(axes(rng, shape)[0] / log_uniform(rng, 2, 25), 0, 1)
        if tinted:
            reflectance[face] *= log_uniform(rng, 0.4, 1.3)


def _tool_marks(rng: Generator, shape: Shape) -> np.ndarray:
    """Periodic grooves, straight or turned."""
    along, across = axes(rng, shape, reach=rng.choice([0, 3]))
    position = np.hypot(along, across) if rng.random() < 0.6 else along
    angle = 2 * np.pi * position / log_uniform(rng, 3, 32)
    if rng.random() < 0.3:
        angle += rng.uniform(0, 3) * field(rng, shape, 30)
    profile = np.sin(angle) if rng.random() < 0.75 else 2 * abs(np.sin(angle / 2)) - 1
    return log_uniform(rng, 0.025, 0.4) * profile * (outline(rng, shape, 120) if rng.random() < 0.2 else 1)


def _grain(rng: Generator, shape: Shape) -> np.ndarray:
    """Roughness, from independent pixels to brushed streaks."""
    stretch = log_uniform(rng, 2, 20) if rng.random() < 0.2 else 1
    grain = field(rng, shape, log_uniform(rng, 0.25, 4), stretch, rng.uniform(1.5, 3) if rng.random() < 0.3 else None)
    depth = log_uniform(rng, 0.01, 0.08) if rng.random() < 0.65 else log_uniform(rng, 0.08, 0.5)
    return depth * grain * (outline(rng, shape, 90) if rng.random() < 0.2 else 1)


def _pits(rng: Generator, shape: Shape) -> np.ndarray:
    """Small dents and bumps."""
    relief = np.zeros(shape, np.float32)
    typical, depth = log_uniform(rng, 1, 4.5), log_uniform(rng, 0.2, 1.3)
    steepness = 1 if rng.random() < 0.75 else 3
    for _ in range(int(log_uniform(rng, 5, 60))):
        y, x = (
            (np.arange(n, dtype=np.float32) - rng.uniform(0, n)) / (typical * rng.uniform(0.8, 1.25)) for n in shape
        )
        near = np.ix_(abs(y) < 5, abs(x) < 5)
        squared = (y[near[0]] ** 2 + x[near[1]] ** 2) / 2
        relief[near] += rng.choice([-1, 1]) * depth * rng.uniform(0.5, 1.3) * np.exp(-(squared**steepness))
    return relief


def _scratches(rng: Generator, shape: Shape) -> np.ndarray:
    relief = np.zeros(shape, np.float32)
    for _ in range(rng.integers(2, 10)):
        relief += float(rng.choice([-1, 1])) * log_uniform(rng, 0.1, 1.2) * stroke(rng, shape, log_uniform(rng, 0.7, 4))
    return relief


def _engraving(rng: Generator, shape: Shape) -> np.ndarray:
    return rng.uniform(-1.5, 1.5) * lettering(rng, shape)


def _print_on(rng: Generator, reflectance: np.ndarray) -> None:
    """Ink changes the brightness and leaves the height alone."""
    shape = reflectance.shape[0], reflectance.shape[1]
    for _ in range(int(log_uniform(rng, 3, 35))):
        reflectance[outline(rng, shape, log_uniform(rng, 3, 60))] = rng.uniform(0.12, 1)
    if rng.random() < 0.3:
        reflectance *= 1 - rng.uniform(0.4, 0.9) * lettering(rng, shape)
