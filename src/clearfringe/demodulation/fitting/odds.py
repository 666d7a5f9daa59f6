"""The doubt in the choice of faults, which only a view with few fringes has, or with few unclipped samples.

There a fault can bend the phase and leave too little trace to earn its price, or pass for another. So each mix of the
common faults is weighed by its odds, as in Bayesian model averaging. With chi-square lowered by `gain`, and the
posterior and prior precisions A and P of its unknowns, a mix of k faults has

    odds = exp(gain / 2) · √(det P / det A) · prior odds ^ k.

It counts with how far its phase lies from the chosen one, and with its own uncertainty. A fault that the frames
exclude has no odds, and one that they cannot show keeps its prior ones.
"""

from itertools import combinations

import numpy as np

from clearfringe.demodulation.fitting.faults import AMBIENT, FLICKER, RESPONSE, STEPS, misfit_factor
from clearfringe.demodulation.fitting.search import Search

# The size of a fault that goes unnoticed, as a share of the plausible: 3°, 3 %, 6 % of the modulation, a gamma of 1.8.
_USUAL = {STEPS: 0.05, FLICKER: 0.15, AMBIENT: 0.2, RESPONSE[0]: 0.7}
_PRIOR_ODDS = 0.25  # one bench in five has each fault
_FRINGELESS = 4  # times a usual pixel's squared response, past which a pixel has too little modulation to be kept
_SLIDING = 4.0  # error over doubt, which two thirds of such simulated fits stay within


def doubt_of_choice(search: Search, steps_known: bool) -> float:
    """RMS phase error, piston aside, that other mixes of faults add to the doubt of the chosen one."""
    kept = [fault for fault in search.faults if fault not in _USUAL or (fault == STEPS and not steps_known)]
    candidates = search.candidates()
    in_question = [fault for fault in _USUAL if fault in candidates and fault not in kept]
    posterior = search.linearise(list(dict.fromkeys([*search.faults, *in_question])))
    layout, chosen = posterior.layout, posterior.layout.among(search.faults)
    found = posterior.solve(chosen)[0]

    # Chi-square is tempered, since on a real bench every fault gains a little. Each prior is tightened to match.
    temper = search.adjustment.copies * misfit_factor(posterior.equations.freedom)
    precision = temper * layout.precision
    for fault in set(in_question) - set(search.faults):
        precision[layout.members[fault]] /= _USUAL[fault] ** 2
    posterior = posterior.with_prior(precision)

    response = search.adjustment.phase_response(posterior.equations, np.ones_like(chosen))
    response -= response.mean(axis=1, keepdims=True)
    power = np.sum(response**2, axis=0)
    response = response[:, power <= _FRINGELESS * np.quantile(power, 0.6)]
    bending = response @ response.T / response.shape[1]  # a change x bends the phase by the mean square x·bending·x

    def spread(free: np.ndarray) -> float:
        block = np.ix_(free, free)
        return temper * float(np.sum(np.linalg.inv(posterior.normal[block]) * bending[block]))

    mixes = []
    for count in range(len(in_question) + 1):
        for mix in combinations(in_question, count):
            free = layout.among([*kept, *mix])
            change, gain = posterior.solve(free)
            log_odds = (gain / temper - posterior.log_narrowing(free)) / 2 + count * np.log(_PRIOR_ODDS)
            mixes.append((log_odds, (change - found) @ bending @ (change - found), spread(free)))
    log_odds, gaps, spreads = np.transpose(mixes)
    shares = np.exp(log_odds - np.logaddexp.reduce(log_odds))
    return float(np.sqrt(shares @ gaps + search.margin**2 * max(shares @ spreads - spread(chosen), 0)))


def doubt_of_sliding(search: Search, doubt: float, nulled: bool) -> float:
    """What to add to the fit's own `doubt` where both steps and gains are free.

    Together they can mix the background into the phasor, and leave no residual. The links then settle them fairly, but
    not over a short arc, and not against the misfit of a profile that its harmonics only approximate.
    """
    bent = any(fault[0].shared for fault in search.faults)
    slides = STEPS in search.faults and FLICKER in search.faults and (bent or nulled)
    return float(np.sqrt(_SLIDING**2 - 1) * doubt) if slides else 0.0
