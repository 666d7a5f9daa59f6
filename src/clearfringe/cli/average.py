"""`clearfringe average`."""

from collections.abc import Sequence
from pathlib import Path

from click import command, option

from clearfringe.cli import options, values
from clearfringe.jobs.settings import Settings


@options.taking("model", "no_denoise", "device", "subtract", *options.DELIVERY)
@command
@options.inputs("Results, files of heights, or a folder of results.", "RESULT...")
@options.out
@option("--no-register", is_flag=True, help="Do not follow the part, as for an error that is fixed in the view.")
@options.unit
@options.pixel_mm
def average(
    inputs: Sequence[str], out: Path, settings: Settings, no_register: bool, unit: str | None, pixel_mm: str | None
) -> None:
    """Average results of one part, and write the mean with its sigma."""
    values.check_scale(inputs, unit, pixel_mm)

    from clearfringe.cli import terminal
    from clearfringe.io.surfaces import Scale
    from clearfringe.jobs.averaging import run_average

    with terminal.working(out) as progress:
        summary = run_average(
            inputs, out, settings, not no_register, Scale(unit, values.pixel_size(pixel_mm)), progress
        )
    terminal.conclude(summary, out)
