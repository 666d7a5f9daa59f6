"""Rigs that see a part, by ray optics. They share no code with the geometry that turns phase back into lengths."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import scipy

from clearfringe.results import Bench, Sequence
from clearfringe.simulation.patterns import pattern_light
from clearfringe.simulation.shapes import Shape

_ROOM_LIGHT, _BEAM = 0.06, 0.8  # on a white surface, as shares of the camera's full scale
_MARGIN = 6  # pixels beyond the view, from which the lens still gathers light


class Scanner(Protocol):
    """A camera and a projector that stand side by side."""

    @property
    def projector_px(self) -> tuple[int, int]: ...

    def projected(self, x: np.ndarray, y: np.ndarray, height_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The projector's column and row that light what the camera's pixels see at these heights over the plate."""


@dataclass(frozen=True)
class CrossedScanner:
    """Camera and projector are equally far from the plate, on which their pixels are equally large."""

    shape: Shape
    distance_mm: float
    baseline_mm: float
    pixel_mm: float

    @property
    def projector_px(self) -> tuple[int, int]:
        return 4 * self.shape[1], 2 * self.shape[0]

    def projected(self, x: np.ndarray, y: np.ndarray, height_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shift_mm = self.baseline_mm * height_mm / (self.distance_mm - height_mm)
        return x + 1.5 * self.shape[1] + shift_mm / self.pixel_mm, y + 0.5 * self.shape[0]

    def keys(self, fringes: float) -> dict[str, Any]:
        """Those of its rig file, where the finest pattern has this many fringes."""
        period_mm = self.pixel_mm * self.projector_px[0] / fringes
        lengths = {"distance_mm": self.distance_mm, "baseline_mm": self.baseline_mm, "pixel_mm": self.pixel_mm}
        return lengths | {"period_mm": period_mm}


@dataclass(frozen=True)
class PinholeScanner:
    """The projector stands to the camera's right, and is turned toward the middle of the plate."""

    shape: Shape
    distance_mm: float
    baseline_mm: float
    focal_px: float

    @property
    def projector_px(self) -> tuple[int, int]:
        return 4 * self.shape[1], 2 * self.shape[0]

    @property
    def rotation(self) -> np.ndarray:
        sine, cosine = np.array([self.baseline_mm, self.distance_mm]) / np.hypot(self.baseline_mm, self.distance_mm)
        return np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])

    def projected(self, x: np.ndarray, y: np.ndarray, height_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        depth = self.distance_mm - height_mm
        right, down = (depth * (at - size / 2) / self.focal_px for at, size in ((x, self.shape[1]), (y, self.shape[0])))
        right, down, depth = np.tensordot(self.rotation, [right - self.baseline_mm, down, depth], 1)
        width, height = self.projector_px
        return self.focal_px * right / depth + width / 2, self.focal_px * down / depth + height / 2

    def keys(self) -> dict[str, Any]:
        """Those of its rig file."""

        def lens(width: int, height: int) -> dict[str, Any]:
            return {"size_px": [width, height], "focal_px": [self.focal_px] * 2, "centre_px": [width / 2, height / 2]}

        return {
            "kind": "camera-projector",
            "rotation": self.rotation.tolist(),
            "translation_mm": (-self.baseline_mm * self.rotation[:, 0]).tolist(),
            "camera": lens(*self.shape[::-1]),
            "projector": lens(*self.projector_px),
        }


def scan(
    scanner: Scanner, sequence: Sequence, height_mm: np.ndarray, reflectance: np.ndarray, blur_px: float
) -> np.ndarray:
    """The light (N, H, W) that reaches the sensor, with the part's shadows and the lens's blur."""
    height_mm, reflectance = (np.pad(plane, _MARGIN, mode="edge") for plane in (height_mm, reflectance))
    y, x = np.meshgrid(*(np.arange(size) - _MARGIN for size in height_mm.shape), indexing="ij")
    column, row = scanner.projected(x, y, height_mm)
    # A ray lights only the first point that it meets, so a lit row of the view never turns back on the pattern.
    if np.mean(scanner.projected(x, y, height_mm + 1e-3)[0] - column) > 0:
        lit = column >= np.maximum.accumulate(column, axis=1)
    else:
        lit = column <= np.minimum.accumulate(column[:, ::-1], axis=1)[:, ::-1]
    lit &= (column > -0.5) & (column < scanner.projector_px[0] - 0.5)
    light = reflectance * (_ROOM_LIGHT + _BEAM * lit * np.array(list(pattern_light(sequence, column, row))))
    return scipy.ndimage.gaussian_filter(light, blur_px, axes=(1, 2))[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


@dataclass(frozen=True)
class Fizeau:
    """A round optic, tested in reflection against a flat, or against the sphere that has its `radius_mm`."""

    shape: Shape
    pupil_px: tuple[float, float, float]  # x, y and radius
    wavelength_nm: float
    diameter_mm: float
    radius_mm: float | None = None  # of a paraboloid

    @property
    def radii(self) -> np.ndarray:
        """Each pixel's distance from the axis, as a share of the pupil's radius."""
        y, x = np.indices(self.shape)
        return np.hypot(x - self.pupil_px[0], y - self.pupil_px[1]) / self.pupil_px[2]

    def light(self, error_mm: np.ndarray, reflectance: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The interferograms (N, H, W) of an optic that is this far from its due shape."""
        departure_mm = -((self.radii * self.diameter_mm / 2) ** 4) / (8 * self.radius_mm**3) if self.radius_mm else 0
        phase = 4 * np.pi * 1e6 * (error_mm + departure_mm) / self.wavelength_nm
        fringes = Bench.ideal(steps).render(phase, background=0.5, modulation=0.45)
        return _ROOM_LIGHT + _BEAM * (self.radii <= 1) * reflectance * fringes

    def keys(self) -> dict[str, Any]:
        """Those of its rig file."""
        null = {"radius_mm": self.radius_mm, "conic": -1} if self.radius_mm else {}
        return {"wavelength_nm": self.wavelength_nm, "diameter_mm": self.diameter_mm} | null
