"""A live source, watched until its phase is good enough, and then written like any other result."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

import numpy as np

from clearfringe import io
from clearfringe.io.masks import check_orientation
from clearfringe.jobs.single import Job
from clearfringe.live import Reading, Rule, Watch, open_source
from clearfringe.live.server import serving
from clearfringe.live.sources import Source
from clearfringe.live.view import LivePage, status_line
from clearfringe.report.naming import part_name
from clearfringe.results import CaptureError, Cause, Finding, Measurement, Provenance, Summary, View
from clearfringe.results.provenance import Live


def run_watch(
    job: Job,
    source: str,
    out: Path,
    rule: Rule,
    timeout: float,
    existing: Literal["use", "skip"] | None,
    interrupted: Callable[[], bool],
    announce: Callable[[str], object] | None,
) -> Summary:
    """With `announce`, the live page is served, and that gets its address.

    `existing` says what to do with the files that a folder already holds. By default they are used, but give no pass.
    """
    settings, _ = job.settings, job.reference  # whatever can be refused is refused before the watch
    io.check_destination(out)
    if job.options.priors.counts_from_plane:
        raise CaptureError(
            "A watch starts at any step, and heights over a plane count from the first, so they would all be shifted. "
            "Save one whole cycle of steps, and give it to `clearfringe measure`.",
            Cause.ORIGIN_UNKNOWN,
        )
    reading = Reading(settings.frames, settings.region, settings.channel, settings.bayer, settings.saturation)
    watch = Watch(rule, job.options.demodulation, reading)
    unvouched: set[str] = set()

    def vetted(arrivals: Source) -> Source:
        for arrival in arrivals:
            if arrival and arrival.existing and existing == "skip":
                continue
            if arrival and arrival.existing and existing is None:
                unvouched.add(arrival.name)
            if arrival and arrival.pixels is not None and settings.mask and not watch.names:
                sensor = View.whole(arrival.pixels.shape[:2])
                check_orientation(
                    settings.mask, sensor._replace(region=settings.region or sensor.region), arrival.orientation
                )
            yield arrival

    title = part_name(Path(source)) if Path(source).exists() else Path(source).name
    page = LivePage(watch, title)
    with ExitStack() as stack:
        with closing(open_source(source, dataset=settings.dataset, frame_axis=settings.frame_axis)) as arrivals:
            if announce:
                announce(stack.enter_context(serving(page)))
            ending = watch.run(vetted(arrivals), timeout, interrupted, lambda watch: job.progress(status_line(watch)))
        page.end(ending or "its goal was met")
        result = _result(job, watch, ending, unvouched)
        told = settings.plain() | asdict(rule) | {"source": source, "timeout": timeout}
        summary = job.deliver(title, result, out, watch.frame, told)
        page.conclude(summary, out)
    return summary


def _result(job: Job, watch: Watch, ending: str | None, unvouched: set[str]) -> Measurement:
    raw, names = watch.result()
    errors = tuple(_finite(error) for _, error, _ in watch.curves)
    gammas = tuple(_finite(gamma) for _, _, gamma in watch.curves)
    old = sum(name in unvouched for name in names)
    live = Live(not ending, raw.rms_sigma, gammas[-1], dict(+watch.left_out), old, gammas, errors)
    result = job.pipeline.finish(raw, job.reference)
    findings = (*_findings(watch.rule, live, ending, len(names)), *result.findings)
    return replace(result, findings=findings, provenance=Provenance(tuple(names), live))


def _finite(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if np.isfinite(value) else None


def _findings(rule: Rule, live: Live, ending: str | None, frames: int) -> list[Finding]:
    goal = f"tolerance of {rule.tolerance:g} rad" if rule.stop == "error" else f"rule {rule.stop}"
    outcome = Finding(
        Cause.GOAL_MET if live.met else Cause.GOAL_MISSED, {"goal": goal, "ending": ending, "error": live.error}
    )
    left_out = (Finding(Cause.FRAMES_LEFT_OUT, {"count": n, "reason": reason}) for reason, n in live.left_out.items())
    old = [Finding(Cause.EXISTING_FILES, {"count": live.unvouched, "total": frames})] if live.unvouched else []
    return [outcome, *old, *left_out]
