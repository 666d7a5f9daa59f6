"""The kinds of fault that a bench can have, each a few blocks of its numbers, and what evidence a fault needs."""

from typing import NamedTuple

import numpy as np

from clearfringe.results import Bench

# How far a term plausibly strays, with the modulation as the unit of level. It decides only what the frames leave open.
_PLAUSIBLE = {"steps": 1.0, "gains": 0.2, "offsets": 0.3, "contrasts": 0.2, "tilts": 1.0, "harmonics": 0.2}
# How far one can stray on a bench that works as declared. A gamma of 3 gives a second harmonic of 0.4.
_UTMOST = {"steps": 0.35, "gains": 0.3, "offsets": 0.5, "contrasts": 0.4, "tilts": 1.0, "harmonics": 0.45}
_BEYOND_CHANCE = 20  # in chi-square: one number gains this much by chance about once in 100,000 fits
_WORTHWHILE_SHARE = 0.005  # of the whole chi-square: on a real bench any term gains a little, and helps no phase


class Term(NamedTuple):
    """A block of the bench's numbers."""

    field: str
    column: int = 0  # of a tilt, down or across; of a harmonic, cosine or sine
    order: int = 0  # of a harmonic

    @property
    def shared(self) -> bool:
        """Whether all frames share one value."""
        return self.field == "harmonics"

    @property
    def plausible(self) -> float:
        """How far it may stray from a faultless bench's, as a standard deviation. Harmonics fall off with order."""
        return _PLAUSIBLE[self.field] / max(self.order - 1, 1)

    @property
    def utmost(self) -> float:
        return _UTMOST[self.field] / max(self.order - 1, 1)

    def view(self, bench: Bench) -> np.ndarray:
        values = getattr(bench, self.field)
        if self.shared:
            return values[self.order - 2, self.column : self.column + 1]
        return values[:, self.column] if values.ndim == 2 else values


Fault = tuple[Term, ...]


def _harmonics(column: int, *orders: int) -> Fault:
    return tuple(Term("harmonics", column, order) for order in orders)


STEPS: Fault = (Term("steps"),)
FLICKER: Fault = (Term("gains"),)
AMBIENT: Fault = (Term("offsets"),)
FADING: Fault = (Term("contrasts"),)
VIBRATION: Fault = (Term("tilts", 0), Term("tilts", 1))
# A response curve keeps the fringe symmetric. A projector's dither or lopsided blur does not.
RESPONSE = [_harmonics(0, 2, 3), _harmonics(0, 4, 5)]
FINE_RESPONSE = [_harmonics(0, 6, 7, 8, 9), _harmonics(1, 2, 3), _harmonics(1, 4, 5), _harmonics(1, 6, 7, 8, 9)]


def price(numbers: int, freedom: float) -> float:
    """The chi-square that a fault of this many numbers must gain. Akaike's criterion asks 2 for each."""
    return _BEYOND_CHANCE + 2 * numbers + _WORTHWHILE_SHARE * freedom


def misfit_factor(freedom: float) -> float:
    """How many times more chi-square a needless fault gains on a real bench than by chance alone."""
    return price(0, freedom) / _BEYOND_CHANCE
