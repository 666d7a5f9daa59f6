"""Rigs that measure height over a reference plane. Z points toward the camera, X right and Y up, from its axis."""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.polynomial import Polynomial

from clearfringe.geometry.mixing import without_mixing
from clearfringe.geometry.projection import carrier, shadow_rim
from clearfringe.geometry.rig import Priors, Rig
from clearfringe.numerics.trig import NAN
from clearfringe.results import (
    Budget,
    CaptureError,
    Cause,
    Datum,
    ErrorTerm,
    Finding,
    Flag,
    Measurement,
    Pattern,
    Source,
    Surface,
    View,
)
from clearfringe.results.budget import WHOLE_VIEW, Size
from clearfringe.results.tables import Finite, Pixels, Positive
from clearfringe.unwrapping.ladder import plan

_NOTABLE_PIXELS = 30  # fewer without a height are specks


class Response(NamedTuple):
    """A height z gives the phase `phase + slope * z / (1 + bend * z)`, as pinholes and straight rays imply."""

    phase: np.ndarray | float
    slope: np.ndarray | float
    bend: np.ndarray | float

    def gap(self, z: float) -> np.ndarray | float:
        return self.slope * z / (1 + self.bend * z)

    def height(self, gap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Also by how many millimetres it rises with each radian."""
        lever = self.slope - self.bend * gap
        lever = np.where(lever * self.slope > 0, lever, NAN)
        return gap / lever, self.slope / lever**2


class PlaneRig(Rig, frozen=True, kw_only=True):
    distance_mm: Annotated[float, Meta(gt=0)]  # camera to reference plane; inf for a telecentric lens
    pixel_mm: Positive  # on the reference plane
    height_range_mm: tuple[Finite, Finite] | None = None
    frame_px: tuple[Pixels, Pixels] | None = None

    def check(self) -> None:
        if self.height_range_mm and not self.height_range_mm[0] < self.height_range_mm[1] < self.distance_mm:
            raise CaptureError("`height_range_mm` must be [lowest, highest], and below `distance_mm`")

    def surface(self, result: Measurement) -> Surface:
        gap, view, plane = result.phase_map, result.view, self._response(result.view)
        z, rate = plane.height(gap.phase)
        (x, y), (width, height) = view.pixels, view.sensor
        size = self.pixel_mm * (1 - z / self.distance_mm)
        x, y = (x - (width - 1) / 2) * size, ((height - 1) / 2 - y) * size
        budget = gap.budget_in_mm(abs(rate)) + self._own_error(z, view)
        surface = Surface(x, y, z, gap.flags, budget, result.background, view, mm_a_radian=rate)
        surface = surface.within(surface.valid, Flag.OUT_OF_RANGE)
        turn_mm = 2 * np.pi / float(np.nanmedian(np.abs(plane.slope)))
        surface = without_mixing(surface, result.modulation, turn_mm)
        if gap.absolute and surface.valid.any():
            return surface
        remedy = self._remedy(turn_mm, result.phase_map.pattern)
        if not surface.valid.any():
            raise CaptureError(
                "No height can be settled: nothing runs smoothly into the reference plane or fits height_range_mm in "
                "just one way, or the plane cannot be told from a terrace a whole turn high, as beside a shadow or "
                f"against a reference that was stored with a mask. {remedy}",
                Cause.TURNS_UNKNOWN,
            )
        by = "where the plane shows, and by height_range_mm" if self.height_range_mm else "where the plane shows"
        surface = surface.noting(Finding(Cause.TURNS_SETTLED, {"turn_mm": turn_mm, "by": by}))
        if np.count_nonzero(surface.flags & Flag.TURNS_UNKNOWN.value) > _NOTABLE_PIXELS:
            surface = surface.noting(Finding(Cause.TURNS_UNKNOWN, {"remedy": remedy}))
        return surface

    def _remedy(self, turn_mm: float, pattern: Pattern | None) -> str:
        if pattern and not pattern.absolute:
            turn_mm *= plan(pattern.fringes, None).gain
        line = f"height_range_mm = [{-0.1 * turn_mm:.2g}, {min(0.7 * turn_mm, 0.5 * self.distance_mm):.2g}]"
        return (
            f"Give the rig a range that holds the whole part and spans less than a turn, such as `{line}`. "
            "For a taller part, project coarser fringes too."
        )

    def _response(self, view: View) -> Response:
        raise NotImplementedError

    def _own_error(self, z: np.ndarray, view: View) -> Budget:
        return Budget.of()

    def _datum(self, part: Measurement, plane: np.ndarray, budget: Budget, absolute: bool) -> Datum:
        ours, theirs = carrier(part.phasor_for("A plane rig").wrapped), carrier(plane)
        if not 0.4 < ours @ theirs / (theirs @ theirs + 1e-30) < 2.5:
            raise CaptureError(
                "The part's fringes and the reference plane's differ in period or direction. "
                "Capture both with the same patterns, stepped the same way.",
                Cause.UNLIKE_CAPTURES,
            )
        limits = None
        if self.height_range_mm:
            ends = [np.broadcast_to(self._response(part.view).gap(z), plane.shape) for z in self.height_range_mm]
            limits = np.minimum(*ends), np.maximum(*ends)
        return Datum(plane, budget, absolute, theirs, shadow_rim(part.phasor), limits)


class CrossedAxes(PlaneRig, frozen=True, kw_only=True, tag="crossed-axes"):
    """`Z = L·ΔΦ / (2π·d/p + ΔΦ)`, with camera and projector equally far from the reference plane."""

    baseline_mm: Finite  # camera to projector; negative where the projector is on the other side
    period_mm: Positive  # of the finest fringes, on the reference plane

    def check(self) -> None:
        super().check()
        if not self.baseline_mm or np.isinf(self.distance_mm):
            raise CaptureError("`baseline_mm` must not be 0, nor `distance_mm` infinite")

    @property
    def priors(self) -> Priors:
        return Priors(self.frame_px, needs_reference=True, counts_from_plane=True)

    def datum(self, part: Measurement, reference: Measurement | None) -> Datum:
        assert reference
        window = reference.view.window_for(part.view, "reference")
        patterns = part.phase_map.pattern, reference.phase_map.pattern
        if len({pattern.finest for pattern in patterns if pattern}) > 1:
            raise CaptureError(
                "The part and the reference differ in their finest fringes. Capture both alike.", Cause.UNLIKE_CAPTURES
            )
        period = 2 * np.pi / (np.hypot(*carrier(reference.phasor_for("A plane rig").wrapped)) + 1e-9)
        if abs(period * self.pixel_mm / self.period_mm - 1) > 0.1:
            raise CaptureError(
                f"The reference's fringes are {period:.3g} pixels apart, but period_mm over pixel_mm is "
                f"{self.period_mm / self.pixel_mm:.3g}. The rig is for another frame size or pattern: correct it.",
                Cause.RIG_CONTRADICTED,
            )
        budget = reference.phase_map.budget.mapped(lambda size: size[window]).shared()
        datum = self._datum(part, reference.phase[window], budget, reference.absolute)
        if (found := reference.phase_map.frequencies) and len({one and one.fringes for one in patterns}) == 1:
            return datum._replace(frequencies=found.cropped(window))
        return datum

    def _response(self, view: View) -> Response:
        return Response(0.0, 2 * np.pi * self.baseline_mm / (self.period_mm * self.distance_mm), -1 / self.distance_mm)


class PerPixel(PlaneRig, frozen=True, kw_only=True, tag="per-pixel"):
    """Each pixel's own response, fitted to planes at known heights."""

    maps: np.ndarray  # (4, H, W): the fields of a `Response`, and optionally each pixel's relative error
    fringes: Positive  # the finest frequency that it was calibrated with
    error_mm: Annotated[float, Meta(ge=0, le=1e12)] = 0.0  # that the calibration leaves at its planes' heights
    planes_mm: tuple[tuple[Finite, Positive], ...] = ()  # each plane's height and error, for the error at other heights

    def check(self) -> None:
        super().check()
        if self.maps.ndim != 3 or len(self.maps) not in (3, 4) or self.maps.dtype != np.float32:
            raise CaptureError("`maps` must be the float32 maps of `clearfringe calibrate planes`")
        if 0 < len({height for height, _ in self.planes_mm}) < 3:
            raise CaptureError("`planes_mm` must give [height, error] for 3 different heights or more")

    @property
    def priors(self) -> Priors:
        return Priors(View.whole(self.maps.shape).sensor, counts_from_plane=True)

    def datum(self, part: Measurement, reference: Measurement | None) -> Datum:
        pattern = part.phase_map.pattern
        if pattern and abs(pattern.finest / self.fringes - 1) > 1e-4:
            raise CaptureError(
                f"The rig was calibrated with {self.fringes:g} fringes at the finest, "
                f"but this capture has {pattern.finest:g}. Project the same patterns.",
                Cause.RIG_CONTRADICTED,
            )
        return self._datum(part, np.asarray(self._response(part.view).phase), Budget.of(), absolute=True)

    def _response(self, view: View) -> Response:
        return Response(*self._maps_of(view)[:3])

    def _maps_of(self, view: View) -> np.ndarray:
        return self.maps[:, *View.whole(self.maps.shape).window_for(view, "rig")]

    def _own_error(self, z: np.ndarray, view: View) -> Budget:
        size: Size = self.error_mm
        if self.planes_mm:
            heights, errors = np.transpose(self.planes_mm)
            variance = variance_of_the_fit(heights, errors)
            size *= np.sqrt(abs(_at(variance / variance(heights).mean(), z)))
        if len(self.maps) > 3:
            size *= self._maps_of(view)[3]
        return Budget.of(ErrorTerm(Source.CALIBRATION, size, WHOLE_VIEW, shared=True))


def variance_of_the_fit(heights: np.ndarray, errors: np.ndarray) -> Polynomial:
    """How far a `Response` that was fitted to planes with these errors is off, as a function of the height.

    A small change of its three terms changes the height by a parabola in z. So each plane's error spreads as the
    parabola that is fitted to it alone, which grows large in a wide gap between planes and beyond the last.
    """
    first, *others = (Polynomial.fit(heights, alone, 2) ** 2 for alone in np.diag(errors))
    return sum(others, first)


def _at(curve: Polynomial, z: np.ndarray) -> np.ndarray:
    """In float32, which is several times as fast."""
    offset, scale = map(float, curve.mapparms())
    return np.polyval(curve.coef[::-1].astype(np.float32), offset + scale * z)
