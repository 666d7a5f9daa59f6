"""`clearfringe export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from clearfringe.cli import options, values


def export(
    result: options.Result,
    out: Annotated[
        Path, Option("--out", "-o", dir_okay=False, help=".ply, .stl, .xyz, .csv, .x3p, .dat, .gsf, .tif or .npz")
    ],
    mesh: Annotated[bool, Option("--mesh", help="Join a PLY's points into triangles.")] = False,
    remove: options.Remove = None,
    unit: options.Unit = None,
    pixel_mm: options.PixelSize = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a result's surface in another program's format."""
    from clearfringe import analysis, io
    from clearfringe.cli import terminal
    from clearfringe.io.folder import check_new

    with terminal.working():
        check_new(out, overwrite)
        surface = io.read_surface(result, unit=unit, pixel_mm=values.pixel_size(pixel_mm))
        if remove:
            surface = analysis.remove_form(surface, remove).facing_as(surface.facing)
        io.export(surface, out, mesh=mesh)
    terminal.say(f"Wrote {out}")
