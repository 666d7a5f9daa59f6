"""`clearfringe calibrate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from clearfringe.cli import options, values
from clearfringe.jobs.settings import Settings

if TYPE_CHECKING:
    from clearfringe.calibration import Calibration, Target

calibrate = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Make a rig file from captures of a plate or a board."
)

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="A folder or stack for each pose, or a folder of them.")
]
RigFile = Annotated[Path, Option("--out", "-o", dir_okay=False, help="The rig file to write.")]
Squares = Annotated[str | None, Option(metavar="WxH", help="A board's squares across and down, like 12x9.")]
SquareMm = Annotated[float | None, Option(help="The side of a square, as measured on the board.")]
Markers = Annotated[str | None, Option(metavar="NAME", help="A ChArUco board's dictionary, like 5X5_100.")]
MarkerMm = Annotated[float | None, Option(help="The side of its markers.")]
Circles = Annotated[str | None, Option(metavar="WxH", help="A grid's dots in a row, and its rows, like 10x7.")]
PitchMm = Annotated[float | None, Option(help="From one dot's centre to the next along a row, not diagonally.")]
Asymmetric = Annotated[bool, Option("--asymmetric", help="Every second row of dots is shifted by half the pitch.")]
MakeBoard = Callable[[], "Target"]

_SHARED = ("frames", "dataset", "frame_axis", "channel", "bayer", *options.PATTERNS, *options.PHASE)


def _board(
    squares: Squares = None,
    square_mm: SquareMm = None,
    markers: Markers = None,
    marker_mm: MarkerMm = None,
    circles: Circles = None,
    pitch_mm: PitchMm = None,
    asymmetric: Asymmetric = False,
) -> MakeBoard:
    """The board checks its sizes when it is made, which has to wait until the terminal can tell a refusal."""
    from clearfringe.calibration import Board, DotGrid

    if squares and square_mm is not None and not (circles or pitch_mm or asymmetric):
        across, down = values.whole_numbers(squares, "--squares", "12x9", 2)
        return partial(Board, (across, down), square_mm, markers, marker_mm)
    if circles and pitch_mm is not None and not (squares or square_mm or markers or marker_mm):
        across, down = values.whole_numbers(circles, "--circles", "10x7", 2)
        return partial(DotGrid, (across, down), pitch_mm, asymmetric)
    raise typer.BadParameter("describe the board by --squares and --square-mm, or by --circles and --pitch-mm")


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


@calibrate.command(short_help="A camera and a projector, from a board in several poses.")
@options.taking(*_SHARED)
@options.gathering("make_board", _board)
def boards(
    inputs: Inputs,
    out: RigFile,
    settings: Settings,
    make_board: MakeBoard,
    overwrite: options.Overwrite = False,
) -> None:
    """A camera-projector rig, from captures of a chessboard, a ChArUco board or a grid of dots in several poses."""
    from clearfringe.cli import terminal
    from clearfringe.io.folder import check_new
    from clearfringe.jobs.calibration import calibrate_from_boards, page_beside

    with terminal.working() as progress:
        board = make_board()
        check_new(out, overwrite)
        page = page_beside(out)
        found = calibrate_from_boards(inputs, out, settings, progress, board)
    _tell(found, out, page)


@calibrate.command(short_help="Two cameras, from pairs of pictures of a board.")
@options.taking("channel", "bayer")
@options.gathering("make_board", _board)
def cameras(
    first: Annotated[str, Argument(metavar="FIRST", help="The first camera's pictures: a folder or a quoted pattern.")],
    second: Annotated[str, Argument(metavar="SECOND", help="The second camera's, with the same numbers.")],
    out: RigFile,
    settings: Settings,
    make_board: MakeBoard,
    overwrite: options.Overwrite = False,
) -> None:
    """A rig of two cameras, from each one's plain pictures of a board in several poses."""
    from clearfringe.cli import terminal
    from clearfringe.io.folder import check_new
    from clearfringe.jobs.calibration import calibrate_from_pairs, page_beside

    with terminal.working() as progress:
        board = make_board()
        check_new(out, overwrite)
        page = page_beside(out)
        found = calibrate_from_pairs(first, second, out, settings, progress, board)
    _tell(found, out, page)


def _tell(found: "Calibration", out: Path, page: Path) -> None:
    from clearfringe.cli import terminal

    assert found.estimate
    partner = f"{found.kind.partner.capitalize()}, px"
    terminal.say(f"{'Marks':>5}  {'Camera, px':>10}  {partner}  Pose")
    for pose in found.poses:
        marks, camera_px, partner_px = pose.error
        figures = f"{marks:>5}  {camera_px:>10.3f}  {partner_px:>{len(partner)}.3f}".replace("nan", "  -")
        skipped = f", skipped. {pose.sighting.fault}" if pose.sighting.fault else ""
        terminal.say(f"{figures}  {pose.sighting.name}{skipped}")
    for remark in found.estimate.remarks:
        terminal.say(f"- {remark}")
    terminal.say(f"Wrote {out} and {page}")
