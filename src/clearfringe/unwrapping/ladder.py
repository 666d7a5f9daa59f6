"""Planning the way from a coarse phase to the finest, over rungs that are single frequencies or their beats.

A rung with the weights w has the phase `w·φ` and `w·f` fringes. Its order comes from the rung v below it, scaled by the
ratio r of their fringes, and is right while the noise in `(r·v - w)·φ` stays under half a turn. So a climb multiplies
the phases' noise by `|r·v - w|`. The cheapest path under the fourth power of that risk keeps the worst climb low.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

from clearfringe.results import CaptureError

_BEATS = ((1,), (1, -1), (1, -2), (-1, 2), (1, -2, 1), (-1, 2, -1))
_ONE_FRINGE = 1.001  # and the rounding of a period that was typed
_TIGHT_FIT = 0.7  # turns to a Gray code's cell: a foot with more wraps near where the code changes
_LAST_RESORT = 1e7  # a cost above that of any usable ladder
_FURTHER_RUNG = 1.05  # by which each rung raises the cost below it, so that it must gain something
_SLOWEST_BEAT = 0.1  # fringes: a slower one comes from periods that were rounded when typed


class Rung(NamedTuple):
    weights: tuple[int, ...]  # of each frequency's phase
    fringes: float

    def phase(self, phases: Sequence[np.ndarray]) -> np.ndarray:
        """Its phase, up to whole turns."""
        first, *others = (plane if n == 1 else n * plane for n, plane in zip(self.weights, phases, strict=True) if n)
        return sum(others, first)

    def sigma(self, sigmas: Sequence[np.ndarray]) -> np.ndarray:
        return np.sqrt(sum((n * plane) ** 2 for n, plane in zip(self.weights, sigmas, strict=True) if n))


class Ladder(NamedTuple):
    rungs: tuple[Rung, ...]
    risk: float  # by how much the worst climb multiplies a phase's noise
    spacing: float  # the least distance in radians between the phases of two orders
    periodic: bool  # whether every frequency repeats when the lowest rung does

    @property
    def foot(self) -> Rung:
        return self.rungs[0]

    @property
    def gain(self) -> float:
        """The finest fringes in one of the foot's."""
        return self.rungs[-1].fringes / self.foot.fringes

    @property
    def spans_the_pattern(self) -> bool:
        return self.foot.fringes <= _ONE_FRINGE

    def worst_climb(self, variances: np.ndarray) -> np.ndarray:
        """The largest variance (M,) in any climb, from those of the frequencies (K, M)."""
        levers = [
            np.multiply(below.weights, above.fringes / below.fringes) - above.weights
            for below, above in pairwise(self.rungs)
        ]
        return (np.square(levers, dtype=np.float32).reshape(-1, len(variances)) @ variances).max(axis=0, initial=0)


@lru_cache(maxsize=32)
def plan(fringes: tuple[float, ...], cell: float | None) -> Ladder:
    """The safest ladder whose foot spans a Gray code's `cell`, or else the pattern, or else as much as it can."""
    rungs = _rungs(fringes)
    weights, counts = np.array([rung.weights for rung in rungs]), np.array([rung.fringes for rung in rungs])
    turns = counts * (cell or 1)
    if cell and turns[0] > _ONE_FRINGE:
        raise CaptureError("The Gray code's cells are wider than the fringes' period, so it cannot count them.")
    can_be_foot = turns <= _ONE_FRINGE * max(1, turns[0])
    cost = np.where(can_be_foot, 0.0, np.inf)
    if cell:
        cost[can_be_foot & (turns > _TIGHT_FIT)] = _LAST_RESORT
    below, risks = np.full(len(rungs), -1), np.zeros(len(rungs))
    for n in range(1, len(rungs)):
        risk = np.linalg.norm(weights[:n] * (counts[n] / counts[:n, None]) - weights[n], axis=1)
        total = _FURTHER_RUNG * cost[:n] + risk**4
        if total.min() < cost[n]:
            below[n] = total.argmin()
            cost[n], risks[n] = total.min(), risk[below[n]]
    path = [len(rungs) - 1]
    while below[path[0]] >= 0:
        path.insert(0, below[path[0]])
    repeats = np.array(fringes) / counts[path[0]]
    periodic = bool(abs(repeats - np.rint(repeats)).max() < 0.01)
    return Ladder(tuple(rungs[n] for n in path), float(risks[path].max()), _spacing(repeats), periodic)


def _rungs(fringes: tuple[float, ...]) -> list[Rung]:
    """All the candidates, from the coarsest to the finest frequency itself."""
    finest, found = int(np.argmax(fringes)), set()
    for beat in _BEATS:
        for members in permutations(range(len(fringes)), len(beat)):
            weights = np.zeros(len(fringes), int)
            weights[list(members)] = beat
            if (len(beat) > 1) * _SLOWEST_BEAT < (count := float(weights @ fringes)) < fringes[finest] - 1e-9:
                found.add(Rung(tuple(weights.tolist()), count))
    top = Rung(tuple(int(n == finest) for n in range(len(fringes))), fringes[finest])
    return [*sorted(found, key=lambda rung: (rung.fringes, np.square(rung.weights).sum(), rung.weights)), top]


def _spacing(repeats: np.ndarray) -> float:
    """How far the phases move when the order changes and the position is fitted again, at the least."""
    ratios = repeats / repeats.max()
    moves = np.outer(np.arange(1, repeats.max() - 0.5), ratios)
    moves -= np.rint(moves)
    return (
        2 * np.pi * float(np.sqrt(np.sum(moves**2, axis=1) - (moves @ ratios) ** 2 / (ratios @ ratios)).min(initial=1))
    )
