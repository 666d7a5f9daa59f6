"""Two calibrated cameras. The projector only paints the part with phase, so it needs no calibration."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from clearfringe.geometry.lens import Lens
from clearfringe.geometry.marks import STRIDE, Marks
from clearfringe.geometry.matching import Eye, match, resample, usual_slopes
from clearfringe.geometry.projection import shadow_rim
from clearfringe.geometry.rig import Priors, WholeView
from clearfringe.geometry.stereo import Stereo, absolute_pattern, checked_across
from clearfringe.numerics.trig import NAN
from clearfringe.results import Budget, CaptureError, Cause, Flag, Measurement, Source, Surface, View
from clearfringe.results.flags import flagged

_SAME_PX, _SAME_SHARE = 0.05, 0.99  # beyond three sigma, and of the pixels: compression spoils the rest
_SOME = np.s_[::STRIDE, ::STRIDE]
_BILINEAR_AREA_PX = 2 * np.pi / 3  # 4π times its variance of 1/6 along an axis


class TwoCameras(Stereo, frozen=True, tag="two-cameras"):
    second_camera: Lens
    glossy: bool = False  # whether the parts' shading changes with the angle of view, and so cannot check a match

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
        eyes, marks = self._eyes(ours, theirs), Marks.of(ours, theirs)
        points, mm_a_radian, second_px = match(*eyes, self.partner_mm)
        self._require_right_order(*eyes, marks, whole)
        if not self.glossy and marks.contradict(second_px[_SOME]):
            raise CaptureError(
                "Where the two cameras see the same phase, they see different marks on the part. Check that both "
                "captures are of this part in one place, that neither is flipped, and that the calibration is theirs. "
                "If the part has a sheen that each camera sees otherwise, give the rig `glossy = true`.",
                Cause.UNLIKE_CAPTURES,
            )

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

    def _eyes(self, ours: Measurement, theirs: Measurement) -> tuple[Eye, Eye]:
        first = Eye(self.camera, ours.view.region, ours.phase, ours.sigma, _noise(ours), np.eye(3))
        lit = np.where(shadow_rim(theirs.phasor), NAN, theirs.phase)
        second = Eye(self.second_camera, theirs.view.region, lit, theirs.sigma, _noise(theirs), np.array(self.rotation))
        return first, second

    def _require_right_order(self, first: Eye, second: Eye, marks: Marks, whole: WholeView | None) -> None:
        """Swapped captures match too, and give the part inside out. But its marks then lie beside the matches."""
        if self.camera.size_px != self.second_camera.size_px:
            return
        given = _sparse_matches(first, second, self.partner_mm)
        exchanged = first._replace(lens=second.lens), second._replace(lens=first.lens, rotation=second.rotation.T)
        swapped = _sparse_matches(*exchanged, np.array(self.translation_mm))
        # Over a small area the wrong order only shifts the marks, perhaps by nothing. So it can clear the order, by
        # fitting far better than the other, but otherwise the whole view decides.
        if whole and not marks.prefer(given, swapped) and (uncut := whole()):
            views = self._directions(uncut)[0]
            self._require_right_order(*self._eyes(*views), Marks.of(*views), None)
        elif marks.prefer(swapped, given):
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


def _sparse_matches(first: Eye, second: Eye, second_centre_mm: np.ndarray) -> np.ndarray:
    """In the second camera's pixels, for the points at which marks are compared."""
    first, second = first.thinned(STRIDE), second.thinned(STRIDE)
    with suppress(CaptureError):
        return STRIDE * match(first, second, second_centre_mm).second_px
    return np.full((*first.phase.shape, 2), NAN)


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
