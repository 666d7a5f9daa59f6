"""Text files, and frames that are saved in them as matrices of numbers."""

import csv
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from clearfringe.io.stack import Stack
from clearfringe.numerics.arrays import SMALLEST_SIDE
from clearfringe.results import CaptureError, Cause

Lines = list[tuple[int, str]]  # each with its number in the file

_LARGEST = 1_000_000_000  # bytes
_GLANCE = 400  # letters of a line, which tell a row of numbers from a title
_CELL = re.compile(r'[^\s,;|"]+')
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_BELOW_A_MILLION = re.compile(r"-?(\d{1,3}|[1-9]\d{0,2}[.,]\d{3})")  # with a mark after the thousands


def decode(content: bytes) -> str:
    """As its byte order mark says, or else as UTF-8 or Windows-1252, with plain spaces and line ends."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        from bs4 import UnicodeDammit  # slow to import

        text = UnicodeDammit(content, user_encodings=["cp1252"]).unicode_markup or ""
    return "\n".join(text.splitlines()).replace("\N{NO-BREAK SPACE}", " ")


def starts_a_matrix(start: bytes) -> bool:
    """Whether a file that starts so has a row of numbers. Digits are alike in all encodings, but for UTF-16's zeros."""
    return any(map(_is_row, start.replace(b"\0", b"").decode("latin-1").splitlines()))


def open_matrix(file: Path) -> Stack:
    """One frame, or several with empty lines between them."""
    if file.stat().st_size > _LARGEST:
        raise CaptureError(
            f"{file} is past the limit of {_LARGEST:,} bytes for text. Save the frames as TIFF.", Cause.PAST_A_LIMIT
        )
    frames = _frames(file)
    if len(frames[0]) < SMALLEST_SIDE:
        raise CaptureError(
            f"{file} holds no image, which needs at least {SMALLEST_SIDE} rows of as many numbers.", Cause.NOT_FOUND
        )
    corner = _numbers(file, frames[0][: SMALLEST_SIDE + 1])
    top, left = int(_counts_pixels(corner[:, 1:])), int(_counts_pixels(corner[1:].T))

    def load(chosen: Sequence[int]) -> np.ndarray:
        frames = _frames(file)
        return np.stack([_numbers(file, frames[number][top:])[:, left:] for number in chosen])

    return Stack(len(frames), len(frames[0]) - top, corner.shape[1] - left, load)


def _is_row(line: str) -> bool:
    cells = _CELL.findall(line[:_GLANCE])
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return numbers >= SMALLEST_SIDE and 2 * numbers > len(cells)


def _frames(file: Path) -> list[Lines]:
    """Each frame's lines, without the titles above the first row of numbers and the notes below the last."""
    lines = list(enumerate(decode(file.read_bytes()).replace("\N{MINUS SIGN}", "-").split("\n"), 1))
    rows = [number for number, line in lines if _is_row(line) and not line.startswith("# ")]
    body = lines[rows[0] - 1 : rows[-1]] if rows else []
    blocks = [list(block) for filled, block in groupby(body, lambda line: bool(_CELL.search(line[1]))) if filled]
    if len(set(map(len, blocks))) == 1 and len(blocks[0]) >= SMALLEST_SIDE:
        return blocks
    return [[line for block in blocks for line in block]]


def _numbers(file: Path, lines: Lines) -> np.ndarray:
    last = lines[-1][1]
    # A comma separates cells only where nothing else does. Otherwise it is a decimal comma.
    separator = next((mark for mark in ";|\t" if mark in last), " " if re.search(r'\d"? +"?[-+\d]', last) else ",")
    table = csv.reader((line for _, line in lines), delimiter=separator, skipinitialspace=True)
    rows = [list(filter(None, map(str.strip, row))) for row in table]
    if len(rows[0]) == len(rows[1]) - 1 and rows[0][:3] in (["0", "1", "2"], ["1", "2", "3"]):
        rows[0].insert(0, "nan")  # the empty corner between the numbers of the columns and those of the rows
    _check_thousands(file, [row[1:] for row in rows[1:]])  # the first row and column may only count pixels
    values = np.empty((len(rows), len(rows[0])), np.float32)
    for (number, _), row, into in zip(lines, rows, values, strict=True):
        if len(row) != len(into):
            raise CaptureError(
                f"{file}: line {number} has {len(row)} cells, but line {lines[0][0]} has {len(into)}. "
                "Keep only the matrix in the file, with NaN where a value is missing.",
                Cause.DAMAGED_FILE,
            )
        try:
            into[:] = [float(cell.replace(",", ".")) for cell in row]
        except ValueError as error:
            raise CaptureError(
                f"{file}: line {number}: {error}. Save plain numbers, without units.", Cause.DAMAGED_FILE
            ) from None
    return values


def _check_thousands(file: Path, rows: list[list[str]]) -> None:
    """1.234 beside 987 may be either, if no cell has another count of digits behind its mark."""
    if not all(_BELOW_A_MILLION.fullmatch(cell) for row in rows for cell in row):
        return
    cells = {cell for row in rows for cell in row} - {"0"}
    if (marked := sorted(cell for cell in cells if "." in cell or "," in cell)) and len(marked) < len(cells):
        raise CaptureError(
            f"{file}: {marked[0]} may have decimals or thousands. Save it without grouping the digits.",
            Cause.AMBIGUOUS_FILE,
        )


def _counts_pixels(rows: np.ndarray) -> bool:
    """Whether the first row only numbers the columns, as tables do, which the next row does not."""
    counts = (np.diff(rows[:2]) == 1).all(axis=1)
    return bool(rows[0, 0] in (0, 1, 2) and counts[0] and not counts[1])
