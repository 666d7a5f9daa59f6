"""Dropping the orders of a Gray code that was misread in a part of the view.

A torn frame, a passing shadow or a part that slides leaves the fringes whole, and changes only their count. The order
then jumps along a *seam*, across which the wrapped phase runs straight on. A cliff of just whole turns does that too.
But the code is mirrored about its edges, so with a bit turned over it counts backward, and its error changes at every
fringe. So what lies behind a seam is kept only if it is wider than that.
"""

from typing import Literal

import cv2
import numpy as np

from clearfringe.numerics.cells import extremes
from clearfringe.numerics.trig import NAN, TURN, wrap

_RIM_PX = 4  # to which the bends of a blurred cliff reach
_LOWEST_CLIFF = 0.1  # radians of bend
_CHANCE = 5 * 6**0.5  # times a pixel's sigma, which is five of a bend's
_ROUNDED = 0.6  # turns, since a jump is whole and a beat's period need not be
_WIDEST = 1.5  # turns that count as one fringe: a slanting strip is up to √2 times as wide along a row or a column
_LEAST_SEAM = 1 / 3  # of a patch's outline. A slanting cliff passes through a whole turn on far less


def misread_patches(phase: np.ndarray, wrapped: np.ndarray, sigma: np.ndarray, turns_a_count: float) -> np.ndarray:
    """Where the absolute `phase` rests on a misread code, which counts so many turns of the `wrapped` one at a time."""
    slopes = [wrap(np.diff(wrapped, axis=axis, append=NAN)) for axis in (0, 1)]
    bends = np.fmax(_bends(slopes[0].T).T, _bends(slopes[1]))
    cliffs = bends > np.maximum(_CHANCE * sigma, _LOWEST_CLIFF)
    # Sigma peaks on a cliff and may hide it, so patches end wherever the calmest pixel around would show one.
    calm, _ = extremes(sigma, 2 * _RIM_PX + 1)
    inner = np.isfinite(phase) & ~(bends > np.maximum(_CHANCE * calm, _LOWEST_CLIFF))
    inner[:-1] &= ~(abs(np.diff(phase, axis=0)) > np.pi)
    inner[:, :-1] &= ~(abs(np.diff(phase, axis=1)) > np.pi)
    borders = (_borders(inner, phase, slopes[axis], cliffs, axis) for axis in (0, 1))
    sides, turns, over_a_cliff = map(np.concatenate, zip(*borders, strict=True))
    miscount = turns_a_count * np.rint(turns / turns_a_count)  # the nearest that the code can make
    is_seam = ~over_a_cliff & (abs(turns - miscount) < _ROUNDED)
    if not is_seam.any():
        return np.zeros_like(inner)

    count, patches, boxes, _ = cv2.connectedComponentsWithStats(inner.view(np.uint8), connectivity=4)
    owners = patches.take(sides)
    seams, outline = (np.bincount(some.ravel(), minlength=count) for some in (owners[is_seam], owners))
    radians = np.bincount(patches.ravel(), np.nan_to_num(np.hypot(*slopes)).ravel())
    width = radians / boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)  # area over length, as a phase
    misread = (seams > _LEAST_SEAM * outline) & (width < _WIDEST * TURN * turns_a_count)
    # A patch takes its blurred rim along. Beside more than a speck, smooth pixels may have been counted across it too.
    square = np.ones((2 * _RIM_PX + 1,) * 2)
    kinds = (misread * (1 + (boxes[:, cv2.CC_STAT_AREA] > square.size))).astype(np.uint8).take(patches)
    nearby = cv2.dilate(kinds, square)
    return (kinds > 0) | ((nearby > 0) & ~inner) | (nearby > 1)


def _bends(slopes: np.ndarray) -> np.ndarray:
    """The size of the second difference along each row, between pixels that lie two apart."""
    rises = slopes[:, :-1] + slopes[:, 1:]
    return np.pad(abs(rises[:, 2:] - rises[:, :-2]), ((0, 0), (2, 1)))


def _borders(
    inner: np.ndarray, phase: np.ndarray, slopes: np.ndarray, cliffs: np.ndarray, axis: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The next `inner` pixels along an axis (M, 2) whose orders jump, by how many turns, and whether over a cliff."""
    order: Literal["F", "C"] = "C" if axis else "F"
    ends = np.flatnonzero(np.diff(inner.ravel(order), prepend=False, append=False))[1:-1].reshape(-1, 2)
    ends[:, 0] -= 1  # the last pixel of one run, beside the first of the next
    sides = ends if axis else ends % len(inner) * inner.shape[1] + ends // len(inner)
    rises = np.add.reduceat(slopes.ravel(order), ends.ravel())[::2]  # NaN over a hole, and from one line to the next
    over_a_cliff = np.logical_or.reduceat(cliffs.ravel(order), ends.ravel())[::2]
    turns = (np.diff(phase.take(sides))[:, 0] - rises) / TURN
    jumps = abs(turns) > 0.5
    return sides[jumps], turns[jumps], over_a_cliff[jumps]
