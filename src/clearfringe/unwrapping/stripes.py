"""The place on the pattern from a Gray code alone, with no fringes.

A bit is read from the sign of its contrast, and is left open where that is faint: at its own edge, where the lens has
blurred it away, or where two surfaces share a pixel. The bits that were read allow a range of cells. Its middle is the
result, and its width gives sigma. So an edge is placed to half a cell, and a lost fine bit costs only precision.

Inokuchi, Sato and Matsuda, "Range imaging system for 3-D object recognition".
"""

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.trig import TURN
from clearfringe.results import Budget, CaptureError, Cause, Coding, ErrorTerm, Flag, PhaseMap, Source, View
from clearfringe.results.flags import blanked, flagged, flags_of_mask
from clearfringe.results.phase_map import Pattern
from clearfringe.results.sequence import Code
from clearfringe.results.stripes import Stripes
from clearfringe.unwrapping.gray_folds import counted_backward
from clearfringe.unwrapping.gray_order import require_every_pattern, require_frame_order, spoilt_pattern

_FAINT = 0.25  # of the pixel's swing. A pixel's own width can reverse a fine pattern, but by less than this
_NOISE_SIGMAS = 3.5
_WIDEST = 4  # times the usual range of cells: an edge doubles it, and so may a softer focus
_BLOOM_PX = 4  # a threshold that clipping has lowered moves each edge into the dark, as far as the lens blurs it
_LINES = 100  # rows, and as many columns, in which the code's order is checked
_SAMPLED_LINES = 250
_ORDER_BITS = 5  # the coarsest, whose cells are many pixels wide
_MOST_BACKWARD = 1 / 3  # of the pixels. With more, it is in doubt which way is forward
_LEAST_IN_ORDER = 0.7  # of their edges must lie between neighbouring cells. With every bit inverted, half do


def read_stripes(
    frames: np.ndarray, coding: Coding, view: View, keep: np.ndarray | None, ceiling: float, alone: bool
) -> tuple[Stripes, PhaseMap]:
    """The phase goes through one turn across the pattern.

    Pixels whose white is clipped at the `ceiling` are read only if this exposure is `alone`.
    """
    code = coding.code
    assert code
    background, contrasts = _contrasts(frames, code)
    swing = np.max(np.abs(contrasts), axis=0)
    flags = flagged(flags_of_mask(keep, swing.shape), np.isnan(swing), Flag.MISSING)
    clipped, misjudged = _spoilt_thresholds(frames, code, swing, ceiling)
    flags = flagged(flags, clipped & (not alone), Flag.SATURATED)
    noise = _noise(contrasts, swing, (flags == 0) & ~misjudged)
    flags = flagged(flags, ~(swing > 2 * _NOISE_SIGMAS * noise), Flag.NO_FRINGES)
    flags = flagged(flags, misjudged, Flag.ORDER_IN_DOUBT)
    if flags.all():
        raise CaptureError("No pixel shows the Gray code. Check the exposure and the sequence.", Cause.NO_FRINGES)
    stripes = Stripes(swing, background, flags, view)

    lowest, highest = _cells(contrasts, np.maximum(f32(_FAINT) * swing, _NOISE_SIGMAS * noise))
    width, middle = highest - lowest + 1, (lowest + highest + 1) / 2
    usual = float(np.median(width[flags == 0]))
    place = f32(coding.start) + f32(code.cell) * middle
    flags = flagged(flags, (width > _WIDEST * usual) | (lowest * code.cell >= 1), Flag.ORDER_IN_DOUBT)
    slope = _usual_slope(blanked(middle, flags))
    _require_order(blanked(lowest, flags), len(contrasts), usual, slope)
    resolved = len(contrasts) - int(np.log2(usual))
    cells = _along_lines(contrasts[:resolved], stripes.valid)
    require_frame_order(np.column_stack([cells[:-1], cells[1:]])[abs(np.diff(cells)) > 0], resolved)
    _require_no_fold(cells, resolved)
    lone = abs(middle - cv2.medianBlur(middle, 3)) > _WIDEST * usual + 3 * slope
    flags = flagged(flags, lone, Flag.ORDER_IN_DOUBT)
    backward = counted_backward(blanked(middle, flags), width, 1.5 * usual + 3 * slope)
    if np.count_nonzero(backward) > _MOST_BACKWARD * np.count_nonzero(flags == 0):
        raise spoilt_pattern()
    flags = flagged(flags, backward, Flag.ORDER_IN_DOUBT)
    # On a cliff a pixel reads the brighter side's code, whichever side its middle is on.
    width = np.maximum(width, _largest_bend(blanked(middle, flags), usual))
    width = np.maximum(width, clipped * f32(_BLOOM_PX * slope))

    # Rounding is alike all along a stripe, so a mean lowers it only as the stripes that it crosses.
    alike_px = float(np.sqrt(max(usual / slope, 1) * max(width.shape) / TURN))
    rounding = ErrorTerm(Source.CELLS, width * f32(TURN * code.cell / np.sqrt(12)), alike_px, shared=True)
    return stripes, as_phase_map(f32(TURN) * place, flags, Budget.of(rounding), view, coding)


def as_phase_map(phase: np.ndarray, flags: np.ndarray, budget: Budget, view: View, coding: Coding) -> PhaseMap:
    pattern = Pattern(coding.direction, (), coding.pixels, absolute=True, gray_code=True)
    return PhaseMap(blanked(phase, flags), (flags == 0).astype(np.int32), flags, budget, view, pattern)


