"""A bench as one vector of numbers, and where the terms of some faults lie in the equations for them."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from clearfringe.demodulation.fitting._adjustment import FIELDS
from clearfringe.demodulation.fitting.faults import Fault, Term
from clearfringe.demodulation.pixels.waveform import HIGHEST_ORDER
from clearfringe.results import Bench

_HARMONICS = 2 * (HIGHEST_ORDER - 1)  # numbers


def numbers_of(bench: Bench) -> np.ndarray:
    """With zero for the harmonics that it lacks."""
    missing = np.zeros(_HARMONICS - bench.harmonics.size)
    return np.concatenate([*vars(bench).values(), missing], axis=None)


def bench_on(numbers: np.ndarray) -> Bench:
    """The bench whose arrays are views of these numbers."""
    rows = numbers[:-_HARMONICS].reshape(6, -1)
    return Bench(rows[0], rows[1], rows[2], rows[3], rows[4:].reshape(-1, 2), numbers[-_HARMONICS:])


def codes_of(terms: Iterable[Term]) -> np.ndarray:
    """Each term's field, column and order, for kernels: (K, 3)."""
    return np.array([(FIELDS.index(term.field), term.column, term.order) for term in terms], int).reshape(-1, 3)


class Layout:
    """The P unknowns of these faults, term after term: one for a shared term, and one a frame for any other."""

    def __init__(self, faults: tuple[Fault, ...], frames: int) -> None:
        terms = [term for fault in faults for term in fault]
        counting = bench_on(np.arange(6 * frames + _HARMONICS))
        sizes = [len(term.view(counting)) for term in terms]
        owners = np.repeat(np.arange(len(terms)), sizes)

        self.codes = codes_of(terms)
        self.starts = np.cumsum([0, *sizes, 1])  # of each term, then of the residual, and the end
        self.places = np.array([place for term in terms for place in term.view(counting)], int)  # among `numbers_of`
        self.precision = np.array([term.plausible**-2 for term in terms])[owners]
        self.members = {fault: np.array([term in fault for term in terms])[owners] for fault in faults}
        # This matrix gives each unknown the mean of its term over the frames, and a shared one zero.
        each_frame = np.array([not term.shared for term in terms], bool)[owners]
        self.frame_mean = np.equal.outer(owners, owners) * each_frame / frames

    def among(self, faults: Iterable[Fault]) -> np.ndarray:
        """Which of the unknowns belong to these faults."""
        chosen = np.zeros(len(self.places), bool)
        for fault in faults:
            chosen |= self.members[fault]
        return chosen


layout_of = lru_cache(32)(Layout)
