"""What a shadow says about whole turns.

The ray that grazes an edge lands where its shadow ends, so the part's phase is the same on both sides of a shadow.
With the plane's slope c, a shadow of the width w therefore has

    c·w + gap[after] - gap[before] = 0

If the left side is a whole number of turns other than 0, the fringes resume as they do after a shadow, but the gap
lacks the edge that casts it. This finds a block that is so near a whole turn high that its edges do not show.
"""

import cv2
import numpy as np

from clearfringe.numerics.trig import TURN

_MARGIN_PX = 12  # between a shadow and the nearest settled pixel, at the most
_WIDTH_PX = 1.0  # to which a shadow's width is known
_NOISE = 0.1  # radians
_LEAST_LINES = 6
_MOST_LINES = 0.6  # of those that cross a dark patch. Black paint fits here and there, by chance.


def disproved_by_shadows(
    gap: np.ndarray, unlit: np.ndarray, light: np.ndarray, carrier: np.ndarray, least_step: float = 0.0
) -> np.ndarray:
    """True at some pixels on both sides of each shadow that contradicts the gap, and across which it steps so far."""
    if abs(carrier[1]) > abs(carrier[0]):
        return disproved_by_shadows(gap.T.copy(), unlit.T.copy(), light.T.copy(), carrier[::-1], least_step).T
    disproved, slope, around = np.zeros(gap.shape, bool), float(carrier[0]), np.ones((1, 7), np.uint8)
    if not unlit.any():
        return disproved
    # A blurred shadow ends half way between its own brightness and that beside it.
    light = np.nan_to_num(light)
    dark = unlit & (2 * light < cv2.dilate(light, around) + cv2.erode(light, around))
    dark |= cv2.erode(unlit.view(np.uint8), around) > 0

    y, x = np.nonzero(np.isfinite(gap))
    crossing = np.flatnonzero((np.diff(x) > 1) & (np.diff(y) == 0))
    y, before, after = y[crossing], x[crossing], x[crossing + 1]
    darkness = np.cumsum(dark, axis=1, dtype=np.int32)
    width = darkness[y, after] - darkness[y, before]
    patches = cv2.connectedComponents(dark.view(np.uint8))[1][y, (before + after) // 2]
    usable = (patches > 0) & (after - before - 1 - width <= 2 * _MARGIN_PX)

    step = gap[y, after] - gap[y, before]
    turns = (slope * width + step) / TURN
    fits = TURN * abs(turns - np.rint(turns)) < _WIDTH_PX * abs(slope) + _NOISE
    contradicts = usable & fits & (np.rint(turns) != 0) & (abs(step) >= least_step)
    against, lines = np.bincount(patches, contradicts), np.bincount(patches, usable)
    contradicts &= ((against >= _LEAST_LINES) & (against > _MOST_LINES * lines))[patches]
    disproved[y[contradicts], before[contradicts]] = disproved[y[contradicts], after[contradicts]] = True
    return disproved
