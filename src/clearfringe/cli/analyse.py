"""`clearfringe analyse` and `clearfringe export`, which work on a stored result's heights."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import BadParameter, Exit, Option

from clearfringe.cli import options, values

if TYPE_CHECKING:
    from clearfringe.results import Measurement, Surface

Remove = Annotated[
    Literal["level", "plane", "sphere"] | None, Option(help="Take heights from the form that fits best.")
]


def analyse(
    result: options.Result,
    remove: Remove = None,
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

    import numpy as np

    from clearfringe import analysis, io
    from clearfringe.analysis.polynomials import CONVENTION
    from clearfringe.cli import terminal

    lines, judgement = [], None
    with terminal.working():
        stored, surface = _heights(result)
        (unit, scale), (top, lower) = surface.unit, (surface.view.mask(box) if box else None for box in boxes)
        shown = analysis.remove_form(surface, remove, top) if remove else surface
        if line:
            rows = np.column_stack(analysis.profile(shown, (line[0], line[1]), (line[2], line[3])))
            lines += [
                "distance_mm,z_mm,sigma_mm",
                *(",".join(f"{x:.7g}".replace("nan", "") for x in row) for row in rows),
            ]
        else:
            found = analysis.statistics(shown, top)
            lengths = {
                "PV": found.pv_mm,
                "PV, trimmed": found.trimmed_pv_mm,
                "RMS (Sq)": found.rms_mm,
                "Sa": found.sa_mm,
            }
            lines += [f"{name:14}{scale * mm:.5g} {unit}" for name, mm in (lengths | {"Sigma": found.sigma_mm}).items()]
            lines += [f"{'Strehl':14}{found.strehl:.3f}"] if found.strehl is not None else []
            if remove == "sphere":
                sphere = analysis.fit_form(surface, "sphere", top)
                lines.append(
                    "{:14}{:.6g} mm, about ({:.6g}, {:.6g}, {:.6g})".format(
                        "Radius", sphere.radius_mm, *sphere.centre_mm
                    )
                )
            if top is not None and lower is not None:
                height, sigma = analysis.step_height(surface, top, lower)
                lines.append(f"{'Step':14}{scale * height:.5g} {unit}, sigma {scale * sigma:.2g}")
            if zernike:
                terms = analysis.zernike(shown, max(zernike, 37), top)[:zernike]
                lines += [
                    f"Zernike terms in nm: {CONVENTION}",
                    *("{:>4} {:26}{:>10.1f}".format(*term) for term in terms),
                ]
        judgement = io.read_tolerances(tolerances).judge(stored) if tolerances else None
    for text in lines:
        terminal.say(text)
    if judgement:
        terminal.pronounce(judgement.verdict, [outcome._asdict() for outcome in judgement.outcomes])
        raise Exit(terminal.exit_status(judgement.verdict))


def export(
    result: options.Result,
    out: Annotated[Path, Option("--out", "-o", dir_okay=False, help="A .ply, .x3p, .gsf, .tif or .npz file.")],
    mesh: Annotated[bool, Option("--mesh", help="Join a PLY's points into triangles.")] = False,
    remove: Remove = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a result's surface in another program's format."""
    from clearfringe import analysis, io
    from clearfringe.cli import terminal
    from clearfringe.io.folder import check_new

    with terminal.working():
        check_new(out, overwrite)
        surface = _heights(result)[1]
        io.export(analysis.remove_form(surface, remove) if remove else surface, out, mesh=mesh)
    terminal.say(f"Wrote {out}")


def _heights(folder: Path) -> tuple["Measurement", "Surface"]:
    from clearfringe import io
    from clearfringe.results import CaptureError

    stored = io.load(folder)
    if not stored.surface:
        raise CaptureError(f"{folder} holds phase but no heights. Measure again with --rig.")
    return stored, stored.surface
