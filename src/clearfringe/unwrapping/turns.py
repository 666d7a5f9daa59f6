"""Settling the whole turns by which a part's phase differs from a reference plane's."""

import cv2
import numpy as np
from scipy import ndimage

from clearfringe.numerics.cells import blur_known
from clearfringe.numerics.trig import NAN, TURN, snap, wrap
from clearfringe.results import UNKNOWN_SIGMA, Datum, Flag, PhaseMap
from clearfringe.results.flags import blanked, flagged
from clearfringe.unwrapping.spatial import unwrap

Limits = tuple[np.ndarray, np.ndarray]  # the least and the most that the difference can be at each pixel

_ON_THE_PLANE = 0.1  # radians
_LEAST_PIXELS = 100


def count_from(datum: Datum, part: PhaseMap) -> PhaseMap:
    """The part's phase less a reference plane's. It keeps the part's pattern only if no turns had to be settled."""
    gap, budget, limits = part.phase - datum.phase, part.budget + datum.budget, datum.limits
    flags = flagged(part.flags, np.isnan(gap), Flag.UNCALIBRATED)
    sigma, absolute = budget.sigma(flags, UNKNOWN_SIGMA), datum.in_one_piece and part.absolute
    if not absolute:
        if datum.in_one_piece and part.pattern and len(part.pattern.fringes) > 1:
            gap = _from_regions(gap, part.regions * np.isfinite(gap), limits)
        else:
            gap = _from_wrapped(gap, sigma, limits)
        flags = flagged(flags, np.isnan(gap), Flag.TURNS_UNKNOWN)
    if limits:
        within = (gap > limits[0] - 4 * sigma) & (gap < limits[1] + 4 * sigma)
        flags = flagged(flags, ~within, Flag.OUT_OF_RANGE)
    regions = (flags == 0).astype(np.int32)
    return PhaseMap(blanked(gap, flags), regions, flags, budget, part.view, part.pattern if absolute else None)


def _from_wrapped(gap: np.ndarray, sigma: np.ndarray, limits: Limits | None) -> np.ndarray:
    """The true difference, from one that is known up to whole turns at each pixel. NaN where that stays open."""
    if limits and np.nanmax(limits[1] - limits[0]) < TURN:
        middle, reach = (limits[0] + limits[1]) / 2, (limits[1] - limits[0]) / 2
        gap = snap(gap, middle)
        return np.where(TURN - abs(gap - middle) > reach + 3 * sigma, gap, NAN)
    # The cliffs are cut only afterwards: hidden, they could not show the unwrapper where two ways round disagree.
    found, cliffs = unwrap(wrap(gap), sigma=sigma), _cliffs(gap, sigma)
    regions = found.regions
    if cliffs.any():
        count, pieces = cv2.connectedComponents(((regions > 0) & ~cliffs).view(np.uint8), connectivity=4)
        pairs = np.where(pieces, regions.astype(np.int64) * count + pieces, 0)
        regions = np.searchsorted(np.unique(pairs), pairs)
    return _without_torn(_from_regions(found.phase, regions, limits))


def _from_regions(gap: np.ndarray, regions: np.ndarray, limits: Limits | None) -> np.ndarray:
    """As `_from_wrapped`, where each region is unwrapped within itself."""
    smooth, lifts = blur_known(gap, 2), np.full(regions.max() + 1, NAN)
    sizes = np.bincount(regions.ravel())
    for label, box in enumerate(ndimage.find_objects(np.where((sizes >= _LEAST_PIXELS)[regions], regions, 0)), 1):
        if box is None:
            continue
        inside = regions[box] == label
        values = smooth[box][inside]
        choices = _flats(values)
        if limits:
            least, most = ((limit[box][inside] - values) / TURN for limit in limits)
            allowed = range(
                int(np.ceil(np.quantile(least, 0.995) - 0.02)), int(np.floor(np.quantile(most, 0.005) + 0.02)) + 1
            )
            choices = list(allowed) if len(allowed) == 1 else [turn for turn in choices if turn in allowed]
        if len(choices) == 1:
            lifts[label] = TURN * choices[0]
    return gap + lifts[regions]


def _without_torn(gap: np.ndarray) -> np.ndarray:
    """An edge that grows through a whole turn looks smooth there, and gives a second way up that leaves a tear."""
    smooth = blur_known(gap, 1.5)
    torn = (abs(np.diff(smooth, axis=0))[:, 1:] > 1) | (abs(np.diff(smooth, axis=1))[1:] > 1)
    if not torn.any():
        return gap
    astray = np.isfinite(gap) & ~(abs(smooth) < 2 * _ON_THE_PLANE)
    astray = cv2.morphologyEx(astray.view(np.uint8), cv2.MORPH_CLOSE, np.ones((15, 15)))  # and slopes through zero
    _, bodies = cv2.connectedComponents(astray)
    return np.where(np.isin(bodies, np.setdiff1d(bodies[1:, 1:][torn], 0)), NAN, gap)


def _flats(values: np.ndarray) -> list[int]:
    """The turns that would put a flat part of these values at zero. A slope that merely passes there is no flat."""
    turns = np.rint(values / TURN)
    bands = np.rint((values - TURN * turns) / (2 * _ON_THE_PLANE))
    near, found = abs(bands) <= 1, []
    turns, bands = turns[near], bands[near]
    for turn, count in zip(*np.unique(turns[bands == 0], return_counts=True), strict=True):
        flanks = max(np.count_nonzero((turns == turn) & (bands == side)) for side in (-1, 1))
        if count > max(3 * flanks, _LEAST_PIXELS, len(values) / 200):
            found.append(-int(turn))
    return found


def _cliffs(gap: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """Edges of over a quarter turn, which could as well be a turn higher or lower. A lens spreads one over pixels."""
    found = np.zeros(gap.shape, bool)
    for values, spread, marks in ((gap, sigma, found), (gap.T, sigma.T, found.T)):
        bar = np.clip(5 * np.hypot(spread[3:], spread[:-3]), np.pi / 2, None)
        marks[1:-2] |= abs(wrap(values[3:] - values[:-3])) > bar
    return cv2.dilate(found.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
