"""Union-find in which each node also knows how many turns it lies above its parent."""

import numpy as np

from clearfringe.numerics.kernels import kernel


@kernel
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


def labels_by_size(groups: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each node, the rank from 1 of its group's total size."""
    totals = np.bincount(groups, sizes)
    ranks = np.empty(len(totals), np.int32)
    ranks[np.argsort(-totals, kind="stable")] = np.arange(1, len(totals) + 1)
    return ranks[groups]
