"""The stages in order.

    Capture → phasors() → Phasors → phases() → Measurement → lengths() → Measurement with a Surface

`measure` goes all the way. `watch` enters with its own phasor, `train` leaves with the phasors, and `calibrate` with
the phases.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clearfringe import analysis, demodulation, unwrapping
from clearfringe.artefacts import remove_artefacts
from clearfringe.denoising import denoise_phasor
from clearfringe.geometry import Rig
from clearfringe.pipeline import findings
from clearfringe.pipeline.options import Options
from clearfringe.pipeline.phasors import Phasors, fused_exposures
from clearfringe.results import (
    Capture,
    CaptureError,
    Captures,
    Cause,
    Coding,
    Finding,
    Measurement,
    Phasor,
    Provenance,
    Sign,
    Surface,
    View,
)
from clearfringe.results.errors import located

Progress = Callable[[str], object]


@dataclass(frozen=True)
class Pipeline:
    options: Options
    progress: Progress = lambda stage: None

    def measure(self, captures: Captures) -> Measurement:
        self.options.check_reference(captures.reference is not None)
        self.options.check_second(captures.second is not None)
        part, reference = self.phases_of(captures.part), captures.reference
        if captures.second:
            sequence = captures.second.sequence or captures.part.sequence
            with located("the second camera"):
                part = self._with_second(part, replace(captures.second, sequence=sequence))
        if isinstance(reference, Capture):
            with located("the reference"):
                reference = self.phases_of(reference)
        return self.lengths(part, reference)

    def finish(self, raw: Phasor, reference: Measurement | None = None) -> Measurement:
        """The rest of the way, for a phasor that was demodulated elsewhere."""
        self.options.check_reference(reference is not None)
        self.options.check_second(False)
        self._check_view(raw.view)
        return self.lengths(self.phases([Phasors([self._admitted(raw, raw.view)])]), reference)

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

    def phases_of(self, capture: Capture) -> Measurement:
        result = replace(self.phases(self.phasors(capture)), provenance=Provenance(tuple(capture.names)))
        if capture.passed_over:
            result = result.noting(Finding(Cause.FILES_PASSED_OVER, {"files": capture.passed_over}))
        return result

    def phasors(self, capture: Capture) -> list[Phasors]:
        """Those of each coded direction, columns first."""
        codings, exposures = self.options.patterns.codings(capture), self.options.patterns.exposures
        self._check_view(capture.view)
        self.progress("Demodulating")
        demodulated = partial(self._demodulated, codings=codings, view=capture.view)
        if exposures == 1:
            return demodulated(capture.frames)
        return fused_exposures(np.split(capture.frames, exposures), demodulated)

    def _demodulated(self, frames: np.ndarray, codings: list[Coding], view: View) -> list[Phasors]:
        patterns, options = self.options.patterns, self.options.demodulation.within(view)
        if not codings:
            return [Phasors([self._admitted(demodulation.demodulate_steps(frames, patterns.steps, options), view)])]
        directions = []
        for coding in codings:
            groups = [self._admitted(raw, view) for raw in demodulation.demodulate_groups(frames, coding, options)]
            directions.append(Phasors(groups, coding, frames if coding.code else None))
        return directions

    def phases(self, directions: list[Phasors]) -> Measurement:
        directions = [self._without_artefacts(direction) for direction in directions]
        first, *rows = map(self._unwrapped, directions)
        found = findings.of_bench(directions[0].finest, directions[0].coding, self.options.flip)
        blanks = [finding for one in directions for finding in findings.of_dropped_frames(one.groups, one.coding)]
        result = replace(first, rows=rows[0] if rows else None)
        return result.noting(*directions[0].findings, *blanks, *found, *findings.of_pattern(first.phase_map))

    def lengths(self, result: Measurement, reference: Measurement | None = None) -> Measurement:
        """With the rig's surface, less any stored error, and with the findings on what the maps lack."""
        rig, error = self.options.rig, self.options.system_error
        if rig or error:
            self._require_sign(result, reference)
        if rig:
            self.progress("Finding heights")
            result = replace(result, surface=_surface(rig, result, reference))
        if error:
            result = analysis.subtract_error(result, error)
        return result.noting(*findings.of_maps(result))

    def _with_second(self, part: Measurement, capture: Capture) -> Measurement:
        assert self.options.priors.second_frame_px
        View.whole(self.options.priors.second_frame_px[::-1]).window_for(capture.view, "rig")
        second = replace(self, options=self.options.of_second_camera()).phases_of(capture)
        return replace(part, second=second, provenance=Provenance(part.provenance.inputs + second.provenance.inputs))

    def _admitted(self, raw: Phasor, view: View) -> Phasor:
        """Every raw phasor enters here, and gets its place on the sensor and the sign that was asked for."""
        return replace(raw.reversed() if self.options.flip else raw, view=view)

    def _without_artefacts(self, direction: Phasors) -> Phasors:
        """In the finest frequency. The others only count fringes."""
        finest = remove_artefacts(direction.finest, self.options.priors.laser)
        return direction._replace(groups=[finest if raw is direction.finest else raw for raw in direction.groups])

    def _denoised(self, raw: Phasor) -> Phasor:
        if not self.options.denoiser:
            return raw
        self.progress("Denoising")
        return denoise_phasor(raw, self.options.denoiser)

    def _unwrapped(self, direction: Phasors) -> Measurement:
        groups, coding, frames = direction.groups, direction.coding, direction.gray_frames
        raw, finest = direction.finest, self._denoised(direction.finest)
        if coding is None:
            self.progress("Unwrapping")
            return Measurement(finest, unwrapping.unwrap_phasor(finest), raw=raw)
        quiet = groups  # the coarse frequencies only count fringes, and seldom need denoising for that
        if unwrapping.is_too_noisy(coding, groups):
            quiet = [finest if group is raw else self._denoised(group) for group in groups]
        self.progress("Unwrapping")
        return Measurement(finest, unwrapping.unwrap_coded(frames, coding, groups, quiet, finest), raw=raw)

    def _check_view(self, view: View) -> None:
        if size := self.options.priors.frame_px:
            View.whole(size[::-1]).window_for(view, "rig")

    def _require_sign(self, result: Measurement, reference: Measurement | None) -> None:
        priors = self.options.priors
        if priors.states_sign:
            return
        for one in (result, result.rows, reference):
            if one and one.phasor.sign is Sign.UNKNOWN:
                raise CaptureError(
                    f"The steps wander back and forth, so hills cannot be told from valleys. {priors.sign_remedy}",
                    Cause.SIGN_UNKNOWN,
                )


def _surface(rig: Rig, result: Measurement, reference: Measurement | None) -> Surface:
    if datum := rig.datum(result, reference):
        result = replace(result, phase_map=unwrapping.count_from(datum, result.phase_map))
    return rig.surface(result)
