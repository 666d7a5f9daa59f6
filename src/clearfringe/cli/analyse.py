"""`clearfringe analyse`."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Exit, Option

from clearfringe.cli import options, values


def analyse(
    result: options.Result,
    remove: options.Remove = None,
    region: Annotated[str | None, Option(metavar="X,Y,W,H", help="Use only this rectangle of the sensor.")] = None,
    base: Annotated[str | None, Option(metavar="X,Y,W,H", help="Give the region's step height over this one.")] = None,
    zernike: Annotated[int | None, Option(metavar="TERMS", min=1, help="List this many Zernike terms.")] = None,
    profile: Annotated[str | None, Option(metavar="X,Y,X,Y", help="Print the heights along this line, as CSV.")] = None,
    tolerances: Annotated[Path | None, Option(metavar="FILE", help="Pass or fail the part by these checks.")] = None,
) -> None:
    """Figures from a result's heights: PV, RMS, Sa, Strehl, a radius, a step, Zernike terms or a profile."""
    boxes = [text and values.region(text, name) for name, text in (("--region", region), ("--base", base))]
    line = profile and values.numbers(profile, "--profile", "10,240,630,240", 4)
    if base and not region:
        raise BadParameter("a step also needs its top as --region", param_hint="--base")

    from clearfringe import analysis, io
    from clearfringe.cli import terminal
    from clearfringe.io.loading import load_with_heights
    from clearfringe.report import readout

    with terminal.working():
        stored, surface = load_with_heights(result)
        top, lower = (surface.view.mask(box) if box else None for box in boxes)
        shown = analysis.remove_form(surface, remove, top) if remove else surface
        lines = readout.statistics(shown, top)
        if remove == "sphere":
            lines += readout.sphere(surface, top)
        if top is not None and lower is not None:
            lines += readout.step(surface, top, lower)
        if zernike:
            lines += readout.zernike(shown, zernike, top)
        if line:
            lines = readout.profile(shown, (line[0], line[1]), (line[2], line[3]))
        judgement = io.read_tolerances(tolerances).judge(stored) if tolerances else None
    for text in lines:
        terminal.say(text)
    if judgement:
        terminal.pronounce(judgement.verdict, judgement.outcomes)
        raise Exit(terminal.exit_status(judgement.verdict))
