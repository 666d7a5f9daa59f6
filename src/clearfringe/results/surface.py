"""A surface in millimetres."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from clearfringe.results.budget import Budget, Size
from clearfringe.results.capture import View
from clearfringe.results.causes import Cause
from clearfringe.results.display import Displayed, Map
from clearfringe.results.errors import CaptureError
from clearfringe.results.findings import Finding
from clearfringe.results.flags import Flag, blanked, flagged
from clearfringe.results.sharing import unshared

_OBLONG = 1e-3  # by more, a circle of pixels turns power into astigmatism that shows


def unit_of_heights(wavelength_nm: float | None) -> tuple[str, float]:
    """The unit in which to show them, and how many of it make a millimetre."""
    return ("nm", 1e6) if wavelength_nm else ("mm", 1.0)


class Pupil(NamedTuple):
    """An interferometer's aperture, in the sensor's pixels."""

    x: float
    y: float
    radius: float
    obstruction: float = 0.0  # as a share of the radius

    @classmethod
    def around(cls, view: View) -> "Pupil":
        """The circle through the sensor's corners, for a surface with no pupil of its own."""
        width, height = view.sensor
        return cls((width - 1) / 2, (height - 1) / 2, float(np.hypot(width, height)) / 2)

    def coordinates(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Right (1, W) and up (H, 1) from the centre, in radii."""
        x, y = view.pixels
        return (x - self.x) / self.radius, (self.y - y) / self.radius

    def holds(self, view: View) -> np.ndarray:
        radii = np.hypot(*self.coordinates(view))
        return (radii <= 1) & (radii >= self.obstruction)


@dataclass(frozen=True, repr=False)
class Surface(Displayed):
    """The point that each pixel sees, in a right-handed frame. Maps are float32 and (H, W), and NaN where unknown.

    Attributes:
        z_mm: The height or the depth of the point at `x_mm` and `y_mm`.
        sigma_mm: One standard deviation of Z, or None where that is unknown.
        valid: True where there is a point.
        facing: 1 if Z points toward the camera and Y up, and -1 if Z is depth and Y points down.
        pupil: An optic's x, y and radius in the sensor's pixels, and its obstruction.
    """

    x_mm: np.ndarray
    y_mm: np.ndarray
    z_mm: np.ndarray
    flags: np.ndarray
    budget: Budget  # of z, in millimetres; it has no terms where the error is unknown
    brightness: np.ndarray
    view: View
    facing: Literal[1, -1] = 1
    pupil: Pupil | None = None
    wavelength_nm: float | None = None
    findings: tuple[Finding, ...] = ()  # what was assumed or taken out
    mm_a_radian: Size | None = None  # by how much z rises with the phase, where it came from one

    def __repr__(self) -> str:
        return f"<Surface of {np.count_nonzero(self.valid):,} points>"

    @property
    def valid(self) -> np.ndarray:
        return np.isfinite(self.z_mm)

    @cached_property
    def sigma_mm(self) -> np.ndarray | None:
        """One standard deviation of z, or None where it is unknown, as in most files of other instruments."""
        return self.budget.sigma(self.flags) if self.budget.terms else None

    @property
    def from_a_file(self) -> bool:
        """Whether it was read from a file of heights, which does not tell what kind of rig made it."""
        return bool(self.finding(Cause.FROM_A_FILE))

    @property
    def transmitted(self) -> bool:
        """Whether z is a wavefront that has passed through the part, and not the part's surface."""
        return bool(self.finding(Cause.TRANSMITTED))

    @property
    def unit(self) -> tuple[str, float]:
        return unit_of_heights(self.wavelength_nm)

    def spacing_mm(self) -> tuple[float, float]:
        """The typical distance between neighbouring points, across and down."""
        stride = 1 + max(self.z_mm.shape) // 400
        gaps = np.diff(self.x_mm[::stride], axis=1), np.diff(self.y_mm[:, ::stride], axis=0)
        if not all(np.isfinite(gap).any() for gap in gaps):
            raise CaptureError("Too few neighbouring pixels were measured to form a surface.", Cause.TOO_FEW_PIXELS)
        across, down = (abs(float(np.nanmedian(gap))) for gap in gaps)
        return across, down

    def has_square_pixels(self) -> bool:
        across, down = self.spacing_mm()
        return abs(across / down - 1) <= _OBLONG

    def upright(self) -> "Surface":
        """The same points with Z toward the camera and Y up, so that bumps are high."""
        return self.facing_as(1)

    def facing_as(self, facing: Literal[1, -1]) -> "Surface":
        """The same points, turned about X if need be."""
        if facing == self.facing:
            return self
        rate = None if self.mm_a_radian is None else -self.mm_a_radian
        return replace(self, y_mm=-self.y_mm, z_mm=-self.z_mm, facing=facing, mm_a_radian=rate)

    def cropped(self, window: tuple[slice, slice]) -> "Surface":
        """A rectangle of the maps, which keeps its place on the sensor."""
        maps = {field.name: getattr(self, field.name) for field in fields(self)}
        parts: dict[str, Any] = {name: one[window] for name, one in maps.items() if isinstance(one, np.ndarray)}
        (left, top, _, _), (height, width) = self.view.region, parts["z_mm"].shape
        view = View(self.view.sensor, (left + window[1].start, top + window[0].start, width, height))
        return replace(self, **parts, budget=self.budget.mapped(lambda size: size[window]), view=view)

    def finding(self, cause: Cause) -> Finding | None:
        return next((finding for finding in self.findings if finding.cause is cause), None)

    def within(self, keep: np.ndarray, reason: Flag = Flag.MASKED) -> "Surface":
        """The surface without the pixels at which `keep` is False, nor any that were flagged before."""
        flags = flagged(self.flags, ~keep, reason)
        x, y, z = (blanked(axis, flags) for axis in (self.x_mm, self.y_mm, self.z_mm))
        return replace(self, x_mm=x, y_mm=y, z_mm=z, flags=flags)

    def with_pupil(self, x: float, y: float, radius: float) -> "Surface":
        """Only this circle of the sensor's pixels, such as a clear aperture. An obstruction keeps its size."""
        if self.from_a_file and not self.has_square_pixels():
            raise CaptureError(
                "Its pixels are oblong, so a circle of them is no round pupil. A .dat export has square ones.",
                Cause.NO_PUPIL,
            )
        hole_px = self.pupil.obstruction * self.pupil.radius if self.pupil else 0.0
        pupil = Pupil(x, y, radius, hole_px / radius)
        return unshared(replace(self.within(pupil.holds(self.view), Flag.OUTSIDE_PUPIL), pupil=pupil), self)

    def noting(self, *findings: Finding) -> "Surface":
        return replace(self, findings=self.findings + findings)

    def maps(self) -> list[Map]:
        unit, scale = self.unit
        heights = Map("Height" if self.facing > 0 else "Depth", self.z_mm * scale, unit)
        if self.sigma_mm is None:
            return [heights]
        return [heights, Map("Sigma of the height", self.sigma_mm * scale, unit, "spread")]
