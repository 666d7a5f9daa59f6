"""The options that several commands share, each defined once."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from clearfringe.cli import values
from clearfringe.jobs.settings import Settings

Command = Callable[..., None]

Out = Annotated[Path, Option("--out", "-o", file_okay=False, help="The folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output file that exists.")]
Device = Annotated[str, Option(metavar="NAME", help="cpu, or cuda or cuda:N to run the network on a GPU.")]
Remove = Annotated[
    Literal["level", "plane", "sphere"] | None, Option(help="Take heights from the form that fits best.")
]
Result = Annotated[Path, typer.Argument(metavar="RESULT", help="A result's folder, or a file of heights.")]
Unit = Annotated[Literal["m", "cm", "mm", "um", "nm"] | None, Option(help="Of a file of heights that states none.")]
PixelSize = Annotated[
    str | None, Option("--pixel-mm", metavar="SIZE", help="Or ACROSS,DOWN, for a file of heights that states none.")
]
Turn = Annotated[
    float | None,
    Option(
        min=1e-9, max=1e12, metavar="LEVELS", help="One turn in a wrapped map's levels, if its range leaves that open."
    ),
]

READING = ("frames", "region", "dataset", "frame_axis", "channel", "bayer")
PATTERNS = ("steps", "fringes", "sequence", "exposures", "saturation")
PHASE = ("flip", "mask", "model", "no_denoise", "device")
LENGTHS = ("rig", "reference", "subtract")
SECOND = ("second",)
DELIVERY = ("tolerances", "no_report")


def _settings(
    steps: Annotated[
        str, Option(metavar="ANGLES", help="auto, equal, radians (0,1.57,3.14) or degrees (0,90,180deg).")
    ] = "auto",
    fringes: Annotated[
        str | None, Option(metavar="COUNTS", help="For equal groups of frames, each one's fringes, like 1,8,64.")
    ] = None,
    sequence: Annotated[
        Path | None, Option(metavar="FILE", help="What was projected. By default, sequence.toml beside the frames.")
    ] = None,
    exposures: Annotated[
        int, Option(min=1, metavar="COUNT", help="The patterns were taken this often, each time at another exposure.")
    ] = 1,
    rig: Annotated[Path | None, Option(metavar="FILE", help="The geometry that turns phase into millimetres.")] = None,
    reference: Annotated[
        Path | None, Option(metavar="INPUT", help="The bare plane of a crossed-axes rig, or an earlier state.")
    ] = None,
    second: Annotated[
        Path | None, Option(metavar="INPUT", help="The second camera's frames, for a rig of two cameras.")
    ] = None,
    subtract: Annotated[Path | None, Option(metavar="RESULT", help="Take out this stored system error.")] = None,
    tolerances: Annotated[Path | None, Option(metavar="FILE", help="Pass or fail the part by these checks.")] = None,
    no_report: Annotated[bool, Option("--no-report", help="Do not write report.html.")] = False,
    flip: Annotated[bool, Option("--flip", help="Reverse the sign of the phase.")] = False,
    mask: Annotated[Path | None, Option(metavar="FILE", help="An image that is white where to measure.")] = None,
    model: Annotated[
        Path | None, Option("--model", "--denoise", metavar="FILE", help="Denoise with this model.")
    ] = None,
    no_denoise: Annotated[bool, Option("--no-denoise", help="Do not denoise.")] = False,
    device: Device = "cpu",
    saturation: Annotated[float | None, Option(metavar="LEVEL", help="The level at which the camera clips.")] = None,
    frames: Annotated[str | None, Option(metavar="FIRST-LAST", help="Use only these frames, counted from 1.")] = None,
    region: Annotated[str | None, Option(metavar="X,Y,W,H", help="Use only this rectangle.")] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="The array in an npz, MATLAB or HDF5 file.")] = None,
    frame_axis: Annotated[Literal["first", "last"] | None, Option(help="Which axis of an array counts frames.")] = None,
    channel: Annotated[Literal["red", "green", "blue"] | None, Option(help="Use only this colour.")] = None,
    bayer: Annotated[
        Literal["RGGB", "BGGR", "GRBG", "GBRG"] | None, Option(case_sensitive=False, help="The mosaic of raw frames.")
    ] = None,
) -> Settings:
    if model and no_denoise:
        raise typer.BadParameter("give a model or --no-denoise, not both", param_hint="--model")
    return Settings(
        frames=values.frame_range(frames) if frames else None,
        region=values.region(region, "--region") if region else None,
        dataset=dataset,
        frame_axis=frame_axis,
        channel=channel,
        bayer=bayer,
        steps=values.steps(steps),
        fringes=values.numbers(fringes, "--fringes", "1,8,64") if fringes else None,
        sequence=sequence,
        exposures=exposures,
        saturation=saturation,
        flip=flip,
        mask=mask,
        denoise=model or not no_denoise,
        device=device,
        rig=rig,
        reference=reference,
        second=second,
        subtract=subtract,
        tolerances=tolerances,
        report=not no_report,
    )


def taking(*names: str) -> Callable[[Command], Command]:
    """Give a command these of the shared options, which reach it together as its `settings`."""
    return gathering("settings", _settings, names)


def gathering(argument: str, make: Callable[..., object], names: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Give a command these options of `make`, or all. What that makes of them reaches the command as one `argument`."""
    shared = [part for part in inspect.signature(make).parameters.values() if part.name in names or not names]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            made = make(**{part.name: given.pop(part.name) for part in shared})
            command(**given, **{argument: made})

        own = [part for part in inspect.signature(command).parameters.values() if part.name != argument]
        run.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        run.__annotations__ = {part.name: part.annotation for part in own + shared}
        return run

    return decorate
