"""`clearfringe watch`."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

from clearfringe.cli import options
from clearfringe.jobs.settings import Settings


@options.taking(*options.READING, "saturation", *options.PHASE, *options.LENGTHS, *options.DELIVERY)
def watch(
    source: Annotated[str, Argument(help="A folder that is being filled, a video, camera:N, or genicam:PRODUCER.cti.")],
    out: options.Out,
    settings: Settings,
    tolerance: Annotated[
        float, Option(min=0, help="The RMS phase error to reach before denoising, in radians.")
    ] = 0.05,
    stop: Annotated[
        Literal["error", "gamma", "gamma-minimum"],
        Option(help="Stop on the predicted error, or on gamma, which says how unevenly the steps are spread."),
    ] = "error",
    gamma: Annotated[float, Option(min=0, max=1, help="The threshold for --stop gamma.")] = 0.1,
    timeout: Annotated[float, Option(min=0, help="Seconds after which to write the best result so far.")] = 600,
    existing: Annotated[
        Literal["use", "skip"] | None,
        Option(help="For files that are in the folder already. By default they are used, but give no pass."),
    ] = None,
    show: Annotated[
        bool, Option("--show", help="Show a live page in the browser, served to this machine only.")
    ] = False,
) -> None:
    """Measure while frames arrive, with any steps at all, and stop when the phase is good enough."""
    from clearfringe.cli import terminal
    from clearfringe.jobs.single import Job
    from clearfringe.jobs.watching import run_watch
    from clearfringe.live import Rule

    def announce(address: str) -> None:
        import webbrowser

        terminal.say(f"Live view: {address}", error=True)
        if sys.stderr.isatty():
            webbrowser.open(address)

    with terminal.working(out) as progress, terminal.noting_ctrl_c() as interrupted:
        job, rule = Job(settings, progress), Rule(stop, tolerance, gamma)
        terminal.say(f"Watching {source}. Ctrl-C writes the best result so far.", error=True)
        summary = run_watch(job, source, out, rule, timeout, existing, interrupted.is_set, announce if show else None)
    terminal.conclude(summary, out)
