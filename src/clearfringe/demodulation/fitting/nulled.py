"""The bench under a nulled fringe, where the view holds only a short arc of the cycle.

Over such an arc one fault passes for another, and several together can bend the phase into any shape. So the declared
steps are the start, each fault is tried alone, and what equally good rivals disagree on counts as doubt.
"""

from dataclasses import replace

import numpy as np

from clearfringe.demodulation.fitting.adjustment import Adjustment
from clearfringe.demodulation.fitting.faults import AMBIENT, FLICKER, RESPONSE, STEPS
from clearfringe.demodulation.fitting.sampling import Triplets
from clearfringe.demodulation.fitting.search import Search
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench

_RIVALS = [[], RESPONSE[:1], RESPONSE, [FLICKER], [AMBIENT], [STEPS]]  # by preference: the steps move the phase most
_AS_GOOD = 1.3  # times the least variance that any rival leaves: three standard errors of that, for four frames
_ROUNDS = 5  # rivals differ by little, so each is taken well past where a fit counts as settled
_UNHEARD = 1e8  # a crowding at which the links weigh nothing


def crowd_to_one_side(phases: np.ndarray) -> bool:
    """Of the cycle: their mean unit phasor is over half as long as it can be."""
    return bool(np.hypot(np.cos(phases).sum(), np.sin(phases).sum()) > 0.5 * phases.size)


def is_nulled(adjustment: Adjustment) -> bool:
    return is_short_arc(wrap(adjustment.phase).astype(np.float32))


def is_short_arc(phase: np.ndarray) -> bool:
    """Whether wrapped phases crowd to one side of the cycle, and leave over a third of it all but empty."""
    if not crowd_to_one_side(phase):
        return False
    sectors = np.histogram(phase, 12, (-np.pi, np.pi))[0]
    return bool(np.mean(sectors < 0.01 * len(phase)) > 1 / 3)


def among_rivals(sample: Triplets, faultless: Bench) -> tuple[Search, float]:
    """The likeliest explanation that a real bench could have, and its doubt, in which those as good have a say."""
    exact = len(faultless.steps) == 3  # no residual, so only the links can tell, and only of the response
    if not exact:  # the links favour any fault that lengthens the phasor, so they are given no say
        sample = replace(sample, crowding=_UNHEARD)
    rivals = [Search(sample, faultless.steps, faultless, list(faults)) for faults in _RIVALS[: 2 if exact else None]]
    for rival in rivals:
        rival.converge(fewest=_ROUNDS)
    if not exact:
        rivals.append(Search(sample, faultless.steps, faultless, []))
        rivals[-1].select_faults()

    def unexplained(rival: Search) -> float:
        return rival.adjustment.variance + (rival.adjustment.disorder**2 if exact else 0)

    rivals = [rival for rival in rivals if rival.is_plausible()]
    least = min(map(unexplained, rivals))
    best, *others = (rival for rival in rivals if unexplained(rival) < _AS_GOOD * least)
    gaps = [np.std(wrap(other.adjustment.phase - best.adjustment.phase)) for other in others if best.faults]
    # The part of a fault that the residual cannot see is about as large as the part that it can.
    unseen = best.doubt(steps_known=True) * best.severity()
    return best, float(np.sqrt(unseen**2 + np.mean(np.square([0, *gaps]))))
