"""`clearfringe watch`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from clearfringe.cli import options
from clearfringe.jobs.settings import Settings


@options.taking("channel", *options.PHASE, *options.LENGTHS, *options.DELIVERY)
def watch(
    source: Annotated[str, Argument(help="A folder that is being filled, a video, camera:N, or genicam:PRODUCER.cti.")],
    out: options.Out,
    settings: Settings,
    tolerance: Annotated[
        float, Option(min=0, help="The RMS phase error to reach before denoising, in radians.")
    ] = 0.05,
    stop: Annotated[
        Literal["error", "gamma", "gamma-minimum"],
        Option(help="Stop on the predicted error, or by one of the paper's rules."),
    ] = "error",
    gamma: Annotated[float, Option(min=0, max=1, help="The threshold for --stop gamma.")] = 0.1,
    timeout: Annotated[float, Option(min=0, help="Seconds after which to write the best result so far.")] = 600,
    show: Annotated[
        bool, Option("--show", help="Show a live page in the browser, served to this machine only.")
    ] = False,
) -> None:
    """Measure while frames arrive, with any steps at all, and stop when the phase is good enough."""
    from clearfringe import io, live, pipeline
    from clearfringe.cli import terminal, watching
    from clearfringe.jobs.single import Job

    rule = {"source": source, "stop": stop, "tolerance": tolerance, "gamma": gamma, "timeout": timeout}
    with terminal.working() as progress:
        job = Job(settings, progress)  # whatever can be refused is refused before the watch, not after it
        finishing = {"denoise": settings.denoise, "device": settings.device, **job.lengths}
        io.check_destination(out)
        mask = io.read_mask(settings.mask) if settings.mask else None
        run = live.Watch(live.Rule(stop, tolerance, gamma), mask, settings.channel)
        ending = watching.follow(run, source, timeout, show, progress)
        raw, capture = watching.harvest(run)
        result = pipeline.finish(raw.reversed() if settings.flip else raw, progress=progress, **finishing)
        notes, figures = watching.account(run, raw, ending)
        extra = {"live": figures} | ({"verdict": "inconclusive"} if ending and not job.tolerances else {})
        job.noted |= rule
        summary = job.deliver(Path(source).name, capture, result, out, notes, extra)
    terminal.conclude(summary, out, "inconclusive" if ending else "pass")
