"""Labelling by runs of equal pixels along the rows, which are far fewer than the pixels."""

import numpy as np

from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.unwrapping._kernels.forest import find, labels_by_size


def label_pieces(pixels: np.ndarray, least: int, labels: np.ndarray, after: int = 0, diagonal: bool = False) -> int:
    """Number the connected pieces of at least this many pixels in `labels`, from `after` + 1. Returns the last number.

    All other pixels keep their labels.
    """
    starts, stops, roots = _pieces(pixels, diagonal)
    large = np.bincount(roots, stops - starts) >= least
    numbers, kept = after + np.cumsum(large, dtype=np.int32), large[roots]
    _paint(starts[kept], stops[kept], numbers[roots[kept]], labels.ravel())
    return after + int(large.sum())


def large_or_seeded(pixels: np.ndarray, least: int, seeds: np.ndarray) -> np.ndarray:
    """The pieces, joined diagonally too, that have at least this many pixels or one of the `seeds` among them."""
    starts, stops, roots = _pieces(pixels, diagonal=True)
    chosen = np.bincount(roots, stops - starts) >= least
    chosen[roots[np.searchsorted(stops, np.flatnonzero(seeds & pixels), "right")]] = True
    found = np.zeros(pixels.shape, bool)
    _paint(starts, stops, chosen[roots], found.ravel())
    return found


def divide_by(regions: np.ndarray, pieces: np.ndarray) -> None:
    """Relabel `pieces` by falling size, with one label for the pixels that share both a region and a piece."""
    starts, stops = _runs(regions, pieces)
    region, piece = regions.ravel()[starts].astype(np.int64), pieces.ravel()[starts]
    pairs, known = region * (piece.max() + 1) + piece, region > 0
    labels = np.zeros(len(starts), np.int32)
    labels[known] = labels_by_size(np.unique(pairs[known], return_inverse=True)[1], (stops - starts)[known])
    changed = labels != piece
    _paint(starts[changed], stops[changed], labels[changed], pieces.ravel())


def _pieces(pixels: np.ndarray, diagonal: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where the runs of True start and stop, and for each the first run of its piece."""
    starts, stops = _runs(pixels)
    true = pixels.ravel()[starts]
    return starts[true], stops[true], _join(starts[true], stops[true], pixels.shape[1], int(diagonal))


def _runs(values: np.ndarray, others: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices at which runs start and stop. A run lies in one row, and neither map changes within it."""
    begins = np.empty(values.shape, bool)

    def mark(top: int, bottom: int) -> None:
        np.not_equal(values[top:bottom, 1:], values[top:bottom, :-1], out=begins[top:bottom, 1:])
        if others is not None:
            begins[top:bottom, 1:] |= others[top:bottom, 1:] != others[top:bottom, :-1]

    in_bands(mark, values.shape, least=2_000_000 // values.itemsize)
    begins[:, 0] = True
    starts = np.flatnonzero(begins)
    return starts, np.append(starts[1:], begins.size)


@kernel
def _join(starts: np.ndarray, stops: np.ndarray, width: int, reach: int) -> np.ndarray:
    """For each run, the first of its piece. Runs in adjacent rows join if they overlap, when longer by `reach`."""
    parent, level = np.arange(len(starts), dtype=np.int32), np.zeros(len(starts), np.int32)
    first = 0
    for run in range(len(starts)):
        row = starts[run] // width * width
        left, right = max(starts[run] - reach, row) - width, min(stops[run] + reach, row + width) - width
        while stops[first] <= left:
            first += 1
        upper = first
        while starts[upper] < right:
            (a, _), (b, _) = find(parent, level, upper), find(parent, level, run)
            parent[max(a, b)] = min(a, b)
            upper += 1
    for run in range(len(parent)):
        parent[run] = parent[parent[run]]  # which comes earlier, and so already points to the root
    return parent


@kernel
def _paint(starts: np.ndarray, stops: np.ndarray, values: np.ndarray, labels: np.ndarray) -> None:
    for run in range(len(starts)):
        labels[starts[run] : stops[run]] = values[run]
