"""Checking a Gray code against the fringes, at its edges.

The edge before cell n belongs at the phase `n · width`. The edges show five mistakes, which are named in this order
because each would also look like the next: swapped frames, a wrong direction, a spoilt frame, a wrong width, and a
wrong offset.
"""

from typing import NamedTuple

import numpy as np

from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import wrap
from clearfringe.results import CaptureError, Cause
from clearfringe.unwrapping.gray_order import require_frame_order

_LINES = 100  # rows, and as many columns, that are looked at
_LEAST_EDGES = 30
_UNCHECKED = 0.6  # radians of misalignment that are assumed where there are fewer
_LARGEST_OFFSET, _LARGEST_SCATTER = 0.7, 0.9  # radians, beyond which an edge would be nearer another order
_MOST_BACKWARD, _MOST_LEAPS = 0.1, 0.25  # shares of the edges, which noise and cliffs do not reach
_STRAIGHT = 0.5  # radians of bend
_OTHER_COUNT = 0.15  # a width that is off by this share is no matter of rounding


class Edges(NamedTuple):
    cell: np.ndarray  # the higher of the two that meet
    phase: np.ndarray  # there, up to whole turns
    rise: np.ndarray  # of the phase, toward the higher cell
    widths: np.ndarray  # the phase from one edge to the next, where a line runs smoothly between them
    leaps: np.ndarray  # the cells that the code skips where the phase runs straight on
    neighbours: np.ndarray  # (M, 2): the cells on both sides of every change at which it does


def misalignment(cells: np.ndarray, bits: int, width: float, phase: np.ndarray) -> float:
    """How far in phase the code's edges stray from where they belong. Refuses a code that is not the one described."""
    edges = Edges(*map(np.concatenate, zip(_edges(cells, phase), _edges(cells.T, phase.T), strict=True)))
    require_frame_order(edges.neighbours, bits)
    if len(edges.cell) < _LEAST_EDGES:
        return _UNCHECKED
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
        return min(abs(offset) + 4 * scatter + 0.1, 1.2)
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


def _edges(cells: np.ndarray, phase: np.ndarray) -> Edges:
    """Those that some of the rows cross."""
    cells, phase = cells[:: 1 + len(cells) // _LINES], phase[:: 1 + len(cells) // _LINES]
    changes, slopes = np.diff(cells), wrap(np.diff(phase))
    y, x = np.nonzero((abs(changes[:, :-1]) == 1) & np.isfinite(slopes[:, :-1] + slopes[:, 1:]))
    way, cell = changes[y, x], np.maximum(cells[y, x], cells[y, x + 1])
    along = np.nancumsum(slopes, axis=1)[y, x] - slopes[y, x] / 2
    breaks = np.cumsum(~(abs(changes) <= 1) | np.isnan(slopes), axis=1)[y, x]
    onward = (np.diff(y) == 0) & (np.diff(breaks) == 0) & (np.diff(way) == 0) & (np.diff(cell) == way[1:])
    rise = way * (slopes[y, x] + slopes[y, x + 1])
    alone = (changes[:, :-2] == 0) & (changes[:, 2:] == 0)  # a misread pixel leaps there and back
    straight, size = abs(np.diff(slopes, 2)) < _STRAIGHT, abs(changes[:, 1:-1])
    leaps = changes[:, 1:-1][alone & straight & (size > 1)]
    neighbours = np.column_stack([side[straight & (size > 0)] for side in (cells[:, 1:-2], cells[:, 2:-1])])
    widths = (way[1:] * np.diff(along))[onward]
    return Edges(cell, phase[y, x] + slopes[y, x] / 2, rise, widths, leaps, neighbours)


def _typical(widths: np.ndarray) -> float:
    """The mean of those near the median, which alone would be rounded to the camera's pixels."""
    middle = median(widths)
    return float(widths[abs(widths - middle) <= abs(middle) / 2].mean())


def _contradiction(message: str) -> CaptureError:
    return CaptureError(message, Cause.SEQUENCE_CONTRADICTED)
