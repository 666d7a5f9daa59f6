"""What a shadow says about whole turns.

The ray that grazes an edge lands where its shadow ends, so the part's phase is the same on both sides of a shadow.
With the plane's slope c, a shadow of the width w therefore has

    c·w + gap[after] - gap[before] = 0

If the left side is a whole number of turns other than 0, the fringes resume as they do after a shadow, but the gap
lacks the edge that casts it. This finds a block that is so near a whole turn high that its edges do not show.

One frame shows a shadow only as missing bright fringes, and its ends may lie anywhere in a dark one. So there the left
side is rounded to whole turns, and paint that is too black or too narrow to show fringes counts as a shadow.
"""

import cv2
import numpy as np

from clearfringe.numerics.trig import NAN, TURN
from clearfringe.unwrapping.bodies import Clues

_MARGIN_PX = 12  # between a shadow and the nearest settled pixel, at the most
_WIDTH_PX = 1.0  # to which a shadow's width is known
_NOISE = 0.1  # radians
_LEAST_LINES = 6
_MOST_LINES = 0.6  # of those that cross a dark patch. Black paint fits here and there, by chance.
_BLURRED = np.ones((1, 7), np.uint8)  # the pixels of a row over which a shadow ends
_DARK, _DARK_PERIODS = 0.2, 0.6  # of the fringes' height, and twice as long as a dark fringe stays under that
_WHOLE_FRINGE = 0.85  # periods that a shadow of one turn stays dark, when both its ends are blurred
_SLIVER = 0.62  # periods into a dark stretch: a dark fringe, and what a shadow leaves of the next bright one
_PAINT, _LEAST_PAIRS = 3.0, 20  # a ratio of mean squares that noise gives so many pairs once in 100 times


def disproved_by_shadows(gap: np.ndarray, clues: Clues, least_step: float) -> np.ndarray:
    """True at some pixels on both sides of each shadow that contradicts the gap, and across which it steps so far."""
    frame = None if least_step else clues.frame  # its rounded widths are too weak to speak against a range
    maps = gap, clues.unlit, clues.brightness if frame is None else frame
    downward = abs(clues.carrier[1]) > abs(clues.carrier[0])
    gap, unlit, light = (plane.T.copy() if downward else plane for plane in maps)
    slope = float(clues.carrier[int(downward)])
    if frame is None:
        dark, slack = _shadows(unlit, light), _WIDTH_PX * abs(slope) + _NOISE
    else:
        period = float(TURN / abs(slope))
        dark, slack = _without_paint(_missing_fringes(unlit, light, period), light, period), np.pi
        # One frame's estimate may run on through a shadow. Fringes on dim paint are dark for less long.
        gap = np.where(_stretches(dark, _WHOLE_FRINGE * period), NAN, gap)
    disproved = _contradicted(gap, dark, slope, slack, least_step) if dark.any() else dark
    return disproved.T if downward else disproved


def _shadows(unlit: np.ndarray, light: np.ndarray) -> np.ndarray:
    """A blurred one ends half way between its own brightness and that beside it."""
    if not unlit.any():
        return unlit
    light = np.nan_to_num(light)
    dark = unlit & (2 * light < cv2.dilate(light, _BLURRED) + cv2.erode(light, _BLURRED))
    return dark | (cv2.erode(unlit.view(np.uint8), _BLURRED) > 0)


def _missing_fringes(unlit: np.ndarray, frame: np.ndarray, period: float) -> np.ndarray:
    """The stretches of one frame's rows that stay dark for longer than a dark fringe does."""
    frame, around = np.nan_to_num(frame), np.ones((1, 2 * round(2 * period) + 1), np.uint8)
    lowest, highest = cv2.erode(frame, around), cv2.dilate(frame, around)
    dark = frame < lowest + _DARK * (highest - lowest)
    dark |= cv2.erode(unlit.view(np.uint8), around) > 0  # no fringe is near enough to compare
    return _stretches(dark, _DARK_PERIODS * period)


def _stretches(dark: np.ndarray, length: float) -> np.ndarray:
    """Those that run at least about so many pixels along a row."""
    stretch = np.ones((1, 2 * round(length / 2) + 1), np.uint8)
    return cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, stretch) > 0


def _without_paint(dark: np.ndarray, frame: np.ndarray, period: float) -> np.ndarray:
    """Paint shows faint fringes: pixels half a period apart differ more along the rows than across them."""
    patches, lag = _labels(dark), max(round(period / 2), 1)
    margins = np.ones((5, 2 * round(_SLIVER * period) + 1), np.uint8)
    inner = np.where(cv2.erode(dark.view(np.uint8), margins), frame, NAN)
    squares = []
    for gaps in (inner[:-lag, lag:] - inner[:-lag, :-lag], inner[lag:, :-lag] - inner[:-lag, :-lag]):
        known = np.isfinite(gaps)
        labels, count = patches[:-lag, :-lag][known], patches.max() + 1
        pairs = np.bincount(labels, minlength=count)
        squares.append(np.bincount(labels, gaps[known] ** 2, count) / np.where(pairs >= _LEAST_PAIRS, pairs, np.nan))
    return dark & ~(squares[0] > _PAINT * squares[1])[patches]


def _contradicted(gap: np.ndarray, dark: np.ndarray, slope: float, slack: float, least_step: float) -> np.ndarray:
    """Along the rows, where a shadow's equation holds to within `slack` radians."""
    y, x = np.nonzero(np.isfinite(gap))
    crossing = np.flatnonzero((np.diff(x) > 1) & (np.diff(y) == 0))
    y, before, after = y[crossing], x[crossing], x[crossing + 1]
    darkness = np.cumsum(dark, axis=1, dtype=np.int32)
    width = darkness[y, after] - darkness[y, before]
    patches = _labels(dark)[y, (before + after) // 2]
    usable = (patches > 0) & (after - before - 1 - width <= 2 * _MARGIN_PX)

    step = gap[y, after] - gap[y, before]
    turns = (slope * width + step) / TURN
    fits = TURN * abs(turns - np.rint(turns)) < slack
    contradicts = usable & fits & (np.rint(turns) != 0) & (abs(step) >= least_step)
    # Two shadows may merge into one patch, but each keeps a bank of its own.
    outvoted = np.zeros_like(contradicts)
    for groups in (patches, _banks(gap.shape, y, before), _banks(gap.shape, y, after)):
        against, lines = np.bincount(groups, contradicts), np.bincount(groups, usable)
        outvoted |= contradicts & ((against >= _LEAST_LINES) & (against > _MOST_LINES * lines))[groups]
    disproved = np.zeros(gap.shape, bool)
    disproved[y[outvoted], before[outvoted]] = disproved[y[outvoted], after[outvoted]] = True
    return disproved


def _banks(shape: tuple[int, ...], y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """A label for each point, which those share that run on from row to row."""
    points = np.zeros(shape, np.uint8)
    points[y, x] = 1
    return _labels(cv2.dilate(points, _BLURRED))[y, x]


def _labels(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.connectedComponents(pixels.view(np.uint8))[1], np.int32)
