"""Labelling by runs of equal pixels along the rows, which are far fewer than the pixels."""

import numpy as np

from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.memory import empty_map
from clearfringe.unwrapping._kernels.forest import find, labels_by_size

_CLEAR = 1  # the kind of a pixel in a region and in no wall. One in both is 2, and one in no region 0
_STRETCH = 64  # pixels that are compared at once


def label_pieces(pixels: np.ndarray, least: int, labels: np.ndarray, after: int = 0, diagonal: bool = False) -> int:
    """Number the connected pieces of at least this many pixels in `labels`, from `after` + 1. Returns the last number.

    All other pixels keep their labels.
    """
    return _number(*_pieces(pixels, diagonal), least, labels, after)


def label_points(points: np.ndarray, least: int, labels: np.ndarray, after: int, diagonal: bool = False) -> int:
    """The same for a few pixels, given as rising flat indices."""
    width = labels.shape[1]
    first = np.flatnonzero((np.diff(points, prepend=-1) != 1) | (points % width == 0))
    starts, stops = points[first], points[first] + np.diff(first, append=len(points))
    return _number(starts, stops, _join(starts, stops, width, int(diagonal)), least, labels, after)


def _number(
    starts: np.ndarray, stops: np.ndarray, roots: np.ndarray, least: int, labels: np.ndarray, after: int
) -> int:
    large = np.bincount(roots, stops - starts) >= least
    numbers, kept = after + np.cumsum(large, dtype=np.int32), large[roots]
    _paint(starts[kept], stops[kept], numbers[roots[kept]], labels.ravel())
    return after + int(large.sum())


def pieces_between(walls: np.ndarray, regions: np.ndarray, least: int) -> tuple[np.ndarray, int, np.ndarray]:
    """The pieces of at least this many pixels into which the walls cut the regions, numbered from 1 by falling size.

    Also returns their count, and the flat indices of the regions' other pixels.
    """
    labels, kinds = empty_map(walls.shape, np.int32), np.empty(walls.shape, np.uint8)
    in_bands(_mark_kinds, walls.shape, walls, regions, kinds, labels)
    starts, stops = _runs(kinds)
    kind = kinds.ravel()[starts]
    clear = np.flatnonzero(kind == _CLEAR)
    roots, sizes = _join(starts[clear], stops[clear], walls.shape[1], 0), (stops - starts)[clear]
    numbers = labels_by_size(roots, sizes) * (np.bincount(roots, sizes)[roots] >= least)
    others = clear[numbers != 1]  # the largest piece has its number already
    _paint(starts[others], stops[others], numbers[numbers != 1], labels.ravel())
    kind[clear[numbers > 0]] = 0
    return labels, int(numbers.max(initial=0)), _pixels_of(starts[kind > 0], stops[kind > 0])


def large_or_seeded(pixels: np.ndarray, least: int, seeds: np.ndarray) -> np.ndarray:
    """The pieces, joined diagonally too, with at least this many pixels or a seed. `seeds` are among the pixels."""
    starts, stops, roots = _pieces(pixels, diagonal=True)
    chosen = np.bincount(roots, stops - starts) >= least
    chosen[roots[np.searchsorted(stops, np.flatnonzero(seeds), "right")]] = True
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
    starts, stops = _runs(pixels.view(np.uint8))
    true = pixels.ravel()[starts]
    return starts[true], stops[true], _join(starts[true], stops[true], pixels.shape[1], int(diagonal))


def _runs(values: np.ndarray, others: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices at which runs start and stop. A run lies in one row, and neither map changes within it."""
    maps = values, values if others is None else others
    starts = np.concatenate(in_bands(_starts, values.shape, *maps, least=250_000), dtype=np.int64)
    return starts, np.append(starts[1:], values.size)


@kernel
def _starts(top: int, bottom: int, values: np.ndarray, others: np.ndarray) -> np.ndarray:
    width = values.shape[1]
    starts, count = np.empty((bottom - top) * width + 1, np.int32), 0
    for y in range(top, bottom):
        starts[count], count = y * width, count + 1
        for left in range(0, width - 1, _STRETCH):
            one, next_one = values[y, left:], values[y, left + 1 : left + 1 + _STRETCH]
            other, next_other, changes = others[y, left:], others[y, left + 1 :], False
            for x in range(len(next_one)):
                changes |= (one[x] != next_one[x]) | (other[x] != next_other[x])
            for x in range(len(next_one) if changes else 0):
                starts[count] = y * width + left + 1 + x
                count += (one[x] != next_one[x]) | (other[x] != next_other[x])
    return starts[:count]


def _pixels_of(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The flat indices of all pixels in these runs."""
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)


@kernel
def _mark_kinds(
    top: int, bottom: int, walls: np.ndarray, regions: np.ndarray, kinds: np.ndarray, labels: np.ndarray
) -> None:
    """Each pixel's kind, and the label 1 where that is clear."""
    for y in range(top, bottom):
        wall, region, kind, label = walls[y].view(np.uint8), regions[y], kinds[y], labels[y]
        for x in range(len(wall)):
            found = np.int32(region[x] > 0) * (_CLEAR + wall[x])
            kind[x], label[x] = found, found == _CLEAR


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
        labels[starts[run] : stops[run]].fill(values[run])