def _contrasts(frames: np.ndarray, code: Code) -> tuple[np.ndarray, np.ndarray]:
    """The level midway between lit and unlit, and each pattern less that."""
    shown = frames[code.frames.start : code.frames.stop].astype(f32)
    if code.inverse:
        return shown.mean(axis=0), (shown[::2] - shown[1::2]) / 2
    assert code.white_and_black
    middle = frames[list(code.white_and_black)].mean(axis=0, dtype=f32)
    return middle, shown - middle


def _spoilt_thresholds(frames: np.ndarray, code: Code, swing: np.ndarray, ceiling: float) -> np.ndarray:
    """Where white is clipped, and where it or black shows another pattern. An inverse needs neither of them."""
    if code.inverse or not code.white_and_black:
        return np.zeros((2, *swing.shape), bool)
    white, black = frames[list(code.white_and_black)].astype(f32)
    span = (white - black) * np.sign(np.nansum(white - black))  # two swings, whichever way round they were named
    return np.array([np.fmax(white, black) >= ceiling, span < swing])


def _some_lines(known: np.ndarray) -> np.ndarray:
    """Enough for a statistic, among the rows that have any value."""
    rows = np.flatnonzero(known.any(axis=1))
    return rows[:: 1 + len(rows) // _SAMPLED_LINES]


def _noise(contrasts: np.ndarray, swing: np.ndarray, keep: np.ndarray) -> f32:
    """Of a contrast. Away from their few edges, the two coarsest patterns differ in strength by nothing else."""
    if not keep.any():
        return f32(0)
    some = _some_lines(keep)
    contrasts, swing, keep = contrasts[:2, some], swing[some], keep[some]
    bright = keep & (swing >= swing[keep].mean())
    gaps = abs(abs(contrasts[0][bright]) - abs(contrasts[1][bright]))
    typical = gaps[gaps <= np.quantile(gaps, 0.95)].mean()  # a median would be 0 in whole levels
    return f32(typical)  # for a normal distribution, this mean is 0.98 sigma


def _cells(contrasts: np.ndarray, faint: np.ndarray | f32) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest cell that agree with every bit that is clear."""
    lowest, highest = np.zeros((2, *contrasts.shape[1:]), np.uint16)
    for contrast in contrasts:
        clear, lit = abs(contrast) >= faint, contrast > 0
        lowest = (lowest << 1) | (((lowest & 1) ^ lit) & clear)
        highest = (highest << 1) | (((highest & 1) ^ lit) | ~clear)
    return lowest.astype(f32), highest.astype(f32)


def _along_lines(contrasts: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The cells along some rows and columns, read by the contrasts' signs alone. NaN is a gap, or a line's end."""
    found = []
    for planes, known in ((contrasts, valid), (contrasts.swapaxes(1, 2), valid.T)):
        some = np.s_[:: 1 + len(known) // _LINES]
        cells = np.where(known[some], _cells(planes[:, some], faint=f32(0))[0], np.nan)
        found.append(np.pad(cells, ((0, 0), (0, 1)), constant_values=np.nan).ravel())
    return np.concatenate(found)


def _require_no_fold(cells: np.ndarray, bits: int) -> None:
    """The code is mirrored about each edge. So where an edge is missing, the cells count up to it and down again."""
    for _ in range(bits - 1):
        cells = cells[np.diff(cells, prepend=np.nan) != 0]
        steps = np.diff(cells)
        way = steps[1:-2]
        folds = (abs(way) == 1) & (steps[:-3] == way) & (steps[2:-1] == -way) & (steps[3:] == -way)
        require_every_pattern(np.maximum(cells[:-1], cells[1:])[abs(steps) == 1], (cells[2:-2] + (way > 0))[folds])
        cells = np.floor(cells / 2)  # the finest may be too narrow or too noisy to count evenly


def _in_order(cells: np.ndarray) -> bool:
    steps = np.concatenate([abs(np.diff(lines[:: 1 + len(lines) // _LINES])).ravel() for lines in (cells, cells.T)])
    return bool(np.count_nonzero(steps == 1) > _LEAST_IN_ORDER * np.count_nonzero(steps > 0))


def _require_order(cells: np.ndarray, bits: int, usual_width: float, slope: float) -> None:
    """A spoilt bit shows best at its own edges, so each is tried whose cells are some pixels wide."""
    coarsest = max(bits - _ORDER_BITS, 0)
    finest = min(int(np.ceil(np.log2(_WIDEST * max(usual_width, slope)))), coarsest)
    if usual_width > 2**bits / 8 or not all(
        _in_order(np.floor(cells / 2**unused)) for unused in range(finest, coarsest + 1)
    ):
        raise CaptureError(
            "The frames do not read as this Gray code. Its patterns come coarsest first, with white for 1, and each "
            "before its inverse. Check the sequence's bits and the order of its blocks.",
            Cause.SEQUENCE_CONTRADICTED,
        )


def _largest_bend(cells: np.ndarray, usual_width: float) -> np.ndarray:
    """The second difference across or down, or 0 where rounding to cells explains it."""
    bend = np.fmax(*(abs(np.diff(cells, 2, axis, prepend=f32(np.nan), append=f32(np.nan))) for axis in (0, 1)))
    return np.where(bend > 2 * usual_width, bend, f32(0))


def _usual_slope(cells: np.ndarray) -> float:
    """In cells a pixel. It is a mean, since the cells are steps, but without the steepest, which are cliffs."""
    slopes = []
    for lines in (cells.T, cells):
        steps = np.diff(lines[_some_lines(np.isfinite(lines))])
        steps = steps[np.isfinite(steps)]
        slopes.append(steps[abs(steps) <= np.quantile(abs(steps), 0.99) + 1].mean() if len(steps) else 0)
    return max(float(np.linalg.norm(slopes)), 1 / max(cells.shape))
