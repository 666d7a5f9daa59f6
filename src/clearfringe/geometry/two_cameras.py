"""Two calibrated cameras. The projector only paints the part with phase, so it needs no calibration."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from clearfringe.geometry.lens import Lens
from clearfringe.geometry.matching import Eye, Matches, match, resample, usual_slopes
from clearfringe.geometry.projection import shadow_rim
from clearfringe.geometry.rig import Priors, WholeView
from clearfringe.geometry.stereo import Stereo, absolute_pattern, checked_across
from clearfringe.numerics.cells import blur_known
from clearfringe.numerics.trig import NAN
from clearfringe.results import Budget, CaptureError, Cause, Flag, Measurement, Source, Surface, View
from clearfringe.results.flags import flagged

_ASIDE_PX = 2.0  # across the epipolar line: more than a good calibration misses by
_CLEAR_LIKENESS = 0.1  # a correlation that chance does not reach among thousands of points
_CHANCE = 2.0  # standard errors of a correlation
_SAME_PX, _SAME_SHARE = 0.05, 0.99  # beyond three sigma, and of the pixels: compression spoils the rest
_SOME = np.s_[::4, ::4]
_BILINEAR_AREA_PX = 2 * np.pi / 3  # 4π times its variance of 1/6 along an axis


class TwoCameras(Stereo, frozen=True, tag="two-cameras"):
    second_camera: Lens

    partner = "second camera"

    @property
    def priors(self) -> Priors:
        """Both cameras see one phase, so its sign does not matter."""
        return Priors(self.camera.size_px, states_sign=True, second_frame_px=self.second_camera.size_px)

    def surface(self, result: Measurement) -> Surface:
        return self.surface_of_a_cut(result, None)

    def surface_of_a_cut(self, result: Measurement, whole: WholeView | None) -> Surface:
        (ours, theirs), *others = self._directions(result)
        _require_two_views(ours, theirs)
        points, mm_a_radian, second_px = self._matched(ours, theirs)
        self._require_right_order(ours, theirs, second_px, whole)

        flags = flagged(np.where(result.flags, result.flags, ours.flags), np.isnan(points[2]), Flag.UNMATCHED)
        findings = []
        for here, there in others:
            slope = np.hypot(*usual_slopes(there.phase))
            mismatch, sigma = here.phase - resample(there.phase, second_px), resample(there.sigma, second_px)
            flags, agreement = checked_across(flags, abs(mismatch) / slope, np.hypot(here.sigma, sigma) / slope)
            findings.append(agreement)
        at_the_match = _interpolated(theirs.phase_map.budget).mapped(lambda size: resample(size, second_px))
        budget = ours.phase_map.budget_in_mm(mm_a_radian) + at_the_match.scaled(mm_a_radian)
        return self._finished(result, points, flags, budget, mm_a_radian).noting(*findings)

    def _matched(self, ours: Measurement, theirs: Measurement) -> Matches:
        first = Eye(self.camera, ours.view.region, ours.phase, ours.sigma, _noise(ours), np.eye(3))
        lit = np.where(shadow_rim(theirs.phasor), NAN, theirs.phase)
        second = Eye(self.second_camera, theirs.view.region, lit, theirs.sigma, _noise(theirs), np.array(self.rotation))
        return match(first, second, self.partner_mm)

    def _require_right_order(
        self, ours: Measurement, theirs: Measurement, second_px: np.ndarray, whole: WholeView | None = None
    ) -> None:
        """Swapped captures match too, and give the part inside out. But its texture then lies beside the matches."""
        if self.camera.size_px != self.second_camera.size_px:
            return
        here, there = _texture(ours), _texture(theirs)
        aside = _ASIDE_PX * np.eye(2)[int(abs(self.partner_mm[0]) > abs(self.partner_mm[1]))]
        matched, *beside = (_likeness(here, there, second_px, side * aside) for side in (0, 1, -1))
        # A smooth shading is as alike beside the matches as on them, and only chance then decides.
        points = int(np.isfinite(second_px[_SOME][..., 0]).sum())
        chance = _CHANCE / max(points, 1) ** 0.5

        def swapped() -> float:
            with suppress(CaptureError):
                return _likeness(there, here, self._matched(theirs, ours).second_px, 0 * aside)
            return 0.0  # nothing matches that way round

        # Over a small area the wrong order only shifts the texture, perhaps by nothing. So it can clear the order, by
        # fitting far better than the other, but otherwise the whole view decides.
        if whole and matched < swapped() + _CLEAR_LIKENESS + chance and (uncut := whole()):
            ours, theirs = self._directions(uncut)[0]
            self._require_right_order(ours, theirs, self._matched(ours, theirs).second_px)
        elif max(beside) >= max(matched + chance, _CLEAR_LIKENESS) and swapped() > max(beside) + _CLEAR_LIKENESS:
            raise CaptureError(
                f"The captures fit the rig better the other way round, so swap them. {self.stance}",
                Cause.RIG_CONTRADICTED,
            )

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


def _require_two_views(ours: Measurement, theirs: Measurement) -> None:
    """A copy of one capture, however it was saved, has the same phase in every pixel, and would make any part flat.

    Two cameras see that only of a surface that lies, all over the view, where their like pixels' rays cross.
    """
    if theirs.view not in (ours.view, View.whole(ours.view.sensor[::-1])):
        return
    window = theirs.view.window_for(ours.view, "second camera")
    gap = abs(ours.phase[_SOME] - theirs.phase[window][_SOME])
    doubt = 3 * np.hypot(ours.sigma[_SOME], theirs.sigma[window][_SOME])
    same = gap < doubt + _SAME_PX * np.hypot(*usual_slopes(ours.phase))
    if np.count_nonzero(same) > _SAME_SHARE * np.count_nonzero(np.isfinite(gap)):
        raise CaptureError(
            "Both cameras were given the same frames, or copies of them. "
            "Give the second camera's own capture as `--second`.",
            Cause.UNLIKE_CAPTURES,
        )


def _noise(view: Measurement) -> np.ndarray:
    """Before denoising, which gives back what it cannot tell from texture. A Gray code alone has only its cells."""
    return np.broadcast_to(view.raw.budget.size_of(Source.NOISE), view.sigma.shape) if view.raw else view.sigma


def _interpolated(budget: Budget) -> Budget:
    """Interpolation averages a few pixels, and so lowers an error that is alike over fewer."""
    shares = [1 + _BILINEAR_AREA_PX / (1 + 2 * np.pi * term.correlation_px**2) for term in budget]
    return Budget(
        tuple(replace(term, size=term.size * share**-0.5) for term, share in zip(budget, shares, strict=True))
    )


def _texture(view: Measurement) -> np.ndarray:
    """The contrast of marks a few pixels wide, which both cameras see alike. A mask's edge is no such mark."""
    light = np.where(view.flags == Flag.MASKED.value, NAN, np.nan_to_num(view.modulation))
    fine, wide = (blur_known(light, width) for width in (1, 4))
    return (fine - wide) / np.maximum(fine + wide, np.float32(1e-30))


def _likeness(here: np.ndarray, there: np.ndarray, places: np.ndarray, offset_px: np.ndarray) -> float:
    """The correlation of one texture with the other at these places."""
    ours, theirs = here[_SOME], resample(there, places[_SOME] + offset_px)
    both = np.isfinite(ours + theirs)
    ours, theirs = ours[both], theirs[both]
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1))
