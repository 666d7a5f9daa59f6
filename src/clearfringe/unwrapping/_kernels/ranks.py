"""Ranking pixels by how far they can be relied on."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.cells import CELL
from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import turns

CALM = 128  # the least rank of a pixel that is not troubled. A rank is one byte, so that it sorts in one pass


@kernel
def mark_trouble(
    top: int,
    bottom: int,
    guide: np.ndarray,
    coherence: np.ndarray,
    bar: f32,
    residues: np.ndarray,
    troubled: np.ndarray,
) -> None:
    """Mark the upper left pixel of each square of four around which the steps add up to a whole turn.

    Such a pixel is troubled, and so is one whose coherence is below the `bar`.
    """
    for y in range(top, bottom):
        row, below, marks = guide[y], guide[min(y + 1, len(guide) - 1)], residues[y]
        for x in range(len(row) - 1):
            a, b, c, d = row[x], row[x + 1], below[x + 1], below[x]
            marks[x] = abs(turns(b - a) + turns(c - b) - turns(c - d) - turns(d - a)) > 0.5
        marks[-1] = False
        coherent, doubtful = coherence[y], troubled[y]
        for x in range(len(row)):
            doubtful[x] = marks[x] | (coherent[x] < bar)


@kernel
def rank_pixels(coherence: np.ndarray, troubled: np.ndarray, depth: np.ndarray, rank: np.ndarray) -> None:
    """0 for pixels with no coherence at all, then troubled ones by their coherence, then the others by their depth."""
    for y in range(len(rank)):
        doubtful, coherent, deep, out = troubled[y], coherence[y], depth[y], rank[y]
        for x in range(len(out)):
            low, high = f32(1) + f32(CALM - 2) * min(coherent[x], f32(1)), f32(CALM) + f32(deep[x])
            out[x] = np.int32((low if doubtful[x] else high) * f32(coherent[x] > 0))


@kernel
def least_in_cells(values: np.ndarray, least: np.ndarray) -> None:
    columns = np.empty(least.shape[1] * CELL, np.uint8)
    for top in range(0, len(values), CELL):
        columns.fill(255)
        for y in range(top, min(top + CELL, len(values))):
            row = values[y]
            for x in range(len(row)):
                columns[x] = min(columns[x], row[x])
        cells = least[top // CELL]
        for x in range(len(cells)):
            cells[x] = min(columns[CELL * x], columns[CELL * x + 1], columns[CELL * x + 2], columns[CELL * x + 3])
