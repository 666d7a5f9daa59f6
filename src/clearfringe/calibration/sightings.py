"""One pose of a board, as a camera and its partner see it. The partner is a projector or a second camera."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from clearfringe.calibration.boards import LEAST_MARKS, Marks, Target
from clearfringe.results import CaptureError, Cause, Measurement, View
from clearfringe.unwrapping import require_first_step

Size = tuple[int, int]

_THUMBNAIL_PX = 480
_WINDOW_GAPS = 0.7  # the projector's coordinates are fitted this far around a mark


@dataclass(frozen=True)
class Sighting:
    """The marks that both see. A pose that cannot be used has a `fault`, in words."""

    name: str
    sizes: tuple[Size, Size] = (0, 0), (0, 0)  # of the camera and of its partner
    picture: np.ndarray | None = None  # the camera's, small and in 8 bits
    board_mm: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    px: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))  # x and y in the camera, then in its partner
    fault: str | None = None


def sight_lit(board: Target, pose: Measurement, name: str) -> Sighting:
    """From a measurement of the projector's columns and rows, which makes the projector a camera.

    Zhang and Huang, "Novel method for structured light system calibration", with the local fits of Moreno and Taubin,
    "Simple, Accurate, and Robust Projector-Camera Calibration".
    """
    rows = pose.rows
    width, height = (one and one.phase_map.pattern and one.phase_map.pattern.pixels for one in (pose, rows))
    if not (rows and width and height and pose.projector_px is not None and rows.projector_px is not None):
        raise CaptureError(
            "Calibration needs the projector's columns and rows. Project the patterns from "
            "`clearfringe patterns --codes both`, and give their sequence file.",
            Cause.NOT_ABSOLUTE,
        )
    for direction in (pose, rows):
        require_first_step(direction)
    if pose.view != View.whole(pose.valid.shape):
        raise CaptureError(f"The frames of {name} are cropped. Calibrate from whole frames.")
    light = np.nan_to_num(pose.background + rows.background)
    sizes = pose.view.sensor, (width, height)
    if not (marks := board.find(light)):
        return Sighting(name, sizes, _thumbnail(light), fault=f"No {board} was found. {board.hint}")
    weights = 1 / np.hypot(pose.sigma, rows.sigma)
    lit = _projector_at(marks, board, light, np.stack([pose.projector_px, rows.projector_px]), weights)
    known = np.isfinite(lit).all(axis=1)
    fault = "The patterns are too faint on the board, or miss it." if known.sum() < LEAST_MARKS else None
    return Sighting(name, sizes, _thumbnail(light), marks.board_mm[known], np.hstack([marks.px, lit])[known], fault)


def sight_pair(board: Target, first: np.ndarray, second: np.ndarray, name: str) -> Sighting:
    """From two cameras' plain pictures. Unless the marks are numbered, the cameras must be the same way up."""
    sizes = View.whole(first.shape).sensor, View.whole(second.shape).sensor
    if not (ours := board.find(first)):
        return Sighting(name, sizes, _thumbnail(first), fault=f"No {board} was found by the first camera. {board.hint}")
    if not (theirs := board.find(second)):
        return Sighting(
            name, sizes, _thumbnail(first), fault=f"No {board} was found by the second camera. {board.hint}"
        )
    if not board.numbered and np.sum(_axes(ours) * _axes(theirs)) < 0:  # one detector began at the opposite end
        theirs = Marks(-theirs.board_mm, theirs.px)
    places = (np.rint(marks.board_mm / board.gap_mm * 100) @ [1, 1j] for marks in (ours, theirs))
    _, here, there = np.intersect1d(*places, return_indices=True)
    fault = "The cameras have too few marks in common." if len(here) < LEAST_MARKS else None
    px = np.hstack([ours.px[here], theirs.px[there]])
    return Sighting(name, sizes, _thumbnail(first), ours.board_mm[here], px, fault)


def _projector_at(marks: Marks, board: Target, light: np.ndarray, coded: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The projector's column and row at each mark (M, 2), from their maps `coded`. NaN where too little is known."""
    # At an edge the lens mixes light from the bright side into the dark, which shifts the phase.
    near = np.ones((3, 3))
    flat = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, near) < 0.3 * cv2.dilate(light, near)
    maps = np.concatenate([coded, np.where(flat, weights, np.nan)[None]])
    gap_px = board.gap_mm * np.sqrt(abs(np.linalg.det(_axes(marks))))
    return np.array([_quadratic_at(maps, mark, max(3, round(_WINDOW_GAPS * gap_px))) for mark in marks.px])


def _axes(marks: Marks) -> np.ndarray:
    """The board's X and Y in the picture, in pixels a millimetre."""
    return np.linalg.lstsq(marks.board_mm - marks.board_mm.mean(axis=0), marks.px - marks.px.mean(axis=0))[0]


def _quadratic_at(maps: np.ndarray, mark: np.ndarray, reach: int) -> np.ndarray:
    """The first two maps at the mark, from a quadratic through the pixels around, weighted by the third."""
    stride = 1 + reach // 24  # a few thousand pixels average the noise well enough
    left, top = np.maximum(np.rint(mark).astype(int) - reach, 0)
    patch = maps[:, top : top + 2 * reach + 1 : stride, left : left + 2 * reach + 1 : stride].astype(float)
    rows, columns = np.nonzero(np.isfinite(patch).all(axis=0))
    x, y = (stride * columns + left - mark[0]) / reach, (stride * rows + top - mark[1]) / reach
    if len(x) < 0.15 * (2 * reach / stride) ** 2 or np.hypot(x.mean(), y.mean()) > 0.4:  # it would extrapolate
        return np.full(2, np.nan)
    design = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    values, weights = patch[:2, rows, columns].T, patch[2, rows, columns, None]
    for _ in range(3):
        terms = np.linalg.lstsq(design * weights, values * weights)[0]
        stray = np.linalg.norm(values - design @ terms, axis=1, keepdims=True)
        weights = weights * (stray <= 5 * np.median(stray))
    return terms[0]


def _thumbnail(light: np.ndarray) -> np.ndarray:
    scale = min(1, _THUMBNAIL_PX / max(light.shape))
    small = cv2.resize(np.nan_to_num(light.astype(np.float32)), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return (255 * np.sqrt(np.clip(small / (np.quantile(small, 0.99) or 1), 0, 1))).astype(np.uint8)
