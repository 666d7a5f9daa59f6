"""Ranking pixels by how far they can be relied on, and putting them in that order."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import turns

RANKS = 127  # for troubled pixels, and as many for the others, so that a rank is one byte and sorts in one pass


@kernel
def mark_residues(top: int, bottom: int, wrapped: np.ndarray, marks: np.ndarray) -> None:
    """Mark the upper left pixel of each square of four around which the steps add up to a whole turn."""
    for y in range(top, min(bottom, len(wrapped) - 1)):
        row, below, out = wrapped[y], wrapped[y + 1], marks[y]
        for x in range(len(row) - 1):
            a, b, c, d = row[x], row[x + 1], below[x + 1], below[x]
            out[x] = abs(turns(b - a) + turns(c - b) - turns(c - d) - turns(d - a)) > 0.5


@kernel
def rank_pixels(
    top: int,
    bottom: int,
    known: np.ndarray,
    troubled: np.ndarray,
    coherence: np.ndarray,
    distance: np.ndarray,
    rank: np.ndarray,
) -> None:
    """0 for unknown pixels, then troubled ones by their coherence, then the others by their distance."""
    for y in range(top, bottom):
        counts, doubtful, coherent, far, out = known[y], troubled[y], coherence[y], distance[y], rank[y]
        for x in range(len(out)):
            low, high = f32(RANKS - 1) * min(coherent[x], f32(1)), f32(RANKS) + min(far[x], f32(RANKS))
            out[x] = np.int32(f32(1) + (low if doubtful[x] else high)) * counts[x]


@kernel
def by_falling_rank(rank: np.ndarray) -> np.ndarray:
    """The indices of the bytes that are not 0, by a stable counting sort."""
    counts = np.zeros(256, np.int64)
    for value in rank:
        if value:
            counts[value] += 1
    places, order = counts.sum() - np.cumsum(counts), np.empty(counts.sum(), np.int32)
    for pixel, value in enumerate(rank):
        if value:
            order[places[value]] = pixel
            places[value] += 1
    return order
