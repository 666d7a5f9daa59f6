"""Which of a second camera's files or captures belongs to which of the first's."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from clearfringe.results import CaptureError, Cause


def pair_by_name(first: Sequence[Path], second: Sequence[Path]) -> dict[Path, Path]:
    """The partner of each of the first that has one. Order is no guide, since one missing file would shift the rest.

    Partners differ from the others of their own camera in the same way, as left/7.png and right/7.png do, or
    parts/7/left and parts/7/right.
    """
    if both := {path.resolve() for path in first} & {path.resolve() for path in second}:
        raise CaptureError(f"{min(both)} is given for both cameras. Name each one's own, as left* and right* do.")
    theirs = dict(zip(_distinctions(second), second, strict=True))
    pairs = {path: theirs[key] for path, key in zip(first, _distinctions(first), strict=True) if key in theirs}
    if not pairs:
        raise CaptureError(
            f"None of the first camera's names, such as {first[0]}, has a partner among the second's, such as "
            f"{second[0]}. Give both of a pair the same number.",
            Cause.NOT_FOUND,
        )
    return pairs


def _distinctions(paths: Sequence[Path]) -> list[tuple[str, ...]]:
    """The words and numbers of each path, without those that all begin or end with."""
    words = [tuple(re.findall(r"\d+|[^\W\d_]+|.", path.absolute().as_posix())) for path in paths]
    start = _alike_for(words)
    end = _alike_for([one[start:][::-1] for one in words])
    return [one[start : len(one) - end] for one in words]


def _alike_for(words: list[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))
