"""Jobs of a single frame, on the rigs that can take one."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from clearfringe.simulation import parts
from clearfringe.simulation.rigs import CrossedScanner, Fizeau
from trials.job import Job, pick, rig_from
from trials.setups import SHAPE, Draw, Scans, X, Y, in_plain_view, random_sensor


def one_frame(rng: Generator, part: Draw, folder: Path) -> Job:
    return pick(rng, [_projected, _interferogram])(rng, part, folder)


def _projected(rng: Generator, part: Draw, folder: Path) -> Job:
    scanner = CrossedScanner(SHAPE, rng.uniform(500, 900), pick(rng, [1, -1]) * rng.uniform(120, 250), 0.4)
    scans = Scans(rng, scanner, pick(rng, [(48,), (72,), (96,)]))
    turns, reflectance = part(rng, SHAPE)
    frames, height_mm = scans.of(scans.turn_mm * turns, reflectance), scans.turn_mm * turns
    options = {"rig": rig_from(scanner.keys(max(scans.fringes)), folder), "reference": scans.of(0.0)[:1]}
    story = ["projected", f"{scans.fringes}"]
    return Job(folder, frames[:1], options, height_mm, in_plain_view(frames, turns), part is parts.smooth, story)


def _interferogram(rng: Generator, part: Draw, folder: Path) -> Job:
    """The tilt makes the phase rise to the right, as the convention has it."""
    pupil_px = 72 + rng.uniform(-10, 10), 56 + rng.uniform(-3, 3), rng.uniform(44, 51)
    optic = Fizeau(SHAPE, pupil_px, 632.8, 100.0, pick(rng, [None, 1200.0]))
    turns, reflectance = part(rng, SHAPE)
    if part in (parts.stepped, parts.hidden):  # one wavelength takes an edge of under a quarter turn as it looks
        turns *= min(1, 0.7 / np.ptp(turns))
    turn_mm, tilt = 632.8e-6 / 2, rng.uniform(0.09, 0.2) * (X + rng.uniform(-0.7, 0.7) * Y)
    steps = rng.uniform(0, 2 * np.pi) + 2 * np.pi * np.arange(3) / 3
    frames = random_sensor(rng).record(optic.light(turn_mm * (turns + tilt), reflectance, steps), rng)
    options, story = {"rig": rig_from(optic.keys(), folder)}, ["paraboloid" if optic.radius_mm else "flat"]
    free = [np.ones(SHAPE), X, Y, optic.radii**2][: 4 if optic.radius_mm else 3]
    due, x_mm = in_plain_view(frames, turns) & (optic.radii < 0.95), 50 * (X - pupil_px[0]) / pupil_px[2]
    return Job(folder, frames[:1], options, turn_mm * turns, due, part is parts.smooth, story, free, x_mm)
