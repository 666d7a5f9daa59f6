"""Where the camera clips, and which samples it has clipped."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel
from clearfringe.results import Bench


class Rails(NamedTuple):
    """Levels at which the camera clips. A sample at or past one says only that the light was at least that far out."""

    floor: float = -np.inf
    ceiling: float = np.inf

    def hold(self, levels: np.ndarray) -> np.ndarray:
        """Which levels lie strictly between the rails, as NaN does not."""
        return (levels > self.floor) & (levels < self.ceiling)


def find_rails(frames: np.ndarray, probed: np.ndarray, saturation: float | None) -> Rails:
    """The levels at which samples pile up at either end of the histogram, or else the extremes, where impulses lie."""
    levels = np.sort(probed[np.isfinite(probed)])
    rows = frames[:, ::12]  # enough to meet impulses, and any clipped patch but a speck
    lowest, highest = (float(extreme.reduce(rows, axis=None)) for extreme in (np.fmin, np.fmax))
    floor = -_pile_up(-levels[::-1], -lowest)
    return Rails(floor, _pile_up(levels, highest) if saturation is None else saturation)


def _pile_up(ascending: np.ndarray, extreme: float) -> float:
    top = ascending[int(0.998 * (len(ascending) - 1))]
    first, last = np.searchsorted(ascending, top), np.searchsorted(ascending, top, "right")
    below = first - np.searchsorted(ascending, ascending[max(first - 1, 0)])
    return float(top) if last - first > 10 + 3 * max(below, len(ascending) - last) else extreme


def reach_of(rails: Rails, bench: Bench) -> tuple[f32, f32]:
    """The range of light that no frame clips, whatever its gain and offset."""
    floor, ceiling = ((rail - bench.offsets) / bench.gains for rail in rails)
    return f32(floor.max()), f32(ceiling.min())


@kernel
def may_be_clipped(trough: f32, crest: f32, floor: f32, ceiling: f32, slack: f32) -> np.bool:
    """A fringe with a clipped sample is fitted as reaching past the rail, so the samples themselves need no search.

    Three frames are fitted exactly, clipped or not, so for them the `slack` must be negative.
    """
    return (crest > ceiling + slack) | (trough < floor - slack) | (trough > ceiling - abs(slack))


@kernel
def clipped_samples(frames: np.ndarray, points: np.ndarray, floor: float, ceiling: float) -> np.ndarray:
    """Which samples (N, M) lie at a rail along with most of their neighbours, as noise alone seldom does."""
    count, height, width = frames.shape
    clipped = np.zeros((count, points.shape[1]), np.bool_)
    for n in range(count):
        for m in range(points.shape[1]):
            top, left = points[0, m], points[1, m]
            if 0 <= top < height and 0 <= left < width and not floor < frames[n, top, left] < ceiling:
                votes = 0
                for y in range(max(top - 1, 0), min(top + 2, height)):
                    for x in range(max(left - 1, 0), min(left + 2, width)):
                        votes += -3 if floor < frames[n, y, x] < ceiling else 2
                clipped[n, m] = votes > 0
    return clipped
