"""Benches to follow the guides on: their captures, their rig and their tolerances, as a user would have them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from clearfringe.results import Sequence
from clearfringe.results.sequence import Fringes
from clearfringe.simulation.camera import Camera
from clearfringe.simulation.rigs import Fizeau, PinholeScanner, scan
from clearfringe.simulation.shapes import field

_CAMERA = Camera(shot_gain=2e-4, read_noise=0.004)


class Practice(NamedTuple):
    captures: dict[str, np.ndarray]  # by path: frames (N, H, W) for a folder, or one picture (H, W)
    rig: dict[str, Any]
    checks: list[dict[str, Any]]
    truth: str  # what a measurement should find
    sequence: Sequence | None = None


class _Scanner(PinholeScanner):
    projector_px = (800, 600)

    @property
    def rays(self) -> np.ndarray:
        """(H, W, 3): each pixel's direction, with a depth of 1."""
        down, right = ((np.arange(size) - size / 2) / self.focal_px for size in self.shape)
        return np.dstack(np.broadcast_arrays(right, down[:, None], 1))


_SCANNER = _Scanner((360, 480), distance_mm=500, baseline_mm=180, focal_px=825)
_SEQUENCE = Sequence((Fringes("columns", (1, 8, 64), steps=4), Fringes("rows", (1, 8, 64), steps=4)), (800, 600))
_SQUARES, _SQUARE_MM = (12, 9), 15
_POSES = [  # the board's turn in degrees, and its centre in millimetres
    ((0, 0, 0), (0, 0, 440)),
    ((25, 0, 0), (-55, -40, 580)),
    ((-25, 0, 0), (55, 40, 580)),
    ((0, 25, 0), (52, -35, 560)),
    ((0, -22, 0), (-52, 35, 560)),
    ((18, 18, -10), (10, 5, 480)),
]
_BLUR_PX = 0.6
_PLANES_MM = 0, 6, 12, 18
_BALL_MM, _BLOCKS_MM = 50, (5, 5.02, 5.5)  # the last part's block is out of tolerance

_FIZEAU = Fizeau((240, 320), pupil_px=(163, 118, 105), wavelength_nm=632.8, diameter_mm=100, radius_mm=1200)
_MIRROR_RIG = _FIZEAU.keys() | {"known_negative": "spherical"}
_FIGURE = {"name": "figure", "kind": "rms", "region_px": "all", "fit": "plane", "filter_mm": 0, "outliers_percent": 0}
_ASTIGMATISM_NM, _TREFOIL_NM, _AIR_NM = 12, 6, 3  # RMS: of the mirror, of the interferometer, and new in each shot
_MIRROR_TRUTH = (
    f"The mirror has {_ASTIGMATISM_NM} nm RMS of astigmatism. The interferometer adds {_TREFOIL_NM} nm of trefoil, "
    f"and the air about {_AIR_NM} nm that differ from shot to shot."
)


def scanner(rng: Generator) -> Practice:
    """A chessboard in several poses, a bare plate at several heights, and three plates with a ball and a block."""

    def capture(depth_mm: np.ndarray, reflectance: np.ndarray, shown: Sequence = _SEQUENCE) -> np.ndarray:
        return _CAMERA.record(scan(_SCANNER, shown, _SCANNER.distance_mm - depth_mm, reflectance, _BLUR_PX), rng)

    captures = {f"poses/{n}": capture(*_board(*pose)) for n, pose in enumerate(_POSES, 1)}
    captures |= {f"parts/{n}": capture(*_plate(block_mm)) for n, block_mm in enumerate(_BLOCKS_MM, 1)}
    white, columns = np.ones(_SCANNER.shape), Sequence(_SEQUENCE.blocks[:1], _SEQUENCE.projector_px)
    captures |= {f"planes/{mm}mm": capture((_SCANNER.distance_mm - mm) * white, white, columns) for mm in _PLANES_MM}
    rule: dict[str, Any] = {"filter_mm": 2.5, "outliers_percent": 0.1}
    ball: dict[str, Any] = {"name": "ball", "kind": "flatness", "region_px": [110, 140, 80, 80], "fit": "sphere"}
    block: dict[str, Any] = {"name": "block", "kind": "step", "region_px": [300, 150, 60, 60]}
    block |= {"base_px": [240, 40, 180, 70], "nominal_mm": 5, "fit": "plane"}
    checks = [ball | rule | {"limit_mm": 0.15}, block | rule | {"limit_mm": 0.2}]
    truth = f"The ball's radius is {_BALL_MM} mm. The blocks are {', '.join(map(str, _BLOCKS_MM))} mm high."
    return Practice(captures, _SCANNER.keys(), checks, truth, _SEQUENCE)


