"""Checking a Gray code against the fringes, at its edges.

The edge before cell n belongs at the phase `n · width`. The edges show five mistakes, which are named in this order
because each would also look like the next: swapped frames, a wrong direction, a spoilt frame, a wrong width, and a
wrong offset. Each pattern must then have edges of its own, where the others put them.
"""

from typing import NamedTuple

import numpy as np

from clearfringe.numerics.ranks import median, quantile
from clearfringe.numerics.trig import wrap
from clearfringe.results import CaptureError, Cause
from clearfringe.unwrapping.gray_order import pattern_of, require_every_pattern, require_frame_order, require_no_twins

_LINES = 100  # rows, and as many columns, that are looked at
_LEAST_EDGES = 30
_LEAST_DOUBTFUL = 3  # lines that run on past a missing edge, for noise or a cliff may give one or two
_UNCHECKED = 0.6  # radians of misalignment that are assumed where there are fewer
_LARGEST_OFFSET, _LARGEST_SCATTER = 0.7, 0.9  # radians, beyond which an edge would be nearer another order
_MOST_STRAY = 1.2  # radians that a window is widened by
_MOST_BACKWARD, _MOST_LEAPS = 0.1, 0.25  # shares of the edges, which noise and cliffs do not reach
_STRAIGHT = 0.5  # radians of bend
_NOISY_BEND = 5  # times the median bend, which noise exceeds once in a thousand
_OTHER_COUNT = 0.15  # a width that is off by this share is no matter of rounding


class Edges(NamedTuple):
    cell: np.ndarray  # the higher of the two that meet
    phase: np.ndarray  # there, up to whole turns
    rise: np.ndarray  # of the phase, toward the higher cell
    widths: np.ndarray  # the phase from one edge to the next, where a line runs smoothly between them
    leaps: np.ndarray  # the cells that the code skips where the phase runs straight on
    neighbours: np.ndarray  # (M, 2): the cells on both sides of every change at which it does
    alone: np.ndarray  # which of those changes have no other beside them
    stays: np.ndarray  # (M, 3): a cell, and the least and the most phase of a smooth run within it


def misalignment(cells: np.ndarray, bits: int, width: float, phase: np.ndarray) -> float:
    """How far in phase the code's edges stray from where they belong. Refuses a code that is not the one described."""
    edges = Edges(*map(np.concatenate, zip(_edges(cells, phase), _edges(cells.T, phase.T), strict=True)))
    require_frame_order(edges.neighbours, bits)
    require_no_twins(edges.neighbours[edges.alone], bits)  # noise parts the edges of twins by a pixel here and there
    stray = _stray(edges, width) if len(edges.cell) >= _LEAST_EDGES else _UNCHECKED
    passed, beyond = _overruns(edges.stays, width)
    require_every_pattern(edges.cell, passed[beyond > stray + _STRAIGHT])
    # Too little to refuse a pattern that shows no edge is still enough to doubt it, as at the rim of the view.
    unseen = ~np.isin(pattern_of(passed), pattern_of(edges.cell))
    doubtful = beyond[unseen & (beyond > stray)]
    return min(float(doubtful.max()) + _STRAIGHT, _MOST_STRAY) if len(doubtful) >= _LEAST_DOUBTFUL else stray


def _stray(edges: Edges, width: float) -> float:
    if np.mean(edges.rise < 0) > 0.7:
        raise _contradiction("The phase falls where the Gray code rises, so the steps run the other way. Negate them.")
    if np.sum(edges.widths < 0) > _MOST_BACKWARD * len(edges.cell) or len(edges.leaps) > _MOST_LEAPS * len(edges.cell):
        raise _contradiction(
            "The Gray code does not count evenly along the fringes, so one of its frames is blank or out of order."
        )
    seen = _typical(edges.widths) if len(edges.widths) >= _LEAST_EDGES else width
    if abs(seen / width - 1) > _OTHER_COUNT:
        raise _contradiction(
            f"Against the fringes, the Gray code's cells are {seen / width:.2g} times as wide as described. "
            "Correct the count of fringes, or the code's bits, cell_px or complementary."
        )
    strays = edges.phase - width * edges.cell
    offset = float(np.angle(np.exp(1j * strays).sum()))
    scatter = median(abs(wrap(strays - offset)))
    if abs(offset) <= _LARGEST_OFFSET and scatter <= _LARGEST_SCATTER:
        return min(max(abs(offset) + 4 * scatter, _worst_pattern(edges.cell, strays)) + 0.1, _MOST_STRAY)
    if abs(seen - width) * np.mean(edges.cell) > _LARGEST_OFFSET / 2:
        raise _contradiction(
            f"The Gray code drifts against the fringes: its cells are {seen / width:.3f} times as wide as described. "
            "If they were rounded to whole pixels, give their size as cell_px."
        )
    if scatter > _LARGEST_SCATTER:
        raise _contradiction(
            "The Gray code's edges do not follow the fringes. Check the sequence's cell_px and periods."
        )
    raise _contradiction(
        f"At the Gray code's edges the phase is off by {np.degrees(offset):.0f} degrees. "
        "Correct the steps or offset_deg in the sequence."
    )


