"""Tolerance files, with the golden parts that they name."""

from os import PathLike
from pathlib import Path

from clearfringe.analysis.tolerances import GoldenPart, Tolerances
from clearfringe.io.descriptions import convert, explaining, read_table
from clearfringe.io.surfaces import read_surface


def read_tolerances(file: str | PathLike[str]) -> Tolerances:
    """A tolerance file, whose `judge` passes or fails a measurement."""
    with explaining(path := Path(file)):
        return convert(read_table(path), Tolerances, lambda _, name: GoldenPart(read_surface(path.parent / name)))
