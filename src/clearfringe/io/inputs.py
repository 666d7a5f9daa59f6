"""The files that a run has read, none of which it may replace.

Every reader notes its file here and every writer asks, so that no command has to list its own inputs.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from clearfringe.results import CaptureError, Cause

_READ: ContextVar[dict[str, str] | None] = ContextVar("inputs", default=None)  # real paths, under their lower case


@contextmanager
def guarding_inputs(already: Iterable[Path] = ()) -> Iterator[None]:
    """Around one run. Outside of one, as in a user's own program, nothing is noted and nothing refused."""
    token = _READ.set({})
    try:
        note_inputs(*already)
        yield
    finally:
        _READ.reset(token)


def note_inputs(*files: Path) -> None:
    if (read := _READ.get()) is not None:
        read |= {real.casefold(): real for real in map(os.path.realpath, files)}


def inputs_so_far() -> tuple[Path, ...]:
    return tuple(map(Path, (_READ.get() or {}).values()))


def check_no_input(file: Path) -> None:
    """Only the file system knows whether names that differ in case are one file."""
    twin = (_READ.get() or {}).get(os.path.realpath(file).casefold())
    if twin and file.exists() and Path(twin).exists() and file.samefile(twin):
        raise CaptureError(
            f"{file} is an input of this run, and inputs are never replaced. Choose another output.", Cause.CANNOT_WRITE
        )
