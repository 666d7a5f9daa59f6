"""Planning the way from a coarse phase to the finest, over rungs that are single frequencies or their beats."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from clearfringe.results import CaptureError

_BEATS = ((1,), (1, -1), (1, -2), (-1, 2), (1, -2, 1), (-1, 2, -1))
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


@lru_cache(maxsize=32)
def plan(fringes: tuple[float, ...], cell: float | None) -> Ladder:
    """The safest ladder whose foot spans a Gray code's `cell`, or else the pattern, or else as much as it can."""
    rungs = _rungs(fringes)
    weights, counts = np.array([rung.weights for rung in rungs]), np.array([rung.fringes for rung in rungs])
    turns = counts * (cell or 1)
    if cell and turns[0] > 1.001:
        raise CaptureError("The Gray code's cells are wider than the fringes' period, so it cannot count them.")
    # A foot that barely spans a cell wraps just where the code changes, so it is the last resort.
    cost = np.where(turns <= max(1.001, 1.001 * turns[0]), 1e7 * (turns > 0.7) if cell else 0.0, np.inf)
    below, risks = np.full(len(rungs), -1), np.zeros(len(rungs))
    for n in range(1, len(rungs)):
        risk = np.linalg.norm(weights[:n] * (counts[n] / counts[:n, None]) - weights[n], axis=1)
        total = 1.05 * cost[:n] + risk**4  # a further rung must gain something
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
