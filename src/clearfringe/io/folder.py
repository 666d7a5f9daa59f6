"""Replacing the results in a folder all at once, and touching nothing else in it."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from clearfringe.io.inputs import check_no_input
from clearfringe.numerics.kernels import thread_count

SIGNATURE = "written by clearfringe"  # near the start of every result file; it is how we know one for ours
_LOCK = ".clearfringe.lock"

Writer = Callable[[BinaryIO], object]


def replace_files(folder: Path, writers: Mapping[str, Writer], outdated: Iterable[str] = ()) -> None:
    """Write these files, in place of our earlier ones and of any of ours under an `outdated` name.

    All are written aside first. Then the old ones leave, the last name first, before any new one arrives, the last name
    last. So even a power cut leaves no mix, and where the last file stands, the set is whole. The writers run
    side by side, and begin in their order.
    """
    with ExitStack() as undo:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, missing)
        if not (folder / _LOCK).exists():
            undo.callback((folder / _LOCK).unlink, missing_ok=True)
        with FileLock(folder / _LOCK):
            _swap(folder, writers, outdated)
        undo.pop_all()


@contextmanager
def sole_writer(folder: Path, names: Iterable[str]) -> Iterator[None]:
    """Hold a folder against a second batch, and clear the drafts of these files that a killed one left."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".clearfringe-batch.lock", timeout=0).acquire()
    except Timeout:
        raise FileExistsError(f"Another batch is writing to {folder}. Wait for it, or choose another folder.") from None
    with lock:
        for draft in [draft for name in names for draft in folder.glob(f".{name}.*.partial")]:
            draft.unlink()
        yield


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Refuse names that inputs or someone else's files have taken, and a folder that cannot be written to."""
    for name in names:
        check_no_input(folder / name)
        if os.path.lexists(folder / name) and not is_ours(folder / name):
            raise FileExistsError(
                f"{folder / name} is not a file that clearfringe wrote. Move it, or choose another folder"
            )
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise PermissionError(f"{nearest} is no folder that can be written to")


@contextmanager
def drafting(file: Path, suffix: str = "") -> Iterator[Path]:
    """A place to write, which takes the file's once it is complete. So the file is either as it was or whole."""
    check_no_input(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}.partial{suffix}")
    try:
        with _naming_a_full_disk():
            yield draft
        with draft.open("r+b") as stream:
            os.fsync(stream.fileno())
        draft.replace(file)
        _sync(file.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(file: Path, content: bytes) -> None:
    with drafting(file) as draft:
        draft.write_bytes(content)


def check_new(file: Path, overwrite: bool) -> None:
    check_no_input(file)
    if os.path.lexists(file) and not overwrite:
        raise FileExistsError(f"{file} exists. Choose another output, or add --overwrite.")


def _write_through(file: Path, write: Writer) -> None:
    with _naming_a_full_disk(), file.open("wb") as stream:
        write(stream)
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def _naming_a_full_disk() -> Iterator[None]:
    """NumPy tells of one only as so many bytes requested and so many written, without the system's error."""
    try:
        yield
    except OSError as error:
        if error.errno is None and "requested and" in str(error):
            raise OSError(errno.ENOSPC, "The disk is full") from error
        raise


def _sync(folder: Path) -> None:
    """Make the folder's entries survive a power cut. Windows and some network drives have no such call."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _swap(folder: Path, writers: Mapping[str, Writer], outdated: Iterable[str]) -> None:
    old = [name for name in (*(set(outdated) - set(writers)), *writers) if is_ours(folder / name)]
    check_free(folder, [*writers, *old])
    aside = folder / ".clearfringe-partial"
    shutil.rmtree(aside, ignore_errors=True)  # what a killed run left
    with ExitStack() as cleanup, ExitStack() as undo:
        aside.mkdir()
        cleanup.callback(shutil.rmtree, aside, ignore_errors=True)
        # One thread more than the cores waits for the disk. All end here, so none writes after a failure's cleanup.
        with ThreadPoolExecutor(thread_count() + 1) as pool:
            list(pool.map(_write_through, [aside / name for name in writers], writers.values()))
        leaving = [(folder / name, aside / f"old-{name}") for name in reversed(old)]
        arriving = [(aside / name, folder / name) for name in writers]
        for moves in (leaving[:1], leaving[1:], arriving[:-1], arriving[-1:]):  # a disk may reorder what is not synced
            for source, target in moves:
                undo.callback(_move_back, source, target)
                source.replace(target)
            _sync(folder)
        undo.pop_all()


def is_ours(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return SIGNATURE.encode() in stream.read(1024)


def _move_back(source: Path, target: Path) -> None:
    if not os.path.lexists(source):
        target.replace(source)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
