"""Two calibrated cameras. The projector only paints the part with phase, so it needs no calibration."""

from dataclasses import replace

import numpy as np

from clearfringe.geometry.lens import Lens
from clearfringe.geometry.matching import Eye, match, resample, usual_slopes
from clearfringe.geometry.projection import shadow_rim
from clearfringe.geometry.rig import Priors
from clearfringe.geometry.stereo import Stereo, absolute_pattern, checked_across
from clearfringe.results import Budget, CaptureError, Cause, Flag, Measurement, Surface
from clearfringe.results.flags import flagged

_BILINEAR_AREA_PX = 2 * np.pi / 3  # 4π times its variance of 1/6 along an axis


class TwoCameras(Stereo, frozen=True, tag="two-cameras"):
    second_camera: Lens

    partner = "second camera"

    @property
    def priors(self) -> Priors:
        """Both cameras see one phase, so its sign does not matter."""
        return Priors(self.camera.size_px, states_sign=True, second_frame_px=self.second_camera.size_px)

    def surface(self, result: Measurement) -> Surface:
        (ours, theirs), *others = self._directions(result)
        first = Eye(self.camera, ours.view.region, ours.phase, ours.sigma, np.eye(3))
        lit = np.where(shadow_rim(theirs.phasor), np.float32(np.nan), theirs.phase)
        second = Eye(self.second_camera, theirs.view.region, lit, theirs.sigma, np.array(self.rotation))
        points, mm_a_radian, second_px = match(first, second, self.partner_mm)

        flags = flagged(np.where(result.flags, result.flags, ours.flags), np.isnan(points[2]), Flag.UNMATCHED)
        findings = []
        for here, there in others:
            slope = np.hypot(*usual_slopes(there.phase))
            mismatch, sigma = here.phase - resample(there.phase, second_px), resample(there.sigma, second_px)
            flags, agreement = checked_across(flags, abs(mismatch) / slope, np.hypot(here.sigma, sigma) / slope)
            findings.append(agreement)
        at_the_match = _interpolated(theirs.phase_map.budget).mapped(lambda size: resample(size, second_px))
        budget = ours.phase_map.budget_in_mm(mm_a_radian) + at_the_match.scaled(mm_a_radian)
        return self._finished(result, points, flags, budget).noting(*findings)

    def _directions(self, result: Measurement) -> list[tuple[Measurement, Measurement]]:
        """The two cameras' phases of each coded direction, first that which changes most along the baseline."""
        assert result.second
        ours, theirs = ([one for one in (view, view.rows) if one] for view in (result, result.second))
        if list(map(absolute_pattern, ours)) != list(map(absolute_pattern, theirs)):
            raise CaptureError("The two cameras' captures show different sequences.", Cause.UNLIKE_CAPTURES)

        def along_baseline(pair: tuple[Measurement, Measurement]) -> float:
            slopes = np.nan_to_num(usual_slopes(pair[0].phase))
            return abs(slopes @ self.partner_mm[:2]) / (np.hypot(*slopes) or 1)

        return sorted(zip(ours, theirs, strict=True), key=along_baseline, reverse=True)


def _interpolated(budget: Budget) -> Budget:
    """Interpolation averages a few pixels, and so lowers an error that is alike over fewer."""
    shares = [1 + _BILINEAR_AREA_PX / (1 + 2 * np.pi * term.correlation_px**2) for term in budget]
    return Budget(
        tuple(replace(term, size=term.size * share**-0.5) for term, share in zip(budget, shares, strict=True))
    )
