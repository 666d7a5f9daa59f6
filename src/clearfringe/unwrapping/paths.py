"""Unwrapping a map whose paths disagree: take the widest ways round cliffs and holes, and say where tears remain.

Pixels are joined in order of their distance from trouble, so each open area is unwrapped as one basin before any neck
or cliff joins it to another. Basins with a tear between them keep different labels, since either way in may be the
false one: a cliff that passes through a whole turn looks smooth there.

Nearly all pixels lie in cells without trouble, in which all paths agree. These are joined a whole cell at a time.
"""

from collections import defaultdict

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.cells import CELL, cell_grid
from clearfringe.numerics.kernels import in_bands, side_by_side
from clearfringe.numerics.memory import empty_map
from clearfringe.numerics.ranks import quantile
from clearfringe.results import Unwrapped
from clearfringe.unwrapping._kernels import basins
from clearfringe.unwrapping._kernels.basins import OUTCOME, Forest, Nodes
from clearfringe.unwrapping._kernels.forest import labels_by_size, roots_of
from clearfringe.unwrapping._kernels.pieces import large_or_seeded
from clearfringe.unwrapping._kernels.ranks import CALM, least_in_cells, mark_trouble, rank_pixels

_SPECK = 30  # pixels: a smaller hole, incoherent patch or basin is noise
_TEAR = 8  # pixels: a shorter tear is noise
_LEAST_DIP, _DEEPEST_DIP = 0.1, 0.45  # of the usual coherence: noise alone may make the one, and the other is a cliff
_FAR = 127  # pixels from trouble, beyond which all places are as good
_AROUND = np.ones((3, 3), np.uint8)


def unwrap_around_cliffs(guide: np.ndarray, coherence: np.ndarray, wrapped: np.ndarray) -> Unwrapped:
    """`wrapped` brought within half a turn of the `guide`, as that unwraps along its most reliable paths.

    The coherence is 0 where the guide has no value, and only there. Its memory is taken over.
    """
    rank, cell_rank = _ranks(guide, coherence)
    corners = guide[::CELL, ::CELL].copy()
    cells = Nodes(corners, cell_rank, np.zeros(corners.shape, np.int32), np.zeros_like(corners))
    pixels = Nodes(guide, rank, empty_map(guide.shape, np.int32), coherence)
    cell_order = _best_first(cell_rank, cell_rank > 0)
    forest = Forest.with_room_for(int(np.count_nonzero(rank)) - (CELL**2 - 1) * len(cell_order))

    def grow_cells() -> None:
        slips = cell_grid(2, guide.shape)
        in_bands(basins.cell_slips, guide.shape, guide, slips, align=CELL)
        basins.grow(cells, slips.reshape(2, -1), CELL, cell_order, _SPECK, forest)

    def order_the_rest() -> np.ndarray:
        outside = (cell_rank == 0).repeat(CELL, axis=1).repeat(CELL, axis=0)[: len(guide), : guide.shape[1]]
        return _best_first(rank, outside & (rank > 0))

    pixel_order, _ = side_by_side(order_the_rest, grow_cells)
    in_bands(basins.fill_cells, guide.shape, cells, pixels, align=CELL)
    basins.grow(pixels, basins.NO_SLIPS, 1, pixel_order, _SPECK, forest)

    count, contacts = forest.used[0], forest.contacts[: forest.used[1]]
    lifts = basins.turns_above_roots(forest.parent[:count], forest.above)
    labels = np.append(np.int32(0), labels_by_size(_merge_untorn(contacts, lifts)[1:], forest.sizes[1:count]))
    in_bands(basins.settle, guide.shape, wrapped, pixels, lifts, labels)
    return Unwrapped(pixels.phase, pixels.basin)


