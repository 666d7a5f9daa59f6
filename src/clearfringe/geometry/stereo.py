"""What the rigs that triangulate share: a camera, and a partner that is a projector or a second camera.

Points are in the camera's frame, as OpenCV has it: X right, Y down, Z away.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from clearfringe.geometry.lens import Lens
from clearfringe.geometry.mixing import without_mixing
from clearfringe.geometry.projection import shadow_rim
from clearfringe.geometry.rig import Rig
from clearfringe.numerics.ranks import median
from clearfringe.results import Budget, CaptureError, Cause, ErrorTerm, Finding, Flag, Measurement, Source, Surface
from clearfringe.results.budget import WHOLE_VIEW
from clearfringe.results.flags import flagged
from clearfringe.results.phase_map import Pattern
from clearfringe.results.tables import Finite, Positive, Table

Vector = tuple[Finite, Finite, Finite]

_LARGEST_MISMATCH_PX = 2.0  # in the median, between the second coded direction and where the rig expects it
_LEAST_KEPT = 0.05  # of the pixels with a phase: fewer are chance
_SMOOTHNESS = 0.25  # of the view's width. A calibration's error is a polynomial of the first few orders
_NOTABLY_BEYOND = 0.05  # share of the points


class Calibrated(Table, frozen=True):
    """What a calibration measured of itself."""

    error_mm: Positive  # RMS of a point, apart from a rigid move of all
    depth_mm: tuple[Positive, Positive]  # the nearest and the farthest at which that holds

    def check(self) -> None:
        if self.depth_mm[0] >= self.depth_mm[1]:
            raise CaptureError("`depth_mm` gives the nearer depth first", Cause.BAD_DESCRIPTION)

    def budget(self, z_mm: np.ndarray, view_px: int) -> Budget:
        """A warp across the view and a scale of depth. Beyond the boards, the warp grows as a parabola would."""
        near, far = self.depth_mm
        offset = (z_mm - (near + far) / 2) / ((far - near) / 2)
        warp = self.error_mm * np.maximum(offset**2, 1)
        scale = self.error_mm * (offset - np.nanmin(offset))  # counted from the nearest point, so it has one sign
        return Budget.of(
            ErrorTerm(Source.WARP, warp, _SMOOTHNESS * view_px, shared=True),
            ErrorTerm(Source.DEPTH_SCALE, scale, WHOLE_VIEW, shared=True),
        )


class _Limits(Rig, frozen=True, kw_only=True):
    depth_range_mm: tuple[Positive, Positive] | None = None
    calibrated: Calibrated | None = None


class Stereo(_Limits, frozen=True):
    """A point p of the camera's frame is `rotation @ p + translation_mm` in its partner's."""

    rotation: tuple[Vector, Vector, Vector]
    translation_mm: Vector
    camera: Lens

    partner: ClassVar[str]  # what messages call it

    def check(self) -> None:
        matrix = np.array(self.rotation)
        if abs(matrix @ matrix.T - np.eye(3)).max() > 1e-3 or np.linalg.det(matrix) < 0:
            raise CaptureError("`rotation` is no rotation matrix", Cause.BAD_DESCRIPTION)
        if not any(self.translation_mm):
            raise CaptureError("`translation_mm` is zero, which leaves no baseline", Cause.BAD_DESCRIPTION)

    @property
    def partner_mm(self) -> np.ndarray:
        """Where the partner stands in the camera's frame."""
        return -np.array(self.rotation).T @ self.translation_mm

    @property
    def stance(self) -> Finding:
        """A pose that was stored the other way round mirrors the rig. No capture shows that, but the user can."""
        x, y, _ = self.partner_mm
        side = ("right of" if x > 0 else "left of") if abs(x) >= abs(y) else ("below" if y > 0 else "above")
        return Finding(Cause.PARTNER_STANDS, {"partner": self.partner, "mm": float(max(abs(x), abs(y))), "side": side})

    def _finished(
        self, result: Measurement, points_mm: np.ndarray, flags: np.ndarray, budget: Budget, mm_a_radian: np.ndarray
    ) -> Surface:
        """The surface of these points (3, H, W), without those that the rig's limits, a shadow or a cliff rule out."""
        x, y, z = points_mm
        near, far = self.depth_range_mm or (0, np.inf)
        flags = flagged(flags, ~((z > near) & (z < far)), Flag.OUT_OF_RANGE)
        flags = flagged(flags, shadow_rim(result.phasor), Flag.SHADOW_RIM)
        if np.count_nonzero(flags == 0) < max(_LEAST_KEPT * np.count_nonzero(result.valid), 1):
            if np.count_nonzero(flags == Flag.SATURATED.value) > np.count_nonzero(result.valid):
                raise CaptureError("Nearly all that is lit is saturated. Shorten the exposure.", Cause.OVEREXPOSED)
            raise CaptureError(
                f"Hardly a point lies in view of the {self.partner} and in the rig's depth range. {self.stance}",
                Cause.RIG_CONTRADICTED,
            )
        surface = Surface(x, y, z, flags, budget, result.background, result.view, facing=-1).within(flags == 0)
        surface = without_mixing(surface, result.modulation, 2 * np.pi * median(abs(mm_a_radian[surface.valid])))
        return self._with_own_error(surface).noting(self.stance)

    def _with_own_error(self, surface: Surface) -> Surface:
        if not self.calibrated:
            return surface
        near, far = self.calibrated.depth_mm
        beyond = np.count_nonzero((surface.z_mm < near) | (surface.z_mm > far)) / np.count_nonzero(surface.valid)
        if beyond > _NOTABLY_BEYOND:
            surface = surface.noting(Finding(Cause.BEYOND_THE_BOARDS, {"share": beyond, "near": near, "far": far}))
        return replace(surface, budget=surface.budget + self.calibrated.budget(surface.z_mm, self.camera.size_px[0]))


def absolute_pattern(result: Measurement) -> Pattern:
    pattern = result.phase_map.pattern
    if not (pattern and pattern.absolute):
        raise CaptureError(
            "This rig needs absolute phase. Describe the frames in a sequence file or with --fringes, with a Gray "
            "code or a frequency that spans the projector.",
            Cause.NOT_ABSOLUTE,
        )
    return pattern


def checked_across(flags: np.ndarray, mismatch_px: np.ndarray, sigma_px: np.ndarray) -> tuple[np.ndarray, Finding]:
    """Depth takes one coded direction. The other then checks each point, and the rig itself."""
    known = np.isfinite(mismatch_px)
    typical = float(np.median(mismatch_px[known])) if known.any() else 0.0
    if typical > _LARGEST_MISMATCH_PX + 2 * (np.median(sigma_px[known]) if known.any() else 0):
        raise CaptureError(
            f"The columns and the rows disagree by {typical:.1f} pixels, so the rig has moved or is another one. "
            "Calibrate it again.",
            Cause.RIG_CONTRADICTED,
        )
    flags = flagged(flags, mismatch_px > 2 * _LARGEST_MISMATCH_PX + 5 * sigma_px, Flag.OFF_THE_RIG)
    return flags, Finding(Cause.DIRECTIONS_AGREE, {"pixels": typical})
