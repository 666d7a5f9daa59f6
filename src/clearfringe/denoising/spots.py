"""Small dark spots, which the network fills in from their brighter surroundings.

A pit, a chip or a crumb is often dark, and its noisy pixels count for little in any mean. So each spot is tested by
itself. Spots are far fewer than pixels, and likelier to be relief, so they need less evidence than a dent.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.denoising.odds import Pixels, probability
from clearfringe.denoising.planes import Comparison
from clearfringe.denoising.scales import Scale

_DARK = 0.6  # of the surroundings' strength, which leaves a pixel about a third of their weight
_LARGEST = 100  # samples at half size: a wider area has enough pixels of its own for the network and the dents
_SPOT = 2.5  # T, as in `odds`: one spot in twenty is taken to have a height of its own


class Spots(NamedTuple):
    at: Pixels
    spot: np.ndarray  # to which each belongs


def find_spots(found: Comparison, scales: Sequence[Scale]) -> Spots:
    near, wide = (scale.precision * np.float32(scale.noise_left) for scale in (scales[0], scales[:3][-1]))
    wide = cv2.resize(wide, near.shape[::-1])
    dim = near < _DARK * wide  # bright neighbours leak in at this size, so the bar is not squared
    _, labels = cv2.connectedComponents(dim.view(np.uint8))
    cells = np.flatnonzero(dim)
    spot = labels.take(cells)
    cells, spot = (part[np.bincount(spot)[spot] <= _LARGEST] for part in (cells, spot))
    # A sample at half size lies on an even pixel, and stands for that and the next.
    corners = np.divmod(cells, near.shape[1])
    y, x = (
        np.add.outer(within, 2 * corner) for within, corner in zip(([0, 0, 1, 1], [0, 1, 0, 1]), corners, strict=True)
    )
    strength = found.strength[y.clip(max=len(found.strength) - 1), x.clip(max=found.strength.shape[1] - 1)]
    dark = (y < len(found.strength)) & (x < found.strength.shape[1]) & (strength > 0)
    dark &= strength**2 < _DARK**2 * wide.take(cells)
    return Spots((y[dark], x[dark]), np.broadcast_to(spot, dark.shape)[dark])


def give_back(spots: Spots, found: Comparison, noise_area: float, height: np.ndarray, lost: np.ndarray) -> None:
    """Add what each spot probably lacks to the `height` that its pixels get back, and the doubt to the variance."""
    at, strength = spots.at, found.strength[spots.at]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(spots.spot, values)[spots.spot]

    weight = total(strength**2)
    missing = total(strength * found.removed[at] - strength**2 * height[at]) / weight
    variance = np.minimum(noise_area, total(np.ones_like(strength))) / weight
    real = probability(missing**2 / variance, _SPOT)
    height[at] += real * missing
    lost[at] += real * (1 - real) * missing**2 + real * variance
