"""Reading a capture: list its files, check their headers, then load the frames."""

import statistics
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from clearfringe.io.colour import (
    CHANNELS,
    MOSAICS,
    ColourFrame,
    best_mix,
    holds_steps,
    lone_clipping,
    to_grey,
    without_false_colour,
)
from clearfringe.io.descriptions import SEQUENCE_NAME, read_sequence
from clearfringe.io.formats import blaming, open_file
from clearfringe.io.listing import Source, list_files
from clearfringe.io.stack import Stack
from clearfringe.numerics.arrays import check_size
from clearfringe.numerics.kernels import side_by_side
from clearfringe.results import Capture, CaptureError, Cause, Region, Sequence, View
from clearfringe.results.choices import check_saturation

ALL = slice(None)


def read_frames(source: Source, **choices: Any) -> np.ndarray:
    """Frames (N, H, W) at full bit depth, from a folder, a glob pattern, a list of files or one file.

    Formats are told by content: PNG, TIFF, JPEG, BMP, PGM, DNG, text matrices, npy, npz, MATLAB, HDF5 and video.
    Folders and patterns are read in the order of the numbers in the names.

    Keyword Args:
        frames: A slice of the frames.
        region: (x, y, width, height) in pixels.
        dataset: The name, or a pattern of names, of the array inside a container, or a hyperstack's channel.
        frame_axis: "first" or "last", where an array's shape leaves it open.
        channel: "red", "green" or "blue". By default, the mean of those that carry the fringes, or a JPEG's luma.
        bayer: The mosaic of raw colour frames, such as "RGGB".
        saturation: The level at which a colour clips, if the histogram does not show it. Give it to `measure` too.

    Raises:
        CaptureError: A file is missing, damaged, unlike the others or past the limits.

    Examples:
        >>> cf.read_frames("shots/1", frames=slice(0, 4), region=(60, 20, 200, 100)).shape
        (4, 100, 200)
    """
    return _read(source, *list_files(source), **choices).frames


def read_capture(source: Source, *, sequence: Sequence | None = None, **choices: Any) -> Capture:
    """As `read_frames`, with the frames' names, their place on the sensor, and the sequence that was projected.

    By default that is the sequence.toml beside the frames, unless only some of them are chosen. Where one
    colour of a JPEG or video clips alone, the capture also keeps what `measure` needs to count that in sigma.

    Examples:
        >>> capture = cf.read_capture("shots/1", region=(60, 20, 200, 100))
        >>> capture.frames.shape, capture.view.sensor
        ((5, 100, 200), (320, 240))
    """
    files, passed_over = list_files(source)
    capture, beside = _read(source, files, passed_over, **choices), files[0].with_name(SEQUENCE_NAME)
    if sequence is None and beside.exists():
        sequence = read_sequence(beside)
        whole = isinstance(source, str | PathLike) and Path(source).exists() and choices.get("frames", ALL) == ALL
        times, spare = divmod(len(capture.frames), sequence.frames)  # it may have been taken at several exposures
        if spare or (times > 1 and not whole):
            if whole:
                raise CaptureError(
                    f"{beside} describes {sequence.frames} frames, but there are {len(capture.frames)}.",
                    Cause.SEQUENCE_CONTRADICTED,
                )
            sequence = None
    if capture.view != View.whole(capture.view.sensor[::-1]):
        others = {name: choice for name, choice in choices.items() if name != "region"}
        capture = replace(capture, read_uncut=partial(_read, source, files, passed_over, **others))
    return replace(capture, sequence=sequence)


