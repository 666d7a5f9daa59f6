"""From a user's files to the material that `train` learns from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from clearfringe.io import read_frames, stored
from clearfringe.io.listing import every_file
from clearfringe.io.turns import turn_of
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.learn import material
from clearfringe.results import CaptureError, Phasor
from clearfringe.results.errors import located


def gather(
    inputs: Sequence[str], data: str | None, turn: float | None, settings: Settings, tell: Callable[[str], None]
) -> material.Material:
    """`data` is "captures", "images" or "wrapped". By default a `turn` or else the first input tells which."""
    job = Job(replace(settings, denoise=False))
    if data is None and turn:
        data = "wrapped"
    elif data is None:
        try:
            next(_groups(job, inputs[:1]))
            data = "captures"
        except CaptureError as error:
            tell(f"Training on single images, since the first input is no capture. {error}")
    if data == "captures":
        return material.from_captures(_groups(job, inputs))
    if data == "wrapped":
        stacks = {file: stored.read_stored(file, settings.dataset, settings.frame_axis) for file in every_file(inputs)}
        stacks = {file: turn_of(maps, file, turn).radians(maps) for file, maps in stacks.items()}
    else:
        stacks = {file: read_frames(file, **settings.reading()) for file in every_file(inputs)}
    planes = [plane for stack in stacks.values() for plane in stack]
    names = [name for file, stack in stacks.items() for name in _numbered(str(file), "frame", len(stack))]
    return (material.from_wrapped_maps if data == "wrapped" else material.from_images)(planes, names)


def _numbered(source: str, part: str, count: int) -> list[str]:
    return [source] if count == 1 else [f"{source} ({part} {number + 1})" for number in range(count)]


def _groups(job: Job, inputs: Sequence[str]) -> Iterator[tuple[str, np.ndarray, Phasor]]:
    """The name, the frames and the raw phasor of each frequency, in each direction, of each capture."""
    for source in inputs:
        with located(source):
            capture = job.read(source)
            directions = job.pipeline.phasors(capture)
        names = iter(_numbered(source, "pattern", sum(len(direction.groups) for direction in directions)))
        for direction in directions:
            whole = [range(len(capture.frames))]
            spans = [group.frames for group in direction.coding.groups] if direction.coding else whole
            for span, raw in zip(spans, direction.groups, strict=True):
                yield next(names), capture.frames[span.start : span.stop], raw
