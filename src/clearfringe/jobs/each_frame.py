"""A batch in which every picture, or every frame of a stack or a video, is a capture by itself."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clearfringe.io.folder import is_ours
from clearfringe.io.formats import open_file
from clearfringe.io.listing import every_file
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.pipeline import OneFrame, Pipeline
from clearfringe.results import Capture, CaptureError, Cause

_MOST_AT_ONCE, _MOST_PIXELS_AT_ONCE = 100, 100_000_000


class Frame(NamedTuple):
    """One of a file's several frames. They count from 0 here, and from 1 wherever they are shown."""

    file: Path
    number: int
    run: range  # those read along with it, since a video can only be played from its start

    def __str__(self) -> str:
        return f"{self.file}:{self.number + 1}"

    @property
    def stem(self) -> str:
        return f"{self.file.stem}-{self.number + 1:04}"


def list_frames(inputs: Iterable[str], settings: Settings, others: Iterable[Path]) -> list[Path | Frame]:
    """The pictures and frames of the inputs, in order, but for the `others`. The settings' range counts them all."""
    known = {path.resolve() for path in others}
    files = {file.resolve(): file.absolute() for file in every_file(inputs) if not is_ours(file)}
    frames = [frame for real, file in files.items() if real not in known for frame in _frames_of(file, settings)]
    chosen = settings.reading()["frames"]
    if not frames[chosen] or (chosen.stop or 0) > len(frames):
        raise CaptureError(f"The inputs hold {len(frames)} frames, which is too few.", Cause.NOT_FOUND)
    return frames[chosen]


def with_one_sign(job: Job, frames: Iterable[Path | Frame]) -> Job:
    """The job with the direction in which the phase rises in the first frame that can be measured."""
    if job.settings.reference or job.options.priors.states_sign:  # either gives each frame its sign
        return job
    plain = Pipeline(replace(job.options, denoiser=None, flip=False))
    for frame in frames:
        with suppress(CaptureError):
            first = plain.phasors(read_frame(job, frame))[0].finest
            return Job(replace(job.settings, rising_deg=OneFrame.like(first, flipped=False).rising_deg))
    return job


def read_frame(job: Job, frame: Path | Frame) -> Capture:
    if isinstance(frame, Path):
        return replace(job.read([frame]), sequence=None)
    try:
        run, status = frame.run, frame.file.stat()
        capture = _read_run(job, frame.file, run, (status.st_size, status.st_mtime_ns))
    except CaptureError:  # a damaged frame must not take its neighbours with it
        run = range(frame.number, frame.number + 1)
        capture = job.read([frame.file], frames=slice(run.start, run.stop))
    one = slice(run.index(frame.number), run.index(frame.number) + 1)
    return replace(capture, frames=capture.frames[one], names=capture.names[one], sequence=None)


@lru_cache(maxsize=1)
def _read_run(job: Job, file: Path, run: range, state: object) -> Capture:
    """The file's `state` only keeps the cache from outliving a change."""
    return job.read([file], frames=slice(run.start, run.stop))


def _frames_of(file: Path, settings: Settings) -> Iterator[Path | Frame]:
    try:
        stack = open_file(file, True, settings.dataset, settings.frame_axis)
    except CaptureError:  # its own row will say why
        stack = None
    if stack is None or stack.count == 1:
        yield file
        return
    length = int(np.clip(_MOST_PIXELS_AT_ONCE // (stack.height * stack.width), 1, _MOST_AT_ONCE))
    for start in range(0, stack.count, length):
        run = range(start, min(start + length, stack.count))
        yield from (Frame(file, number, run) for number in run)