def _read(
    source: Source,
    files: list[Path],
    passed_over: list[Path],
    *,
    frames: slice = ALL,
    region: Region | None = None,
    dataset: str | None = None,
    frame_axis: str | None = None,
    channel: str | None = None,
    bayer: str | None = None,
    saturation: float | None = None,
) -> Capture:
    for value, allowed in ((channel, CHANNELS), (bayer, MOSAICS), (frame_axis, ("first", "last"))):
        if value is not None and value not in allowed:
            raise ValueError(f"{value!r} is not one of {', '.join(allowed)}.")
    check_saturation(saturation)
    stacks = [(file, open_file(file, len(files) == 1, dataset, frame_axis)) for file in files]
    if (
        isinstance(source, str | PathLike)
        and Path(source).is_dir()
        and sum(stack.count >= 3 for _, stack in stacks) > 1
    ):
        raise CaptureError(
            f"{source} holds several stacks of frames. Name one file, or a pattern to join them.", Cause.AMBIGUOUS_FILE
        )
    chosen = _select(stacks, frames)
    height, width = _common_size(chosen)
    check_size(sum(len(numbers) for *_, numbers in chosen), (height, width), str(chosen[0][0]))
    view = View((width, height), tuple(region or (0, 0, width, height)))  # type: ignore[arg-type]
    window = View.whole((height, width)).window(view.region)

    def decoded(file: Path, stack: Stack, numbers: range) -> tuple[np.ndarray | list[ColourFrame], str]:
        with blaming(file):
            part = without_false_colour(stack.load(numbers))
        if bayer and part.ndim == 4:
            raise CaptureError(f"{file} is already in colour, so it has no Bayer mosaic. Leave that option out.")
        if bayer or part.ndim == 4:
            return [ColourFrame.of(frame, window, bayer, saturation) for frame in part], part.dtype.name
        return np.ascontiguousarray(part[:, *window]), part.dtype.name

    parts, depths = zip(*side_by_side(*(partial(decoded, *one) for one in chosen)), strict=True)
    for (file, *_), depth in zip(chosen, depths, strict=True):
        if depth != depths[0]:
            raise CaptureError(
                f"{file} holds {depth} levels, but {chosen[0][0].name} holds {depths[0]}. Save them alike.",
                Cause.UNLIKE_CAPTURES,
            )
    if any(isinstance(part, list) for part in parts):
        colours = [
            one if isinstance(part, list) else ColourFrame(np.dstack([one] * 3)) for part in parts for one in part
        ]
        if len(colours) == 1 and not channel and holds_steps(colours[0].pixels):
            raise CaptureError(
                f"{chosen[0][0]} is one picture whose colours hold shifted fringes, which would cancel in grey. Save "
                "each colour as a frame of its own, in the order of the steps, or measure one alone with --channel.",
                Cause.AMBIGUOUS_FILE,
            )
        mix = best_mix(colours, channel, any(stack.lossy for _, stack, _ in chosen))
        levels, lone = to_grey(colours, mix), lone_clipping(colours, mix)
    else:
        levels, lone = parts[0] if len(parts) == 1 else np.concatenate(parts), None
    names = [f"{file}:{n + 1}" if stack.count > 1 else str(file) for file, stack, numbers in chosen for n in numbers]
    order = slice(None, None, -1 if (frames.step or 1) < 0 else 1)
    levels = np.ascontiguousarray(levels[order], levels.dtype.newbyteorder("="))
    lone = lone and lone._replace(rival=np.ascontiguousarray(lone.rival[order]))
    return Capture(levels, names[order], view, None, list(map(str, passed_over)), chosen[0][1].orientation, None, lone)


def _select(stacks: list[tuple[Path, Stack]], frames: slice) -> list[tuple[Path, Stack, range]]:
    """Which frames of each file fall in the slice."""
    total = sum(stack.count for _, stack in stacks)
    wanted = range(total)[frames]
    if not wanted or (frames.stop or 0) > total:
        raise CaptureError(f"The range of frames reaches past the {total} that there are, or is empty.")
    wanted, chosen, start = wanted[:: 1 if wanted.step > 0 else -1], [], 0
    for file, stack in stacks:
        first = wanted.start - start
        if numbers := range(max(first, first % wanted.step), min(wanted[-1] + 1 - start, stack.count), wanted.step):
            chosen.append((file, stack, numbers))
        start += stack.count
    return chosen


def _common_size(chosen: list[tuple[Path, Stack, range]]) -> tuple[int, int]:
    sizes = [(stack.height, stack.width) for _, stack, _ in chosen]
    height, width = statistics.mode(sizes)
    for file, stack, _ in chosen:
        if (stack.height, stack.width) != (height, width):
            raise CaptureError(
                f"{file} is {stack.width} x {stack.height} pixels, but the other frames are {width} x {height}. "
                "All frames must be one size.",
                Cause.UNLIKE_CAPTURES,
            )
    return height, width
