"""`clearfringe batch`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from click import BadParameter, IntRange, command, option
from click.exceptions import Exit

from clearfringe.cli import options
from clearfringe.jobs.settings import Settings


@options.taking(*options.MEASURING)
@command
@options.inputs("Captures' folders or stacks, patterns, or a folder of them.")
@options.out
@option("--each-frame", is_flag=True, help="Measure every picture, or every frame of a video, by itself.")
@option("--workers", type=IntRange(1, 1024), metavar="COUNT", help="Processes on this machine. By default, one a core.")
@option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster instead.")
def batch(
    inputs: Sequence[str], out: Path, settings: Settings, each_frame: bool, workers: int | None, scheduler: str | None
) -> None:
    """Measure many captures, each into its own folder, with one table. Run the same command again to resume."""
    from clearfringe.cli import terminal
    from clearfringe.jobs import table
    from clearfringe.jobs.batch import run_batch

    if each_frame and (settings.steps != "auto" or settings.fringes or settings.sequence or settings.exposures > 1):
        raise BadParameter("a single frame has no steps, fringes, sequence or exposures", param_hint="--each-frame")
    settings = replace(settings, one_frame=each_frame)
    with terminal.working() as progress:
        verdicts, runs, left_out = run_batch(inputs, out, settings, workers, scheduler, progress)
    listed = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    terminal.say(f"Captures: {listed}. Already up to date: {runs['kept']} of {runs.total()}.")
    for path in left_out:
        terminal.say(f"Left out, as no capture: {path}")
    if runs["failed"]:
        terminal.say("The table and the page give the cause for each capture that could not be measured.")
    terminal.say(f"Wrote {' and '.join(str(out / name) for name in table.FILES)}")
    raise Exit(terminal.exit_status(*verdicts))
