"""Frames that only copy another, as in a video that is saved at a higher rate than the camera's.

A second exposure at one step has noise of its own, and is worth keeping. A copy has the same noise again, so the two
agree perfectly, and the residual would take the camera for all but free of noise.
"""

from dataclasses import replace

import numpy as np

from clearfringe.demodulation.fitting.sampling import Sampler, centred
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench

_NEAR = 0.1  # of the fringes' RMS: the most that a codec's second try at a frame differs by
_SAME_STEP = 1e-3  # radians


def originals(sampler: Sampler, used: np.ndarray, declared: np.ndarray | None) -> np.ndarray:
    """For each frame, the number of the first one that it copies, or else its own. The sampler has the `used` ones.

    One that was declared at another step is stale, and so is left for the fit to contradict.
    """
    firsts, numbers, levels = np.arange(len(used)), np.flatnonzero(used), sampler.at(sampler.active)
    unclipped = (levels > np.nanmin(sampler.probed)) & (levels < np.nanmax(sampler.probed))
    kept = [0]
    for n in range(1, len(numbers)):
        # Fresh noise of s levels leaves about 0.28 / s of them equal. If that is most, the rounding has swallowed it.
        equal = levels[kept] == levels[n]
        alike = (equal & unclipped[n]).sum(axis=1) > (~equal).sum(axis=1)
        if declared is not None:
            alike &= abs(wrap(declared[numbers[kept]] - declared[numbers[n]])) < _SAME_STEP
        first = kept[alike.argmax()]
        if alike.any() and np.nanstd(levels[n] - levels[first]) < _NEAR * centred(levels).std():
            firsts[numbers[n]] = numbers[first]
        else:
            kept.append(n)
    return firsts if len(kept) >= 3 else np.arange(len(used))  # fewer are refused, for their true cause


def with_copies(bench: Bench, firsts: np.ndarray, declared: np.ndarray | None) -> Bench:
    """Each copy gets its original's entries, with as many whole turns as were declared, or as carry the steps on."""
    bench = bench.of_frames(firsts)
    if declared is not None:
        return replace(bench, steps=bench.steps + (declared - declared[firsts]))
    if (firsts != np.arange(len(firsts))).any():
        known = np.isfinite(bench.steps)
        bench.steps[known] = np.unwrap(bench.steps[known])
    return bench
