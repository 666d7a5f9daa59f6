"""Each kind of rig, with a part on it, patterns and a camera."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import ndimage

import clearfringe as cf
from clearfringe.results import Sequence
from clearfringe.results.sequence import Fringes, Gray
from clearfringe.simulation import Camera, parts
from clearfringe.simulation.rigs import CrossedScanner, Fizeau, PinholeScanner, Scanner, scan
from clearfringe.simulation.shapes import log_uniform
from trials.job import Job, pick, rig_from

SHAPE = (112, 144)
Y, X = np.indices(SHAPE)
Draw = Callable[[Generator, tuple[int, int]], parts.Part]

ONE = [(32,), (48,)]  # fringes across the projector
REPEATING = [(8, 32), (6, 36)]
ABSOLUTE = [(1, 6, 36), (1, 8, 40), (32, 4, 1), (36, 32, 29), (1, 4, 16), (16, 1), (1, 5, 25), (13, 7)]
GRAY = (32, "and a Gray code")
SMOOTH = (parts.smooth, parts.tall, parts.dark)


class Scans:
    """A scanner's captures, and what its user says about them."""

    def __init__(self, rng: Generator, scanner: Scanner, patterns: tuple) -> None:
        coded, count = patterns == GRAY, pick(rng, [3, 4, 4, 5, 6])
        self.fringes, first_deg = patterns[:1] if coded else patterns, pick(rng, [0, 0, 0, -120, -90, 180])
        fringes = Fringes(fringes=self.fringes, steps=count, offset_deg=first_deg)
        self._sequence = Sequence((fringes, Gray(5, complementary=True))[: 1 + coded], scanner.projector_px)
        self._exposures = np.where(np.arange(self._sequence.frames) < fringes.frames, 1, pick(rng, [1, 0.7, 0.4]))
        self._rng, self._scanner, self._camera, self._blur_px = rng, scanner, random_sensor(rng), rng.uniform(0.4, 1)

        self.steps, self.declared = fringes.angles, coded or rng.random() < 0.4
        self.options: dict[str, Any] = {"fringes": self.fringes} if len(self.fringes) > 1 else {}
        if self.declared:
            self.options = {"sequence": self._sequence} if coded else self.options | {"steps": self.steps}
        self.starts_at_zero = first_deg == 0
        self.story = [f"{patterns}", f"{count} steps from {first_deg}°", "declared" if self.declared else "undeclared"]

        columns = [scanner.projected(X, Y, np.full(SHAPE, height))[0].mean() for height in (0.0, 1.0)]
        self.turn_mm = scanner.projector_px[0] / max(self.fringes) / abs(columns[1] - columns[0])

    def of(self, height_mm: np.ndarray | float, reflectance: np.ndarray | float = 0.9) -> np.ndarray:
        maps = np.broadcast_to(height_mm, SHAPE), np.broadcast_to(reflectance, SHAPE)
        light = scan(self._scanner, self._sequence, *maps, self._blur_px)
        return self._camera.record(light * self._exposures[:, None, None], self._rng)


def crossed_axes(rng: Generator, part: Draw, folder: Path) -> Job:
    scanner = CrossedScanner(SHAPE, rng.uniform(500, 900), pick(rng, [1, -1]) * rng.uniform(120, 250), 0.4)
    scans = Scans(rng, scanner, pick(rng, [*ONE, *ONE, *REPEATING, pick(rng, ABSOLUTE), GRAY]))
    turns, reflectance = part(rng, SHAPE)
    height_mm, keys = scans.turn_mm * turns, scanner.keys(max(scans.fringes))
    several, short = len(scans.fringes) > 1, False
    if rng.random() < 0.5:  # a range that holds the part, or one that a smooth part leaves
        short = part in (parts.smooth, parts.tall) and rng.random() < 0.6
        ends = (-0.1, 0.7) if short else (min(turns.min(), 0) - 0.1, turns.max() + 0.1)
        keys["height_range_mm"] = [float(scans.turn_mm * end) for end in ends]
        scans.story.append("range of {:.2f} to {:.2f} turns".format(*ends))
    settled = "height_range_mm" in keys and (several or np.ptp(np.append(turns, 0)) < 0.6)
    options = scans.options | {"rig": rig_from(keys, folder), "reference": scans.of(0.0)}
    frames, ordinary = scans.of(height_mm, reflectance), not short and (part in SMOOTH or settled)
    return Job(folder, frames, options, height_mm, in_plain_view(frames, turns), ordinary, scans.story)


