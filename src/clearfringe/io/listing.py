"""Which files hold the frames, and in what order."""

import glob
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from os import PathLike
from pathlib import Path

from clearfringe.io.formats import FORMATS, IMAGE_SUFFIXES, blaming, is_image, recognise
from clearfringe.results import CaptureError, Cause

Source = str | PathLike[str] | Iterable[str | PathLike[str]]

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_FRACTION_OF_PI = re.compile(r"(\d+(?:\.\d+)?)?(?:pi|π)(?:[_ -]?(?:over|by|div)?[_ -]?(\d+))?(?![a-z])")
_LEAST_SERIES = 3
_COUNTER_SIZES = (100, 256, 1000, 10_000, 65_536, 100_000, 1_000_000)


def list_files(source: Source) -> tuple[list[Path], list[Path]]:
    """The files of one capture, and the pictures in their folder that were passed over. A list keeps its own order."""
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        return _one_series(path, _expand(path)) if path.is_dir() else (_expand(path), [])
    files = [file for part in source for file in list_files(part)[0]]
    if not files:
        raise CaptureError("The list of files is empty.", Cause.NOT_FOUND)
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
    raise CaptureError(f"{path}: no such file or folder. Check the path.", Cause.NOT_FOUND)


def natural_order(files: list[Path]) -> list[Path]:
    """Sorted by the numbers in their names, which may be counters, times, signed and decimal angles, or parts of π."""
    if not files:
        return []
    names = {file: f"{file.parent}/{stem}" for file, stem in _numbered_stems(files).items()}
    number = r"\d+"
    last = sorted(int(re.findall(number, f"0/{name}")[-1]) for name in names.values())
    if last != list(range(last[0], last[0] + len(last))):  # in a plain count, "-" and "." only separate
        number = r"\d+(?:\.\d+)?"
        if len({re.sub(number, "#", name) for name in names.values()}) > 1:
            number = f"-?{number}"

    def key(file: Path) -> list[str | float]:
        return [float(part) if n % 2 else part for n, part in enumerate(re.split(f"({number})", names[file]))]

    ordered = sorted(sorted(files), key=key)
    first = _before_the_rollover([names[file] for file in ordered])
    return ordered[first:] + ordered[:first]


def _before_the_rollover(names: list[str]) -> int:
    """Which of these sorted names came first. It is 9998 in 0001, 0002, 9998, 9999, where the counter was full."""
    parts = [re.fullmatch(r"(.*?)(\d+)(\D*)", name) for name in names]
    counters = [int(part[2]) for part in parts if part]
    if len(counters) < max(len(names), 2) or len({(part[1], part[3]) for part in parts if part}) > 1:
        return 0
    gap, first = max((later - earlier, n) for n, (earlier, later) in enumerate(pairwise(counters), 1))
    full = next((size for size in _COUNTER_SIZES if size > counters[-1]), math.inf)
    return first if full - gap <= 2 * len(names) < gap else 0  # as a circle, the numbers lie close together


def _stem(file: Path) -> str:
    """The name without its extension. A number after the last dot is no extension."""
    return (file.stem if file.suffix[1:2].isalpha() else file.name).casefold()


def _numbered_stems(files: list[Path]) -> dict[Path, str]:
    """The stems, with fractions of pi as degrees if that joins them into a series, as it does 0, pi_2, pi and 3pi_2."""
    stems = {file: _stem(file) for file in files}
    divisors = [int(match[2]) for stem in stems.values() for match in _FRACTION_OF_PI.finditer(stem) if match[2]]
    if min(divisors, default=2) < 2:  # pi_1, pi_2 and pi_3 count frames
        return stems

    def degrees(match: re.Match[str]) -> str:
        return f"{180 * float(match[1] or 1) / int(match[2] or 1):g}"

    angles = {file: _FRACTION_OF_PI.sub(degrees, stem) for file, stem in stems.items()}
    return min(stems, angles, key=lambda names: len(set(map(_series, names.values()))))


def _series(stem: str) -> str:
    return _NUMBER.sub("#", stem)


def family(file: Path) -> tuple[str, str]:
    """The file's series and extension."""
    return _series(_stem(file)), file.name.casefold().removeprefix(_stem(file))


def _readable(paths: Iterable[Path], source: Path) -> list[Path]:
    """The files in a known format, and those named like them: a damaged frame must not be passed over."""
    files = [path for path in paths if not path.name.startswith(".") and not path.is_dir()]
    kinds = {file: kind for file in files if file.is_file() and (kind := recognise(file))}
    tables = {file for file, kind in kinds.items() if kind == "text"}
    known = set(kinds) if 2 * len(tables) > len(kinds) else set(kinds) - tables  # a few beside the frames are notes
    families = set(map(family, known))
    found = [
        file for file in files if file in known or file.suffix.lower() in IMAGE_SUFFIXES or family(file) in families
    ]
    if found:
        return found
    if files:
        suffix = Counter(file.suffix for file in files).most_common(1)[0][0]
        example = min(file.name for file in files if file.suffix == suffix)
        raise CaptureError(
            f"{source} holds files such as {example}, in a format that clearfringe does not read. If they are the "
            f"frames, save them as {FORMATS}. Otherwise name the folder that holds the frames.",
            Cause.NOT_FOUND,
        )
    raise CaptureError(f"{source} holds no images. Name the folder that holds the frames themselves.", Cause.NOT_FOUND)


def _one_series(folder: Path, files: list[Path]) -> tuple[list[Path], list[Path]]:
    """The folder's numbered series, where it has one, and the other files."""
    groups = defaultdict(list)
    for file, stem in _numbered_stems(files).items():
        groups[_series(stem)].append(file)
    series = [name for name, members in groups.items() if len(members) >= _LEAST_SERIES]
    # Where names end in a hash or a remark, three may be alike by chance, and most that start like them are not.
    start = series[0].partition("#")[:2] if series else None
    starting_alike = sum(len(members) for name, members in groups.items() if name.partition("#")[:2] == start)
    if len(series) == 1 and 2 * len(groups[series[0]]) > starting_alike:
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
            f'Choose one with a pattern, like "{folder / re.sub(r"[0-9]+", "*", first)}".',
            Cause.AMBIGUOUS_FILE,
        )
    return chosen, sorted(set(files) - set(chosen))