def _worst_pattern(cell: np.ndarray, strays: np.ndarray) -> float:
    """The largest offset of one pattern's edges. A part that moves between frames shifts some patterns and not all."""
    patterns, counts = np.unique(pattern_of(cell), return_counts=True)
    each = (strays[pattern_of(cell) == pattern] for pattern in patterns[counts >= _LEAST_EDGES])
    worst = max((quantile(abs(wrap(own)), 0.25) for own in each), default=0.0)  # a cliff of a turn adds false edges
    if worst > _MOST_STRAY:
        raise _contradiction(
            f"The edges of one of the Gray code's patterns are off by {np.degrees(worst):.0f} degrees of phase. "
            "Keep the part still, and check the order of the frames."
        )
    return worst


def _overruns(stays: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """The edges that the phase may have run through while the code stayed in one cell, and by how far."""
    cell, low, high = stays.T
    beyond = abs(wrap((low + high) / 2 - width * (cell + 0.5))) + (high - low - width) / 2
    passed = np.concatenate([cell, cell + 1])  # the cell that was read may be either of the two
    return passed[passed > 0], np.tile(beyond, 2)[passed > 0]


def _edges(cells: np.ndarray, phase: np.ndarray) -> Edges:
    """Those that some of the rows cross."""
    cells, phase = cells[:: 1 + len(cells) // _LINES], phase[:: 1 + len(cells) // _LINES]
    changes, slopes = np.diff(cells), wrap(np.diff(phase))
    smooth = _smooth(slopes)  # at a cliff the code changes too, but at any phase
    y, x = np.nonzero((abs(changes[:, :-1]) == 1) & smooth[:, :-1] & smooth[:, 1:])
    way, cell = changes[y, x], np.maximum(cells[y, x], cells[y, x + 1])
    along = np.nancumsum(slopes, axis=1)[y, x] - slopes[y, x] / 2
    breaks = np.cumsum(~(abs(changes) <= 1) | ~smooth, axis=1)[y, x]
    onward = (np.diff(y) == 0) & (np.diff(breaks) == 0) & (np.diff(way) == 0) & (np.diff(cell) == way[1:])
    rise = way * (slopes[y, x] + slopes[y, x + 1])
    alone = (changes[:, :-2] == 0) & (changes[:, 2:] == 0)  # a misread pixel leaps there and back
    straight, size = abs(np.diff(slopes, 2)) < _STRAIGHT, abs(changes[:, 1:-1])
    leaps = changes[:, 1:-1][alone & straight & (size > 1)]
    changing = straight & (size > 0)
    neighbours = np.column_stack([side[changing] for side in (cells[:, 1:-2], cells[:, 2:-1])])
    widths = (way[1:] * np.diff(along))[onward]
    stays = _stays(cells, phase, slopes, smooth & (changes == 0))
    return Edges(cell, phase[y, x] + slopes[y, x] / 2, rise, widths, leaps, neighbours, alone[changing], stays)


def _smooth(slopes: np.ndarray) -> np.ndarray:
    """Where the phase's slope is that of the pixel before, but for noise."""
    bends = abs(np.diff(slopes, prepend=slopes[:, :1]))
    return bends < max(_STRAIGHT, _NOISY_BEND * median(np.append(bends[np.isfinite(bends)], 0)))


def _stays(cells: np.ndarray, phase: np.ndarray, slopes: np.ndarray, onward: np.ndarray) -> np.ndarray:
    y, x = np.nonzero(np.diff(onward, prepend=False, append=False))  # each run's first pixel, and then its last
    along = np.nancumsum(np.pad(slopes, ((0, 0), (1, 0))), axis=1)[y, x]
    first = phase[y[::2], x[::2]]
    ends = np.sort([first, first + along[1::2] - along[::2]], axis=0)
    return np.column_stack([cells[y[::2], x[::2]], *ends])


def _typical(widths: np.ndarray) -> float:
    """The mean of those near the median, which alone would be rounded to the camera's pixels."""
    middle = median(widths)
    return float(widths[abs(widths - middle) <= abs(middle) / 2].mean())


def _contradiction(message: str) -> CaptureError:
    return CaptureError(message, Cause.SEQUENCE_CONTRADICTED)
