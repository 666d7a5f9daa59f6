"""Continuous phase."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clearfringe.results.budget import Budget, Size
from clearfringe.results.capture import View
from clearfringe.results.phasor import UNKNOWN_SIGMA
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
        return max(self.fringes)


@dataclass(frozen=True, repr=False)
class PhaseMap:
    """A continuous coordinate in radians. Its maps are those of `Unwrapped`."""

    phase: np.ndarray
    regions: np.ndarray
    flags: np.ndarray
    budget: Budget
    view: View
    pattern: Pattern | None = None  # where a sequence or a count of fringes described it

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
    in_one_piece: bool  # whether its turns are known across the view, and from the part's origin if that is absolute
    limits: tuple[np.ndarray, np.ndarray] | None  # the least and the most by which the part's phase can exceed it
