"""Scanners as labs build them: with a second camera, with several exposures, and with a Gray code alone."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from clearfringe.results import Sequence
from clearfringe.results.sequence import Black, Fringes, Gray, White
from clearfringe.simulation import Camera
from clearfringe.simulation.rigs import PinholeScanner, scan
from trials.job import Job, pick, rig_from
from trials.setups import ABSOLUTE, SHAPE, Draw, Scans, X, in_plain_view

_FOCAL_PX = 1500.0
_CAMERA = Camera(shot_gain=1e-4, read_noise=1 / 255)


class _Scene:
    """A part under a camera and a projector."""

    def __init__(self, rng: Generator, part: Draw) -> None:
        self.scanner = PinholeScanner(SHAPE, rng.uniform(400, 700), rng.uniform(120, 250), _FOCAL_PX)
        self.fringes, self.blur_px = pick(rng, ABSOLUTE[:3]), rng.uniform(0.4, 1)
        self.sequence = Sequence((Fringes(fringes=self.fringes, steps=pick(rng, [4, 5])),), self.scanner.projector_px)
        self.turns, reflectance = part(rng, SHAPE)
        self.reflectance = np.broadcast_to(reflectance, SHAPE)
        self.height_mm = Scans(rng, self.scanner, self.fringes).turn_mm * self.turns
        self.depth_mm = self.scanner.distance_mm - self.height_mm

    def light(self, sequence: Sequence, blur_px: float | None = None) -> np.ndarray:
        return scan(
            self.scanner, sequence, self.height_mm, self.reflectance, self.blur_px if blur_px is None else blur_px
        )


def two_cameras(rng: Generator, part: Draw, folder: Path) -> Job:
    """The second camera looks the same way as the first, with its sensor shifted onto the plate."""
    scene, baseline_mm = _Scene(rng, part), pick(rng, [1, -1]) * rng.uniform(60, 120)
    shift_px = _FOCAL_PX * baseline_mm / scene.scanner.distance_mm
    columns = X - _FOCAL_PX * baseline_mm / scene.depth_mm + shift_px
    light, in_view = _from_aside(scene.light(scene.sequence, 0), columns, nearer_goes_left=baseline_mm > 0)
    second = _CAMERA.record(ndimage.gaussian_filter(light, scene.blur_px, axes=(1, 2)), rng)

    camera = scene.scanner.keys()["camera"]
    keys = {
        "kind": "two-cameras",
        "rotation": np.eye(3).tolist(),
        "translation_mm": [-baseline_mm, 0, 0],
        "camera": camera,
    }
    keys["second_camera"] = camera | {"centre_px": [camera["centre_px"][0] + shift_px, camera["centre_px"][1]]}
    frames = _CAMERA.record(scene.light(scene.sequence), rng)
    options = {"fringes": scene.fringes, "rig": rig_from(keys, folder), "second": second}
    due = in_plain_view(frames, scene.turns) & ndimage.binary_erosion(in_view, iterations=6)
    return Job(folder, frames, options, scene.depth_mm, due, True, [f"{scene.fringes}", f"{baseline_mm:.0f} mm apart"])


def several_exposures(rng: Generator, part: Draw, folder: Path) -> Job:
    scene, times = _Scene(rng, part), rng.permutation(rng.uniform(3, 8) ** np.arange(pick(rng, [2, 3])))
    plain = scene.light(scene.sequence)
    scene.reflectance = scene.reflectance * times.max() ** (np.sin(X / rng.uniform(10, 30)) / 2 - 0.5)
    frames = _CAMERA.record(np.concatenate(times[:, None, None, None] * scene.light(scene.sequence)), rng)
    options = {"sequence": scene.sequence, "exposures": len(times), "rig": rig_from(scene.scanner.keys(), folder)}
    due = in_plain_view(255 * plain, scene.turns)
    return Job(folder, frames, options, scene.depth_mm, due, True, [f"{scene.fringes}", f"times {times.round(1)}"])


def gray_code_alone(rng: Generator, part: Draw, folder: Path) -> Job:
    scene, bits, inverse = _Scene(rng, part), pick(rng, [8, 9, 10]), bool(rng.random() < 0.7)
    blocks = White(), Black(), Gray(bits, cell_px=2 ** (10 - bits), inverse=inverse)
    sequence = Sequence(blocks, scene.scanner.projector_px)
    frames = _CAMERA.record(scene.light(sequence), rng)
    options = {"sequence": sequence, "rig": rig_from(scene.scanner.keys(), folder)}
    story = [f"{bits} bits", "with inverses" if inverse else "against white and black"]
    return Job(folder, frames, options, scene.depth_mm, in_plain_view(frames, scene.turns), True, story)


SETUPS = [two_cameras, several_exposures, gray_code_alone]


def _from_aside(light: np.ndarray, columns: np.ndarray, nearer_goes_left: bool) -> tuple[np.ndarray, np.ndarray]:
    """The light in a camera that sees each pixel's point at these columns, and which points it sees.

    What the first camera does not see is unknown, and so is left dark.
    """
    if nearer_goes_left:
        seen = columns <= np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1]
    else:
        seen = columns >= np.maximum.accumulate(columns, axis=1)
    aside = np.zeros_like(light)
    for row, (places, visible) in enumerate(zip(columns, seen, strict=True)):
        places = places[visible]
        widths = np.append(np.diff(places), np.inf)[np.searchsorted(places, X[0], "right") - 1]
        aside[:, row] = [np.interp(X[0], places, values) * (widths < 3) for values in light[:, row, visible]]
    return aside, seen & (columns > 0) & (columns < SHAPE[1] - 1)
