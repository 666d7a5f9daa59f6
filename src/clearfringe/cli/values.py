"""The values of options, as people type them."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click


class _Path(click.Path):
    """An empty name, as from a variable that was never set, would mean the current folder."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the name is empty. Write . for the current folder.", param, ctx)
        return super().convert(value, param, ctx)


SOURCE = _Path(readable=False)  # or a pattern, so it stays text
PATH = _Path(path_type=Path)
FILE = _Path(dir_okay=False, path_type=Path)
FOLDER = _Path(file_okay=False, path_type=Path)


def one_of(names: Sequence[str]) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


@contextmanager
def usage(option: str | None = None) -> Iterator[None]:
    """Around the library's checks of values that no capture could make right. A refusal is then wrong usage."""
    from clearfringe.results import CaptureError

    try:
        yield
    except CaptureError as error:
        raise click.BadParameter(str(error), param_hint=option) from None


class Number(click.FloatRange):
    """Click's own range lets NaN through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is no number.", param, ctx)
        return number


def numbers(text: str, option: str, example: str, count: int | None = None) -> tuple[float, ...]:
    try:
        found = tuple(map(float, re.split(r"[,;x×\s]+", text.lower().strip("[]() ,"))))
    except ValueError:
        found = ()
    if not found or count not in (None, len(found)) or not all(map(math.isfinite, found)):
        raise click.BadParameter(f"give numbers like {example}", param_hint=option)
    return found


def whole_numbers(text: str, option: str, example: str, count: int) -> tuple[int, ...]:
    found = numbers(text, option, example, count)
    if not all(number.is_integer() for number in found):
        raise click.BadParameter(f"give whole numbers like {example}", param_hint=option)
    return tuple(map(int, found))


def region(text: str, option: str) -> tuple[int, int, int, int]:
    x, y, width, height = whole_numbers(text, option, "100,50,640,480, for x, y, width and height in pixels", 4)
    if min(x, y) < 0 or min(width, height) < 1:
        raise click.BadParameter("x and y count from 0, and the width and height from 1", param_hint=option)
    return x, y, width, height


def fringes(text: str) -> tuple[float, ...]:
    from clearfringe.results.sequence import check_fringes

    counts = numbers(text, "--fringes", "1,8,64")
    with usage("--fringes"):
        check_fringes(counts, "patterns")
    return counts


def check_scale(inputs: Sequence[str | Path], unit: str | None, pixel_mm: str | None) -> None:
    if (unit or pixel_mm) and all(Path(one).expanduser().is_dir() for one in inputs):
        raise click.BadParameter(
            "this is for a file of heights. A result has the scale of the rig that it was measured with",
            param_hint="--unit" if unit else "--pixel-mm",
        )


def pixel_size(text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    sizes = numbers(text, "--pixel-mm", "0.05, or 0.05,0.06 for across and down")
    if len(sizes) > 2 or min(sizes) <= 0:
        raise click.BadParameter("give one or two positive sizes, with a decimal point", param_hint="--pixel-mm")
    return sizes


def steps(text: str) -> str | tuple[float, ...]:
    text = text.strip().lower()
    if text in ("auto", "equal"):
        return text
    bare, degrees = re.subn(r"deg(rees)?|°", "", text)
    angles = numbers(bare, "--steps", "0,1.57,3.14 in radians or 0,90,180deg, or else auto or equal")
    if not degrees and max(map(abs, angles)) >= 30 and all(angle.is_integer() for angle in angles):
        raise click.BadParameter(f"these look like degrees, so write {text}deg", param_hint="--steps")
    return tuple(map(math.radians, angles)) if degrees else angles


def frame_range(text: str) -> tuple[int, int | None]:
    match = re.fullmatch(r"\s*([1-9]\d*)\s*[-–]\s*([1-9]\d*)?\s*", text)
    if not match or (match[2] and int(match[2]) < int(match[1])):
        raise click.BadParameter("give the first and the last frame, counted from 1, like 1-6", param_hint="--frames")
    return int(match[1]), int(match[2]) if match[2] else None
