"""Calibration boards, and finding their marks in a picture. A mark is a corner between squares, or a dot's centre."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import scipy

from clearfringe.results import CaptureError

LEAST_MARKS = 12
_SEARCH_PX = 900  # detectors are quicker on a picture of about this size, and less troubled by grain and blur
_ARM_STEPS = 12  # samples from a mark's centre to the rim of its surroundings


class Marks(NamedTuple):
    board_mm: np.ndarray  # (M, 2) from the board's centre, with X turning into Y as it does in the picture
    px: np.ndarray  # (M, 2)


class Target:
    """A flat pattern of marks, each of which looks the same after half a turn about itself."""

    numbered = False  # whether a mark can be told from the one opposite
    hint = ""  # for when it is not found

    @property
    def layout_mm(self) -> np.ndarray:
        """Each mark's place (M, 2), in the order of the detector's numbers."""
        raise NotImplementedError

    @property
    def gap_mm(self) -> float:
        """From a mark to the nearest."""
        return float(np.linalg.norm(self.layout_mm[1:] - self.layout_mm[0], axis=1).min())

    @property
    def _room_mm(self) -> float:
        """How far around a mark the symmetry holds."""
        return 0.48 * self.gap_mm

    def _detect(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The numbers of the marks that were found in an 8-bit picture, and their rough places."""
        raise NotImplementedError

    def find(self, light: np.ndarray) -> Marks | None:
        """The marks in a grey picture of any scale, to a small fraction of a pixel."""
        light = np.nan_to_num(light.astype(np.float32))
        for picture in _renderings(light):
            if found := self._detect(picture):
                numbers, rough = found
                px = (rough.reshape(-1, 2) + 0.5) * np.divide(light.shape, picture.shape)[::-1] - 0.5
                board = (self.layout_mm - self.layout_mm.max(axis=0) / 2)[numbers]
                if np.linalg.det(np.cov(board.T, px.T)[:2, 2:]) < 0:  # numbered as if seen from behind
                    board = board * [1, -1]
                to_picture = cv2.findHomography(board, px)[0]
                if to_picture is not None and _is_regular(board, px, to_picture, self.gap_mm):
                    return Marks(board, _centres_of_symmetry(light, board, px, to_picture, self._room_mm))
        return None


