"""Counting fringes by a Gray code."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import NAN, TURN, snap, wrap
from clearfringe.results import CaptureError, Cause, Phasor
from clearfringe.results.sequence import Code


class Window(NamedTuple):
    """Where each pixel's absolute phase can lie."""

    centre: np.ndarray | float
    reach: np.ndarray | float


def count_fringes(
    frames: np.ndarray, code: Code, start: float, fringes: float, phase: np.ndarray, sigma: np.ndarray, lit: Phasor
) -> tuple[np.ndarray, Window]:
    """The wrapped `phase` of this many fringes made absolute, or NaN, and what the code allows. `lit` gives levels."""
    patterns = code.frames[:: 1 + code.inverse]
    # Patterns much finer than a fringe add nothing, and the lens may have blurred them away.
    unused = int(np.clip(np.log2(0.3 / (code.cell * fringes)), 0, len(patterns) - 1))
    width = f32(TURN * fringes * code.cell * 2**unused)
    cells, lowest, highest = _decode(frames, code, patterns[: len(patterns) - unused], lit)
    origin = f32(TURN * fringes * start)
    slack = _misalignment(np.where(lit.valid, cells, NAN), width, phase - origin) + 3 * sigma
    window = Window(origin + width / 2 * (f32(1) + lowest + highest), width / 2 * (f32(1) + highest - lowest) + slack)
    placed = snap(phase, window.centre)
    distance = abs(placed - window.centre)
    fits = distance <= window.reach
    if fits.sum() < 0.6 * np.isfinite(phase).sum():
        raise CaptureError(
            "The Gray code and the fringes disagree. Check the sequence's bits, cell size and periods.",
            Cause.SEQUENCE_CONTRADICTED,
        )
    open_question = fits & (TURN - distance <= window.reach)
    placed[~fits | open_question] = NAN
    open_question &= window.reach < TURN + slack + 1e-3  # among more than two orders, both sides may agree by chance
    if open_question.any():
        _bridge(placed, phase, sigma, open_question)
        _bridge(placed.T, phase.T, sigma.T, (open_question & np.isnan(placed)).T)
    return placed, Window(np.where(np.isnan(placed), NAN, window.centre), window.reach)


def _decode(frames: np.ndarray, code: Code, patterns: range, lit: Phasor) -> tuple[np.ndarray, ...]:
    """Each pixel's cell, and the lowest and highest that it could be if a faint bit was misread."""
    middle = frames[list(code.white_and_black)].mean(axis=0, dtype=f32) if code.white_and_black else lit.background
    assert lit.steps is not None
    noise = np.nan_to_num(lit.noise) * f32(np.sqrt(len(lit.steps) / 2))
    faint = np.maximum(f32(0.08) * lit.modulation, 3 * noise)
    cells, doubts = np.zeros(middle.shape, np.uint16), []
    for n in patterns:
        contrast = (frames[n].astype(f32) - frames[n + 1]) / 2 if code.inverse else frames[n] - middle
        contrast[np.isnan(contrast)] = 0
        doubt, bounded = abs(contrast) < faint, contrast.clip(-2 * faint, 2 * faint)
        for size in (3, 7):  # what noise hides in a pixel may show around it, unless an edge is near
            around, square = cv2.blur(bounded, (size, size)), np.ones((size, size))
            one_sign = (cv2.erode(around, square) > 0) | (cv2.dilate(around, square) < 0)
            clear = doubt & one_sign & (abs(around) > np.maximum(4.5 / size * noise, f32(0.08) * lit.modulation))
            contrast, doubt = np.where(clear, around, contrast), doubt & ~clear
        doubts.append(doubt)
        cells = (cells << 1) | ((cells & 1) ^ (contrast > 0))
    lowest = highest = cells
    for place, doubt in enumerate(reversed(doubts), 1):  # one Gray bit flips all the binary ones from its place down
        other = cells ^ (doubt * np.uint16(2**place - 1))
        lowest, highest = np.minimum(lowest, other), np.maximum(highest, other)
    return cells.astype(f32), lowest, highest


def _misalignment(cells: np.ndarray, width: f32, phase: np.ndarray) -> float:
    """How far in phase the code's edges stray from where they belong. Refuses a code that is not the one described."""
    strays, slopes = [], []
    for codes, angles in ((cells, phase), (cells.T, phase.T)):
        y, x = np.nonzero(abs(codes[:, 2:-1] - codes[:, 1:-2]) == 1)
        before, after = codes[y, x + 1], codes[y, x + 2]
        slope = wrap(angles[y, x + 2] - angles[y, x + 1])
        strays.append(angles[y, x + 1] + slope / 2 - width * np.maximum(before, after))
        slopes.append((after - before) * (slope + wrap(angles[y, x + 3] - angles[y, x + 2])))
    stray, slope = np.concatenate(strays), np.concatenate(slopes)
    stray, slope = stray[known := np.isfinite(stray + slope)], slope[known]
    if len(stray) < 30:
        return 0.6
    offset = float(np.angle(np.exp(1j * stray).sum()))
    scatter = median(abs(wrap(stray - offset)))
    if np.mean(slope < 0) > 0.7:
        raise CaptureError(
            "The phase falls where the Gray code rises, so the steps run the other way. Negate them.",
            Cause.SEQUENCE_CONTRADICTED,
        )
    if scatter > 0.9:
        raise CaptureError(
            "The Gray code's edges do not follow the fringes. Check the sequence's cells and periods.",
            Cause.SEQUENCE_CONTRADICTED,
        )
    if abs(offset) > 0.7:
        raise CaptureError(
            f"At the Gray code's edges the phase is off by {np.degrees(offset):.0f} degrees. "
            "Correct the steps or offset_deg in the sequence.",
            Cause.SEQUENCE_CONTRADICTED,
        )
    return min(abs(offset) + 4 * scatter + 0.1, 1.2)


def _bridge(placed: np.ndarray, phase: np.ndarray, sigma: np.ndarray, open_question: np.ndarray) -> None:
    """Count the pixels whose phase runs straight between the nearest counted ones in their row."""
    columns, known = np.arange(placed.shape[1], dtype=np.int32), np.isfinite(placed)
    left = np.maximum.accumulate(np.where(known, columns, 0), axis=1)
    right = np.minimum.accumulate(np.where(known, columns, columns[-1])[:, ::-1], axis=1)[:, ::-1]
    y, x = np.nonzero(open_question)
    before, after = left[y, x], right[y, x]
    first, second = placed[y, before], placed[y, after]
    line = first + (second - first) * ((x - before) / np.maximum(after - before, 1))
    found = snap(phase[y, x], line)
    straight = (abs(found - line) < 0.15 + 3 * sigma[y, x]) & (abs(second - first) < 1.5 * np.pi)
    placed[y, x] = np.where(straight, found, NAN)
