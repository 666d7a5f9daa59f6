"""A surface in millimetres."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from clearfringe.results.capture import View
from clearfringe.results.display import Displayed, Map


class Pupil(NamedTuple):
    """An interferometer's aperture, in the sensor's pixels."""

    x: float
    y: float
    radius: float
    obstruction: float = 0.0  # as a share of the radius

    def coordinates(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Right (1, W) and up (H, 1) from the centre, in radii."""
        x, y = view.pixels
        return (x - self.x) / self.radius, (self.y - y) / self.radius

    def holds(self, view: View) -> np.ndarray:
        radii = np.hypot(*self.coordinates(view))
        return (radii <= 1) & (radii >= self.obstruction)


@dataclass(frozen=True, repr=False)
class Surface(Displayed):
    """The point that each pixel sees, in a right-handed frame. Maps are float32 and (H, W), and NaN where unknown."""

    x_mm: np.ndarray
    y_mm: np.ndarray
    z_mm: np.ndarray
    sigma_mm: np.ndarray  # one standard deviation of z
    brightness: np.ndarray
    view: View
    facing: Literal[1, -1] = 1  # 1 where Z points toward the camera and Y up, and -1 where Z is depth and Y down
    pupil: Pupil | None = None
    wavelength_nm: float | None = None
    notes: tuple[str, ...] = ()  # what was assumed or taken out

    def __repr__(self) -> str:
        return f"<Surface of {np.count_nonzero(self.valid):,} points>"

    @property
    def valid(self) -> np.ndarray:
        return np.isfinite(self.z_mm)

    @property
    def unit(self) -> tuple[str, float]:
        """The unit in which to show heights, and how many of it make a millimetre."""
        return ("nm", 1e6) if self.wavelength_nm else ("mm", 1.0)

    def upright(self) -> "Surface":
        """The same points with Z toward the camera and Y up, so that bumps are high."""
        return self if self.facing > 0 else replace(self, y_mm=-self.y_mm, z_mm=-self.z_mm, facing=1)

    def within(self, keep: np.ndarray) -> "Surface":
        """The surface without the pixels at which `keep` is False."""
        maps = ("x_mm", "y_mm", "z_mm", "sigma_mm")
        return replace(self, **{name: np.where(keep, getattr(self, name), np.float32(np.nan)) for name in maps})  # type: ignore[arg-type]

    def noting(self, note: str) -> "Surface":
        return replace(self, notes=(*self.notes, note))

    def maps(self) -> list[Map]:
        unit, scale = self.unit
        return [
            Map("Height" if self.facing > 0 else "Depth", self.z_mm * scale, unit),
            Map("Sigma of the height", self.sigma_mm * scale, unit, "spread"),
        ]
