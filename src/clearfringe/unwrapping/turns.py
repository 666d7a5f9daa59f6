"""Settling the whole turns in the gap between a part's phase and a reference plane's.

A sharp edge or a shadow may hide any number of turns. So the view is cut there into bodies, each is unwrapped within
itself, and its turn is taken from the first of these that gives one:

1. It runs smoothly into the plane, which is flat at a whole turn and reaches the rim of the view. A flat may
   also be a terrace one turn high. So it settles nothing if the range holds the body on another turn only, nor with one
   frequency if a second flat lies apart from it or a mask hides some of the view.
2. The stated range leaves one turn that holds all of it, and no body of the first kind has left that range.
3. The plane is in view, and the body lies within the gap that is taken as it looks. One frequency allows none.

A shadow can still disprove the turns on its two sides. The pixels on the edges go last, by the bodies around them.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from clearfringe.numerics.arrays import sparse
from clearfringe.numerics.cells import blur_known, extremes
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import NAN, TURN, snap, wrap
from clearfringe.unwrapping.bodies import LEAST_BODY, ON_THE_PLANE, SIGMAS, Body, Clues, Flat, Limits, describe_bodies
from clearfringe.unwrapping.cliffs import QUARTER_TURN, Grid, find_walls, in_cells
from clearfringe.unwrapping.shadows import disproved_by_shadows
from clearfringe.unwrapping.spatial import unwrap_along_paths

_LOWEST_EDGE = 0.15  # radians: ripple and a lens's blur make lower ones on a smooth part
_ROUGHEST = 0.5  # radians: on a rough part the lowest edge rises, but no further
_PLAIN_STEP = 0.5  # radians across a dark patch: more than a smooth part's slope or a lens's blur makes
_BLIND = 0.15  # radians of sigma: an edge could hide in such pixels, so where most are better they join nothing
_FLAT = 2.5  # the flatness of a parabolic ridge is at most 1 + √2, and that of a dome 1
_LEVELLING_OFF = 1.2  # a flatness that settles no turn, but casts doubt on a range that wants another
_TEAR, _LEAST_TORN = 1.5 * np.pi, 4  # radians between neighbours, and pixels: more than noise makes
_REACH = np.ones((21, 21), np.uint8)  # across a wall, to the bodies on both its sides


def settle_turns(gap: np.ndarray, sigma: np.ndarray, clues: Clues) -> np.ndarray:
    """The true gap, from one that is known up to whole turns at each pixel. NaN where they stay open."""
    gap, doubt = wrap(gap), SIGMAS * sigma + _shift_by_print(clues)
    usual = median(np.append(sparse(sigma)[np.isfinite(sparse(sigma))], 0))
    ways = np.where(sigma > max(_BLIND, 3 * usual), NAN, gap)
    if (walls := find_walls(_grids(ways), gap.shape, _LOWEST_EDGE, doubt)) is not None:
        ways[walls] = NAN
    phase, regions = unwrap_along_paths(ways, sigma)
    large = np.count_nonzero(np.bincount(regions.ravel())[1:] >= LEAST_BODY)  # the labels go by falling size
    regions[regions > large] = 0

    lifts, limits = _choose_turns(list(describe_bodies(phase, regions, sigma, clues)), regions, clues)
    settled = _without_torn(phase + lifts[regions])
    # Black paint can pass for a shadow, and a range of under a turn overrules it. But paint makes no step.
    least_step = _PLAIN_STEP if limits and np.nanmax(limits[1] - limits[0]) < TURN else 0.0
    doubted = regions[disproved_by_shadows(settled, clues, least_step)]
    settled[np.isin(regions, doubted)] = NAN
    return _with_edges(settled, regions > 0, gap, doubt, limits)


def _grids(gap: np.ndarray) -> Iterator[Grid]:
    """The mean phasor's angle in cells of two pixels a side, and in case noise demands it, of four."""
    cosine, sine = np.nan_to_num(np.cos(gap), copy=False), np.nan_to_num(np.sin(gap), copy=False)
    for size in (2, 4):
        real, imag = in_cells(cosine, size), in_cells(sine, size)
        yield Grid(np.where((real != 0) | (imag != 0), np.arctan2(imag, real), NAN), size, _ROUGHEST)


def _shift_by_print(clues: Clues) -> np.ndarray:
    """Where brightness changes, a lens lends each pixel the phase of its brighter side, from up to a pixel away."""
    logarithm = np.log(np.fmax(clues.brightness, np.float32(1e-30)))
    pixels = np.minimum(cv2.morphologyEx(logarithm, cv2.MORPH_GRADIENT, np.ones((5, 5))) / 2, 1)
    return pixels * np.float32(np.hypot(*clues.carrier))