def interferometer(rng: Generator) -> Practice:
    """Shots of a mirror and of a perfect standard in five uneven steps, and frames of the mirror nudged by hand."""

    def shot(astigmatism_nm: float, steps: np.ndarray) -> np.ndarray:
        return _interferograms(_figure_nm(astigmatism_nm, rng), rng.normal(0, 2, 2), steps, rng)

    def five_steps() -> np.ndarray:
        return 2 * np.pi / 5 * np.arange(5) + rng.normal(0, 0.1, 5)

    captures = {f"shots/{n}": shot(_ASTIGMATISM_NM, five_steps()) for n in range(1, 5)}
    captures |= {f"standard/{n}": shot(0, five_steps()) for n in range(1, 4)}
    captures["nudged"] = shot(_ASTIGMATISM_NM, rng.uniform(0, 2 * np.pi, 24))
    return Practice(captures, _MIRROR_RIG, [_FIGURE | {"limit_nm": 25}], _MIRROR_TRUTH)


def one_frame(rng: Generator) -> Practice:
    """Single pictures of the mirror under tilt fringes, and one before and after a finger presses it."""

    def picture(surface_nm: np.ndarray, fringes: np.ndarray) -> np.ndarray:
        return _interferograms(surface_nm, fringes, np.zeros(1), rng)[0]

    tilt = np.array([27, 6])
    captures = {
        f"pictures/{n}.png": picture(_figure_nm(_ASTIGMATISM_NM, rng), tilt + rng.normal(0, 1.5, 2))
        for n in range(1, 5)
    }
    at_rest, dent_nm = _figure_nm(_ASTIGMATISM_NM, rng), 100
    pressed = at_rest - dent_nm * np.exp(-((abs(_in_the_pupil() - 0.3) / 0.3) ** 2))
    captures |= {"before.png": picture(at_rest, tilt), "after.png": picture(pressed, tilt)}
    truth = f"{_MIRROR_TRUTH} In after.png it has a dent of {dent_nm} nm."
    return Practice(captures, _MIRROR_RIG, [_FIGURE | {"limit_nm": 25}], truth)


BENCHES: dict[str, Callable[[Generator], Practice]] = {
    "scanner": scanner,
    "interferometer": interferometer,
    "one-frame": one_frame,
}


def _board(turn_deg: tuple[float, ...], centre_mm: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The depth and the reflectance of a white wall with a chessboard on it."""
    axes, rays = cv2.Rodrigues(np.radians(turn_deg))[0], _SCANNER.rays
    depth = np.dot(centre_mm, axes[:, 2]) / (rays @ axes[:, 2])
    squares = ((depth[..., None] * rays - centre_mm) @ axes)[..., :2] / _SQUARE_MM + np.divide(_SQUARES, 2)
    pixel = depth[..., None] / _SCANNER.focal_px / _SQUARE_MM  # in squares
    stripes = np.tanh(2 * np.sin(np.pi * squares) / (np.pi * pixel))  # ±1, with edges about a pixel wide
    printed = ((squares > 0) & (squares < _SQUARES)).all(axis=2)
    return depth, 1 - 0.4 * printed * (1 + stripes.prod(axis=2))


def _plate(block_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """The depth and the reflectance of a plate, from which a ball stands out by 15 mm."""
    rays, plate_mm = _SCANNER.rays, _SCANNER.distance_mm
    centre = np.array([-55, 0, plate_mm + _BALL_MM - 15])
    along, length = rays @ centre, np.sum(rays**2, axis=2)
    inside = along**2 - length * (centre @ centre - _BALL_MM**2)  # the ray meets the ball where this is positive
    depth = np.minimum((along - np.sqrt(np.maximum(inside, 0))) / length, plate_mm)
    depth[inside < 0] = plate_mm
    depth[130:230, 280:380] = plate_mm - block_mm
    return depth, np.full_like(depth, 0.9)


def _in_the_pupil() -> np.ndarray:
    """Each pixel as x + iy, in radii and with y up."""
    (y, x), (centre_x, centre_y, radius) = np.indices(_FIZEAU.shape), _FIZEAU.pupil_px
    return (x - centre_x + 1j * (centre_y - y)) / radius


def _figure_nm(astigmatism_nm: float, rng: Generator) -> np.ndarray:
    """What the interferometer sees of a mirror's error. The roots give Zernike's terms an RMS of 1."""
    place = _in_the_pupil()
    mirror = astigmatism_nm * np.sqrt(6) * np.real(place**2)
    return mirror + _TREFOIL_NM * np.sqrt(8) * np.real(place**3) + _AIR_NM * field(rng, _FIZEAU.shape, 10)


def _interferograms(surface_nm: np.ndarray, fringes: np.ndarray, steps: np.ndarray, rng: Generator) -> np.ndarray:
    """Under so many tilt fringes across and up the pupil. Each is half a wavelength over two radii."""
    place = _in_the_pupil()
    tilt_nm = _FIZEAU.wavelength_nm / 4 * (fringes[0] * place.real + fringes[1] * place.imag)
    return _CAMERA.record(_FIZEAU.light(1e-6 * (surface_nm + tilt_nm), np.ones(_FIZEAU.shape), steps), rng)
