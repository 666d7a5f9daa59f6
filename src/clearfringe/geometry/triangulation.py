"""A calibrated camera and projector.

A pixel's ray `z · (x, y, 1)` is `z · r + t` in the projector's frame, with `r = rotation @ (x, y, 1)`. The phase gives
the projector's column there, which without distortion is `u = (z r₁ + t₁) / (z r₃ + t₃)`. So

    z = (u t₃ - t₁) / (r₁ - u r₃)

and likewise for rows. The projector's distortion depends on the other coordinate too, so u and z are found in turn.
Zhang and Huang, "Novel method for structured light system calibration".
"""

from dataclasses import replace

import cv2
import numpy as np

from clearfringe.geometry import _rays
from clearfringe.geometry.lens import Lens
from clearfringe.geometry.projection import carrier
from clearfringe.geometry.rig import Priors
from clearfringe.geometry.stereo import Stereo, absolute_pattern, checked_across
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.trig import wrap
from clearfringe.results import CaptureError, Cause, Flag, Measurement, Surface
from clearfringe.results.flags import flagged

_DIRECTIONS = "columns", "rows"
_LEAST_SWEEP = 0.3  # of the better direction's: with less, the calibration's own error rules the depth
_BEAM_MARGIN_PX = 10  # a calibration is least sure at the pattern's edge
_CELL_PX = 3  # of the coarser of camera and projector, so that a lit surface leaves no cell empty
_REFLECTED = 0.7  # of the direct light's modulation, at most
_ELSEWHERE = 0.01  # of the depth: well beyond noise, and less than a wrong fringe order makes
_LEAST_ALIGNED = 0.4  # cosine between the phase's slope and the one that the rig expects on a facing plane


class CameraProjector(Stereo, frozen=True, tag="camera-projector"):
    projector: Lens

    partner = "projector"

    @property
    def priors(self) -> Priors:
        return Priors(self.camera.size_px, needs_origin=True, projector_px=self.projector.size_px)

    def surface(self, result: Measurement) -> Surface:
        coded = {self._axis(one): one for one in (result, result.rows) if one}
        axis = self._best_axis(coded)
        scale = self._pixels_a_radian(coded[axis], axis)
        x, y = self.camera.rays(result.view.region)
        along = coded[axis].phase * scale
        z, mm_a_pixel, across = self._depths(x, y, along, axis)

        flags = np.where(result.flags, result.flags, coded[axis].flags)
        in_the_beam = (across > -_BEAM_MARGIN_PX) & (across < self.projector.size_px[1 - axis] + _BEAM_MARGIN_PX)
        flags, findings = flagged(flags, ~in_the_beam, Flag.OFF_THE_RIG), []
        reflected = self._lit_at_second_hand(np.array([along, across, z]), coded[axis].modulation)
        flags = flagged(flags, reflected, Flag.OFF_THE_RIG)
        if other := coded.get(1 - axis):
            other_scale = self._pixels_a_radian(other, 1 - axis)
            flags, agreement = checked_across(flags, abs(other.phase * other_scale - across), other.sigma * other_scale)
            findings.append(agreement)
        mm_a_radian = scale * mm_a_pixel
        budget = coded[axis].phase_map.budget_in_mm(abs(mm_a_radian))
        surface = self._finished(result, np.array([x * z, y * z, z]), flags, budget, mm_a_radian).noting(*findings)
        return replace(surface, mm_a_radian=mm_a_radian) if coded[axis] is result else surface

    def _depths(self, x: np.ndarray, y: np.ndarray, projector_px: np.ndarray, axis: int) -> np.ndarray:
        """Z, its change with a projector pixel, and the projector's other coordinate. NaN behind the projector."""
        lens, maps = self.projector, np.empty((3, *x.shape), np.float32)
        pose = np.column_stack([self.rotation, self.translation_mm])
        in_bands(_rays.meet_projector, x.shape, x, y, projector_px, axis, lens.matrix, lens.coefficients, pose, maps)
        return maps

    def _lit_at_second_hand(self, maps: np.ndarray, modulation: np.ndarray) -> np.ndarray:
        """A projector's ray ends on one point. A fainter one elsewhere on it has its phase from a reflection.

        `maps` are each point's two projector coordinates and its depth. The rays on all sides must agree, so that the
        edge of a shadow is not taken for this.
        """
        cell_px = _CELL_PX * max(1.0, self.projector.focal_px[0] / self.camera.focal_px[0])
        side = int(max(self.projector.size_px) / cell_px) + 1
        brightest, depth = cells = np.zeros((2, side, side), np.float32)
        _rays.note_brightest(maps, modulation, cell_px, cells)
        around, found = np.ones((3, 3)), np.zeros(modulation.shape, bool)
        near, far = (1 - _ELSEWHERE) * cv2.erode(depth, around), (1 + _ELSEWHERE) * cv2.dilate(depth, around)
        limits = np.array([_REFLECTED * cv2.erode(brightest, around), near, far])
        in_bands(_rays.find_outshone, found.shape, maps, modulation, cell_px, limits, found)
        return found

    def _best_axis(self, coded: dict[int, Measurement]) -> int:
        """Depth moves a point along the baseline, as the projector sees it."""
        sweep = np.abs(self.translation_mm[:2])
        axis = max(coded, key=lambda axis: sweep[axis] / self._pixels_a_radian(coded[axis], axis))
        if sweep[axis] <= _LEAST_SWEEP * sweep.max():
            axis = 1 - axis
        if axis not in coded:
            raise CaptureError(
                f"The projector's {_DIRECTIONS[1 - axis]} run along the baseline, so they do not move with depth. "
                f"Code its {_DIRECTIONS[axis]}.",
                Cause.RIG_CONTRADICTED,
            )
        return axis

    def _axis(self, result: Measurement) -> int:
        """The projector's axis that this phase codes, once it is seen to fit the rig."""
        pattern = absolute_pattern(result)
        axis = _DIRECTIONS.index(pattern.direction)
        if pattern.pixels not in (None, self.projector.size_px[axis]):
            raise CaptureError(
                f"The sequence has {pattern.pixels} {pattern.direction}, but the rig's projector has "
                f"{self.projector.size_px[axis]}.",
                Cause.RIG_CONTRADICTED,
            )
        seen, expected = carrier(wrap(result.phase)), np.array(self.rotation[axis][:2])
        if seen @ expected < _LEAST_ALIGNED * np.linalg.norm(seen) * np.linalg.norm(expected):
            raise CaptureError(
                f"The phase does not rise along the projector's {pattern.direction} as the rig has them. "
                "The steps may run the other way, or the fringes code the other direction: correct the sequence.",
                Cause.RIG_CONTRADICTED,
            )
        return axis

    def _pixels_a_radian(self, result: Measurement, axis: int) -> float:
        return self.projector.size_px[axis] / (2 * np.pi * absolute_pattern(result).finest)
