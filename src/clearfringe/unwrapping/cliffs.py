"""Finding the sharp edges in a phase. Its samples cannot show how many whole turns such an edge hides.

The phase is taken on a grid whose cells are wider than a lens's blur. Along each row and column, the rise
`m = φ[+1] - φ[-1]` is compared with the rise `l` before it and the rise `r` after it:

    jump = the distance of m from the interval between l and r

A slope, a curve and a kink all leave m within that interval, and a step does not.

The grid is blind to a rib that fits between its points, and to a corner at the rim, with no rise beyond it. It also
takes the two sides of a rib of half a turn for one slope. So single pixels are searched too, for the second difference
that a sharp step makes.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.numerics.ranks import median
from clearfringe.results import Unwrapped
from clearfringe.unwrapping._kernels.cliffs import extend_labels, in_solid_squares, jumps, sharpest_bends
from clearfringe.unwrapping._kernels.pieces import divide_by, label_pieces, label_points, pieces_between

QUARTER_TURN = np.pi / 2  # a lower cliff is taken as it looks, for the next choice is over three times as high

_CELL = 4  # pixels a side
_NOISE_REACH = 5.0  # times the median jump, which noise passes in one cell of 10,000
_FADING = 0.7  # of the least jump: a cliff is followed down to this, or blur and noise would leave gaps in it
_LEAST_CELLS = 4  # on a cliff: a single raised cell marks this many, and noise seldom does
_SPECK = 30  # pixels: a smaller piece is noise
_LEAST_LEAP = 8  # pixels: fewer that leap from their neighbours are a wild value, which a lens or a filter has spread
_STRAIGHT = np.pi / 8  # radians: the bend, beyond noise, at which a pixel no longer goes on from its neighbours
_AROUND = np.ones((3, 3), np.uint8)


class Grid(NamedTuple):
    phase: np.ndarray  # of each whole cell
    size: int  # of a cell, in pixels a side
    roughest: float  # the most that noise or texture can jump. If most cells have more, most are cliffs.


def parted_at_cliffs(found: Unwrapped) -> Unwrapped:
    """With different labels for what only a cliff of over a quarter turn joins."""
    phase = found.phase
    bends = abs(np.diff(phase[:: 1 + len(phase) // 50], 2)[:, :: 1 + phase.shape[1] // 200])
    noise = median(np.append(bends[np.isfinite(bends)], 0)) / 0.6745  # of a bend, which is √6 times a pixel's
    leap = max(QUARTER_TURN, _NOISE_REACH * noise)
    sharp = sharpest_bends(phase, _CELL) > leap if leap < np.pi else None
    if (walls := find_walls(_grids(phase, noise), phase.shape, QUARTER_TURN, sharp=sharp)) is None:
        return found
    pieces, count, left = pieces_between(walls, found.regions, _SPECK)
    left = extend_labels(phase, pieces, left, _STRAIGHT + 2 * noise)
    # A body that is narrower than its walls is left over now, and so are the pixels in which the lens mixes two sides.
    narrow = np.zeros(phase.shape, np.uint8)
    narrow.put(left, walls.take(left))
    if len(bodies := in_solid_squares(narrow, left)):
        count = label_points(bodies, _SPECK, pieces, after=count)
    # The lens mixes two sides the short way round, so what lies further from both is a body too, however narrow.
    left = extend_labels(phase, pieces, left, leap)
    if len(left) >= _LEAST_LEAP:
        count = label_points(left, _LEAST_LEAP, pieces, after=count, diagonal=True)
    if count < 2:  # the walls cut nothing off
        return found
    extend_labels(phase, pieces, left, np.inf)
    divide_by(found.regions, pieces)
    return Unwrapped(phase, pieces)


def find_walls(
    grids: Iterable[Grid],
    shape: tuple[int, ...],
    lowest: float,
    doubt: np.ndarray | None = None,
    sharp: np.ndarray | None = None,
) -> np.ndarray | None:
    """The pixels on and beside cliffs, or None if there are none.

    Args:
        grids: Ever quieter samples of the phase. The first that can show the `lowest` jump is used, or else the last.
        shape: Of the map.
        lowest: The least jump that counts, in radians.
        doubt: For each pixel, a jump that its own errors could make.
        sharp: The cells in which single pixels have shown a cliff.
    """
    if min(shape) < 2 * _CELL:
        return None
    for grid in grids:
        heights, sparse = jumps(grid.phase), np.s_[:: 1 + len(grid.phase) // 100, :: 1 + grid.phase.shape[1] // 100]
        sample = heights[sparse][np.isfinite(grid.phase[sparse])]
        bar = max(lowest, min(_NOISE_REACH * median(np.append(sample, 0)), grid.roughest))
        if bar == lowest:
            break
    heights /= bar if doubt is None else np.fmax(bar, in_cells(doubt, grid.size))
    if sharp is not None:
        heights[sharp] = np.inf
    if not (heights > 1).any():
        return None
    chains = np.zeros(heights.shape, np.int32)
    sure = np.zeros(1 + label_pieces(heights > _FADING, _LEAST_CELLS, chains, diagonal=True), bool)
    sure[chains[heights > 1]] = True
    sure[0] = False
    marks = sure.take(chains)
    if not marks.any():
        return None
    # A cliff cannot be followed right up to a hole or to the frame, so its wall is carried on there.
    beside_hole = cv2.dilate(np.isnan(grid.phase).view(np.uint8), _AROUND, borderValue=(1,))
    walls = cv2.dilate(marks.view(np.uint8), _AROUND)
    walls = np.maximum(walls, cv2.dilate(walls, _AROUND, iterations=2) * beside_hole)
    rows, columns = (np.arange(whole) // grid.size for whole in shape)  # past the last whole cell, that one counts
    return walls.view(bool).take(columns, axis=1, mode="clip").take(rows, axis=0, mode="clip")


def _grids(phase: np.ndarray, noise: float) -> Iterator[Grid]:
    """One pixel of each cell is quick and sharp, and their mean is quieter."""
    rows, columns = (whole // _CELL for whole in phase.shape)
    yield Grid(phase[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL][:rows, :columns].copy(), _CELL, _NOISE_REACH * noise)
    yield Grid(in_cells(phase, _CELL), _CELL, _NOISE_REACH * noise)


def in_cells(values: np.ndarray, size: int) -> np.ndarray:
    """The mean of each whole cell of `size` × `size` pixels."""
    rows, columns = (whole // size for whole in values.shape)
    return cv2.resize(values[: rows * size, : columns * size], (columns, rows), interpolation=cv2.INTER_AREA)
