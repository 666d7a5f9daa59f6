"""One capture, from its files to its result folder."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from clearfringe import io, pipeline
from clearfringe.io.listing import Source
from clearfringe.jobs.settings import Settings
from clearfringe.report import render_page, summarise
from clearfringe.report.findings import findings
from clearfringe.results import Capture, Measurement
from clearfringe.results.errors import located


class Job:
    """Settings with their files read, so that a fault in one shows before any capture is touched."""

    def __init__(self, settings: Settings, progress: pipeline.Progress = lambda stage: None) -> None:
        self.settings, self.progress = settings, progress
        self.noted = settings.plain()  # the settings as the summary tells them
        self.sequence = io.read_sequence(settings.sequence) if settings.sequence else None
        self.rig = io.read_rig(settings.rig) if settings.rig else None
        self.error = io.load(settings.subtract) if settings.subtract else None
        self.tolerances = io.read_tolerances(settings.tolerances) if settings.tolerances else None
        self.model = pipeline.denoiser(settings.denoise, settings.device)
        pipeline.check_reference(self.rig, bool(settings.reference))

    def run(self, source: Source, title: str, out: Path, extra: dict[str, Any] | None = None) -> dict[str, Any]:
        """Measure a capture into `out`, and return its summary."""
        io.check_destination(out)
        capture = self.read(source)
        return self.deliver(title, capture, self.measure(capture, **self.lengths), out, extra=extra)

    def read(self, source: Source) -> Capture:
        self.progress("Reading")
        return io.read_capture(source, sequence=self.sequence, **self.settings.reading())

    def measure(self, capture: Capture, **lengths: Any) -> Measurement:
        names = ("steps", "fringes", "denoise", "flip", "saturation", "device")
        mask = io.read_mask(self.settings.mask, capture.view) if self.settings.mask else None
        options = {name: getattr(self.settings, name) for name in names}
        return pipeline.measure(capture, mask=mask, progress=self.progress, **options, **lengths)

    @cached_property
    def lengths(self) -> dict[str, Any]:
        """The arguments that turn phase into millimetres. The reference is measured once, however many parts follow."""
        with located("the reference"):
            reference = self.settings.reference and self.measure(self.read(self.settings.reference))
        return {"rig": self.rig, "reference": reference, "subtract": self.error}

    def deliver(
        self,
        title: str,
        capture: Capture,
        result: Measurement,
        out: Path,
        notes: list[str] | None = None,
        extra: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Write a capture's result. `notes` go before the findings, and `extra` into the summary."""
        notes = [*(notes or []), *findings(result, self.settings.flip)]
        if capture.passed_over:
            notes.append(f"Not part of the series, and not used: {', '.join(capture.passed_over)}.")
        first = result.coding.groups[result.coding.finest].frames.start if result.coding else 0
        frame = capture.frames[first + np.isfinite(result.steps).argmax()]
        return self.write(title, result, capture.names, notes, out, frame, extra)

    def write(
        self,
        title: str,
        result: Measurement,
        inputs: list[str],
        notes: list[str],
        out: Path,
        frame: np.ndarray | None = None,
        extra: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        self.progress("Writing")
        judgement = self.tolerances.judge(result) if self.tolerances else None
        summary = summarise(result, inputs, notes, self.noted, judgement) | (extra or {})
        page = render_page(title, frame, result, summary) if self.settings.report else None
        return io.write_result(out, result, summary, page)
