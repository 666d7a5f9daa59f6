"""What each smooth piece of a gap between two phases shows of its own turn. `turns` decides among them."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import scipy

from clearfringe.numerics.cells import blur_known
from clearfringe.numerics.trig import TURN

Limits = tuple[np.ndarray, np.ndarray]  # the least and the most that the gap can be at each pixel

SIGMAS = 4  # by which noise may carry a pixel past a limit
ON_THE_PLANE = 0.1  # radians, by which a projector may drift after the reference
_STRAYS = 0.005  # the share of a body's pixels that has no say in whether a range holds it
LEAST_BODY = 100  # pixels
_SAMPLE = 100_000  # pixels that speak for a larger body
_RIM_PX = 10  # for a wall may stand between a flat and the outline of the view


class Clues(NamedTuple):
    """What bears on the turns, beside the gap itself."""

    limits: Limits | None
    carrier: np.ndarray  # the slope of the plane's phase across and down, in radians a pixel
    brightness: np.ndarray  # the part's
    unlit: np.ndarray  # where the part shows no fringes, or only those of a shadow's rim
    in_view: np.ndarray  # where the plane is known, and nothing is masked
    masked: bool = False  # whether a mask may hide the edge or the shadow that tells a flat from the plane
    frame: np.ndarray | None = None  # the part's, where it has only one
    as_it_looks: float = 0.0  # radians of gap


class Flat(NamedTuple):
    """The pixels of a body that lie at one whole turn, and reach the rim of the view."""

    turn: int  # that puts them at zero
    level: float  # then
    flatness: float  # their count, over that in a band as wide beside them. A slope through zero has 1.


class Body(NamedTuple):
    label: int
    flats: list[Flat]
    fitting: range | None  # the turns with which the limits hold it
    low: range  # the turns that bring it within the gap that is taken as it looks


def describe_bodies(phase: np.ndarray, regions: np.ndarray, sigma: np.ndarray, clues: Clues) -> Iterator[Body]:
    """One for each label of the `regions`, within which the `phase` is unwrapped."""
    smooth, rim = blur_known(phase, 2), _rim(clues.in_view)
    for label, (rows, columns) in enumerate(scipy.ndimage.find_objects(regions), 1):
        stride = 1 + int(np.sqrt(np.count_nonzero(regions[rows, columns] == label) / _SAMPLE))
        box = np.s_[rows.start : rows.stop : stride, columns.start : columns.stop : stride]
        inside = regions[box] == label
        values, slack = phase[box][inside], SIGMAS * sigma[box][inside]
        fitting = None
        if clues.limits:
            least, most = (limit[box][inside] for limit in clues.limits)
            fitting = _turns_between(least - values, most - values, slack)
        low = range(0)
        if clues.as_it_looks:
            low = _turns_between(-clues.as_it_looks - values, clues.as_it_looks - values, slack)
        yield Body(label, list(_flats(smooth[box][inside], rim[box][inside])), fitting, low)


def _rim(in_view: np.ndarray) -> np.ndarray:
    """The pixels near the outline of the view. A speck in it has no outline."""
    whole = cv2.morphologyEx(in_view.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5)))
    return cv2.erode(whole, np.ones((2 * _RIM_PX + 1,) * 2), borderValue=(0,)) == 0


def _turns_between(least: np.ndarray, most: np.ndarray, slack: np.ndarray) -> range:
    first, last = np.quantile(least - slack, 1 - _STRAYS) / TURN, np.quantile(most + slack, _STRAYS) / TURN
    return range(int(np.ceil(first)), int(np.floor(last)) + 1)


def _flats(values: np.ndarray, on_rim: np.ndarray) -> Iterator[Flat]:
    turns = np.rint(values / TURN)
    rest = values - TURN * turns
    bands = np.rint(rest / (2 * ON_THE_PLANE))
    for turn in np.unique(turns[on_rim & (bands == 0)]):
        below, flat, above = ((turns == turn) & (bands == band) for band in (-1, 0, 1))
        if flat.sum() > max(LEAST_BODY, _STRAYS * len(values)):
            yield Flat(-int(turn), float(np.median(rest[flat])), flat.sum() / max(below.sum(), above.sum(), 1))
