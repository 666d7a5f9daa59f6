"""Which captures, or which results, the inputs of a command name."""

from collections.abc import Callable, Iterable
from pathlib import Path

from clearfringe.io.folder import is_ours
from clearfringe.io.formats import is_image, open_file
from clearfringe.io.inputs import note_inputs
from clearfringe.io.listing import matching, natural_order
from clearfringe.io.loading import read_summary
from clearfringe.results import CaptureError, Cause

_LEAST_FRAMES = 3
_STACK_SUFFIXES = {".avi", ".h5", ".hdf5", ".mat", ".mkv", ".mov", ".mp4", ".npy", ".npz", ".tif", ".tiff"}


def list_captures(sources: Iterable[str], *others: Path | None) -> list[Path]:
    """The folders and stacks that these paths and patterns name, as absolute paths and without the `others`."""
    found = _each_once(sources, _captures_in)
    for other in filter(None, others):
        found.pop(other.resolve(), None)
    captures = [path.absolute() for path in found.values() if path.suffix != ".toml"]
    if not captures:
        raise CaptureError("The inputs hold no capture. Name folders of frames, or stacks.", Cause.NOT_FOUND)
    return captures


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
    return [] if is_ours(folder / "summary.json") else [file.parent for file in folder.glob("*/summary.json")]


def _captures_in(folder: Path) -> list[Path]:
    """None, if the folder has frames of its own."""
    try:
        entries = {entry for entry in folder.iterdir() if not entry.name.startswith(".")}
        inner = {entry for entry in entries if entry.is_dir() or _is_stack(entry)}
        frames = sum(entry.is_file() and is_image(entry) for entry in entries - inner)
    except (OSError, CaptureError):  # a file, or a capture whose fault belongs in its own row
        return []
    return list(inner) if frames < _LEAST_FRAMES else []


def _is_stack(file: Path) -> bool:
    """Whether the file is a capture by itself. One that cannot be opened is, if it is named like one."""
    try:
        return file.is_file() and open_file(file, alone=True).count >= _LEAST_FRAMES
    except CaptureError:
        return file.suffix.lower() in _STACK_SUFFIXES
