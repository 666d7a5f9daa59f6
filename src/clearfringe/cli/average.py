"""`clearfringe average`."""

from typing import Annotated

from typer import Argument, Option

from clearfringe.cli import options, values
from clearfringe.jobs.settings import Settings


@options.taking("model", "no_denoise", "device", "subtract", *options.DELIVERY)
def average(
    inputs: Annotated[
        list[str], Argument(metavar="RESULT...", help="Results, files of heights, or a folder of results.")
    ],
    out: options.Out,
    settings: Settings,
    no_register: Annotated[
        bool, Option("--no-register", help="Do not follow the part, as for an error that is fixed in the view.")
    ] = False,
    unit: options.Unit = None,
    pixel_mm: options.PixelSize = None,
) -> None:
    """Average results of one part, and write the mean with its sigma."""
    from clearfringe.cli import terminal
    from clearfringe.io.surfaces import Scale
    from clearfringe.jobs.averaging import run_average

    with terminal.working(out) as progress:
        summary = run_average(
            inputs, out, settings, not no_register, Scale(unit, values.pixel_size(pixel_mm)), progress
        )
    terminal.conclude(summary, out)
