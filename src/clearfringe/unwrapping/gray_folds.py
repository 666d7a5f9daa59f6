"""Finding where a Gray code alone was misread in a part of the view, as in a torn frame or under a passing shadow.

The code is mirrored about each of its edges. So where one bit is turned over, all the finer ones count backward, and
then leap forward. No surface counts backward, for the projector would have to light it from behind. A cliff may step
back once, but then counts on evenly.
"""

import cv2
import numpy as np

from clearfringe.numerics.trig import NAN

_LINES = 100  # rows, and as many columns, that tell which way is forward
_LEAP = 2.5  # widths in two steps, for the lens leaves a pixel midway
_AROUND = np.ones((5, 5))  # noise breaks a stretch here and there


def counted_backward(middle: np.ndarray, width: np.ndarray, largest_step: float) -> np.ndarray:
    """The pixels whose cells fall where the view's rise.

    Args:
        middle: Of the cells in which each pixel can lie, or NaN.
        width: The count of those cells.
        largest_step: From one pixel to the next on one surface.
    """
    down, across = (_usual_way(lines, largest_step) for lines in (middle.T, middle))
    if abs(down) > abs(across):
        return _falling(np.sign(down) * middle.T, width.T, largest_step).T
    return _falling(np.sign(across) * middle, width, largest_step)


def _usual_way(lines: np.ndarray, largest_step: float) -> np.float32:
    """The mean step along them, without the leaps."""
    steps = np.diff(lines[:: 1 + len(lines) // _LINES])
    return np.where(abs(steps) <= largest_step, steps, 0).mean()


def _falling(middle: np.ndarray, width: np.ndarray, largest_step: float) -> np.ndarray:
    """Along rows that should rise."""
    rising, width = (np.pad(one, ((0, 0), (1, 1)), constant_values=NAN) for one in (middle, width))
    starts = np.flatnonzero(np.diff(rising.ravel(), prepend=NAN) != 0)  # of each run of one value
    runs = rising.take(starts)
    steps = np.diff(runs)
    falling = (steps < 0) & (steps >= -largest_step)
    first, last = np.flatnonzero(np.diff(falling, prepend=False, append=False)).reshape(-1, 2).T  # runs of a stretch
    ends = np.array([starts[first], starts[last + 1] - 1])
    before, top, bottom, after = runs.take([first - 2, first, last, last + 2], mode="clip")
    fall, rise = (top - bottom, np.fmax(top - before, after - bottom)) / width.take(ends).mean(axis=0)
    begin, end = ends[:, fall >= np.where(rise > _LEAP, 1, 2)]  # an open bit explains a fall of less than 1
    marks = np.zeros(rising.shape, np.int8)
    marks.flat[begin] = 1
    marks.flat[end + 1] -= 1
    return cv2.morphologyEx(marks.cumsum(axis=1, dtype=np.uint8)[:, 1:-1], cv2.MORPH_CLOSE, _AROUND).view(bool)
