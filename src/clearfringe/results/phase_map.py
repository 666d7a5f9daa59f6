"""Continuous phase."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clearfringe.results.budget import Budget, Size, Source
from clearfringe.results.capture import View
from clearfringe.results.phasor import UNKNOWN_SIGMA, Phasor
from clearfringe.results.sequence import Direction


class Unwrapped(NamedTuple):
    phase: np.ndarray  # float32 radians; NaN where there is no value
    regions: np.ndarray  # int32: 0 for no value, then from 1 by falling size; their offsets are unknown whole turns


@dataclass(frozen=True)
class Pattern:
    """The projected pattern along which a phase runs."""

    direction: Direction
    fringes: tuple[float, ...]  # across it, of each frequency. The phase is that of the finest.
    pixels: int | None  # of the projector along this direction
    absolute: bool  # whether the phase counts from the pattern's start
    gray_code: bool

    @property
    def finest(self) -> float:
        """A Gray code alone has no fringes, and its phase goes through one turn."""
        return max(self.fringes, default=1.0)


class Phases(NamedTuple):
    """A map for each frequency."""

    wrapped: tuple[np.ndarray, ...]
    sigma: tuple[np.ndarray, ...]
    budgets: tuple[Budget, ...]  # of each sigma, which tell how much of it neighbours share

    @classmethod
    def of(cls, groups: Sequence[Phasor]) -> "Phases":
        return cls(*zip(*((group.wrapped, _sigma_of(group), group.budget) for group in groups), strict=True))

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "Phases":
        budgets = tuple(budget.mapped(change) for budget in self.budgets)
        return Phases(tuple(map(change, self.wrapped)), tuple(map(change, self.sigma)), budgets)


def _sigma_of(group: Phasor) -> np.ndarray:
    """A map of noise is already NaN where a pixel was dropped, so if it is the only term it needs no copy."""
    match group.budget.terms:
        case [term] if term.source is Source.NOISE and isinstance(term.size, np.ndarray):
            return term.size
    return group.sigma


class Frequencies(NamedTuple):
    """What fringes are counted from."""

    raw: Phases  # in which each pixel speaks for itself alone
    quiet: Phases  # denoised, or the same where they need not be

    def cropped(self, window: tuple[slice, slice]) -> "Frequencies":
        return Frequencies(*(phases.mapped(lambda plane: plane[window]) for phases in self))


@dataclass(frozen=True, repr=False)
class PhaseMap:
    """A continuous coordinate in radians. Its maps are those of `Unwrapped`."""

    phase: np.ndarray
    regions: np.ndarray
    flags: np.ndarray
    budget: Budget
    view: View
    pattern: Pattern | None = None  # where a sequence or a count of fringes described it
    frequencies: Frequencies | None = None  # while a reference may yet count its turns

    @property
    def valid(self) -> np.ndarray:
        return self.flags == 0

    @cached_property
    def sigma(self) -> np.ndarray:
        return self.budget.sigma(self.flags, UNKNOWN_SIGMA)

    @property
    def absolute(self) -> bool:
        return bool(self.pattern and self.pattern.absolute)

    def budget_in_mm(self, mm_a_radian: Size) -> Budget:
        """The budget of a length that follows the phase at this rate."""
        return self.budget.mapped(lambda size: np.minimum(size, np.float32(UNKNOWN_SIGMA))).scaled(mm_a_radian)


class Datum(NamedTuple):
    """The phase of a reference plane, from which a part's is counted."""

    phase: np.ndarray  # NaN where it is not known
    budget: Budget
    absolute: bool
    carrier: np.ndarray  # its slope across and down, in radians a pixel
    shadow_rim: np.ndarray  # where the part's phase is borrowed from its neighbours
    limits: tuple[np.ndarray, np.ndarray] | None  # the least and the most by which the part's phase can exceed it
    frequencies: Frequencies | None = None  # if it has the same as the part
