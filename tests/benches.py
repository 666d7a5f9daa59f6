"""A crossed-axes scanner and a Fizeau interferometer, with the captures that their surfaces give."""

import numpy as np
from optics import SHAPE, X, Y, equal, record

from clearfringe.simulation import Scene

CROSSED = "distance_mm = 650.0\nbaseline_mm = 180.0\nperiod_mm = 8.0\npixel_mm = 0.5\n"
TURN_MM = 650 / (180 / 8 + 1)  # the height that shifts the fringes by one period
BUMP = 12 * np.exp(-((X - 130) ** 2 + (Y - 80) ** 2) / (2 * 16**2))
BLOCK = (abs(X - 50) < 25) & (abs(Y - 80) < 30)

FIZEAU = "wavelength_nm = 632.8\ndiameter_mm = 100\n"
RIGHT, UP = (X - 104.3) / 72, (78.6 - Y) / 72  # in radii of the mirror
RADII = np.hypot(RIGHT, UP)


def scanned(height, noise=2.0, seed=0, fringes=(16,), steps=None, baseline=180.0):
    """Frames of a part on the reference plane. The pattern is 256 pixels wide there."""
    column = X + 10 + baseline / 0.5 * height / (650 - height)
    scenes = (Scene(2 * np.pi * count * column / 256, np.full(SHAPE, 0.46), np.full(SHAPE, 0.32)) for count in fringes)
    return record(np.concatenate([scene.light(equal(4) if steps is None else steps) for scene in scenes]), noise, seed)


def interfered(surface_nm, steps=None, noise=2.0, seed=0, passes=1.0, centre=(0, 0)):
    """Frames of a round mirror with some tilt, on a dark surround. `centre` moves it by whole pixels."""
    phase = 4 * np.pi * passes * surface_nm / 632.8 + (9 + seed) * RIGHT + 4 * UP + seed
    light = Scene(phase, 0.05 + 0.4 * (RADII <= 1), 0.3 * (RADII <= 1)).light(equal(5) if steps is None else steps)
    return record(np.roll(light, centre[::-1], (1, 2)), noise, seed)
