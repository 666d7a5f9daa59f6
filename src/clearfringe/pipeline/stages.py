"""The stages in order.

    Capture → phasors() → Phasors → phases() → Measurement → lengths() → Measurement with a Surface

`measure` goes all the way. `watch` enters with its own phasor, `train` leaves with the phasors, and `calibrate` with
the phases.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clearfringe import analysis, demodulation, unwrapping
from clearfringe.artefacts import remove_artefacts
from clearfringe.demodulation import DemodulationOptions
from clearfringe.demodulation.differences import difference, is_speckled
from clearfringe.denoising import Kind, denoise_phasor
from clearfringe.geometry import WholeView
from clearfringe.numerics.arrays import as_view
from clearfringe.pipeline import changes, findings
from clearfringe.pipeline.heights import with_surface
from clearfringe.pipeline.one_frame import OneFrame, is_refined
from clearfringe.pipeline.options import Options
from clearfringe.pipeline.phasors import Phasors, fused_exposures
from clearfringe.pipeline.requirements import require_frame_size, require_origin, require_sign, require_whole_cells
from clearfringe.pipeline.stripes import measured_stripes
from clearfringe.pipeline.wrapped import denoised_map, phasor_of_map
from clearfringe.results import (
    Capture,
    CaptureError,
    Captures,
    Cause,
    Coding,
    Finding,
    Frequencies,
    Measurement,
    Phases,
    Phasor,
    Provenance,
    View,
)
from clearfringe.results.errors import located

Progress = Callable[[str], object]


@dataclass(frozen=True)
class Pipeline:
    options: Options
    progress: Progress = lambda stage: None
    compared: bool = False  # whether a phase will only count from another, though no rig says so

    def measure(self, captures: Captures) -> Measurement:
        self.options.check_reference(captures.reference is not None)
        self.options.check_second(captures.second is not None)
        reference = captures.reference
        if isinstance(reference, Capture):
            with located("the reference"):
                reference = self.reference_from(reference)
        pipeline = self._following(reference, captures.part)
        if reference and not self.options.rig:
            return self.lengths(pipeline._change(captures.part, reference))
        assert not isinstance(reference, Phasor)
        part = pipeline.phases_of(captures.part)
        if second := captures.second:
            second = replace(second, sequence=second.sequence or captures.part.sequence)
            with located("the second camera"):
                part = self._with_second(part, second)
        if self.options.priors.needs_outline and self.options.demodulation.mask is not None:
            part = replace(part, unmasked=self._unmasked(captures.part))
        return self.lengths(part, reference, pipeline._whole_view(part, captures.part, second))

    def reference_from(self, capture: Capture) -> Measurement | Phasor:
        """A reference, as far as it can be measured by itself. An earlier state is subtracted while it is raw."""
        if self.options.rig or self.options.patterns.codings(capture):
            compared = replace(self, compared=True)
            plane = compared.phases_of(capture)
            settles_turns = self.options.priors.counts_from_plane and not plane.absolute
            whole = compared._whole_view(plane, capture)
            return (whole() if whole and settles_turns else None) or plane
        pipeline = self._with(OneFrame(speckle=None)) if self.options.one_frame else self
        state = pipeline.phasors(capture)[0]
        return (state if is_speckled(state.finest) else self._without_artefacts(state)).finest

    def finish(self, raw: Phasor, reference: Measurement | Phasor | None = None) -> Measurement:
        """The rest of the way, for a phasor that was demodulated elsewhere."""
        self.options.check_reference(reference is not None)
        self.options.check_second(False)
        require_frame_size(self.options.priors.frame_px, raw.view)
        directions = [Phasors([self._admitted(raw, raw.view)])]
        if reference and not self.options.rig:
            return self.lengths(self.phases(directions, _raw_of(reference)))
        assert not isinstance(reference, Phasor)
        return self.lengths(self.phases(directions), reference)

    def average(self, results: Iterable[Measurement], register: bool, names: Sequence[str] = ()) -> Measurement:
        """The mean of results, each less any stored error, and denoised once if they were."""
        self.progress("Averaging")
        if error := self.options.system_error:  # it is fixed in the view, so it goes before the part is followed
            results = (analysis.subtract_error(result, error) for result in results)
        mean = analysis.average(results, register, names)
        if self.options.denoiser and mean.was_denoised:
            detail = mean.detail()
            mean = mean.denoised(detail, self._denoised(detail))
        names = names or [f"result {number}" for number in range(1, len(mean.parts) + 1)]
        result = replace(mean.measurement(), provenance=Provenance(tuple(names), parts=mean.parts))
        return result.noting(*findings.of_average(mean.parts, names), *findings.of_maps(result))

    def phases_of(self, capture: Capture, before: Phasor | None = None) -> Measurement:
        codings = self.options.patterns.codings(capture)
        if codings and not codings[0].groups:
            result = self._of_stripes(capture, codings)
        else:
            result = self.phases(self.phasors(capture), before)
        result = replace(result, provenance=Provenance(tuple(capture.names)))
        if capture.passed_over:
            result = result.noting(Finding(Cause.FILES_PASSED_OVER, {"files": capture.passed_over}))
        return result

    def phasors(self, capture: Capture) -> list[Phasors]:
        """Those of each coded direction, columns first."""
        codings, exposures = self.options.patterns.codings(capture), self.options.patterns.exposures
        if codings and not codings[0].groups:
            raise CaptureError("A Gray code alone has no phasor. Give it to `measure`.", Cause.NO_FRINGES)
        require_frame_size(self.options.priors.frame_px, capture.view)
        self.progress("Demodulating")
        demodulated = partial(self._demodulated, codings=codings, view=capture.view)

        def fused(frames: np.ndarray) -> list[Phasors]:
            return demodulated(frames) if exposures == 1 else fused_exposures(np.split(frames, exposures), demodulated)

        directions, lone = fused(capture.frames), capture.lone_clipping
        if not lone or lone.rival.shape != capture.frames.shape or len(capture.frames) == 1:
            return directions
        with located("the colours, of which one clips"):
            rivals = fused(lone.rival)
        return [one.doubted(rival, lone.near) for one, rival in zip(directions, rivals, strict=True)]

    def _demodulated(self, frames: np.ndarray, codings: list[Coding], view: View) -> list[Phasors]:
        patterns, options = self.options.patterns, self.options.demodulation.within(view)
        if self.options.wrapped:
            return [Phasors([self._admitted(phasor_of_map(frames, as_view(options.mask, frames.shape[1:])), view)])]
        if not codings and len(frames) == 1:
            return [Phasors([self._admitted(self._of_one_frame(frames[0], options), view)])]
        if not codings:
            return [Phasors([self._admitted(demodulation.demodulate_steps(frames, patterns.steps, options), view)])]
        directions = []
        for coding in codings:
            groups = [self._admitted(raw, view) for raw in demodulation.demodulate_groups(frames, coding, options)]
            directions.append(Phasors(groups, coding, frames if coding.code else None))
        return directions

    def phases(self, directions: list[Phasors], before: Phasor | None = None) -> Measurement:
        """Denoised and unwrapped, or with an earlier state `before`, the change from that."""
        if before is None or not is_speckled(before):  # speckle would pass for artefacts, and then not cancel
            directions = [self._without_artefacts(direction) for direction in directions]
        first, *rows = map(self._unwrapped, directions) if before is None else [self._since(before, *directions)]
        found = findings.of_bench(directions[0].finest, directions[0].coding, self.options.flip, self.options.wrapped)
        blanks = [finding for one in directions for finding in findings.of_dropped_frames(one.groups, one.coding)]
        result = replace(first, rows=rows[0] if rows else None)
        pattern = () if self.compared or self.options.priors.needs_reference else findings.of_pattern(first)
        return result.noting(*directions[0].findings, *blanks, *found, *pattern)

    def lengths(
        self, result: Measurement, reference: Measurement | None = None, whole: WholeView | None = None
    ) -> Measurement:
        """With the rig's surface, less any stored error, and with the findings on what the maps lack."""
        rig, error = self.options.rig, self.options.system_error
        if rig or error:
            require_sign(self.options.priors, result, reference)
        if rig:
            require_origin(rig.priors, result, reference)
            self.progress("Finding heights")
            result = with_surface(rig, result, reference, whole)
            result = replace(result, findings=tuple(findings.for_rig(result.findings, rig.priors)))
        if error:
            result = analysis.subtract_error(result, error)
        return result.noting(*findings.of_maps(result))

    def _of_stripes(self, capture: Capture, codings: list[Coding]) -> Measurement:
        """A Gray code with no fringes, which needs none of the stages for phase."""
        require_frame_size(self.options.priors.frame_px, capture.view)
        for coding in codings:
            require_whole_cells(self.options.priors, coding)
        self.progress("Decoding")
        options = self.options.demodulation.within(capture.view)
        return measured_stripes(capture, codings, self.options.patterns.exposures, options)

    def _with_second(self, part: Measurement, capture: Capture) -> Measurement:
        require_frame_size(self.options.priors.second_frame_px, capture.view)
        second = replace(self, options=self.options.of_second_camera()).phases_of(capture)
        return replace(part, second=second, provenance=Provenance(part.provenance.inputs + second.provenance.inputs))

    def _following(self, reference: Measurement | Phasor | None, part: Capture) -> "Pipeline":
        """One frame is read as its reference was, and so gets the same sign."""
        if reference is None:
            return self
        phasor = reference if isinstance(reference, Phasor) else reference.phasor_for("A reference")
        single = phasor.steps is None and (isinstance(reference, Phasor) or not reference.phase_map.pattern)
        if single != (len(part.frames) == 1):
            raise CaptureError(
                "Of this capture and the reference, only one is a single frame. Was it cut short? Capture both alike.",
                Cause.UNLIKE_CAPTURES,
            )
        return self._with(OneFrame.like(phasor, self.options.flip)) if single and self.options.one_frame else self

    def _with(self, reading: OneFrame) -> "Pipeline":
        return replace(self, options=replace(self.options, one_frame=reading))

    def _of_one_frame(self, frame: np.ndarray, options: DemodulationOptions) -> Phasor:
        if not (self.options.one_frame and self.options.patterns.is_plain):
            raise CaptureError(
                "At least 3 frames are needed for phase steps, but there is only one. If it has carrier fringes, name "
                "the picture itself to `measure` with no steps, or give `batch` the option --each-frame.",
                Cause.TOO_FEW_FRAMES,
            )
        return self.options.one_frame.phasor(frame, options, self.options.denoiser)

    def _change(self, capture: Capture, reference: Measurement | Phasor) -> Measurement:
        if not self.options.patterns.codings(capture):
            return self.phases_of(capture, _raw_of(reference))
        if isinstance(reference, Phasor):
            raise CaptureError("The reference has no sequence of patterns. Capture both alike.", Cause.UNLIKE_CAPTURES)
        return changes.between_coded(replace(self, compared=True).phases_of(capture), reference)

    def _since(self, before: Phasor, after: Phasors) -> Measurement:
        return changes.counted_from_rest(self._unwrapped(Phasors([difference(after.finest, before)])))

    def _admitted(self, raw: Phasor, view: View) -> Phasor:
        """Every raw phasor enters here, and gets its place on the sensor and the sign that was asked for."""
        return replace(raw.reversed() if self.options.flip else raw, view=view)

    def _without_artefacts(self, direction: Phasors) -> Phasors:
        """In the finest frequency. The others only count fringes. A wrapped map has no contrast to show them."""
        if self.options.wrapped:
            return direction
        finest = remove_artefacts(direction.finest, self.options.priors.laser)
        return direction._replace(groups=[finest if raw is direction.finest else raw for raw in direction.groups])

    def _denoised(self, raw: Phasor) -> Phasor:
        if not self.options.denoiser or is_refined(raw):
            return raw
        self.progress("Denoising")
        denoised = denoised_map if self.options.wrapped else denoise_phasor
        return denoised(raw, self.options.denoiser.of_kind(Kind.PHASOR))

    def _unwrapped(self, direction: Phasors) -> Measurement:
        groups, coding, frames = direction.groups, direction.coding, direction.gray_frames
        raw, finest = direction.finest, self._denoised(direction.finest)
        if coding is None:
            self.progress("Unwrapping")
            return Measurement(finest, unwrapping.unwrap_phasor(finest), raw=None if raw.model else raw)
        quiet = groups  # the coarse frequencies only count fringes, and seldom need denoising for that
        if unwrapping.is_too_noisy(coding, groups):
            quiet = [finest if group is raw else self._denoised(group) for group in groups]
        self.progress("Unwrapping")
        frequencies = Frequencies(Phases.of(groups), Phases.of(quiet))
        compared = self.compared or self.options.priors.needs_reference
        if compared and not unwrapping.counts_alone(coding, frequencies, finest):
            phase_map = unwrapping.unwrap_for_reference(coding, finest)
        else:
            phase_map = unwrapping.unwrap_coded(coding, frequencies, finest, frames, raw)
        if compared or not phase_map.absolute:
            phase_map = replace(phase_map, frequencies=frequencies)
        return Measurement(finest, phase_map, raw=raw)

    def _unmasked(self, capture: Capture) -> Phasor | None:
        """None if the frames can be measured only within the mask."""
        with suppress(CaptureError):
            return self._without_mask().phasors(capture)[0].finest
        return None

    def _whole_view(self, chosen: Measurement, capture: Capture, second: Capture | None = None) -> WholeView | None:
        """Where a mask or a region may hide evidence, the way to measure without them, should a rig need to."""
        is_cut = self.options.demodulation.mask is not None or capture.read_uncut
        cut_second = second if second and second.read_uncut else None

        def measure() -> Measurement | None:
            with suppress(CaptureError):
                whole = self._without_mask().phases_of(capture.uncut()) if is_cut else chosen
                if cut_second:
                    return self._with_second(whole, cut_second.uncut())
                return replace(whole, second=chosen.second)
            return None

        return measure if is_cut or cut_second else None

    def _without_mask(self) -> "Pipeline":
        return replace(self, options=self.options.without_mask())


def _raw_of(state: Measurement | Phasor) -> Phasor:
    """A stored result may have kept only its denoised phasor."""
    return state if isinstance(state, Phasor) else state.raw or state.phasor_for("A reference")
