"""How much a lens may have taken from the relief that is about as fine as its spot, of up to a pixel.

A rib or a pit: a blur keeps the volume, so what a peak has lost lies on its two flanks. An opening of three pixels cuts
off a narrow peak's tip, and one of seven its flanks too. A rib of two pixels or more has lost about as much as is left
of its tip at the most, and no more than twice the height of a flank. A peak that the lens shows sharply has no flanks.

An edge: its shoulder has sunk by up to twice its second difference, and was no higher than the face beside it.

The lens also spreads an edge, even from outside a region. Between its two faces, a pixel may belong to either.
"""

import cv2
import numpy as np

from clearfringe.numerics.cells import extremes
from clearfringe.numerics.trig import NAN

REACH_PX = 13  # from a pixel to the furthest that bears on it

_TIP_PX, _FACE_PX, _FLANKS_PX, _AROUND_PX = 3, 5, 7, 11
_BY_CHANCE = 3.0  # sigmas, which noise alone hardly gives either kind


def lost_to_the_lens(z: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """What to add to a float32 map, for its peaks and edges to be as high, and its pits as deep, as they may be."""
    up, down = (np.fmax(_sunk(side * z) - _BY_CHANCE * sigma, 0) for side in (1, -1))
    return up - down


def spread_by_the_lens(z: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """How much lower and how much higher (2, H, W) the pixels of a float32 map may be, where they lie on an edge.

    Peaks and pits are no edges, and are taken off first. An edge rises by more than the slope around it explains.
    """
    faces = -_opened(-_opened(z, _FACE_PX), _FACE_PX)
    faces[np.isnan(z)] = NAN
    (low, high), (lowest, highest) = extremes(faces, _FACE_PX), extremes(faces, _AROUND_PX)
    slope = (highest - lowest - (high - low)) / (_AROUND_PX - _FACE_PX)
    step = high - low - (_FACE_PX - 1) * slope - _BY_CHANCE * sigma
    return np.fmax(np.minimum([faces - low, high - faces], step), 0)


def _sunk(z: np.ndarray) -> np.ndarray:
    shoulders, ground = _opened(z, _TIP_PX), _opened(z, _FLANKS_PX)
    of_a_peak = np.minimum(z - shoulders, 2 * (shoulders - ground))
    bend = cv2.Laplacian(np.pad(z, 1, constant_values=NAN), -1)[1:-1, 1:-1]
    return np.fmax(of_a_peak, np.minimum(-2 * bend, extremes(z, _FACE_PX)[1] - z))


def _opened(z: np.ndarray, size: int) -> np.ndarray:
    """The highest that a square can reach from below. It may overhang the known heights, so a slope stays whole."""
    lowest = extremes(np.pad(z, size, constant_values=NAN), size)[0]
    return extremes(lowest, size)[1][size:-size, size:-size]
