"""The edges in one frame's phase. One frame rounds an edge off and bridges a narrow shadow, so both look smooth.

Its sigma has a ridge there, which is all that is left of them.
"""

import cv2
import numpy as np
import scipy

from clearfringe.numerics.cells import extremes
from clearfringe.results import Budget, Source, Unwrapped
from clearfringe.unwrapping._kernels.pieces import divide_by, label_pieces, large_or_seeded
from clearfringe.unwrapping.cliffs import QUARTER_TURN

ANY_EDGE = 0.025  # radians of sigma on a ridge: the top of a steep dome makes lower ones
CLIFF = 0.12  # and on that of a step of about a quarter turn

_RIDGE, _RIDGE_WIDTH = 1.8, 4  # times the sigma on both sides, and correlation lengths
_RIM = 4  # pixels
_SPECK = 30  # pixels: a smaller piece is noise


def rounded_edges(budget: Budget, lowest: float) -> np.ndarray | None:
    """The pixels on ridges of at least this sigma, or None if the phase is not that of one frame."""
    for term in budget:
        if term.source is Source.ONE_FRAME:
            sigma, width = np.asarray(term.size), 2 * int(_RIDGE_WIDTH * term.correlation_px / 2) + 1
            padded = np.pad(sigma, width, "edge")  # a rise toward the frame's border is no ridge
            beside = cv2.morphologyEx(padded, cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
            return sigma > np.maximum(_RIDGE * beside[width:-width, width:-width], lowest)
    return None


def clear_of_cliffs(relief: np.ndarray, budget: Budget) -> np.ndarray:
    """The largest piece of one frame's `relief`, a phase without its form, that has no cliff in it.

    A cliff is a ridge across which the relief leaps by over a quarter turn, as it does not at dust. Its pixels mix the
    two sides the short way round, and so may lie beyond both.

    Beside a rim or another cliff, sigma is high all round and shows no ridge. So the leap is followed from where it is
    sure: on a long ridge, or over half a turn high, as where a fringe was lost behind a bar. A strip that is narrower
    than the estimate's window goes too, since no leap could show in it.
    """
    clear, ridges = np.isfinite(relief), rounded_edges(budget, CLIFF)
    if ridges is None:
        return clear
    error = next(term for term in budget if term.source is Source.ONE_FRAME)
    window = 2 * int(np.ceil(error.correlation_px)) + 1
    lowest, highest = extremes(relief, window)
    leaps = (highest > lowest + QUARTER_TURN) & (np.asarray(error.size) > CLIFF)
    if leaps.any():
        long = np.zeros(clear.shape, np.int32)
        label_pieces(ridges & leaps, _SPECK, long, diagonal=True)
        sure = leaps & ((long > 0) | (highest > lowest + np.pi))
        clear &= ~(ridges & leaps | large_or_seeded(leaps, leaps.size + 1, sure))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (window, window))
    clear = cv2.morphologyEx(clear.view(np.uint8), cv2.MORPH_OPEN, disc) > 0
    pieces = np.zeros(clear.shape, np.int32)
    label_pieces(clear, 1, pieces)
    return clear & (pieces == np.argmax(np.bincount(pieces[clear], minlength=1)))


def parted_at_ridges(found: Unwrapped, budget: Budget) -> Unwrapped:
    """With different labels for what only a rounded cliff joins. A ridge's own pixels go to the nearer side."""
    walls = rounded_edges(budget, CLIFF)
    if walls is None or not walls.any():
        return found
    # Sigma rises at a rim too, and hides the last pixels of a ridge, so the walls are carried on.
    walls = cv2.dilate(walls.view(np.uint8), np.ones((2 * _RIM + 1,) * 2, np.uint8)) > 0
    pieces = np.zeros(walls.shape, np.int32)
    if label_pieces((found.regions > 0) & ~walls, _SPECK, pieces) < 2:
        return found
    pieces = pieces[*scipy.ndimage.distance_transform_edt(pieces == 0, return_distances=False, return_indices=True)]
    divide_by(found.regions, pieces)
    return Unwrapped(found.phase, pieces)
