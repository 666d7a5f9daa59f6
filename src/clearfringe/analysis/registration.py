"""Bringing one map of a surface onto another: its place in the view, and its sign."""

import cv2
import numpy as np

from clearfringe.analysis.forms import plane_through, spread_over
from clearfringe.numerics.cells import blur_known
from clearfringe.results import Pupil
from clearfringe.results.provenance import Move


def move_between(target: Pupil, source: Pupil, origin: tuple[int, ...]) -> Move:
    scale = source.radius / target.radius
    x, y = ((source[n] - origin[n]) - scale * (target[n] - origin[n]) for n in (0, 1))
    return Move(x, y, scale)


def moved(values: np.ndarray, move: Move) -> np.ndarray:
    if move == Move():
        return values
    matrix = np.array([[move.scale, 0, move.x], [0, move.scale, move.y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, matrix, values.shape[::-1], flags=flags, borderValue=(np.nan,))


def mismatch(first: np.ndarray, second: np.ndarray) -> float:
    """The RMS of their difference without its piston and tilt, and infinite where they hardly overlap."""
    gap = first - second
    if np.isfinite(gap).sum() < max(10, np.isfinite(first).sum() / 4):
        return np.inf
    return float(np.nanstd(gap - plane_through(gap)))


def sign_between(target: np.ndarray, source: np.ndarray) -> int:
    """-1 only where that is clearly better, since following chance would make noise add up."""
    return -1 if mismatch(target, -source) < 0.7 * mismatch(target, source) else 1


def find_shift(target: np.ndarray, source: np.ndarray) -> Move:
    """The shift that brings the source's relief onto the target's, or none where that is not clearly better."""
    target, source = blur_known(target, 1.5), blur_known(source, 1.5)  # so that interpolation gains nothing by itself
    sharp = [np.nan_to_num(plane - blur_known(plane, 6)) for plane in (target, source)]
    spectra = [np.fft.rfft2(plane) for plane in sharp]
    likeness = np.fft.irfft2(spectra[1] * spectra[0].conj(), target.shape)
    peak = np.unravel_index(abs(likeness).argmax(), target.shape)
    y, x = ((at + size // 2) % size - size // 2 for at, size in zip(peak, target.shape, strict=True))
    move, signed = Move(float(x), float(y)), source * np.sign(likeness[peak])
    for _ in range(3):
        there = moved(signed, move)
        down, across = np.gradient((there + target) / 2)
        pixels = spread_over(np.isfinite(down + across + there + target), 50_000)
        columns = [across.ravel()[pixels], down.ravel()[pixels], *np.divmod(pixels, target.shape[1]), 1 + 0 * pixels]
        step = np.clip(np.linalg.lstsq(np.column_stack(columns), (target - there).ravel()[pixels])[0], -1, 1)
        move = Move(move.x + float(step[0]), move.y + float(step[1]))
    return (
        move
        if mismatch(target, moved(signed, move)) < 0.7 * min(mismatch(target, s * source) for s in (1, -1))
        else Move()
    )
