"""`clearfringe export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from clearfringe.cli import options


def export(
    result: options.Result,
    out: Annotated[Path, Option("--out", "-o", dir_okay=False, help=".ply, .stl, .xyz, .x3p, .gsf, .tif or .npz")],
    mesh: Annotated[bool, Option("--mesh", help="Join a PLY's points into triangles.")] = False,
    remove: options.Remove = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a result's surface in another program's format."""
    from clearfringe import analysis, io
    from clearfringe.cli import terminal
    from clearfringe.io.folder import check_new
    from clearfringe.io.loading import load_with_heights

    with terminal.working():
        check_new(out, overwrite)
        surface = load_with_heights(result)[1]
        if remove:
            surface = analysis.remove_form(surface, remove).facing_as(surface.facing)
        io.export(surface, out, mesh=mesh)
    terminal.say(f"Wrote {out}")
