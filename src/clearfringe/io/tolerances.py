"""Tolerance files, with the golden parts that they name."""

from os import PathLike
from pathlib import Path

from clearfringe.analysis.tolerances import GoldenPart, Tolerances
from clearfringe.io.descriptions import convert, explaining, read_table
from clearfringe.io.surfaces import read_surface


def read_tolerances(file: str | PathLike[str]) -> Tolerances:
    """Read a tolerance file. Its method `judge` passes or fails a `Measurement` or a `Surface`.

    The judgement has a `verdict`, and `outcomes` with each check's `verdict`, `value`, `uncertainty`, `limit` and
    `unit`. A verdict is "pass", "fail", "inconclusive" or "could not measure".

    Examples:
        >>> judgement = cf.read_tolerances("limits.toml").judge(cf.load("out"))
        >>> print(judgement.verdict, round(judgement.outcomes[0].value), judgement.outcomes[0].unit)
        pass 14 nm
    """
    with explaining(path := Path(file)):
        return convert(read_table(path), Tolerances, lambda _, name: GoldenPart(read_surface(path.parent / name)))
