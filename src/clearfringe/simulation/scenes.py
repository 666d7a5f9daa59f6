"""Surfaces under fringes."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from clearfringe.results import Bench
from clearfringe.simulation.shapes import Shape, axes, log_uniform, outline
from clearfringe.simulation.surfaces import random_surface


@dataclass(frozen=True)
class Scene:
    """The truth behind a capture, as (H, W) maps. Light runs from 0 to the camera's full scale at 1."""

    phase: np.ndarray
    background: np.ndarray
    modulation: np.ndarray

    def light(self, steps: ArrayLike, **faults: ArrayLike) -> np.ndarray:
        """Noise-free frames (N, H, W) at N steps, on an ideal bench but for the `faults`, fields of `Bench`."""
        bench = replace(Bench.ideal(np.asarray(steps)), **{name: np.asarray(values) for name, values in faults.items()})
        return bench.render(self.phase, self.background, self.modulation)

    def blurred(self, width: float) -> "Scene":
        """As a lens with a Gaussian spot sees it. Light is blurred, not phase, so fringes fade on a cliff."""

        def blur(plane: np.ndarray) -> np.ndarray:
            return cv2.GaussianBlur(plane, (0, 0), width)

        real, imag = blur(self.modulation * np.cos(self.phase)), blur(self.modulation * np.sin(self.phase))
        shift = (np.arctan2(imag, real) - self.phase + np.pi) % (2 * np.pi) - np.pi
        return Scene(self.phase + shift, blur(self.background), np.hypot(real, imag))


def random_scene(rng: Generator, shape: Shape = (256, 256), speckled_share: float = 0.05) -> Scene:
    """A random surface under straight, closed or dense fringes, perhaps with shadows, speckle and defocus."""
    relief, reflectance = random_surface(rng, shape)
    if rng.random() < speckled_share:  # a rough surface in laser light
        looks = log_uniform(rng, 1, 8)
        reflectance *= rng.gamma(looks, 0.6 / looks, shape)
    background = rng.uniform(0.3, 0.52) * reflectance
    modulation = rng.uniform(0.45, 0.95) * background
    if rng.random() < 0.15:
        for _ in range(rng.integers(1, 4)):
            lit = ~outline(rng, shape, log_uniform(rng, 10, 70))
            penumbra = cv2.GaussianBlur(lit.astype(np.float32), (0, 0), log_uniform(rng, 0.3, 4))
            modulation *= penumbra
            background *= 0.2 + 0.8 * penumbra
    scene = Scene(_carrier(rng, shape) + relief, background, modulation)
    return scene.blurred(rng.uniform(0.4, 1.1)) if rng.random() < 0.3 else scene


def _carrier(rng: Generator, shape: Shape) -> np.ndarray:
    along, across = axes(rng, shape, reach=0.3)
    slope = 2 * np.pi / (log_uniform(rng, 3, 10) if rng.random() < 0.15 else log_uniform(rng, 10, 200))
    if rng.random() < 0.7:
        return slope * along
    return slope * (along**2 + rng.choice([1, rng.uniform(-1, 1)]).item() * across**2) / (2 * max(shape))


def showpiece(shape: Shape = (600, 800), period: float = 24.0) -> Scene:
    """A fixed part for demonstrations: a dome, a stair, a turned disc, a scratch, pits and a printed label."""
    y, x = np.indices(shape, np.float32)
    v, u = y / shape[0], (x - shape[1] / 2) / shape[0]
    relief = 4 * np.maximum(1 - (np.hypot(u + 0.33, v - 0.32) / 0.24) ** 2, 0) ** 2
    relief += 0.6 * np.ceil((u - 0.05) / 0.13) * ((abs(u - 0.31) < 0.26) & (abs(v - 0.27) < 0.14))
    radius = np.hypot(u - 0.33, v - 0.72)
    relief += (radius < 0.2) * (0.8 + 0.12 * np.sin(radius * 300))
    relief -= 0.4 * ((abs(v - 0.66 - 0.2 * u) * shape[0] < 1) & (abs(u + 0.3) < 0.3))
    for centre in np.linspace(-0.55, -0.05, 6):
        relief -= 0.7 * np.exp(-((u - centre) ** 2 + (v - 0.73) ** 2) * shape[0] ** 2 / 14)
    ink = np.zeros(shape, np.uint8)
    corner = shape[1] // 12, int(0.91 * shape[0])
    cv2.putText(ink, "clearfringe", corner, cv2.FONT_HERSHEY_SIMPLEX, shape[0] / 330, (255,), 5, cv2.LINE_AA)
    reflectance = 1 - np.float32(0.55 / 255) * ink
    return Scene(2 * np.pi * x / period + relief, 0.48 * reflectance, 0.34 * reflectance)
