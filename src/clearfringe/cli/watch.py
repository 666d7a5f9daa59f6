"""`clearfringe watch`."""

import sys
from pathlib import Path
from typing import Literal

from click import argument, command, option

from clearfringe.cli import options
from clearfringe.cli.values import SOURCE, Number, one_of
from clearfringe.jobs.settings import Settings


@options.taking(*options.READING, "saturation", *options.PHASE, *options.LENGTHS, *options.DELIVERY)
@command
@argument("source", type=SOURCE, help="A folder that is being filled, a video, camera:N, or genicam:PRODUCER.cti.")
@options.out
@option("--tolerance", type=Number(0), default=0.05, help="The RMS phase error to reach before denoising, in radians.")
@option(
    "--stop",
    type=one_of(["error", "gamma", "gamma-minimum"]),
    default="error",
    help="Stop on the predicted error, or on gamma, which says how unevenly the steps are spread.",
)
@option("--gamma", type=Number(0, 1), default=0.1, help="The threshold for --stop gamma.")
@option("--timeout", type=Number(0), default=600, help="Seconds after which to write the best result so far.")
@option(
    "--existing",
    type=one_of(["use", "skip"]),
    help="For files that are in the folder already. By default they are used, but give no pass.",
)
@option("--show", is_flag=True, help="Show a live page in the browser, served to this machine only.")
def watch(
    source: str,
    out: Path,
    settings: Settings,
    tolerance: float,
    stop: Literal["error", "gamma", "gamma-minimum"],
    gamma: float,
    timeout: float,
    existing: Literal["use", "skip"] | None,
    show: bool,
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