def per_pixel(rng: Generator, part: Draw, folder: Path) -> Job:
    scanner = PinholeScanner(SHAPE, rng.uniform(400, 700), rng.uniform(120, 250), 1500.0)
    scans = Scans(rng, scanner, pick(rng, ABSOLUTE[:3]))
    heights_mm = scans.turn_mm * np.array([-1.5, 0, 1.5, 3])
    planes = (cf.measure(scans.of(z), fringes=scans.fringes, steps=scans.steps, denoise=False) for z in heights_mm)
    rig = cf.calibrate_planes(planes, heights_mm, pixel_mm=scanner.distance_mm / 1500, distance_mm=scanner.distance_mm)
    turns, reflectance = part(rng, SHAPE)
    frames, options = scans.of(scans.turn_mm * turns, reflectance), scans.options | {"rig": rig[0]}
    ordinary = (scans.declared or scans.starts_at_zero) and abs(turns - 0.75).max() < 2.25  # within the planes
    if rng.random() < 0.4:
        frames = np.split(frames, len(scans.fringes))[np.argmax(scans.fringes)]
        del options["fringes"]
        ordinary &= part in SMOOTH
        scans.story.append("the finest alone")
    return Job(folder, frames, options, scans.turn_mm * turns, in_plain_view(frames, turns), ordinary, scans.story)


def camera_projector(rng: Generator, part: Draw, folder: Path) -> Job:
    scanner = PinholeScanner(SHAPE, rng.uniform(400, 700), rng.uniform(120, 250), 1500.0)
    scans = Scans(rng, scanner, patterns := pick(rng, [*ABSOLUTE, GRAY, GRAY]))
    turns, reflectance = part(rng, SHAPE)
    frames, depth_mm = scans.of(scans.turn_mm * turns, reflectance), scanner.distance_mm - scans.turn_mm * turns
    options = scans.options | {"rig": rig_from(scanner.keys(), folder)}
    ordinary = scans.declared or (scans.starts_at_zero and patterns in ABSOLUTE[:3])
    return Job(folder, frames, options, depth_mm, in_plain_view(frames, turns), ordinary, scans.story)


def interferometer(rng: Generator, part: Draw, folder: Path) -> Job:
    pupil_px = 72 + rng.uniform(-10, 10), 56 + rng.uniform(-3, 3), rng.uniform(44, 51)
    optic = Fizeau(SHAPE, pupil_px, 632.8, 100.0, pick(rng, [None, 1200.0]))
    turns, reflectance = part(rng, SHAPE)
    if part in (parts.stepped, parts.hidden):  # one wavelength takes an edge of under a quarter turn as it looks
        turns *= min(1, 0.7 / np.ptp(turns))
    turn_mm, tilt = 632.8e-6 / 2, rng.uniform(0.02, 0.06) * X + rng.uniform(-0.03, 0.03) * Y
    count, step_deg = pick(rng, [(4, 90), (5, 90), (5, 72), (7, 60)])
    steps = np.radians(step_deg) * np.arange(count) + rng.uniform(0, 2 * np.pi)
    frames = random_sensor(rng).record(optic.light(turn_mm * (turns + tilt), reflectance, steps), rng)
    declared = rng.random() < 0.4
    options = {"rig": rig_from(optic.keys(), folder)} | ({"steps": steps - steps[0]} if declared else {})
    story = ["paraboloid" if optic.radius_mm else "flat", f"{count} steps", "declared" if declared else "undeclared"]
    free = [np.ones(SHAPE), X, Y, optic.radii**2][: 4 if optic.radius_mm else 3]
    due, x_mm = in_plain_view(frames, turns) & (optic.radii < 0.95), 50 * (X - pupil_px[0]) / pupil_px[2]
    return Job(folder, frames, options, turn_mm * turns, due, part in (*SMOOTH, parts.covering), story, free, x_mm)


SETUPS = [crossed_axes, per_pixel, crossed_axes, camera_projector, interferometer]


def random_sensor(rng: Generator) -> Camera:
    return Camera(shot_gain=1e-4, read_noise=log_uniform(rng, 0.5, 4) / 255)


def in_plain_view(frames: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Well lit, and some pixels away from any edge or shadow."""
    lit = np.ptp(frames[:3], axis=0) > 30
    return ndimage.binary_erosion(lit & (ndimage.morphological_gradient(turns, 3) < 0.2), iterations=6)
