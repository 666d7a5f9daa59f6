"""Finding a calibration board's corners, as the camera and as the projector see them."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from clearfringe.results import CaptureError, Measurement

_LEAST_CORNERS = 12


class Sighting(NamedTuple):
    """One pose's corners, as float32."""

    board_mm: np.ndarray  # (M, 3)
    camera_px: np.ndarray  # (M, 2)
    projector_px: np.ndarray


@dataclass(frozen=True)
class Board:
    """A chessboard, or with `markers` a ChArUco board. `squares` counts across and down."""

    squares: tuple[int, int]
    square_mm: float
    markers: str | None = None  # the dictionary, such as "5X5_100"
    marker_mm: float | None = None

    def __post_init__(self) -> None:
        if not (all(4 <= count <= 100 for count in self.squares) and 0 < self.square_mm < np.inf):
            raise CaptureError("A board has 4 to 100 squares a side, each wider than 0 mm.")
        if (self.markers or self.marker_mm) and not (self._dictionary and 0 < (self.marker_mm or 0) < self.square_mm):
            raise CaptureError("A ChArUco board needs a dictionary such as 5X5_100, and markers smaller than squares.")

    @property
    def _dictionary(self) -> "cv2.aruco.Dictionary | None":
        number = getattr(cv2.aruco, "DICT_" + str(self.markers).upper().removeprefix("DICT_"), None)
        return None if number is None else cv2.aruco.getPredefinedDictionary(number)

    def sight(self, pose: Measurement) -> Sighting:
        """The corners in a measurement of both directions."""
        if not (pose.rows and pose.projector_px is not None and pose.rows.projector_px is not None):
            raise CaptureError(
                "Calibration needs the projector's columns and rows. Project the patterns from "
                "`clearfringe patterns --codes both`, and give their sequence file."
            )
        light = np.nan_to_num(pose.background + pose.rows.background)
        picture = np.clip(light * (235 / np.quantile(light[pose.valid], 0.98)), 0, 255).astype(np.uint8)
        numbers, corners = self._detect(picture)
        if len(corners) < _LEAST_CORNERS:
            raise CaptureError(
                f"No board of {self.squares[0]} x {self.squares[1]} squares was found. Count squares and not corners, "
                "and keep the board in focus" + ("." if self.markers else " and wholly in view, with a light border.")
            )
        gaps = np.linalg.norm(corners[:, None] - corners, axis=2)
        square = float(np.median(np.sort(gaps, axis=1)[:, 1]))
        # Up to a marker's inner bits, or to the next edges, the board looks the same when turned about a corner.
        room = 0.5 - self.marker_mm / self.square_mm * 0.4 if self.marker_mm else 0.45
        corners = _centres_of_symmetry(light, corners.astype(float), int(np.clip(room * square, 2, 20)))

        # At an edge the lens mixes light from the bright side into the dark, which shifts the phase.
        flat = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, np.ones((3, 3))) < 0.3 * cv2.dilate(light, np.ones((3, 3)))
        weights = np.where(flat, 1 / np.hypot(pose.sigma, pose.rows.sigma), np.nan)
        maps = np.stack([pose.projector_px, pose.rows.projector_px, weights])
        lit = np.array([_interpolate(maps, corner, round(0.7 * square)) for corner in corners])
        known = np.isfinite(lit).all(axis=1)
        if known.sum() < _LEAST_CORNERS:
            raise CaptureError("The fringes are too faint on the board, or miss it. Keep it within the beam.")
        down, across = np.divmod(numbers, self.squares[0] - 1)
        board = self.square_mm * np.column_stack([across, down, 0 * down])
        return Sighting(*(points[known].astype(np.float32) for points in (board, corners, lit)))

    def _detect(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each corner's number along the rows, and its rough place."""
        found: list[tuple[np.ndarray, np.ndarray]] = []
        if dictionary := self._dictionary:
            for legacy in (False, True):  # OpenCV changed which square is black first
                board = cv2.aruco.CharucoBoard(self.squares, self.square_mm, self.marker_mm or 0, dictionary)
                board.setLegacyPattern(legacy)
                corners, numbers, *_ = cv2.aruco.CharucoDetector(board).detectBoard(picture)
                found += [] if numbers is None else [(numbers.ravel(), corners.reshape(-1, 2))]
        else:
            whole, corners = cv2.findChessboardCornersSB(picture, (self.squares[0] - 1, self.squares[1] - 1))
            found += [(np.arange(len(corners)), corners.reshape(-1, 2))] if whole else []
        return max(found, key=lambda pair: len(pair[0]), default=(np.zeros(0), np.zeros((0, 2))))


def _centres_of_symmetry(light: np.ndarray, corners: np.ndarray, reach: int) -> np.ndarray:
    """Unlike a crossing of edges, these do not move with blur, overexposure or light that slopes."""
    spline = ndimage.spline_filter(cv2.GaussianBlur(light, (0, 0), 0.9), mode="nearest")
    arms = np.mgrid[-reach : reach + 1, : reach + 1].reshape(2, -1).T
    arms = arms[np.hypot(*arms.T) <= reach + 0.5]

    def opposite(shift: tuple[float, float]) -> np.ndarray:
        points = corners[:, None] + shift + np.array([arms, -arms])[:, None]
        return ndimage.map_coordinates(spline, [points[..., 1], points[..., 0]], mode="nearest", prefilter=False)

    for _ in range(4):
        here = opposite((0, 0))
        slopes = [np.subtract(*(opposite(shift) - here)) / 0.01 for shift in ((0.01, 0), (0, 0.01))]
        design = np.dstack([*slopes, here.sum(axis=0)[..., None] * arms])
        corners = corners - (np.linalg.pinv(design) @ np.subtract(*here)[..., None])[:, :2, 0].clip(-1, 1)
    return corners


def _interpolate(maps: np.ndarray, corner: np.ndarray, reach: int) -> np.ndarray:
    """The first two maps at the corner, from a quadratic through the pixels around, weighted by the third."""
    left, top = np.maximum(np.rint(corner).astype(int) - reach, 0)
    patch = maps[:, top : top + 2 * reach + 1, left : left + 2 * reach + 1].astype(float)
    rows, columns = np.nonzero(np.isfinite(patch).all(axis=0))
    x, y = (columns + left - corner[0]) / reach, (rows + top - corner[1]) / reach
    if len(x) < 0.15 * (2 * reach) ** 2 or np.hypot(x.mean(), y.mean()) > 0.4:
        return np.full(2, np.nan)
    design = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    values, weights = patch[:2, rows, columns].T, patch[2, rows, columns, None]
    for _ in range(3):
        terms = np.linalg.lstsq(design * weights, values * weights)[0]
        stray = np.linalg.norm(values - design @ terms, axis=1, keepdims=True)
        weights = weights * (stray <= 5 * np.median(stray))
    return terms[0]
