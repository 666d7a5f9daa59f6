"""`clearfringe export`."""

from pathlib import Path
from typing import Literal

from click import command, option

from clearfringe.cli import options, values


@command
@options.result
@option("--out", "-o", type=values.FILE, required=True, help=".ply, .stl, .xyz, .csv, .x3p, .dat, .gsf, .tif or .npz")
@option("--mesh", is_flag=True, help="Join a PLY's points into triangles.")
@options.remove
@options.unit
@options.pixel_mm
@options.overwrite
def export(
    result: Path,
    out: Path,
    mesh: bool,
    remove: Literal["level", "plane", "sphere"] | None,
    unit: str | None,
    pixel_mm: str | None,
    overwrite: bool,
) -> None:
    """Write a result's surface in another program's format."""
    from clearfringe import analysis, io
    from clearfringe.cli import terminal
    from clearfringe.io.exports import format_of
    from clearfringe.io.folder import check_new

    values.check_scale([result], unit, pixel_mm)
    with values.usage("--out"):
        format_of(out, mesh)
    with terminal.working():
        check_new(out, overwrite)
        surface = io.read_surface(result, unit=unit, pixel_mm=values.pixel_size(pixel_mm))
        if remove:
            surface = analysis.remove_form(surface, remove).facing_as(surface.facing)
        io.export(surface, out, mesh=mesh)
    terminal.say(f"Wrote {out}")
