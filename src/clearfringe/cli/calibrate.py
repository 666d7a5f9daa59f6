"""`clearfringe calibrate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from clearfringe.cli import options, values
from clearfringe.jobs.settings import Settings

calibrate = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Make a rig file from captures of a plate or a board."
)

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="A folder or stack for each pose, or a folder of them.")
]
RigFile = Annotated[Path, Option("--out", "-o", dir_okay=False, help="The rig file to write.")]

_SHARED = ("frames", "dataset", "frame_axis", "channel", "bayer", *options.PATTERNS, *options.PHASE)


@calibrate.command(short_help="From a flat plate at known heights.")
@options.taking(*_SHARED)
def planes(
    inputs: Inputs,
    out: RigFile,
    heights_mm: Annotated[str, Option(metavar="LIST", help="The plate's height in each input, toward the camera.")],
    pixel_mm: Annotated[float, Option(min=1e-9, max=1e9, help="The size of a pixel at height 0.")],
    distance_mm: Annotated[float, Option(min=1e-9, help="From the camera to height 0, or inf if it is telecentric.")],
    settings: Settings,
    overwrite: options.Overwrite = False,
) -> None:
    """A per-pixel rig, from a flat plate at four or more known heights."""
    heights = values.numbers(heights_mm, "--heights-mm", "0,10,20,30")

    from clearfringe.cli import terminal
    from clearfringe.io.folder import check_new
    from clearfringe.jobs.calibration import calibrate_from_planes

    with terminal.working() as progress:
        check_new(out, overwrite)
        errors = calibrate_from_planes(inputs, out, settings, progress, heights, pixel_mm, distance_mm)
    terminal.say(f"{'Height, mm':>10}  {'Error, mm':>10}  Plane")
    for height, (name, error) in zip(heights, errors, strict=True):
        terminal.say(f"{height:>10g}  {error:>10.4f}  {name}")
    terminal.say(f"Wrote {out}, and its maps beside it.")


@calibrate.command(short_help="From a chessboard or a ChArUco board.")
@options.taking(*_SHARED)
def boards(
    inputs: Inputs,
    out: RigFile,
    squares: Annotated[str, Option(metavar="WxH", help="The board's squares across and down, like 12x9.")],
    square_mm: Annotated[float, Option(help="The side of a square, as measured on the board.")],
    settings: Settings,
    markers: Annotated[str | None, Option(metavar="NAME", help="A ChArUco board's dictionary, like 5X5_100.")] = None,
    marker_mm: Annotated[float | None, Option(help="The side of its markers.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """A camera-projector rig, from a chessboard or a ChArUco board in five or more poses."""
    across, down = values.whole_numbers(squares, "--squares", "12x9", 2)

    from clearfringe.cli import terminal
    from clearfringe.geometry import Board
    from clearfringe.io.folder import check_new
    from clearfringe.jobs.calibration import calibrate_from_boards

    with terminal.working() as progress:
        check_new(out, overwrite)
        board = Board((across, down), square_mm, markers, marker_mm)
        errors = calibrate_from_boards(inputs, out, settings, progress, board)
    terminal.say(f"{'Corners':>7}  {'Camera, px':>10}  {'Projector, px':>13}  Pose")
    for name, error in errors:
        terminal.say(f"{error.corners:>7}  {error.camera_px:>10.3f}  {error.projector_px:>13.3f}  {name}")
    terminal.say(f"Wrote {out}")
