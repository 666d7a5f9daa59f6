"""From a user's files to the material that `train` learns from."""

from collections.abc import Callable, Iterator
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
    inputs: list[str], data: str | None, turn: float | None, settings: Settings, tell: Callable[[str], None]
) -> material.Material:
    """`data` is "captures", "images" or "wrapped". By default it is captures, if the first input is one."""
    job = Job(replace(settings, denoise=False))
    if data is None:
        try:
            next(_groups(job, inputs[:1]))
            data = "captures"
        except CaptureError as error:
            tell(f"Training on single images, since the first input is no capture. {error}")
    if data == "captures":
        return material.from_captures(_groups(job, inputs))
    files = every_file(inputs)
    if data == "wrapped":
        stacks = ((file, stored.read_stored(file, settings.dataset, settings.frame_axis)) for file in files)
        return material.from_wrapped_maps(
            [plane for file, maps in stacks for plane in turn_of(maps, file, turn).radians(maps)]
        )
    return material.from_images([frame for file in files for frame in read_frames(file, **settings.reading())])


def _groups(job: Job, inputs: list[str]) -> Iterator[tuple[np.ndarray, Phasor]]:
    """The frames and the raw phasor of each frequency, in each direction, of each capture."""
    for source in inputs:
        with located(source):
            capture = job.read(source)
            directions = job.pipeline.phasors(capture)
        for direction in directions:
            spans = (
                [group.frames for group in direction.coding.groups]
                if direction.coding
                else [range(len(capture.frames))]
            )
            yield from (
                (capture.frames[span.start : span.stop], raw) for span, raw in zip(spans, direction.groups, strict=True)
            )
