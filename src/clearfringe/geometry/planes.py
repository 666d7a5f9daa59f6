"""Rigs that measure height over a reference plane. Z points toward the camera, X right and Y up, from its axis."""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta

from clearfringe.geometry import turns
from clearfringe.geometry.rig import Rig, carrier, fully_lit, require_direction
from clearfringe.numerics.trig import NAN
from clearfringe.results import CaptureError, Measurement, Surface, View
from clearfringe.results.tables import Finite, Pixels, Positive


class Response(NamedTuple):
    """A height z gives the phase `phase + slope * z / (1 + bend * z)`, as pinholes and straight rays imply."""

    phase: np.ndarray
    slope: np.ndarray | float
    bend: np.ndarray | float

    def gap(self, z: float) -> np.ndarray:
        return np.broadcast_to(self.slope * z / (1 + self.bend * z), self.phase.shape)

    def height(self, gap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Also the millimetres to a radian."""
        lever = self.slope - self.bend * gap
        lever = np.where(lever * self.slope > 0, lever, NAN)
        return gap / lever, abs(self.slope) / lever**2


class PlaneRig(Rig, frozen=True, kw_only=True):
    distance_mm: Annotated[float, Meta(gt=0)]  # camera to reference plane; inf for a telecentric lens
    pixel_mm: Positive  # on the reference plane
    height_range_mm: tuple[Finite, Finite] | None = None
    frame_px: tuple[Pixels, Pixels] | None = None

    def __post_init__(self) -> None:
        if self.height_range_mm and not self.height_range_mm[0] < self.height_range_mm[1] < self.distance_mm:
            raise CaptureError("`height_range_mm` must be [lowest, highest], and below `distance_mm`")

    def sensor(self) -> tuple[int, int] | None:
        return self.frame_px

    def _over(self, result: Measurement, plane: Response, absolute: bool, sigma: np.ndarray, error: float) -> Surface:
        """The surface from its phase and the plane's, which is NaN where it is not in one piece."""
        require_direction(result)
        ours, theirs = carrier(result.wrapped), carrier(plane.phase)
        if not 0.4 < ours @ theirs / (theirs @ theirs + 1e-30) < 2.5:
            raise CaptureError(
                "The part's fringes and the reference plane's differ in period or direction. "
                "Capture both with the same patterns, stepped the same way."
            )
        gap, limits, notes = result.phase - plane.phase, None, []
        if self.height_range_mm:
            ends = [plane.gap(z) for z in self.height_range_mm]
            limits = np.minimum(*ends), np.maximum(*ends)
        if not (absolute and result.absolute):
            if absolute and result.coding and len(result.coding.groups) > 1:
                gap = turns.from_regions(gap, result.regions * np.isfinite(gap), limits)
            else:
                gap = turns.from_wrapped(gap, sigma, limits)
            turn = 2 * np.pi / float(np.nanmedian(np.abs(plane.slope)))
            notes.append(
                f"A turn of phase is about {turn:.3g} mm of height. Whole turns were settled by "
                f"{'height_range_mm or ' if limits else ''}where the plane shows, and a sharp edge was taken to be the "
                "lowest that fits. For taller edges, project several frequencies."
            )
        if limits:
            gap[~((gap > limits[0] - 4 * sigma) & (gap < limits[1] + 4 * sigma))] = NAN
        gap[~fully_lit(result)] = NAN
        z, rate = plane.height(gap)
        if np.isnan(z).all():
            raise CaptureError(
                "No height can be settled: no part of the view lies on the reference plane, or within height_range_mm. "
                "Leave some of the plane in view, give the rig a height_range_mm that holds the part, or project "
                "several frequencies."
            )
        (x, y), (width, height) = result.view.pixels, result.view.sensor
        size = self.pixel_mm * (1 - z / self.distance_mm)
        x, y, spread = (x - (width - 1) / 2) * size, ((height - 1) / 2 - y) * size, np.hypot(sigma * rate, error)
        return Surface(x, y, z, spread, result.background, result.view, notes=tuple(notes))


class CrossedAxes(PlaneRig, frozen=True, kw_only=True, tag="crossed-axes"):
    """`Z = L·ΔΦ / (2π·d/p + ΔΦ)`, with camera and projector equally far from the reference plane."""

    needs_reference: ClassVar[bool] = True
    baseline_mm: Finite  # camera to projector; negative where the projector is on the other side
    period_mm: Positive  # of the finest fringes, on the reference plane

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.baseline_mm or np.isinf(self.distance_mm):
            raise CaptureError("`baseline_mm` must not be 0, nor `distance_mm` infinite")

    def surface(self, result: Measurement, reference: Measurement | None) -> Surface:
        assert reference
        require_direction(reference)
        window = reference.view.window_for(result.view, "reference")
        if len({max(one.coding.fringes) for one in (result, reference) if one.coding}) > 1:
            raise CaptureError("The part and the reference differ in their finest fringes. Capture both alike.")
        period = 2 * np.pi / (np.hypot(*carrier(reference.wrapped)) + 1e-9)
        if abs(period * self.pixel_mm / self.period_mm - 1) > 0.1:
            raise CaptureError(
                f"The reference's fringes are {period:.3g} pixels apart, but period_mm over pixel_mm is "
                f"{self.period_mm / self.pixel_mm:.3g}. The rig is for another frame size or pattern: correct it."
            )
        whole = bool(reference.coding and reference.regions.max() == 1)
        slope = 2 * np.pi * self.baseline_mm / (self.period_mm * self.distance_mm)
        plane = Response(reference.phase[window], slope, -1 / self.distance_mm)
        absolute = reference.absolute or (whole and not result.absolute)
        return self._over(result, plane, absolute, np.hypot(result.sigma, reference.sigma[window]), 0)


class PerPixel(PlaneRig, frozen=True, kw_only=True, tag="per-pixel"):
    """Each pixel's own response, fitted to planes at known heights."""

    maps: np.ndarray  # (3, H, W): the fields of a `Response`
    fringes: Positive  # the finest frequency that it was calibrated with
    error_mm: Annotated[float, Meta(ge=0, le=1e12)] = 0.0  # that the calibration's noise leaves

    def sensor(self) -> tuple[int, int]:
        return View.whole(self.maps.shape).sensor

    def surface(self, result: Measurement, reference: Measurement | None) -> Surface:
        if result.coding and abs(max(result.coding.fringes) / self.fringes - 1) > 1e-4:
            raise CaptureError(
                f"The rig was calibrated with {self.fringes:g} fringes at the finest, "
                f"but this capture has {max(result.coding.fringes):g}. Project the same patterns."
            )
        window = View.whole(self.maps.shape).window_for(result.view, "rig")
        plane = Response(*self.maps[:, *window])
        return self._over(result, plane, True, result.sigma, self.error_mm)
