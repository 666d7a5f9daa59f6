"""Counting fringes by a Gray code.

The code gives each pixel a cell of the pattern, and so a window in which its phase must lie. The window is wider by a
cell for each bit that was too faint to read, and by as much as the code's edges stray from the fringes. Where it holds
one order, that is taken. Where it holds two, the phase must run straight between counted neighbours.
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import side_by_side
from clearfringe.numerics.ranks import MEDIAN_SQUARE, median
from clearfringe.numerics.trig import NAN, TURN, snap
from clearfringe.results import CaptureError, Cause, Coding, Phasor
from clearfringe.results.sequence import Code
from clearfringe.unwrapping.gray_edges import misalignment

_FINEST_CELL = 0.3  # fringes: finer patterns add nothing, and the lens may have blurred them away
_FAINT = f32(0.08)  # of the code's own modulation: a bit this near the threshold may lie on an edge
_LEAST_FITTING = 0.6  # of the pixels, whose phase must lie in their window
_COARSE = 1.5  # fringes to a pattern's period: a finer one may be blurred into the likeness of fringes
_LIKE_FRINGES = 0.25  # of the modulation, RMS. Even stripes of the fringes' own period miss a cosine by 0.48
_BRIGHTER = 1.2  # times another pattern's white, which flicker and the lens's blur do not make
_SQUARES, _REACH = (3, 7), 6  # pixels a side in which a faint bit is read, and how far a mean and its sign reach
_STRIP = 96  # rows
_STRAIGHT = 0.15  # radians, beyond the noise


class Window(NamedTuple):
    """Where each pixel's absolute phase can lie."""

    centre: np.ndarray | float
    reach: np.ndarray | float


def count_fringes(
    frames: np.ndarray, coding: Coding, fringes: float, phase: np.ndarray, sigma: np.ndarray, lit: Phasor
) -> tuple[np.ndarray, Window]:
    """The wrapped `phase` of this many fringes made absolute, or NaN, and what the code allows.

    `lit` is a phasor of the same view, which tells how bright and how noisy each pixel is.
    """
    code = coding.code
    assert code
    patterns = code.frames[:: 1 + code.inverse]
    periods = 4 * code.cell * fringes * 2 ** np.arange(len(patterns))[::-1]  # of each pattern, in fringes
    _require_stripes(frames, [n for n, period in zip(patterns, periods, strict=True) if period >= _COARSE], lit)
    unused = int(np.clip(np.log2(_FINEST_CELL / (code.cell * fringes)), 0, len(patterns) - 1))
    width, origin = f32(TURN * fringes * code.cell * 2**unused), f32(TURN * fringes * coding.start)
    bits = len(patterns) - unused
    cells, lowest, highest = _decode(_evenly_exposed(frames, code, lit), code, patterns[:bits], lit)
    slack = misalignment(np.where(lit.valid, cells, NAN), bits, float(width), phase - origin) + 3 * sigma
    window = Window(origin + width / 2 * (f32(1) + lowest + highest), width / 2 * (f32(1) + highest - lowest) + slack)
    placed = snap(phase, window.centre)
    distance = abs(placed - window.centre)
    fits = distance <= window.reach
    if fits.sum() < _LEAST_FITTING * np.isfinite(phase).sum():
        raise CaptureError(
            "The Gray code and the fringes disagree. Check the sequence's bits, cell_px and periods.",
            Cause.SEQUENCE_CONTRADICTED,
        )
    open_question = fits & (TURN - distance <= window.reach)
    placed[~fits | open_question] = NAN
    open_question &= window.reach < TURN + slack + 1e-3  # among more than two orders, both sides may agree by chance
    if open_question.any():
        _bridge(placed, phase, sigma, open_question)
        _bridge(placed.T, phase.T, sigma.T, (open_question & np.isnan(placed)).T)
    return placed, Window(np.where(np.isnan(placed), NAN, window.centre), window.reach)