def _ranks(guide: np.ndarray, coherence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the pixels and of the cells. It is 0 for a pixel with no value, and for a cell with any trouble.

    Cliffs and noise rank by their coherence, and above them all else by its distance from those.
    """
    residues, troubled = np.empty((2, *guide.shape), bool)
    in_bands(mark_trouble, guide.shape, guide, coherence, f32(_least_coherence(coherence)), residues, troubled)
    clear = (~large_or_seeded(troubled, _SPECK, residues)).view(np.uint8)
    rank, (least_rank, least_depth) = np.empty(guide.shape, np.uint8), cell_grid(2, guide.shape, np.uint8)

    def band(top: int, bottom: int) -> None:
        rows, cells, first = slice(top, bottom), slice(top // CELL, None), max(top - CELL, 0)
        depth = _depth(clear[first : bottom + CELL])[top - first : bottom - first]
        rank_pixels(coherence[rows], troubled[rows], depth, rank[rows])
        least_in_cells(rank[rows], least_rank[cells])
        least_in_cells(depth, least_depth[cells])

    in_bands(band, guide.shape, align=CELL)
    cells_away = cv2.distanceTransform(least_depth, cv2.DIST_L2, 3)
    distance = np.clip(CELL * (cells_away - 1) + least_depth, 1, _FAR).astype(np.uint8)
    distance[least_rank < CALM] = 0
    distance[len(guide) // CELL :] = distance[:, guide.shape[1] // CELL :] = 0  # cells that the border cuts
    return rank, distance


def _least_coherence(coherence: np.ndarray) -> float:
    """Below this, a pixel lies on a cliff or in noise."""
    sample = coherence.ravel()[:: (1 + coherence.size // 20_000) | 1]
    sample = sample[sample > 0] if np.count_nonzero(sample) > 1000 else coherence[coherence > 0]
    usual, high = quantile(sample, 0.6), quantile(sample, 0.88)  # about a sigma apart, on the side without cliffs
    return usual - min(max(4 * (high - usual), _LEAST_DIP), _DEEPEST_DIP * usual)


def _depth(clear: np.ndarray) -> np.ndarray:
    """Each pixel's distance from one that is not clear, as far as across a cell."""
    depth = clear.copy()
    for _ in range(CELL - 1):
        clear = cv2.erode(clear, _AROUND)
        depth += clear
    return depth


def _best_first(rank: np.ndarray, among: np.ndarray) -> np.ndarray:
    chosen = np.flatnonzero(among)
    return chosen[np.argsort(~rank.ravel()[chosen], kind="stable")]


def _merge_untorn(contacts: np.ndarray, lifts: np.ndarray) -> np.ndarray:
    """Each basin's group: basins merge in the order in which they met, unless that would close over a tear."""
    met = contacts.compress(contacts[:, OUTCOME] != basins.NO_MEETING, axis=0)
    groups = roots_of(met[met[:, OUTCOME] == basins.SPECKS_MET], len(lifts))
    tears = basins.tears_between(contacts, lifts, groups)
    pairs, each = np.unique(tears[:, 0] * len(lifts) + tears[:, 1], return_inverse=True)
    torn: defaultdict[int, dict[int, float]] = defaultdict(dict)  # lengths, by the groups on either side
    for pair, length in zip(pairs.tolist(), np.bincount(each, tears[:, 2]).tolist(), strict=True):
        a, b = divmod(pair, len(lifts))
        torn[a][b] = torn[b][a] = torn[a].get(b, 0) + length

    return _close_meetings(groups[met[met[:, OUTCOME] == basins.AREAS_MET, :2]], torn, len(groups))[groups]


def _close_meetings(meetings: np.ndarray, torn: defaultdict[int, dict[int, float]], count: int) -> np.ndarray:
    """For each of `count` groups, the first with which it merges. A merged group inherits the tears of both."""
    merged_into: dict[int, int] = {}
    sizes = [1] * count

    def root(group: int) -> int:
        while group in merged_into:
            group = merged_into[group]
        return group

    closed = np.zeros(len(meetings), bool)
    for n, (first, second) in enumerate(meetings.tolist()):
        gone, kept = sorted((root(first), root(second)), key=sizes.__getitem__)
        if torn[kept].get(gone, 0) < _TEAR:
            closed[n], merged_into[gone] = True, kept
            sizes[kept] += sizes[gone]
            for other, length in torn.pop(gone, {}).items():
                del torn[other][gone]
                if other != kept:
                    torn[kept][other] = torn[other][kept] = torn[kept].get(other, 0) + length
    return roots_of(meetings[closed], count)
