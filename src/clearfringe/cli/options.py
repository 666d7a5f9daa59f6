"""The options that several commands share, each defined once."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from click import BadParameter, Command, IntRange, Option, argument, option

from clearfringe.cli import values
from clearfringe.cli.values import FOLDER, PATH, Number, one_of
from clearfringe.jobs.settings import Settings

out = option("--out", "-o", type=FOLDER, required=True, help="The folder for the results.")
overwrite = option("--overwrite", is_flag=True, help="Replace an output file that exists.")
remove = option(
    "--remove", type=one_of(["level", "plane", "sphere"]), help="Take heights from the form that fits best."
)
result = argument("result", type=PATH, help="A result's folder, or a file of heights.")
unit = option("--unit", type=one_of(["m", "cm", "mm", "um", "nm"]), help="Of a file of heights that states none.")
pixel_mm = option("--pixel-mm", metavar="SIZE", help="Or ACROSS,DOWN, for a file of heights that states none.")
turn = option(
    "--turn",
    type=Number(1e-9, 1e12),
    metavar="LEVELS",
    help="One turn in a wrapped map's levels, if its range leaves that open.",
)

READING = ("frames", "region", "dataset", "frame_axis", "channel", "bayer")
PATTERNS = ("steps", "fringes", "sequence", "exposures", "saturation")
PHASE = ("flip", "mask", "model", "no_denoise", "device")
LENGTHS = ("rig", "reference", "subtract")
DELIVERY = ("tolerances", "no_report")
MEASURING = (*READING, *PATTERNS, *PHASE, *LENGTHS, "second", *DELIVERY)

_SETTINGS = [
    Option(
        ["--steps"],
        default="auto",
        metavar="ANGLES",
        help="auto, equal, radians (0,1.57,3.14) or degrees (0,90,180deg).",
    ),
    Option(["--fringes"], metavar="COUNTS", help="For equal groups of frames, each one's fringes, like 1,8,64."),
    Option(
        ["--sequence"],
        type=PATH,
        metavar="FILE",
        help="What was projected. By default, sequence.toml beside the frames.",
    ),
    Option(
        ["--exposures"],
        type=IntRange(1),
        default=1,
        metavar="COUNT",
        help="The patterns were taken this often, each time at another exposure.",
    ),
    Option(["--rig"], type=PATH, metavar="FILE", help="The geometry that turns phase into millimetres."),
    Option(
        ["--reference"], type=PATH, metavar="INPUT", help="The bare plane of a crossed-axes rig, or an earlier state."
    ),
    Option(["--second"], type=PATH, metavar="INPUT", help="The second camera's frames, for a rig of two cameras."),
    Option(["--subtract"], type=PATH, metavar="RESULT", help="Take out this stored system error."),
    Option(["--tolerances"], type=PATH, metavar="FILE", help="Pass or fail the part by these checks."),
    Option(["--no-report"], is_flag=True, help="Do not write report.html."),
    Option(["--flip"], is_flag=True, help="Reverse the sign of the phase."),
    Option(["--mask"], type=PATH, metavar="FILE", help="An image that is white where to measure."),
    Option(["--model", "--denoise"], type=PATH, metavar="FILE", help="Denoise with this model."),
    Option(["--no-denoise"], is_flag=True, help="Do not denoise."),
    Option(["--device"], default="cpu", metavar="NAME", help="cpu, or cuda or cuda:N to run the network on a GPU."),
    Option(["--saturation"], type=float, metavar="LEVEL", help="The level at which the camera clips."),
    Option(["--frames"], metavar="FIRST-LAST", help="Use only these frames, counted from 1."),
    Option(["--region"], metavar="X,Y,W,H", help="Use only this rectangle."),
    Option(["--dataset"], metavar="NAME", help="The array in an npz, MATLAB or HDF5 file."),
    Option(["--frame-axis"], type=one_of(["first", "last"]), help="Which axis of an array counts frames."),
    Option(["--channel"], type=one_of(["red", "green", "blue"]), help="Use only this colour."),
    Option(
        ["--bayer"],
        type=one_of(["RGGB", "BGGR", "GRBG", "GBRG"]),
        help="The mosaic of raw frames.",
    ),
]


def inputs(help: str, metavar: str = "INPUT...") -> Callable[[Callable[..., None]], Callable[..., None]]:
    return argument("inputs", nargs=-1, required=True, type=values.SOURCE, metavar=metavar, help=help)


def _settings(
    steps: str = "auto",
    fringes: str | None = None,
    frames: str | None = None,
    region: str | None = None,
    model: Path | None = None,
    no_denoise: bool = False,
    no_report: bool = False,
    **as_given: Any,
) -> Settings:
    from clearfringe.results.choices import check_device, check_saturation

    with values.usage("--device"):
        check_device(as_given.get("device", "cpu"))
    with values.usage("--saturation"):
        check_saturation(as_given.get("saturation"))
    if model and no_denoise:
        raise BadParameter("give a model or --no-denoise, not both", param_hint="--model")
    return Settings(
        frames=None if frames is None else values.frame_range(frames),
        region=None if region is None else values.region(region, "--region"),
        steps=values.steps(steps),
        fringes=None if fringes is None else values.fringes(fringes),
        denoise=model or not no_denoise,
        report=not no_report,
        **as_given,
    )


def taking(*names: str) -> Callable[[Command], Command]:
    """Give a command these of the shared options, which reach it together as its `settings`."""
    return gathering("settings", _settings, [shared for shared in _SETTINGS if shared.name in names])


def gathering(name: str, make: Callable[..., object], shared: Sequence[Option]) -> Callable[[Command], Command]:
    """Give a command these options. What `make` makes of them reaches it as one argument of this name."""

    def decorate(command: Command) -> Command:
        work = command.callback
        assert work

        def run(**given: Any) -> None:
            made = make(**{one.name: given.pop(one.name) for one in shared})
            work(**given, **{name: made})

        command.params, command.callback = [*command.params, *shared], run
        return command

    return decorate
