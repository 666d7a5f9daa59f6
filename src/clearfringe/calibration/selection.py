"""Which poses and which terms a calibration rests on."""

from dataclasses import replace

import numpy as np

from clearfringe.calibration import model
from clearfringe.calibration.adjustment import Bundle, adjust
from clearfringe.calibration.model import BOW, LENSES, STRETCH, UNKNOWNS, WARP, WAVES

LEAST_POSES = 4  # three determine a rig, and one more is needed to check it

_STRAY = 6.0  # times the others' misfit. Good poses reach about four, as when one alone is near or at the view's edge
_HARMLESS_PX = 0.05
_ODDS = 10  # for a term, before it is kept

_OF_A_LENS = ([5], [6, 7], [8])  # k2, the tangential pair, k3
_OPTIONAL = [np.arange(UNKNOWNS)[lens][terms] for lens in LENSES for terms in _OF_A_LENS]
_OPTIONAL += [np.arange(UNKNOWNS)[terms] for terms in (BOW, WAVES, STRETCH, WARP)]


def without_strays(bundle: Bundle) -> tuple[Bundle, list[Bundle]]:
    """The fit of the poses that agree, and each other pose as that rig sees it.

    A bad pose drags the rig along and so hides among the others, until they are fitted without it.
    """
    strays = []
    while (count := len(bundle.sightings)) >= LEAST_POSES:
        suspect = int(np.argmax([_surprise(bundle, number) for number in range(count)]))
        rest = adjust(bundle.of_poses([number for number in range(count) if number != suspect]))
        alone = _seen_by(rest, bundle.of_poses([suspect]))
        if _misfit_beyond_doubt(alone, rest) < _STRAY or np.sqrt(np.mean(alone.misses[0] ** 2)) < _HARMLESS_PX:
            break
        bundle = rest
        strays.append(alone)
    return bundle, strays


def with_proven_terms(bundle: Bundle) -> Bundle:
    """The fit without those terms of lenses and board for which the poses give no evidence, the weakest first.

    Each free term lets noise and small faults bend the rig. The odds for a term are its prior's density at 0 over its
    posterior's: Dickey, "The Weighted Likelihood Ratio, Linear Hypotheses on Normal Location Parameters".
    """
    shared, usual, covariance = bundle.shared.copy(), bundle.usual.copy(), bundle.covariance(bundle.information)

    def log_odds(terms: np.ndarray) -> float:
        estimate, spread = shared[terms] / usual[terms], (covariance[terms][:, terms] / usual[terms]).T / usual[terms]
        return float(estimate @ np.linalg.solve(spread, estimate) + np.linalg.slogdet(spread)[1]) / 2

    while optional := [terms for terms in _OPTIONAL if usual[terms].all()]:
        if log_odds(weakest := min(optional, key=log_odds)) > np.log(_ODDS):
            break
        gain = np.linalg.solve(covariance[weakest][:, weakest], covariance[weakest]).T
        shared, covariance = shared - gain @ shared[weakest], covariance - gain @ covariance[weakest]
        usual[weakest] = 0
    return adjust(replace(bundle, shared=np.where(usual > 0, shared, 0), usual=usual))


def _surprise(bundle: Bundle, number: int) -> float:
    """How much this pose adds to the misfit of all, for each of its marks."""
    own, others = bundle.equations[number], bundle.equations[:number] + bundle.equations[number + 1 :]
    return float(own.misfit @ (own.misfit - own.design @ bundle.step(others))) / len(own.misfit)


def _seen_by(rig: Bundle, pose: Bundle) -> Bundle:
    """One pose, moved to where the rig fits it best."""
    pose = replace(pose, shared=rig.shared, whitening=rig.whitening)
    for _ in range(10):
        pose = replace(pose, poses=model.moved(pose.poses[0], pose.equations[0].follow[:, -1])[None])
    return pose


def _misfit_beyond_doubt(pose: Bundle, rest: Bundle) -> float:
    """The typical mark's, in standard deviations, once the rig has given way as far as the rest leave it open."""
    own = pose.equations[0]
    step = rest.step([*rest.equations, own])
    misfit = (own.misfit - own.design @ step).reshape(-1, 4) / np.sqrt(pose.weights[0])[:, None]
    return float(np.sqrt(np.median(np.mean(misfit**2, axis=1))))
