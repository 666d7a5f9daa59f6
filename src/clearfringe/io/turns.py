"""How a stored map of wrapped phase codes one turn."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from clearfringe.numerics.arrays import MOST_RADIANS
from clearfringe.results import CaptureError, Cause

_POWERS_OF_TWO = [2.0**bits for bits in range(8, 33)]
_WHOLE_TURNS = sorted([360.0, *_POWERS_OF_TWO])
_FLOAT_TURNS = [1.0, 2.0, 2 * np.pi, *_WHOLE_TURNS]  # in turns, in units of π, in radians
_RIM = 0.05  # of the range: a map that wraps comes this close to both ends of its turn, on either side of a jump
_ROUNDING = 1e-3  # of a turn


class Turn(NamedTuple):
    """The levels of a map run from `start` to `start + levels`, and there they wrap."""

    start: float
    levels: float

    def radians(self, stored: np.ndarray) -> np.ndarray:
        return ((stored - self.start) * (2 * np.pi / self.levels)).astype(np.float32)

    def stored(self, radians: np.ndarray, whole: bool) -> np.ndarray:
        levels = radians.astype(float) * (self.levels / (2 * np.pi)) + self.start
        return ((np.rint(levels) if whole else levels) - self.start) % self.levels + self.start


def turn_of(maps: np.ndarray, file: Path, stated: float | None = None) -> Turn:
    """The turn of the maps (N, H, W): the `stated` one, or else the customary one that their range fills.

    A map that wraps fills its turn. One that never wraps does not tell its turn and does not need to, since any turn
    that holds its range gives the same smooth surface.
    """
    if maps.ndim == 4:
        raise CaptureError(f"{file} is in colour, so its phase is hidden behind a colour map. Save it in grey.")
    finite = maps[np.isfinite(maps)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    span, whole = high - low, maps.dtype.kind != "f"
    holding = [turn for turn in (_WHOLE_TURNS if whole else _FLOAT_TURNS) if span <= (1 + _ROUNDING) * turn]
    if stated:
        if whole and span > stated:
            raise CaptureError(f"{file} runs from {low:g} to {high:g}, which is more than a turn of {stated:g}.")
        return _placed(stated, low, high)
    if holding and _fills(finite, span, holding[0]):
        return _placed(holding[0], low, high)
    if not holding or _wraps(maps, low, high):
        raise CaptureError(
            f"{file} jumps between {low:g} and {high:g}, which is no customary turn, such as 2π, 1, 360 or a power of "
            "two. Say with --turn how many levels make one.",
            Cause.AMBIGUOUS_FILE,
        )
    levels = holding[0] if whole or span > MOST_RADIANS else 2 * np.pi
    start = (low + high - levels) / 2  # with the map in the middle, so that denoising carries no pixel across a jump
    return Turn(np.ceil(start) if whole else start, levels)


def radians_of(maps: np.ndarray, file: Path, stated: float | None = None) -> np.ndarray:
    """For a measurement, in which the turn sets the scale. Floats that never wrap are radians, if they can be."""
    levels = turn_of(maps, file, stated).levels
    finite = maps[np.isfinite(maps)]
    if not stated and finite.size and not _wraps(maps, float(finite.min()), float(finite.max())):
        if maps.dtype.kind != "f" or np.ptp(finite) > MOST_RADIANS:
            raise CaptureError(
                f"{file} never wraps, so it does not show its turn. Say with --turn how many levels make one.",
                Cause.AMBIGUOUS_FILE,
            )
        levels = 2 * np.pi
    return Turn(0.0, levels).radians(maps)


def _fills(values: np.ndarray, span: float, turn: float) -> bool:
    """Whether the gap between the two ends of the range is hardly wider than those between the levels within it."""
    gap = turn - span
    if gap <= _ROUNDING * turn:
        return True
    return gap <= _RIM * turn and gap <= 2 * float(np.diff(np.unique(values).astype(float)).max())


def _placed(levels: float, low: float, high: float) -> Turn:
    """From zero or about it, as is customary, or else from the lowest level."""
    slack = _ROUNDING * levels
    starts = [start for start in (0.0, -levels / 2) if start - slack <= low and high <= start + levels + slack]
    return Turn(starts[0] if starts else low, levels)


def _wraps(maps: np.ndarray, low: float, high: float) -> bool:
    """Whether the map jumps from one end of its range to the other, at more pixels than a stray one has neighbours."""
    rim = _RIM * (high - low)
    end = (maps > high - rim).astype(np.int8) - (maps < low + rim)
    return sum(int((abs(np.diff(end, axis=axis)) == 2).sum()) for axis in (1, 2)) > 4