def _require_stripes(frames: np.ndarray, coarse: list[int], lit: Phasor) -> None:
    """A frame that was dropped from the fringes may have changed places with one of the code's `coarse` patterns."""
    assert lit.steps is not None
    if np.isfinite(lit.steps).all():
        return
    sample = np.flatnonzero(lit.valid)
    sample = sample[:: 1 + len(sample) // 5000]
    background, modulation, phase = (plane.flat[sample] for plane in (lit.background, lit.modulation, lit.wrapped))
    if abs(np.exp(1j * phase).mean()) > 0.5:  # with under a fringe in view, any pattern fits some step
        return
    for n in coarse:
        swing = (frames[n].flat[sample] - background) / modulation
        step = np.angle(np.nansum(swing * np.exp(-1j * phase)))
        if np.nanmedian(abs(swing - np.cos(phase + step))) < _LIKE_FRINGES * MEDIAN_SQUARE**0.5:
            raise CaptureError(
                f"Frame {n + 1} shows fringes where the Gray code belongs. Put the frames in the sequence's order.",
                Cause.SEQUENCE_CONTRADICTED,
            )


def _evenly_exposed(frames: np.ndarray, code: Code, lit: Phasor) -> np.ndarray:
    """One pattern that is brighter than the rest would lift every threshold, so it is dimmed to the next brightest."""
    sample = np.flatnonzero(lit.valid)
    sample = sample[:: 1 + len(sample) // 2000]
    crest = lit.background.flat[sample] + lit.modulation.flat[sample]
    levels = np.nan_to_num([frames[n].flat[sample] / crest for n in code.frames])
    blacks, whites = np.quantile(levels, [0.02, 0.98], axis=1)
    usual, brightest = np.sort(np.append(whites, 0))[-2:]
    if not 2 * abs(blacks.min()) < usual < brightest / _BRIGHTER:  # else one alone may have white in view
        return frames
    frames = frames.astype(f32)
    frames[code.frames[whites.argmax()]] *= usual / brightest
    return frames


def _levels(frames: np.ndarray, code: Code, lit: Phasor) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's threshold and modulation in the code's frames, which may be exposed unlike any other.

    Most pixels see both white and black in the code. They give its gain over the fringes, which serves the others too.
    """
    shown = frames[code.frames.start : code.frames.stop]
    white, black = np.fmax.reduce(shown).astype(f32), np.fmin.reduce(shown).astype(f32)
    middle, swing = (white + black) / 2, (white - black) / 2
    usual = frames[list(code.white_and_black)].mean(axis=0, dtype=f32) if code.white_and_black else lit.background
    sample = np.flatnonzero(lit.valid & np.isfinite(middle + usual))
    sample = sample[:: 1 + len(sample) // 5000]
    modulation = median(np.append(swing.flat[sample] / lit.modulation.flat[sample], 1)) * lit.modulation
    threshold = usual * f32(middle.flat[sample].sum() / (usual.flat[sample].sum() or 1))
    sees_both = abs(swing - modulation) < 0.4 * modulation
    return np.where(sees_both, threshold.clip(middle - swing / 4, middle + swing / 4), threshold), modulation


def _decode(frames: np.ndarray, code: Code, patterns: range, lit: Phasor) -> np.ndarray:
    """Each lit pixel's cell, and the lowest and highest that it could be if a faint bit was misread: (3, H, W)."""
    threshold, modulation = _levels(frames, code, lit)
    assert lit.diagnosis
    noise = np.nan_to_num(lit.noise) * f32(np.sqrt(lit.diagnosis.frames_used / 2))  # of one frame
    found, valid = np.zeros((3, *threshold.shape), np.uint16), lit.valid

    def contrast(n: int, box: tuple[slice, slice]) -> np.ndarray:
        shown = frames[n][box].astype(f32)
        return (shown - frames[n + 1][box]) / 2 if code.inverse else shown - threshold[box]

    def read_strip(top: int) -> None:
        """Small enough for the cache, and without its unlit ends."""
        if len(columns := np.flatnonzero(valid[top : top + _STRIP].any(axis=0))):
            first, left = max(top - _REACH, 0), max(columns[0] - _REACH, 0)
            box = np.s_[first : top + _STRIP + _REACH, left : columns[-1] + 1 + _REACH]
            cells = _cells([_bit(contrast(n, box), modulation[box], noise[box]) for n in patterns])
            found[:, top : top + _STRIP, box[1]] = cells[:, top - first : top - first + _STRIP]

    side_by_side(*(partial(read_strip, top) for top in range(0, len(valid), _STRIP)))
    return found


def _bit(contrast: np.ndarray, modulation: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a pattern is lit, and where that is in doubt."""
    contrast[np.isnan(contrast)] = 0
    least = _FAINT * modulation
    faint = np.maximum(least, 3 * noise)
    is_lit, doubt = contrast > 0, abs(contrast) < faint
    bounded = np.minimum(np.maximum(contrast, -2 * faint), 2 * faint)
    for size in _SQUARES:  # what noise hides in a pixel may show around it, unless an edge is near
        around, square = cv2.blur(bounded, (size, size)), np.ones((size, size), np.uint8)
        above, below = (cv2.erode(side.view(np.uint8), square).view(bool) for side in (around > 0, around < 0))
        clear = doubt & (above | below) & (abs(around) > np.maximum(4.5 / size * noise, least))
        is_lit, doubt = (is_lit & ~clear) | (above & clear), doubt & ~clear
    return is_lit, doubt


def _cells(bits: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """As `_decode`, from what `_bit` says of each pattern."""
    cells = np.zeros(bits[0][0].shape, np.uint16)
    for is_lit, _ in bits:
        cells = (cells << 1) | ((cells & 1) ^ is_lit)
    lowest = highest = cells
    for place, (_, doubt) in enumerate(bits[::-1], 1):  # one Gray bit flips all the binary ones from its place down
        other = cells ^ (doubt * np.uint16(2**place - 1))
        lowest, highest = np.minimum(lowest, other), np.maximum(highest, other)
    return np.array([cells, lowest, highest])


def _bridge(placed: np.ndarray, phase: np.ndarray, sigma: np.ndarray, open_question: np.ndarray) -> None:
    """Count the pixels whose phase runs straight between the nearest counted ones in their row."""
    width = placed.shape[1]
    counted = np.concatenate([[-1], np.flatnonzero(np.isfinite(placed)), [placed.size]])
    y, x = np.divmod(pixels := np.flatnonzero(open_question), width)
    nearest = counted[np.searchsorted(counted, pixels) + np.array([[-1], [0]])]
    before, after = (nearest - y * width).clip(0, width - 1)  # with none in the row, its end, which is NaN
    first, second = placed[y, before], placed[y, after]
    line = first + (second - first) * ((x - before) / np.maximum(after - before, 1))
    found = snap(phase[y, x], line)
    straight = (abs(found - line) < _STRAIGHT + 3 * sigma[y, x]) & (abs(second - first) < 1.5 * np.pi)
    placed[y, x] = np.where(straight, found, NAN)
