"""A live source, watched until its phase is good enough, and then written like any other result."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from clearfringe import io
from clearfringe.jobs.single import Job
from clearfringe.live import Reading, Rule, Watch, open_source, view
from clearfringe.results import Cause, Finding, Provenance, Summary
from clearfringe.results.provenance import Live


def run_watch(
    job: Job,
    source: str,
    out: Path,
    rule: Rule,
    timeout: float,
    interrupted: Callable[[], bool],
    announce: Callable[[str], object] | None,
) -> Summary:
    """With `announce`, the live page is served, and that gets its address."""
    settings, reference = job.settings, job.reference  # whatever can be refused is refused before the watch
    io.check_destination(out)
    reading = Reading(settings.frames, settings.region, settings.channel, settings.bayer)
    watch = Watch(rule, job.options.demodulation, reading)
    with ExitStack() as stack:
        arrivals = stack.enter_context(closing(open_source(source)))
        if announce:
            announce(stack.enter_context(view.serving(watch)))
        ending = watch.run(arrivals, timeout, interrupted, lambda watch: job.progress(view.status_line(watch)))

    raw, names = watch.result()
    gamma = watch.estimator.pca.gamma
    live = Live(not ending, raw.rms_sigma, gamma if np.isfinite(gamma) else None, dict(+watch.left_out))
    result = job.pipeline.finish(raw, reference)
    findings = (*_findings(rule, live, ending), *result.findings)
    result = replace(result, findings=findings, provenance=Provenance(tuple(names), live))
    told = settings.plain() | asdict(rule) | {"source": source, "timeout": timeout}
    return job.deliver(Path(source).name, result, out, watch.frame, told)


def _findings(rule: Rule, live: Live, ending: str | None) -> list[Finding]:
    goal = f"tolerance of {rule.tolerance:g} rad" if rule.stop == "error" else f"rule {rule.stop}"
    outcome = Finding(
        Cause.GOAL_MET if live.met else Cause.GOAL_MISSED, {"goal": goal, "ending": ending, "error": live.error}
    )
    left_out = (Finding(Cause.FRAMES_LEFT_OUT, {"count": n, "reason": reason}) for reason, n in live.left_out.items())
    return [outcome, *left_out]
