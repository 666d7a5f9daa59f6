"""Checking a pattern that is described as one fringe: its phase may not run smoothly on from its end to its start."""

from typing import NamedTuple

import numpy as np

from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import TURN, wrap
from clearfringe.results import Phases
from clearfringe.unwrapping.ladder import Rung

_LINES = 12  # rows, and as many columns, that are looked at
_AGREEING = 3  # of them, that must show the same
_SMOOTH = 1.0  # radians from one pixel to the next, beyond the line's usual slope
_REPEATS = 1.5  # fringes in one smooth run, which no first step or noise makes of one
_OVERRUN = 0.5  # radians on both sides of the pattern's end, which gamma and noise do not reach


class Extent(NamedTuple):
    """What the smooth runs of the ladder's foot show."""

    repeats: float  # how many of its fringes cross the view, or 0 if that is hardly more than one
    overruns: bool  # whether it runs through the pattern's end


def extent_of(foot: Rung, phases: Phases) -> Extent:
    end, longest, overruns = np.pi * foot.fringes + np.pi, 0.0, False
    for axis in (0, 1):
        some = np.linspace(0, phases.wrapped[0].shape[axis] - 1, _LINES).astype(int)
        lines = np.moveaxis(foot.phase([plane.take(some, axis) for plane in phases.wrapped]), axis, 0)
        spans, crossings = [], []
        for low, high in map(_ends_of_runs, lines):
            spans.append(np.max(high - low))
            crossings.append(np.any((high - _OVERRUN - end) // TURN > (low + _OVERRUN - end) // TURN))
        longest = max(longest, sorted(spans)[-_AGREEING] / float(TURN))
        overruns |= bool(sum(crossings) >= _AGREEING)
    return Extent(longest if longest > _REPEATS else 0.0, overruns)


def _ends_of_runs(line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most phase in each of a line's smooth runs."""
    places = np.flatnonzero(np.isfinite(line))
    if len(places) < 2:
        return np.zeros(1), np.zeros(1)
    slopes = wrap(np.diff(line[places]))
    phase = line[places[0]] + np.append(0, np.cumsum(slopes))
    starts = np.flatnonzero(np.append(True, (abs(slopes - median(slopes)) > _SMOOTH) | (np.diff(places) > 3)))
    return np.minimum.reduceat(phase, starts), np.maximum.reduceat(phase, starts)
