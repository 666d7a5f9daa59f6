"""One capture of a batch. A result that is whole and up to date is never made again."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from clearfringe import __version__
from clearfringe.io.descriptions import SEQUENCE_NAME
from clearfringe.io.folder import is_ours
from clearfringe.io.listing import list_files
from clearfringe.io.loading import read_summary
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.jobs.table import FILES, Row, failed_row, row_of
from clearfringe.results import CaptureError
from clearfringe.results.summary import Stamp


class Task(NamedTuple):
    source: Path
    folder: Path
    settings: Settings
    recipe: str  # a digest of all but the capture that determines the result


def plan(sources: Iterable[Path], out: Path, job: Job) -> Iterator[Task]:
    """A task for each capture. A reference that cannot be measured is refused here."""
    recipe, settings = _recipe(job), job.settings.from_anywhere()
    return (Task(source, folder, settings, recipe) for source, folder in _folders(sources, out.absolute()))


def perform(task: Task) -> Row:
    """Whatever goes wrong with a capture ends in its row, and stops no other."""
    try:
        stamp = Stamp(str(task.source), _digest(task.recipe, _state(task.source, task.settings)))
        with suppress(CaptureError):
            summary = read_summary(task.folder)
            if summary.batch == stamp and all((task.folder / name).exists() for name in summary.files):
                return row_of(task.folder.name, summary, "kept")
        summary = _job(task.settings, task.recipe).run(task.source, task.folder.name, task.folder, stamp)
        return row_of(task.folder.name, summary, "new")
    except Exception as error:
        return failed(task, str(error) if isinstance(error, CaptureError | OSError) else repr(error))


def failed(task: Task, cause: str) -> Row:
    stale = " Its folder still holds an earlier result." * (task.folder / "summary.json").exists()
    return failed_row(task.folder.name, str(task.source), cause + stale)


@lru_cache(maxsize=2)
def _job(settings: Settings, recipe: str) -> Job:
    job = Job(settings)
    if _recipe(job) != recipe:
        raise CaptureError(
            "This worker has another clearfringe, model, rig or reference than the one that started the batch. "
            "Install one version everywhere, and run the batch again."
        )
    return job


def _recipe(job: Job) -> str:
    """Descriptions count by what they say, so a moved file or a new comment outdates nothing."""
    settings, options = job.settings, job.options
    values = {name: value for name, value in vars(settings).items() if not isinstance(value, Path)}
    described = hashlib.sha256()

    class Sink:
        write = staticmethod(described.update)

    pickler = pickle.Pickler(Sink())
    pickler.fast = True  # no memo, so equal values give equal bytes
    pickler.dump((options.patterns.sequence, options.rig, options.system_error, job.tolerances))
    pictures = [_state(source, settings) for source in (settings.reference, settings.mask) if source]
    job.reference  # noqa: B018  # a reference that cannot be measured is refused now
    return _digest(__version__, values, options.denoiser and options.denoiser.version, described.hexdigest(), pictures)


def _state(source: Path, settings: Settings) -> list[tuple[str, int, int]]:
    """The name, size and time of each file of a capture."""
    files = list_files(source)[0]
    beside = files[0].with_name(SEQUENCE_NAME)
    files += [beside] if not settings.sequence and beside.exists() else []
    return [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def _folders(sources: Iterable[Path], out: Path) -> Iterator[tuple[Path, Path]]:
    """A folder is named like its capture, with a tag from its path where another has that name."""
    taken = {name.casefold() for name in FILES}
    for source in sources:
        name = (source.name if source.is_dir() else source.stem).lstrip(".") or "capture"
        plain, tagged = out / name, out / f"{name[:200]}-{_digest(str(source))[:8]}"
        free = name.casefold() not in taken and not tagged.exists() and _owner(plain) in (None, str(source))
        taken.add((folder := plain if free else tagged).name.casefold())
        yield source, folder


def _owner(folder: Path) -> str | None:
    """The capture whose result is there. One that no batch wrote belongs to none that we know."""
    with suppress(CaptureError):
        if is_ours(folder / "summary.json"):
            stamp = read_summary(folder).batch
            return stamp.source if stamp else ""
    return "" if folder.is_file() else None
