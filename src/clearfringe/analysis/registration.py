"""Bringing one map of a surface onto another: its place in the view, and its sign."""

from contextlib import suppress

import cv2
import numpy as np

from clearfringe.analysis.forms import plane_through
from clearfringe.numerics.cells import blur_known
from clearfringe.results import Pupil
from clearfringe.results.provenance import Move

_CLEARLY_BETTER = 0.7  # of the mismatch. Following a smaller gain would follow chance, and make noise add up.
_NO_MOVE_PX = 0.1  # a pupil is found no better than this
_NOISE_PX, _FORM_PX = 1.5, 6.0  # Gaussian widths between which lies the relief that shows a shift


def move_between(target: Pupil, source: Pupil, origin: tuple[int, ...]) -> Move:
    """The move from one pupil to another, in maps whose first pixel lies at `origin` on the sensor."""
    if np.hypot(source.x - target.x, source.y - target.y) + abs(source.radius - target.radius) < _NO_MOVE_PX:
        return Move()
    scale = source.radius / target.radius
    x, y = ((source[n] - origin[n]) - scale * (target[n] - origin[n]) for n in (0, 1))
    return Move(x, y, scale)


def moved(values: np.ndarray, move: Move, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Interpolation needs neighbours on all sides. At a rim the nearest pixel stands in, so that none is lost."""
    if move == Move():
        return values
    matrix = np.array([[move.scale, 0, move.x], [0, move.scale, move.y]])
    nearest, smooth = (
        cv2.warpAffine(values, matrix, values.shape[::-1], flags=kind | cv2.WARP_INVERSE_MAP, borderValue=(np.nan,))
        for kind in (cv2.INTER_NEAREST, interpolation)
    )
    return np.where(np.isnan(smooth), nearest, smooth)


def mismatch(first: np.ndarray, second: np.ndarray) -> float:
    """The RMS of their difference without its piston and tilt, and infinite where they hardly overlap."""
    gap = first - second
    if np.isfinite(gap).sum() < max(10, np.isfinite(first).sum() / 4):
        return np.inf
    return float(np.nanstd(gap - plane_through(gap)))


def sign_between(target: np.ndarray, source: np.ndarray) -> int:
    return -1 if mismatch(target, -source) < _CLEARLY_BETTER * mismatch(target, source) else 1


def find_shift(target: np.ndarray, source: np.ndarray, signs: tuple[int, ...] = (1, -1)) -> Move:
    """The shift that brings the source's relief onto the target's, or none where that is not clearly better."""
    # Blurred, so that interpolating gains nothing by itself; and level, or the blur would bend their edges.
    target, source = (blur_known(plane - plane_through(plane), _NOISE_PX) for plane in (target, source))
    ours, theirs = (_relief(plane) for plane in (target, source))
    height, width = ours.shape
    padded = cv2.copyMakeBorder(theirs, height // 4, height // 4, width // 4, width // 4, cv2.BORDER_CONSTANT)
    likeness = cv2.matchTemplate(padded, ours, cv2.TM_CCORR)
    sign = max(signs, key=lambda sign: (sign * likeness).max())
    x, y = cv2.minMaxLoc(sign * likeness)[3]
    warp: np.ndarray = np.array([[1, 0, x - width // 4], [0, 1, y - height // 4]], np.float32)
    with suppress(cv2.error):  # it does not converge where there is no relief to follow
        warp = cv2.findTransformECC(ours, sign * theirs, warp, cv2.MOTION_TRANSLATION)[1]
    move, unmoved = Move(*warp[:, 2].tolist()), min(mismatch(target, sign * source) for sign in signs)
    return move if mismatch(target, sign * moved(source, move)) < _CLEARLY_BETTER * unmoved else Move()


def _relief(plane: np.ndarray) -> np.ndarray:
    """Scaled to about 1, and 0 near the edges, where a one-sided blur makes relief that is fixed in the view."""
    relief = np.nan_to_num(plane - blur_known(plane, _FORM_PX))
    support = cv2.GaussianBlur(np.isfinite(plane).astype(np.float32), (0, 0), _FORM_PX, borderType=cv2.BORDER_CONSTANT)
    relief *= np.clip(10 * support - 9, 0, 1)
    return relief / (relief.std() or np.float32(1))
