"""Where a rig sees the marks of a board that is not quite flat, and how that changes with each unknown.

The unknowns that all poses share are one vector, whose parts are the slices below. A pose is six more: the board's
rotation vector and its centre, in the camera's frame.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander2d

from clearfringe.calibration.sightings import Size

LENSES = slice(0, 9), slice(9, 18)  # fx, fy, cx, cy, k1, k2, p1, p2, k3 of the camera, then of its partner
TURN, SHIFT = slice(18, 21), slice(21, 24)  # from the camera's frame to the partner's
SHAPE = slice(24, 52)  # of the board, in millimetres at its rim
BOW, WAVES, STRETCH, WARP = slice(24, 27), slice(27, 36), slice(36, 38), slice(38, 52)
UNKNOWNS = 52


class Projection(NamedTuple):
    px: np.ndarray  # (M, 4): x and y in the camera, then in its partner
    by_shared: np.ndarray  # (M, 4, UNKNOWNS)
    by_place: np.ndarray  # (M, 4, 3) for points, and (M, 4, 6) for a board's small turn about its centre and its shift


def camera_matrix(lens: np.ndarray) -> np.ndarray:
    return np.array([[lens[0], 0, lens[2]], [0, lens[1], lens[3]], [0, 0, 1]])


def rotation(vector: np.ndarray) -> np.ndarray:
    return cv2.Rodrigues(vector)[0]


def project(shared: np.ndarray, points: np.ndarray) -> Projection:
    """Points (M, 3) of the camera's frame."""
    count = len(points)
    px, by_shared, by_point = np.empty((count, 4)), np.zeros((count, 4, UNKNOWNS)), np.empty((count, 4, 3))
    placings = (np.zeros(3), np.zeros(3)), (shared[TURN], shared[SHIFT])
    for rows, lens, (turn, shift) in zip((slice(0, 2), slice(2, 4)), LENSES, placings, strict=True):
        seen, slopes = cv2.projectPoints(points, turn, shift, camera_matrix(shared[lens]), shared[lens][4:])
        slopes = slopes.reshape(count, 2, -1)  # by turn, shift, and then the lens in our order
        px[:, rows], by_shared[:, rows, lens] = seen.reshape(count, 2), slopes[..., 6:]
        by_point[:, rows] = slopes[..., 3:6] @ rotation(turn)
    by_shared[:, 2:, TURN], by_shared[:, 2:, SHIFT] = slopes[..., :3], slopes[..., 3:6]
    return Projection(px, by_shared, by_point)


def shape_modes(board_mm: np.ndarray, half_mm: np.ndarray) -> np.ndarray:
    """How far each term of SHAPE moves each mark, (M, 3, terms).

    Bow and waves are Legendre polynomials in height, and warp is the same within the plane. The stretch keeps the
    area, for the board's size is the only length that is known.
    """
    u, v = (board_mm / half_mm).T
    legendre = legvander2d(u, v, (4, 4)).reshape(-1, 5, 5)

    def polynomials(degrees: tuple[int, ...], axis: int) -> list[np.ndarray]:
        return [np.outer(legendre[:, n, degree - n], np.eye(3)[axis]) for degree in degrees for n in range(degree + 1)]

    x, y = board_mm.T / half_mm.max()
    stretch = [np.column_stack([x, -y, 0 * x]), np.column_stack([y, x, 0 * x])]
    return np.dstack([*polynomials((2, 3, 4), 2), *stretch, *polynomials((2, 3), 0), *polynomials((2, 3), 1)])


def placed(shared: np.ndarray, pose: np.ndarray, board_mm: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """The marks (M, 3) in the camera's frame."""
    return (np.pad(board_mm, ((0, 0), (0, 1))) + modes @ shared[SHAPE]) @ rotation(pose[:3]).T + pose[3:]


def project_board(shared: np.ndarray, pose: np.ndarray, board_mm: np.ndarray, modes: np.ndarray) -> Projection:
    points = placed(shared, pose, board_mm, modes)
    px, by_shared, by_point = project(shared, points)
    by_shared[..., SHAPE] = by_point @ rotation(pose[:3]) @ modes
    return Projection(px, by_shared, by_point @ rigid_modes(points - pose[3:]))


def rigid_modes(arms: np.ndarray) -> np.ndarray:
    """How points (M, 3) move with a small turn about the origin and with a shift, (M, 3, 6)."""
    turns = np.cross(np.eye(3), arms[:, None]).swapaxes(1, 2)
    return np.concatenate([turns, np.broadcast_to(np.eye(3), turns.shape)], axis=2)


def moved(pose: np.ndarray, step: np.ndarray) -> np.ndarray:
    return np.append(cv2.Rodrigues(rotation(step[:3]) @ rotation(pose[:3]))[0], pose[3:] + step[3:])


def in_view(px: np.ndarray, sizes: tuple[Size, Size]) -> np.ndarray:
    """Which of the points (M, 4) both see."""
    return np.logical_and.reduce((px >= 0) & (px <= np.ravel(sizes) - 1), axis=1)
