"""One capture of a batch. A result that is whole and up to date is never made again."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import joblib

from clearfringe import __version__
from clearfringe.io.descriptions import SEQUENCE_NAME
from clearfringe.io.folder import is_ours
from clearfringe.io.inputs import guarding_inputs, inputs_so_far
from clearfringe.io.listing import list_files
from clearfringe.io.loading import earlier_result, read_summary
from clearfringe.jobs.each_frame import Frame, read_frame
from clearfringe.jobs.failures import failure
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.jobs.table import FILES, Row, failed_row, row_of
from clearfringe.results import CaptureError, Cause
from clearfringe.results.summary import Stamp

_LONGEST_NAME = 200  # letters, which leaves room for a tag


class Recipe(NamedTuple):
    """All but the capture that determines a result, as plain data that can go to another machine."""

    settings: Settings
    fingerprint: str
    inputs: tuple[Path, ...]  # the files that the settings led to, which no worker may replace

    @classmethod
    def of(cls, job: Job) -> "Recipe":
        """A reference that cannot be measured is refused here."""
        fingerprint, _ = _fingerprint(job), job.reference
        return cls(job.settings.from_anywhere(), fingerprint, inputs_so_far())

    def stamp(self, source: Path | Frame, second: Path | None = None) -> Stamp:
        state = _state(source.file if isinstance(source, Frame) else source, self.settings)
        state += _state(second, self.settings) if second else []
        return Stamp(str(source), f"{self.fingerprint}-{joblib.hash(state)}")

    def made(self, stamp: Stamp) -> bool:
        return stamp.fingerprint.startswith(self.fingerprint)


class Task(NamedTuple):
    source: Path | Frame
    folder: Path
    recipe: Recipe
    second: Path | None = None  # the capture of a second camera


def plan(sources: Iterable[Path | Frame], out: Path, recipe: Recipe) -> Iterator[Task]:
    """A task for each capture. Its folder is named like it, with a tag from its path where another has that name."""
    out, taken = out.absolute(), {name.casefold() for name in FILES}
    for source in sources:
        name = source.name if isinstance(source, Path) and source.is_dir() else source.stem
        name = name.lstrip(".")[:_LONGEST_NAME] or "capture"
        tag = hashlib.sha256(ascii((str(source),)).encode()).hexdigest()[:8]  # stored results are found by it
        plain, tagged = out / name, out / f"{name}-{tag}"
        free = name.casefold() not in taken and _owner(tagged) is None and _owner(plain) in (None, str(source))
        taken.add((folder := plain if free else tagged).name.casefold())
        yield Task(source, folder, recipe)


def perform(task: Task) -> Row:
    """Whatever goes wrong with a capture ends in its row, and stops no other."""
    try:
        if task.recipe.settings.second and not task.second:
            raise CaptureError("The second camera has no capture that is named like this one.", Cause.NOT_FOUND)
        stamp = task.recipe.stamp(task.source, task.second)
        with suppress(CaptureError):
            summary = read_summary(task.folder)
            if summary.batch == stamp and all((task.folder / name).exists() for name in summary.files):
                return row_of(task.folder.name, summary, "kept")
        with guarding_inputs(task.recipe.inputs):
            job, source = _job(task.recipe), task.source
            capture = read_frame(job, source) if isinstance(source, Frame) or job.settings.one_frame else source
            summary = job.run(capture, task.folder.name, task.folder, stamp, task.second)
        return row_of(task.folder.name, summary, "new")
    except CaptureError as error:
        return failed(task, str(error), error.cause)
    except Exception as error:
        return failed(task, str(error) if isinstance(error, OSError) else repr(error))


def failed(task: Task, message: str, cause: Cause | None = None) -> Row:
    if warning := earlier_result(task.folder):
        message = f"{message} {warning}"
    return failed_row(task.folder.name, str(task.source), message, cause)


@lru_cache(maxsize=2)
def _job(recipe: Recipe) -> Job:
    job = Job(recipe.settings)
    if _fingerprint(job) != recipe.fingerprint:
        raise CaptureError(
            "This worker has another clearfringe, model, rig or reference than the one that started the batch. "
            "Install one version everywhere, and run the batch again.",
            Cause.UNLIKE_CAPTURES,
        )
    return job


def _fingerprint(job: Job) -> str:
    """Descriptions count by what they say, so a moved file or a new comment outdates nothing."""
    settings, options = job.settings, job.options
    values = {name: repr(value) for name, value in vars(settings).items() if not isinstance(value, Path)}
    described = options.patterns.sequence, options.rig, options.system_error, job.tolerances
    pictures = [_state(source, settings) for source in (settings.reference, settings.mask) if source]
    return joblib.hash((__version__, values, options.denoiser and options.denoiser.version, described, pictures))


def _state(source: Path, settings: Settings) -> list[tuple[str, int, int]]:
    """The name, size and time of each file of a capture."""
    files = list_files(source)[0]
    beside = files[0].with_name(SEQUENCE_NAME)
    files += [beside] if not settings.sequence and beside.exists() else []
    return [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]


def _owner(folder: Path) -> str | None:
    """The capture whose result or failure is there. A result that no batch wrote belongs to none that we know."""
    with suppress(CaptureError):
        if is_ours(folder / "summary.json"):
            stamp = read_summary(folder).batch
            return stamp.source if stamp else ""
    if row := failure(folder.parent, folder.name):
        return row["source"]
    return "" if folder.is_file() else None
