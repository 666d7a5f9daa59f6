"""Which files hold the frames, and in what order."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from clearfringe.io.formats import IMAGE_SUFFIXES, blaming, is_image, recognise
from clearfringe.results import CaptureError

Source = str | PathLike[str] | Iterable[str | PathLike[str]]

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_LEAST_SERIES = 3


def list_files(source: Source) -> tuple[list[Path], list[Path]]:
    """The files of one capture, and the pictures in their folder that were passed over. A list keeps its own order."""
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        return _one_series(path, _expand(path)) if path.is_dir() else (_expand(path), [])
    files = [file for part in source for file in list_files(part)[0]]
    if not files:
        raise CaptureError("The list of files is empty.")
    return files, []


def every_file(sources: Iterable[str]) -> list[Path]:
    """All the images that these files, folders and patterns hold, whether or not they form a series."""
    return [file for source in sources for file in _expand(Path(source).expanduser())]


def _expand(path: Path) -> list[Path]:
    if path.is_dir():
        with blaming(path):
            entries = list(path.iterdir())
        return natural_order(_readable(entries, path))
    return [path] if path.exists() else natural_order(_readable(matching(path), path))


def matching(path: Path) -> list[Path]:
    """The path, or whatever it matches as a pattern."""
    if path.exists():
        return [path]
    # A folder's name may itself hold brackets. Path.glob would do, but it takes no absolute pattern.
    patterns = str(path), str(Path(glob.escape(str(path.parent)), path.name))
    for pattern in patterns:
        if matches := glob.glob(pattern, recursive=True):  # noqa: PTH207
            return natural_order(list(map(Path, matches)))
    raise CaptureError(f"{path}: no such file or folder. Check the path.")


def natural_order(files: list[Path]) -> list[Path]:
    """Sorted by the numbers in their names, which may be counters, times, or signed and decimal angles."""
    if not files:
        return []
    names = {file: f"{file.parent}/{_stem(file)}" for file in files}
    number = r"\d+"
    last = sorted(int(re.findall(number, f"0/{name}")[-1]) for name in names.values())
    if last != list(range(last[0], last[0] + len(last))):  # in a plain count, "-" and "." only separate
        number = r"\d+(?:\.\d+)?"
        if len({re.sub(number, "#", name) for name in names.values()}) > 1:
            number = f"-?{number}"

    def key(file: Path) -> list[str | float]:
        return [float(part) if n % 2 else part for n, part in enumerate(re.split(f"({number})", names[file]))]

    return sorted(sorted(files), key=key)


def _stem(file: Path) -> str:
    """The name without its extension. A number after the last dot is no extension."""
    return (file.stem if file.suffix[1:2].isalpha() else file.name).casefold()


def _series(file: Path) -> str:
    return _NUMBER.sub("#", _stem(file))


def _family(file: Path) -> tuple[str, str]:
    """The file's series and extension."""
    return _series(file), file.name.casefold().removeprefix(_stem(file))


def _readable(paths: Iterable[Path], source: Path) -> list[Path]:
    """The files in a known format, and those named like them: a damaged frame must not be passed over."""
    files = [path for path in paths if not path.name.startswith(".") and not path.is_dir()]
    known = {file for file in files if file.is_file() and recognise(file)}
    families = set(map(_family, known))
    found = [
        file for file in files if file in known or file.suffix.lower() in IMAGE_SUFFIXES or _family(file) in families
    ]
    if not found:
        raise CaptureError(f"{source} holds no images. Name the folder that holds the frames themselves.")
    return found


def _one_series(folder: Path, files: list[Path]) -> tuple[list[Path], list[Path]]:
    """The folder's numbered series, where it has one, and the other files."""
    groups = defaultdict(list)
    for file in files:
        groups[_series(file)].append(file)
    series = [name for name, members in groups.items() if len(members) >= _LEAST_SERIES]
    if len(series) == 1 and 2 * len(groups[series[0]]) > sum("#" in _series(file) for file in files):
        # Some programs leave the first file without a number: shot.png, shot (2).png, ...
        unnumbered = re.sub(r"[ _(]*#\)?$", "", series[0])
        chosen = groups[series[0]] + groups.get(unnumbered, [])[:1]
    else:
        chosen = [file for file in files if is_image(file)] or files
    chosen = natural_order(list(set(chosen)))
    stems = [_stem(file) for file in chosen]
    twins = [file.name for file in chosen if stems.count(_stem(file)) > 1] if len(set(stems)) < len(stems) else []
    if len(series) > 1 or twins:
        first, second, *_ = twins or [natural_order(groups[name])[0].name for name in sorted(series)]
        raise CaptureError(
            f"{folder} holds more than one series of frames, such as those of {first} and {second}. "
            f'Choose one with a pattern, like "{folder / re.sub(r"[0-9]+", "*", first)}".'
        )
    return chosen, sorted(set(files) - set(chosen))