def _choose_turns(bodies: list[Body], regions: np.ndarray, clues: Clues) -> tuple[np.ndarray, Limits | None]:
    """What to add to each label's phase, and the limits unless they proved false."""
    on_plane: dict[int, int] = {}
    limits = clues.limits
    if limits is None or np.nanmedian(limits[0] * limits[1]) <= 0:  # or else they say that the plane is not in view
        on_plane = _on_the_plane(bodies)
        leaving = [body for body in bodies if (body.label in on_plane or not on_plane) and _leaves_the_range(body)]
        if leaving:
            limits = None
        if not clues.as_it_looks and (clues.masked or _flats_lie_apart(bodies, regions)):
            on_plane = {}
        disputed = {body.label for body in leaving if body.fitting}  # either the flat or the range is wrong
        on_plane = {label: turn for label, turn in on_plane.items() if label not in disputed}
    lifts = np.full(len(bodies) + 1, NAN)
    for body in bodies:
        choices = body.fitting if limits else body.low if on_plane else None
        if body.label in on_plane:
            lifts[body.label] = on_plane[body.label]
        elif choices and len(choices) == 1:
            lifts[body.label] = choices[0]
    return TURN * lifts, limits


def _on_the_plane(bodies: list[Body]) -> dict[int, int]:
    """The turn of each label that runs into it. There is one plane, so a flat at another level is something else."""
    found: dict[int, Flat] = {}
    for body in bodies:
        flats = [flat for flat in body.flats if flat.flatness > _FLAT]
        if len(flats) == 1 and all(abs(flats[0].level - other.level) < ON_THE_PLANE / 2 for other in found.values()):
            found[body.label] = flats[0]
    return {label: flat.turn for label, flat in found.items()}


def _flats_lie_apart(bodies: list[Body], regions: np.ndarray) -> bool:
    """Whether more than a wall lies between the bodies that have flats, as between a staircase's foot and its top."""
    labels = [body.label for body in bodies if any(flat.flatness > _FLAT for flat in body.flats)]
    if len(labels) < 2:
        return False
    pieces = cv2.connectedComponents(cv2.dilate(np.isin(regions, labels).view(np.uint8), _REACH))[0] - 1
    return pieces > 1


def _leaves_the_range(body: Body) -> bool:
    """Whether it levels off toward the plane, on a turn with which the limits do not hold it."""
    turns = {flat.turn for flat in body.flats if flat.flatness > _LEVELLING_OFF}
    return bool(turns) and turns.isdisjoint(body.fitting or ())


def _without_torn(gap: np.ndarray) -> np.ndarray:
    """An edge that grows through a whole turn looks smooth there, and gives a second way up that leaves a tear."""
    torn = (abs(np.diff(gap, axis=0))[:, 1:] > _TEAR) | (abs(np.diff(gap, axis=1))[1:] > _TEAR)
    if np.count_nonzero(torn) < _LEAST_TORN:
        return gap
    astray = (abs(blur_known(gap, 1.5)) > 2 * ON_THE_PLANE).view(np.uint8)
    _, bodies = cv2.connectedComponents(cv2.morphologyEx(astray, cv2.MORPH_CLOSE, _REACH))  # and slopes through zero
    return np.where(np.isin(bodies, np.setdiff1d(bodies[1:, 1:][torn], 0)), NAN, gap)


def _with_edges(
    settled: np.ndarray, in_a_body: np.ndarray, gap: np.ndarray, doubt: np.ndarray, limits: Limits | None
) -> np.ndarray:
    """With the pixels that belong to no body, where one turn puts them between the heights around them.

    On a cliff of over half a turn the lens's mix of both sides goes the short way round, and so lies outside.
    """
    loose = np.isfinite(gap) & ~in_a_body
    if not loose.any():
        return settled
    known = np.isfinite(settled)
    lowest, highest = (extreme[loose] for extreme in extremes(settled, len(_REACH)))
    beside_unknown = cv2.dilate((in_a_body & ~known).view(np.uint8), _REACH)[loose] > 0
    gap, doubt, span = gap[loose], doubt[loose], highest.astype(float) - lowest
    between = _only_turn(gap, lowest - doubt, highest + doubt)
    found = np.where(span < np.pi, between, NAN)
    if limits:  # which also settle a pin or a scratch, that stands out of even surroundings
        alone = _only_turn(gap, limits[0][loose] - doubt, limits[1][loose] + doubt)
        found = np.where(np.isnan(found) & ((span < QUARTER_TURN) | (abs(alone - between) < np.pi)), alone, found)
    settled[loose] = np.where(beside_unknown, NAN, found)
    return settled


def _only_turn(gap: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """The gap moved to lie between these, or NaN unless exactly one turn does that."""
    moved = snap(gap, (least + most) / 2)
    return np.where((moved >= least) & (moved <= most) & (moved - TURN < least) & (moved + TURN > most), moved, NAN)
