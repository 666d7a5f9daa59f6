"""One capture, from its files to its result folder."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from clearfringe import io, report
from clearfringe.demodulation import DemodulationOptions
from clearfringe.io.inputs import note_inputs
from clearfringe.io.listing import Source
from clearfringe.io.masks import check_orientation
from clearfringe.jobs.settings import Settings
from clearfringe.pipeline import OneFrame, Options, Patterns, Pipeline, Progress, choose_denoiser
from clearfringe.report.privacy import without_folders
from clearfringe.results import Capture, CaptureError, Captures, Measurement, Phasor, Summary
from clearfringe.results.errors import located
from clearfringe.results.summary import Stamp


class Job:
    """Settings with their files read, so that a fault in one shows before any capture is touched."""

    def __init__(self, settings: Settings, progress: Progress = lambda stage: None) -> None:
        self.settings, self.progress = settings, progress
        if isinstance(settings.denoise, Path):
            note_inputs(settings.denoise)
        sequence = io.read_sequence(settings.sequence) if settings.sequence else None
        mask = io.read_mask(settings.mask) if settings.mask else None
        self.options = Options(
            patterns=Patterns(settings.steps, settings.fringes, sequence, settings.exposures),
            demodulation=DemodulationOptions(mask, settings.saturation),
            flip=settings.flip,
            denoiser=choose_denoiser(settings.denoise, settings.device),
            rig=io.read_rig(settings.rig) if settings.rig else None,
            system_error=io.load_any(settings.subtract) if settings.subtract else None,
            one_frame=OneFrame(settings.rising_deg) if settings.one_frame else None,
            wrapped=settings.wrapped,
        )
        self.options.check_reference(bool(settings.reference))
        self.options.check_second(bool(settings.second))
        self.pipeline = Pipeline(self.options, progress)
        self.tolerances = io.read_tolerances(settings.tolerances) if settings.tolerances else None

    def run(
        self, source: Source | Capture, title: str, out: Path, stamp: Stamp | None = None, second: Path | None = None
    ) -> Summary:
        """Measure a capture into `out`. A `second` camera's capture takes the place of the one in the settings."""
        io.check_destination(out)
        capture = source if isinstance(source, Capture) else self.read(source)
        result = self.pipeline.measure(Captures(capture, self.reference, self._read_second(second)))
        return self.deliver(title, result, out, self._finest_frame(capture, result), stamp=stamp)

    def read(self, source: Source, **choices: Any) -> Capture:
        """As the settings say, but for these choices."""
        self.progress("Reading")
        if self.settings.wrapped:
            if not isinstance(source, str | Path) or Path(source).is_dir():
                raise CaptureError("A wrapped phase is one map. Name its file.")
            return io.read_wrapped(Path(source), self.settings.turn, self.settings.region, self.settings.dataset)
        capture = io.read_capture(source, sequence=self.options.patterns.sequence, **self.settings.reading() | choices)
        if self.settings.mask:
            check_orientation(self.settings.mask, capture.view, capture.orientation)
        return capture

    def _read_second(self, source: Path | None) -> Capture | None:
        """All of its view, since a region is of the first camera's pixels."""
        if not (source := source or self.settings.second):
            return None
        choices = self.settings.reading() | {"region": None}
        return io.read_capture(source, sequence=self.options.patterns.sequence, **choices)

    @cached_property
    def reference(self) -> Measurement | Phasor | None:
        """It is measured once, however many parts follow."""
        if not self.settings.reference:
            return None
        with located("the reference"):
            return self.pipeline.reference_from(self.read(self.settings.reference))

    def deliver(
        self,
        title: str,
        result: Measurement,
        out: Path,
        frame: np.ndarray | None = None,
        settings: dict[str, Any] | None = None,
        stamp: Stamp | None = None,
    ) -> Summary:
        """Judge a result and write it. The page shows the `frame`, and the summary these `settings` or the job's."""
        self.progress("Writing")
        judgement = self.tolerances.judge(result) if self.tolerances else None
        summary = report.summarise(result, settings or self.settings.plain(), judgement, stamp)

        def page() -> str:
            return report.render_page(title, frame, result, without_folders(summary), judgement)

        return io.write_result(out, result, summary, page if self.settings.report else None)

    def _finest_frame(self, capture: Capture, result: Measurement) -> np.ndarray:
        """The first that was used of the finest fringes, or else a Gray pattern of middling width."""
        codings = self.options.patterns.codings(capture)
        if codings and (code := codings[0].code) and not codings[0].groups:
            return capture.frames[code.frames[len(code.frames) // 2]]
        first = codings[0].groups[codings[0].finest].frames.start if codings else 0
        return capture.frames[first if result.steps is None else first + np.isfinite(result.steps).argmax()]
