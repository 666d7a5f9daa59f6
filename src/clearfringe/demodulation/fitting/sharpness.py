"""Whether a sharp profile is better off with the refit that rests on the links.

That refit removes the bias from harmonics that the first fit lacks, and adds the scatter of the links, which is large
on a rough part. A tone curve's cusp has such harmonics without end. Blurred stripes soon run out of them: a blur of b
radians leaves harmonic k at `exp(-(k² - 1) b² / 2) / k`, so that the third gives the fifth, `(3 · third)³ / 5`.
"""

import numpy as np

from clearfringe.demodulation.fitting.adjustment import Adjustment
from clearfringe.demodulation.fitting.layout import bench_on
from clearfringe.demodulation.fitting.search import Search

_BIAS = 2.0  # times the fifth harmonic: its own ripple, and that of a third which was fitted in its place


def refit_if_sharp(search: Search, steps_known: bool) -> float:
    """Keep the refit unless it adds more error than it can remove. Returns the doubt of the fit that stays."""
    first, faults, rounds = bench_on(search.adjustment.numbers.copy()), search.faults, search.adjustment.rounds
    search.heed_cusp()
    doubt, third = search.doubt(steps_known), first.harmonics[1]
    flat_topped = search.adjustment.rounds > rounds and third[0] < 0
    if not flat_topped or doubt < _BIAS * (3 * np.hypot(*third)) ** 3 / 5:
        return doubt
    search.adjustment, search.faults = Adjustment(search.adjustment.sample, first), faults
    search.converge()
    return search.doubt(steps_known)