@dataclass(frozen=True)
class Board(Target):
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
        _require_marks(self)

    hint = "Count squares and not corners, and keep the board in focus and wholly in view, with a light border."

    def __str__(self) -> str:
        return "board of {} x {} squares".format(*self.squares)

    @property
    def numbered(self) -> bool:  # type: ignore[override]
        return bool(self.markers)

    @property
    def layout_mm(self) -> np.ndarray:
        return self.square_mm * _grid(self.squares[0] - 1, self.squares[1] - 1)

    @property
    def _room_mm(self) -> float:
        """A marker's border is symmetric too, but the bits within it are not."""
        return 0.5 * self.square_mm - 0.4 * self.marker_mm if self.marker_mm else super()._room_mm

    @property
    def _dictionary(self) -> "cv2.aruco.Dictionary | None":
        number = getattr(cv2.aruco, "DICT_" + str(self.markers).upper().removeprefix("DICT_"), None)
        return None if number is None else cv2.aruco.getPredefinedDictionary(number)

    def _detect(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        if dictionary := self._dictionary:
            for legacy in (False, True):  # OpenCV changed which square is black first
                board = cv2.aruco.CharucoBoard(self.squares, self.square_mm, self.marker_mm or 0, dictionary)
                board.setLegacyPattern(legacy)
                corners, numbers, *_ = cv2.aruco.CharucoDetector(board).detectBoard(picture)
                if numbers is not None and len(numbers) >= LEAST_MARKS:
                    return numbers.ravel(), corners
            return None
        inner = self.squares[0] - 1, self.squares[1] - 1
        whole, corners = cv2.findChessboardCornersSB(picture, inner, flags=cv2.CALIB_CB_EXHAUSTIVE)
        if not whole:  # the older detector follows the squares' outlines, and so fails on other pictures
            flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
            whole, corners = cv2.findChessboardCorners(picture, inner, flags=flags)
        return (np.arange(len(corners)), corners) if whole else None


@dataclass(frozen=True)
class DotGrid(Target):
    """Dark dots on light, or light on dark. `dots` counts those in a row, and the rows.

    `pitch_mm` is from centre to centre along a row. In an `asymmetric` grid the rows are half of that apart, and every
    second one is shifted by as much.
    """

    dots: tuple[int, int]
    pitch_mm: float
    asymmetric: bool = False

    def __post_init__(self) -> None:
        if not (all(3 <= count <= 100 for count in self.dots) and 0 < self.pitch_mm < np.inf):
            raise CaptureError("A grid has 3 to 100 dots a side, over 0 mm apart.")
        _require_marks(self)

    hint = "Count the dots in one row and then the rows, and keep the grid in focus and wholly in view."

    def __str__(self) -> str:
        return "grid of {} x {} dots".format(*self.dots)

    @property
    def layout_mm(self) -> np.ndarray:
        column, row = _grid(*self.dots).T
        return self.pitch_mm * np.column_stack([column + row % 2 / 2, row / 2] if self.asymmetric else [column, row])

    def _detect(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        blobs = cv2.SimpleBlobDetector.Params()
        blobs.minArea, blobs.maxArea, blobs.minDistBetweenBlobs = 12, picture.size / np.prod(self.dots), 4
        blobs.minThreshold, blobs.thresholdStep = 25, 20
        kind = cv2.CALIB_CB_ASYMMETRIC_GRID if self.asymmetric else cv2.CALIB_CB_SYMMETRIC_GRID
        for shown in (picture, 255 - picture):
            for flags in (kind, kind | cv2.CALIB_CB_CLUSTERING):  # the second bears more tilt, and less clutter
                detector = cv2.SimpleBlobDetector.create(blobs)
                whole, centres = cv2.findCirclesGrid(shown, self.dots, flags=flags, blobDetector=detector)
                if whole:
                    return np.arange(len(centres)), centres
        return None


def _require_marks(board: Target) -> None:
    if len(board.layout_mm) < LEAST_MARKS:
        raise CaptureError(f"A {board} has under {LEAST_MARKS} marks, which is too few to calibrate by.")


def _grid(across: int, down: int) -> np.ndarray:
    """Column and row of each point, row by row."""
    return np.indices((down, across), float)[::-1].reshape(2, -1).T


def _is_regular(board_mm: np.ndarray, px: np.ndarray, to_picture: np.ndarray, gap_mm: float) -> bool:
    """A detector may number marks wrongly, or take clutter for one. No lens distorts a board by that much."""
    back = cv2.perspectiveTransform(px[:, None], np.linalg.pinv(to_picture))[:, 0]
    return bool(np.linalg.norm(back - board_mm, axis=1).max() < 0.7 * gap_mm)


def _renderings(light: np.ndarray) -> Iterator[np.ndarray]:
    """Eight-bit pictures for the detectors, the cheapest first. A root lifts a dim board out of a bright scene."""
    longest = max(light.shape)
    for side in sorted({min(longest, _SEARCH_PX), min(longest, 3 * _SEARCH_PX)}):
        small = cv2.resize(light, None, fx=side / longest, fy=side / longest, interpolation=cv2.INTER_AREA)
        black, white = np.quantile(small, [0.01, 0.99])
        if white > black:
            level = np.clip((small - black) / (white - black), 0, 1.08)
            yield (235 * level).astype(np.uint8)
            yield (235 * np.sqrt(level)).astype(np.uint8)


def _centres_of_symmetry(
    light: np.ndarray, board_mm: np.ndarray, px: np.ndarray, to_picture: np.ndarray, room_mm: float
) -> np.ndarray:
    """Move each mark p until `light(p + arm) = light(p - arm)` for all arms, apart from a slope of the lighting.

    Unlike a crossing of edges, this centre does not move with blur or overexposure. The arms are opposite on the board
    and not in the picture, so it does not move with perspective either, as a dot's centroid does.
    """
    arms = _grid(2 * _ARM_STEPS + 1, _ARM_STEPS + 1) - [_ARM_STEPS, 0]
    arms = arms[np.hypot(*arms.T) <= _ARM_STEPS] * room_mm / _ARM_STEPS

    def seen(points: np.ndarray) -> np.ndarray:
        return cv2.perspectiveTransform(points.reshape(-1, 1, 2), to_picture).reshape(points.shape)

    reaches = np.array([seen(board_mm[:, None] + sign * arms) for sign in (1, -1)]) - seen(board_mm)[:, None]
    step_px = np.median(np.linalg.norm(reaches, axis=-1).max(axis=-1)) / _ARM_STEPS
    smooth = cv2.GaussianBlur(light, (0, 0), max(0.9, 0.7 * step_px))  # so that no edge falls between two samples
    down, across = np.gradient(smooth)
    for _ in range(8):
        x, y = np.moveaxis(px[:, None] + reaches, -1, 0)
        level, *slopes = (
            scipy.ndimage.map_coordinates(one, [y, x], order=1, cval=np.nan) for one in (smooth, across, down)
        )
        design = np.dstack([*(ahead - behind for ahead, behind in slopes), level.sum(axis=0)[..., None] * arms])
        imbalance = np.nan_to_num(level[0] - level[1])  # an arm that leaves the picture has no say
        move = (np.linalg.pinv(np.nan_to_num(design)) @ imbalance[..., None])[:, :2, 0]
        px = px - move.clip(-2 * step_px, 2 * step_px)
        if abs(move).max() < 0.003:
            break
    return px
