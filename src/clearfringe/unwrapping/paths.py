"""Unwrapping a map whose paths disagree: take the widest ways round cliffs and holes, and say where tears remain.

Pixels are joined in order of their distance from trouble, so each open area is unwrapped as one basin before any neck
or cliff joins it to another. Basins with a tear between them keep different labels, since either way in may be the
false one: a cliff that passes through a whole turn looks smooth there.
"""

from collections import Counter, defaultdict

import cv2
import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import csgraph

from clearfringe.numerics.kernels import in_bands, side_by_side
from clearfringe.numerics.trig import snap
from clearfringe.results import Unwrapped
from clearfringe.unwrapping._kernels.basins import grow_basins
from clearfringe.unwrapping._kernels.forest import labels_by_size
from clearfringe.unwrapping._kernels.pieces import large_or_seeded
from clearfringe.unwrapping._kernels.ranks import by_falling_rank, mark_residues, rank_pixels

_SPECK = 30  # pixels: a smaller hole, incoherent patch or basin is noise
_TEAR = 8  # pixels: a shorter tear is noise
_LEAST_DIP, _DEEPEST_DIP = 0.1, 0.45  # of the usual coherence: noise alone may make the one, and the other is a cliff


def unwrap_around_cliffs(guide: np.ndarray, coherence: np.ndarray, wrapped: np.ndarray) -> Unwrapped:
    """`wrapped` brought within half a turn of the `guide`, as that unwraps along its most reliable paths."""
    rank = _reliability(guide, coherence).ravel()
    phase, basins, meetings = grow_basins(guide.ravel(), rank, by_falling_rank(rank), guide.shape[1], _SPECK)
    phase, basins = phase.reshape(guide.shape), basins.reshape(guide.shape)
    sizes, tears = side_by_side(lambda: np.bincount(basins.ravel()), lambda: _torn_pairs(phase, basins))
    groups = _merge_untorn(meetings, tears, len(sizes))
    labels = np.append(np.int32(0), labels_by_size(groups[1:], sizes[1:]))
    return Unwrapped(*side_by_side(lambda: snap(wrapped, phase), lambda: labels.take(basins)))


def _reliability(guide: np.ndarray, coherence: np.ndarray) -> np.ndarray:
    """0 for no value, then cliffs and noise by their coherence, then the other pixels by their distance from those."""
    known = np.isfinite(guide)
    sample = coherence[known][:: 1 + guide.size // 20_000]
    usual, high = np.quantile(sample, [0.6, 0.88])  # about a sigma apart, on the side that cliffs leave alone
    incoherent = coherence < usual - np.clip(4 * (high - usual), _LEAST_DIP, _DEEPEST_DIP * usual)
    residues, rank = np.zeros(guide.shape, bool), np.empty(guide.shape, np.uint8)
    in_bands(mark_residues, guide.shape, guide, residues)
    troubled = incoherent | residues
    in_the_way = large_or_seeded(troubled, _SPECK, residues)
    distance = cv2.distanceTransform((~in_the_way).view(np.uint8), cv2.DIST_L2, 3)
    in_bands(rank_pixels, guide.shape, known, troubled, coherence, distance, rank)
    return rank


def _torn_pairs(phase: np.ndarray, basins: np.ndarray) -> np.ndarray:
    """The basins (2, K) on the two sides of each pixel's length of tear."""
    pairs = []
    for before, after in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        torn = abs(phase[after] - phase[before]) > np.pi
        pairs.append([basins[before][torn], basins[after][torn]])
    return np.concatenate(pairs, axis=1)


def _merge_untorn(meetings: np.ndarray, tears: np.ndarray, count: int) -> np.ndarray:
    """Each basin's group: basins merge in the order in which they met, unless that would close over a tear."""
    specks = meetings[:, 2] == 0
    graph = sparse.coo_array((np.ones(specks.sum()), meetings[specks, :2].T), shape=(count, count))
    total, groups = csgraph.connected_components(graph, directed=False)
    torn: defaultdict[int, Counter[int]] = defaultdict(Counter)
    lower, upper = np.sort(groups[tears].astype(np.int64), axis=0)
    pairs, lengths = np.unique((lower * total + upper)[lower != upper], return_counts=True)
    for pair, length in zip(pairs.tolist(), lengths.tolist(), strict=True):
        a, b = divmod(pair, total)
        torn[a][b] = torn[b][a] = length
    merged = DisjointSet(range(total))
    for first, second in groups[meetings[~specks, :2]].tolist():
        a, b = merged[first], merged[second]
        if torn[a][b] < _TEAR:
            merged.merge(a, b)
            kept, gone = (a, b) if merged[a] == a else (b, a)
            for other, length in torn.pop(gone, Counter()).items():
                del torn[other][gone]
                if other != kept:
                    torn[kept][other] += length
                    torn[other][kept] += length
    return np.array([merged[group] for group in range(total)])[groups]
