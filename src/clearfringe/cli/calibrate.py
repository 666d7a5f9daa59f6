"""`clearfringe calibrate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from click import BadParameter, Group, Option, argument, option

from clearfringe.cli import options, values
from clearfringe.cli.values import FILE, Number
from clearfringe.jobs.settings import Settings

if TYPE_CHECKING:
    from clearfringe.calibration import Calibration, Target

calibrate = Group("calibrate", help="Make a rig file from captures of a plate or a board.")

_inputs = options.inputs("A folder or stack for each pose, or a folder of them.")
_rig_file = option("--out", "-o", type=FILE, required=True, help="The rig file to write.")
_SHARED = ("frames", "dataset", "frame_axis", "channel", "bayer", *options.PATTERNS, *options.PHASE)
_BOARD = [
    Option(["--squares"], metavar="WxH", help="A board's squares across and down, like 12x9."),
    Option(["--square-mm"], type=float, help="The side of a square, as measured on the board."),
    Option(["--markers"], metavar="NAME", help="A ChArUco board's dictionary, like 5X5_100."),
    Option(["--marker-mm"], type=float, help="The side of its markers."),
    Option(["--circles"], metavar="WxH", help="A grid's dots in a row, and its rows, like 10x7."),
    Option(["--pitch-mm"], type=float, help="From one dot's centre to the next along a row, not diagonally."),
    Option(["--asymmetric"], is_flag=True, help="Every second row of dots is shifted by half the pitch."),
]


def _board(
    squares: str | None,
    square_mm: float | None,
    markers: str | None,
    marker_mm: float | None,
    circles: str | None,
    pitch_mm: float | None,
    asymmetric: bool,
) -> "Target":
    from clearfringe.calibration import Board, DotGrid

    if squares and square_mm is not None and not (circles or pitch_mm or asymmetric):
        across, down = values.whole_numbers(squares, "--squares", "12x9", 2)
        with values.usage():
            return Board((across, down), square_mm, markers, marker_mm)
    if circles and pitch_mm is not None and not (squares or square_mm or markers or marker_mm):
        across, down = values.whole_numbers(circles, "--circles", "10x7", 2)
        with values.usage():
            return DotGrid((across, down), pitch_mm, asymmetric)
    raise BadParameter("describe the board by --squares and --square-mm, or by --circles and --pitch-mm")


@options.taking(*_SHARED)
@calibrate.command(short_help="From a flat plate at known heights.")
@_inputs
@_rig_file
@option("--heights-mm", required=True, metavar="LIST", help="The plate's height in each input, toward the camera.")
@option("--pixel-mm", type=Number(1e-9, 1e9), required=True, help="The size of a pixel at height 0.")
@option(
    "--distance-mm", type=Number(1e-9), required=True, help="From the camera to height 0, or inf if it is telecentric."
)
@options.overwrite
def planes(
    inputs: Sequence[str],
    out: Path,
    heights_mm: str,
    pixel_mm: float,
    distance_mm: float,
    settings: Settings,
    overwrite: bool,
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


@options.taking(*_SHARED)
@options.gathering("board", _board, _BOARD)
@calibrate.command(short_help="A camera and a projector, from a board in several poses.")
@_inputs
@_rig_file
@options.overwrite
def boards(inputs: Sequence[str], out: Path, settings: Settings, board: "Target", overwrite: bool) -> None:
    """A camera-projector rig, from captures of a chessboard, a ChArUco board or a grid of dots in several poses."""
    from clearfringe.cli import terminal
    from clearfringe.io.folder import check_new
    from clearfringe.jobs.calibration import calibrate_from_boards, page_beside

    with terminal.working() as progress:
        check_new(out, overwrite)
        page = page_beside(out)
        found = calibrate_from_boards(inputs, out, settings, progress, board)
    _tell(found, out, page)


@options.taking("channel", "bayer")
@options.gathering("board", _board, _BOARD)
@calibrate.command(short_help="Two cameras, from pairs of pictures of a board.")
@argument("first", help="The first camera's pictures: a folder or a quoted pattern.")
@argument("second", help="The second camera's, with the same numbers.")
@_rig_file
@options.overwrite
def cameras(first: str, second: str, out: Path, settings: Settings, board: "Target", overwrite: bool) -> None:
    """A rig of two cameras, from each one's plain pictures of a board in several poses."""
    from clearfringe.cli import terminal
    from clearfringe.io.folder import check_new
    from clearfringe.jobs.calibration import calibrate_from_pairs, page_beside

    with terminal.working() as progress:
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
