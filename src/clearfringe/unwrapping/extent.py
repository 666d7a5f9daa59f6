"""Checking a pattern that is described as one fringe: its phase may not run smoothly on from its end to its start."""

from collections.abc import Iterator

import numpy as np

from clearfringe.numerics.trig import TURN, wrap
from clearfringe.results import Phases
from clearfringe.unwrapping.ladder import Rung

_LINES = 12  # rows, and as many columns, that are looked at
_SOME_LINES = 0.8  # the quantile of them that speaks for all
_SMOOTH = 1.0  # radians from one pixel to the next, beyond the line's usual slope
_REPEATS = 1.5  # fringes in one smooth run, which no first step or noise makes of one
_OVERRUN = 0.5  # radians on both sides of the pattern's end, which gamma and noise do not reach


def repeats(foot: Rung, phases: Phases) -> float:
    """How many of the foot's fringes run smoothly across the view, or 0 if that is hardly more than one."""
    count = max(np.quantile([np.max(high - low) for low, high in lines], _SOME_LINES) for lines in _runs(foot, phases))
    return float(count / TURN) if count > _REPEATS * TURN else 0.0


def overruns(foot: Rung, phases: Phases) -> bool:
    """Whether the foot's phase runs smoothly through the pattern's end."""
    end = np.pi * foot.fringes + np.pi

    def crosses(low: np.ndarray, high: np.ndarray) -> bool:
        return bool(np.any(np.floor((high - _OVERRUN - end) / TURN) > np.floor((low + _OVERRUN - end) / TURN)))

    return any(np.mean([crosses(*line) for line in lines]) > 1 - _SOME_LINES for lines in _runs(foot, phases))


def _runs(foot: Rung, phases: Phases) -> Iterator[list[tuple[np.ndarray, np.ndarray]]]:
    """For some rows, and then some columns: the least and the most phase in each of a line's smooth runs."""
    for axis in (0, 1):
        some = np.linspace(0, phases.wrapped[0].shape[axis] - 1, _LINES).astype(int)
        lines = np.moveaxis(foot.phase([plane.take(some, axis) for plane in phases.wrapped]), axis, 0)
        yield [_ends_of_runs(line) for line in lines]


def _ends_of_runs(line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places = np.flatnonzero(np.isfinite(line))
    if len(places) < 2:
        return np.zeros(1), np.zeros(1)
    slopes = wrap(np.diff(line[places]))
    phase = line[places[0]] + np.append(0, np.cumsum(slopes))
    starts = np.flatnonzero(np.append(True, (abs(slopes - np.median(slopes)) > _SMOOTH) | (np.diff(places) > 3)))
    return np.minimum.reduceat(phase, starts), np.maximum.reduceat(phase, starts)
