"""Following a folder that a camera's software is filling."""

import os
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clearfringe.io.folder import is_ours
from clearfringe.io.formats import IMAGE_SUFFIXES, open_file, recognise
from clearfringe.io.listing import natural_order
from clearfringe.io.stored import read_stored
from clearfringe.live.arrivals import POLL_SECONDS, Arrival
from clearfringe.results import CaptureError

_SETTLED = 0.3  # seconds without change before a file is read
_ABANDONED = 3.0  # and before one that cannot be read stops holding up the later ones
_BACKLOG = 24  # new files that may wait; older ones are skipped


class _Version(NamedTuple):
    """A file as it is now. Rewriting it makes another."""

    path: Path
    size: int
    modified: int


def follow(folder: Path, **choices: str | None) -> Generator[Arrival | None, None, None]:
    """The files that are there, and then each new one once it is whole, in natural order.

    `choices` are the `dataset` and `frame_axis` of `read_frames`.
    """
    at_start, done, first_seen = _versions(folder), set[_Version](), dict[_Version, float]()
    while folder.is_dir():
        present, now = _versions(folder), time.monotonic()
        done &= present
        first_seen = {version: first_seen.get(version, now) for version in present - done}
        waiting = {version.path: version for version in first_seen}
        queue = [waiting[path] for path in natural_order(list(waiting))] if waiting else []
        ready = [version for version in queue if version not in at_start and now > first_seen[version] + _SETTLED]
        late = ready[:-_BACKLOG]
        done.update(late)
        yield Arrival("", None, skipped=len(late)) if late else None
        for version in (version for version in queue if version not in done):
            age = now - first_seen[version]
            if age < _SETTLED:
                break
            try:
                frames = list(read_stored(version.path, **choices)) if _holds_frames(version) else []
                stack = open_file(version.path, alone=True, **choices) if frames else None
            except (CaptureError, OSError):
                if age < _ABANDONED:
                    break
                frames = []
                yield Arrival(str(version.path), None, unreadable=1)
            if _version_of(version.path) != version:  # it grew while it was read
                break
            done.add(version)
            for number, pixels in enumerate(frames, 1):
                name = f"{version.path}:{number}" if len(frames) > 1 else str(version.path)
                assert stack
                existing = version in at_start
                yield Arrival(name, pixels, existing=existing, orientation=stack.orientation, lossy=stack.lossy)
        time.sleep(POLL_SECONDS)


def _holds_frames(version: _Version) -> bool:
    named = version.path.suffix.lower() in IMAGE_SUFFIXES
    # A table that grows beside the frames is a log.
    return (named or recognise(version.path) not in (None, "text")) and not is_ours(version.path)


def _versions(folder: Path) -> set[_Version]:
    names = []
    with suppress(FileNotFoundError):
        names = [entry.name for entry in os.scandir(folder) if entry.is_file()]
    lasting = (name for name in names if not name.startswith(".") and not name.lower().endswith((".tmp", ".part", "~")))
    return {version for name in lasting if (version := _version_of(folder / name))}


def _version_of(path: Path) -> _Version | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return _Version(path, status.st_size, status.st_mtime_ns)
    return None
