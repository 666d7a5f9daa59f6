"""Working through an image of any size in bounded memory, and not where it is empty."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.numerics.kernels import side_by_side
from clearfringe.numerics.memory import copied_map, empty_map

TILE = 1600  # pixels a side of a square tile, before the margins
MARGIN = 96  # what lies further off moves a pixel by a small share of its sigma
BLOCK = 32  # tiles start on this grid, so that all see the same cells, spectra and octaves

Window = tuple[slice, slice]
Network = Callable[[np.ndarray], np.ndarray]


class Tile(NamedTuple):
    seen: Window  # of the image, margins included
    kept: Window  # of what is seen

    def cut_from(self, plane: np.ndarray) -> np.ndarray:
        """What the tile sees of a whole float32 map, laid out for kernels."""
        seen = plane[self.seen]
        return seen if seen.flags.c_contiguous else copied_map(seen, seen.shape)

    def place_in(self, plane: np.ndarray) -> np.ndarray:
        """The part of a whole map that the tile is to fill."""
        return plane[self.seen][self.kept]


def tiles_of(box: Window, side: int = TILE) -> Iterator[Tile]:
    """Tiles of about equal size, whose kept parts fill the box. A lower tile may be wider, which saves margins."""
    down = list(_spans(box[0], side))
    height = max(kept.stop - kept.start for _, kept in down)
    across = _spans(box[1], max(side, side**2 // height))
    for (rows, kept_rows), (columns, kept_columns) in product(down, across):
        yield Tile((rows, columns), (kept_rows, kept_columns))


def _spans(whole: slice, side: int) -> Iterator[tuple[slice, slice]]:
    size = whole.stop - whole.start
    count = -(-size // side)
    edges = [whole.start + size * n // count // BLOCK * BLOCK for n in range(count)]
    for start, stop in pairwise([*edges, whole.stop]):
        first = max(start - MARGIN, whole.start)
        yield slice(first, min(stop + MARGIN, whole.stop)), slice(start - first, stop - first)


def occupied_boxes(valid: np.ndarray, within: Window | None = None) -> Iterator[Window]:
    """Boxes that hold all valid pixels between them, cut apart wherever a gap is as wide as a margin."""
    within = within or (slice(0, valid.shape[0]), slice(0, valid.shape[1]))
    rows, columns = (_occupied_spans(valid[within].max(axis=1 - axis), within[axis]) for axis in (0, 1))
    for box in product(rows, columns):
        if len(rows) == len(columns) == 1:
            yield box
        else:
            yield from occupied_boxes(valid, box)


def _occupied_spans(line: np.ndarray, whole: slice) -> list[slice]:
    starts = whole.start + BLOCK * np.unique(np.flatnonzero(line) // BLOCK)
    runs = np.split(starts, np.flatnonzero(np.diff(starts) > MARGIN) + 1)
    return [slice(int(run[0]), min(int(run[-1]) + BLOCK, whole.stop)) for run in runs if len(run)]


def occupied_cells(valid: np.ndarray, side: int) -> np.ndarray:
    """Which square cells have a valid pixel, in a map of whole cells."""
    rows, columns = (size // side for size in valid.shape)
    return valid.reshape(rows, side, -1).max(axis=1).reshape(rows, columns, side).max(axis=2)


def run_whole(network: Network, planes: np.ndarray, stride: int) -> np.ndarray:
    """The output of a network, which takes only multiples of its `stride`, for planes (C, H, W)."""
    _, height, width = planes.shape
    below, beside = -height % stride, -width % stride
    if not (below or beside):
        return np.ascontiguousarray(network(planes))
    padded = empty_map((len(planes), height + below, width + beside))
    _each_plane(
        lambda to, plane: cv2.copyMakeBorder(plane, 0, below, 0, beside, cv2.BORDER_REFLECT, to), padded, planes
    )
    output = network(padded)[:, :height, :width]
    return _each_plane(np.copyto, empty_map(output.shape), output)


def _each_plane(write: Callable[..., object], targets: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The `targets`, written from the `sources` side by side."""
    side_by_side(*(partial(write, target, source) for target, source in zip(targets, sources, strict=True)))
    return targets


def run_tiled(network: Network, planes: np.ndarray, stride: int, tile: int = TILE) -> np.ndarray:
    """The same, a tile at a time."""
    output, (_, height, width) = None, planes.shape
    for seen, kept in tiles_of((slice(0, height), slice(0, width)), tile):
        found = run_whole(network, planes[:, *seen], stride)
        if output is None:
            output = np.empty((len(found), height, width), found.dtype)
        output[:, *seen][:, *kept] = found[:, *kept]
    assert output is not None
    return output
