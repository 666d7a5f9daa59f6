"""Union-find in which each node also knows how many turns it lies above its parent."""

import numpy as np

from clearfringe.numerics.kernels import kernel, subroutine


@subroutine
def find(parent: np.ndarray, above: np.ndarray, node: int) -> tuple[int, int]:
    """The node's root, and its turns above that root. Halves the path on the way."""
    turns = 0
    while parent[node] != node:
        up = parent[node]
        above[node] += above[up]
        parent[node] = parent[up]
        turns += above[node]
        node = parent[node]
    return node, turns


@kernel
def roots_of(pairs: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` nodes, the first one to which the pairs in these first two columns link it."""
    parent, level = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
    for k in range(len(pairs)):
        (a, _), (b, _) = find(parent, level, pairs[k, 0]), find(parent, level, pairs[k, 1])
        parent[max(a, b)] = min(a, b)
    for node in range(count):
        parent[node] = parent[parent[node]]  # which comes earlier, and so already points to the root
    return parent


def labels_by_size(groups: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each node, the rank from 1 of its group's total size."""
    totals = np.bincount(groups, sizes)
    ranks = np.empty(len(totals), np.int32)
    ranks[np.argsort(-totals, kind="stable")] = np.arange(1, len(totals) + 1)
    return ranks[groups]
