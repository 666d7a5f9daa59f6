"""Benches whose faults vary over the view. Each turns a scene and its steps into noise-free frames (N, H, W).

Errors of the steps average to zero over the frames, since their mean cannot be told from the surface.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from clearfringe.simulation.scenes import Scene

Fault = Callable[[Scene, np.ndarray, Generator], np.ndarray]


def rolling_shutter(scene: Scene, steps: np.ndarray, rng: Generator) -> np.ndarray:
    """The bench vibrates while the rows are exposed one after the other."""
    shake = rng.uniform(0.04, 0.2) * _waves_down_the_rows(scene, len(steps), rng.uniform(80, 300), rng)
    return _displaced(scene, steps, shake - shake.mean(axis=0))


def mains_bands(scene: Scene, steps: np.ndarray, rng: Generator) -> np.ndarray:
    """The lamp flickers while the rows are exposed."""
    flicker = rng.uniform(0.02, 0.08) * _waves_down_the_rows(scene, len(steps), rng.uniform(60, 200), rng)
    return (1 + flicker) * scene.light(steps)


def moving_part(scene: Scene, steps: np.ndarray, rng: Generator) -> np.ndarray:
    """A round piece of the view sinks or rises steadily."""
    down, across = (np.linspace(0, 1, size) - rng.uniform(0.4, 0.6) for size in scene.phase.shape)
    radius = np.hypot.outer(down, across)
    piece = 1 / (1 + np.exp((radius - 0.3) / 0.025))
    travel = rng.uniform(0.25, 0.8) * np.linspace(-0.5, 0.5, len(steps))
    return _displaced(scene, steps, travel[:, None, None] * piece)


def stale_rows(scene: Scene, steps: np.ndarray, rng: Generator) -> np.ndarray:
    """In one frame the top rows were exposed while the last pattern was still fading."""
    light, late = scene.light(steps), rng.integers(1, len(steps))
    depth = np.linspace(0, 1, light.shape[1])[:, None] / rng.uniform(0.1, 0.25)
    light[late] += rng.uniform(0.2, 0.6) * np.maximum(1 - depth, 0) * (light[late - 1] - light[late])
    return light


def drifting_focus(scene: Scene, steps: np.ndarray, rng: Generator) -> np.ndarray:
    """Black and white stripes, which the projector blurs more on one side than on the other."""
    left, right = rng.permutation([rng.uniform(0.35, 0.5), 1.0])
    blur = np.linspace(left, right, scene.phase.shape[1])  # radians
    angle = scene.phase + steps[:, None, None]
    wave = sum(np.sin(k * np.pi / 2) / k * np.exp(-0.5 * (k * blur) ** 2) * np.cos(k * angle) for k in range(1, 10, 2))
    return scene.background + scene.modulation * 4 / np.pi * wave


def blurred_print(scene: Scene, steps: np.ndarray, rng: Generator, spot_px: float = 1.0) -> np.ndarray:
    """Blots of ink under a lens that mixes them with the paper."""
    ink = np.where(_mottle(scene, rng.uniform(5, 12), rng) > 0.3, rng.uniform(0.2, 0.6), 1)
    margin = round(4 * spot_px)  # the lens also gathers light from beyond the view
    light = (np.pad(ink * plane, margin, "edge") for plane in (scene.background, scene.modulation))
    printed = Scene(np.pad(scene.phase, margin, "reflect", reflect_type="odd"), *light)
    frames = np.array([cv2.GaussianBlur(frame, (0, 0), spot_px) for frame in printed.light(steps)])
    return frames[:, margin:-margin, margin:-margin]


def stray_light(scene: Scene, steps: np.ndarray, rng: Generator) -> np.ndarray:
    """Dust scatters laser light into one of two equal beams, alike in every frame."""
    width = rng.uniform(1.5, 5)
    beam = 1 + rng.uniform(0.04, 0.12) * (_mottle(scene, width, rng) + 1j * _mottle(scene, width, rng))
    mottled = Scene(
        scene.phase + np.angle(beam), scene.background * (1 + abs(beam) ** 2) / 2, scene.modulation * abs(beam)
    )
    return mottled.light(steps)


def _displaced(scene: Scene, steps: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The frames of a scene whose phase has moved by one of these maps in each."""
    moments = (replace(scene, phase=scene.phase + shift.astype(scene.phase.dtype)) for shift in shifts)
    return np.concatenate([moment.light([step]) for moment, step in zip(moments, steps, strict=True)])


def _waves_down_the_rows(scene: Scene, count: int, period: float, rng: Generator) -> np.ndarray:
    """With another start in each frame: (count, H, 1)."""
    rows = np.arange(len(scene.phase))[:, None]
    return np.sin(2 * np.pi * (rows / period + rng.random((count, 1, 1))))


def _mottle(scene: Scene, width: float, rng: Generator) -> np.ndarray:
    values = cv2.GaussianBlur(rng.standard_normal(scene.phase.shape), (0, 0), width)
    return values / values.std()
