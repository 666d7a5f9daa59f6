"""Which captures, or which results, the inputs of a command name."""

import csv
import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from clearfringe.io.descriptions import SEQUENCE_NAME
from clearfringe.io.folder import is_ours
from clearfringe.io.formats import IMAGE_SUFFIXES, open_file
from clearfringe.io.inputs import note_inputs
from clearfringe.io.listing import every_file, family, matching, natural_order
from clearfringe.io.loading import read_summary
from clearfringe.results import CaptureError, Cause

TABLE_NAME = "results.csv"  # of a batch

_LEAST_FRAMES = 3
_STACK_SUFFIXES = {".avi", ".h5", ".hdf5", ".mat", ".mkv", ".mov", ".mp4", ".npy", ".npz", ".tif", ".tiff"}


def list_captures(sources: Iterable[str]) -> list[Path]:
    """The poses or planes that these paths and patterns name. A folder with frames of its own is one of them."""

    def inside(folder: Path) -> list[Path]:
        captures, _ = _contents(folder, set())
        return [] if folder in captures else captures

    return _some(_each_once(sources, inside).values())


def survey(sources: Iterable[str], others: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Every capture that these paths and patterns name or hold, and what else lies among them, but for the `others`."""
    known, left_out = {other.resolve() for other in others}, []

    def inside(folder: Path) -> list[Path]:
        captures, rest = _contents(folder, known)
        left_out.extend(natural_order(rest))
        return captures

    return _some(path for real, path in _each_once(sources, inside).items() if real not in known), left_out


def list_results(sources: Iterable[str], out: Path) -> list[Path]:
    """The result folders that these paths and patterns name, without an earlier average of them in `out`."""
    found = _each_once(sources, _results_in)
    if out.resolve() in found and (earlier := read_summary(out)).average:
        names = {path.name for real, path in found.items() if real != out.resolve()}
        if any(Path(name).name in names for name in earlier.inputs):
            del found[out.resolve()]
    note_inputs(*(folder / "summary.json" for folder in found))  # so that a clash shows before all are loaded
    return list(found.values())


def _each_once(sources: Iterable[str], inside: Callable[[Path], list[Path]]) -> dict[Path, Path]:
    """By their real paths. A path stands for what is `inside` it, or else for itself."""
    named = (path for source in sources for path in matching(Path(source).expanduser()))
    return {one.resolve(): one for path in named for one in natural_order(inside(path)) or [path]}


def _results_in(folder: Path) -> list[Path]:
    if is_ours(folder / "summary.json"):
        return []
    if stale := _stale_in(folder):
        raise CaptureError(
            f"{folder} also holds results that its last batch did not make, which may be of another part: "
            f"{', '.join(stale)}. Name the results that belong together, or run the batch into a new folder.",
            Cause.STALE_RESULTS,
        )
    return [file.parent for file in folder.glob("*/summary.json")]


def _stale_in(folder: Path) -> list[str]:
    """By a batch's table: the results of earlier batches, and those of captures that have since failed."""
    if not is_ours(table := folder / TABLE_NAME):
        return []
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        header, *rows = csv.reader(stream)
    if "run" not in header:  # a spreadsheet has saved it in its own way
        return []
    run = header.index("run")
    names = [row[0].removeprefix("'") for row in rows if row[run : run + 1] in (["earlier batch"], ["failed"])]
    return [name for name in names if (folder / name / "summary.json").exists()]


def _some(paths: Iterable[Path]) -> list[Path]:
    if captures := [path.absolute() for path in paths if path.suffix != ".toml"]:
        return captures
    raise CaptureError("The inputs hold no capture. Name folders of frames, or stacks.", Cause.NOT_FOUND)


def _contents(folder: Path, known: set[Path]) -> tuple[list[Path], list[Path]]:
    """The captures in a folder, with itself if loose frames lie beside them, and its other entries.

    Both are empty for a file or for a folder that is just one capture, whose faults belong in its own row.
    """
    if not (folder.is_dir() and os.access(folder, os.R_OK | os.X_OK)):
        return [], []
    entries = {entry for entry in folder.iterdir() if not entry.name.startswith(".") and entry.resolve() not in known}
    entries.discard(folder / SEQUENCE_NAME)
    folders = {entry for entry in entries if entry.is_dir()}
    counts = {file: _count(file) for file in entries - folders}
    stacks = {file for file, count in counts.items() if count > 1}
    if not (stacks or folders):
        return [], []

    # A file with one frame or none is a loose frame, or else a stack that was cut short.
    named_so = {file for file in counts if file.suffix.lower() in _STACK_SUFFIXES}
    pictures = {file for file, count in counts.items() if count == 1 or file.suffix.lower() in IMAGE_SUFFIXES}
    rest = (pictures | named_so) - stacks
    stack_families, sizes = set(map(family, stacks)), Counter(map(family, rest))
    series = {file for file in rest if sizes[family(file)] >= _LEAST_FRAMES and family(file) not in stack_families}
    cut_short = (rest - series) & named_so
    frames = series or rest - cut_short
    if len(frames) < _LEAST_FRAMES:
        captures = folders | stacks | cut_short
        return list(captures), list(entries - captures)
    captures = set(filter(_holds_frames, folders)) | stacks | cut_short
    return ([folder, *captures], list(entries - captures - frames)) if captures else ([], [])


def _count(file: Path) -> int:
    """The frames in a file, and 0 if it cannot be opened."""
    try:
        return open_file(file, alone=True).count if file.is_file() else 0
    except CaptureError as error:  # an array that --dataset or --frame-axis must choose is a stack all the same
        return _LEAST_FRAMES if error.cause is Cause.AMBIGUOUS_FILE else 0


def _holds_frames(folder: Path) -> bool:
    """A result's maps are no frames."""
    try:
        return not all(map(is_ours, every_file([str(folder)])))
    except (CaptureError, OSError):
        return False
