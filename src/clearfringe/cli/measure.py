"""`clearfringe measure`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from click import command, option

from clearfringe.cli import options
from clearfringe.jobs.settings import Settings


@options.taking(*options.MEASURING)
@command
@options.inputs("A folder, a pattern, a stack, or files in order.")
@options.out
@option("--wrapped", is_flag=True, help="The input is a wrapped phase map.")
@options.turn
def measure(inputs: Sequence[str], out: Path, settings: Settings, wrapped: bool, turn: float | None) -> None:
    """Measure a capture: find the steps, denoise, unwrap, and write the maps and a report."""
    from clearfringe.cli import terminal
    from clearfringe.jobs.single import Job
    from clearfringe.report.naming import part_name

    source = Path(inputs[0]).expanduser().resolve()
    title = part_name(source if len(inputs) == 1 and source.exists() else source.parent)
    # A folder or a pattern that yields one picture is more likely a capture that was cut short.
    chosen = settings.frames is not None and settings.frames[0] == settings.frames[1]
    wrapped = wrapped or turn is not None
    settings = replace(settings, one_frame=(source.is_file() or chosen) and not wrapped, wrapped=wrapped, turn=turn)
    with terminal.working(out) as progress:
        summary = Job(settings, progress).run(inputs[0] if len(inputs) == 1 else inputs, title, out)
    terminal.conclude(summary, out)
