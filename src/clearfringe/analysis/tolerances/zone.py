"""The minimum zone of ISO 1101: the two closest parallel planes that hold all points between them."""

import numpy as np
import scipy

_ADDED = 20  # points on each side in a round; a handful of them decide the zone


def minimum_zone(lateral: np.ndarray, highs: np.ndarray, lows: np.ndarray) -> tuple[float, np.ndarray]:
    """The least of `max(highs - plane) - min(lows - plane)` over all planes, and that plane's height at each point.

    It is a linear program, solved on the most extreme points and then again with those that still stick out.

    Args:
        lateral: (2, M), the points' places.
        highs, lows: (M,), heights near their least-squares plane. An infinite one does not count.
    """
    size = float(np.ptp(np.concatenate([ends[np.isfinite(ends)] for ends in (highs, lows)]))) or 1.0
    centred = lateral - lateral.mean(axis=1, keepdims=True)
    places, sides = centred / abs(centred).max(), np.array([highs, -lows]) / size
    tilt, reach, chosen = np.zeros(2), np.full(2, -np.inf), np.zeros(sides.shape, bool)
    while True:
        excess = sides - np.outer([1, -1], tilt @ places) - reach[:, None] if chosen.any() else sides
        if chosen.any() and excess.max() < 1e-6:
            return size * float(reach.sum()), size * (tilt @ places)
        count = min(_ADDED, sides.shape[1])
        np.put_along_axis(chosen, np.argpartition(-excess, count - 1, axis=1)[:, :count], True, axis=1)
        side, point = np.nonzero(chosen & np.isfinite(sides))
        # Unknowns: the two slopes, and how far each side reaches. Each point asks that height - plane ≤ reach.
        constraints = np.column_stack([(2 * side - 1)[:, None] * places.T[point], -np.eye(2)[side]])
        found = scipy.optimize.linprog(
            [0, 0, 1, 1], constraints, -sides[side, point], bounds=[(-4, 4)] * 2 + [(None, None)] * 2
        )
        tilt, reach = found.x[:2], found.x[2:]
