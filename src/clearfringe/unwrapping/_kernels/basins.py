"""Unwrapping pixel by pixel, in a given order."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import NAN, TURN, turns
from clearfringe.unwrapping._kernels.forest import find


@kernel
def grow_basins(
    guide: np.ndarray, rank: np.ndarray, order: np.ndarray, width: int, speck: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add pixels in `order`, each to its best neighbour.

    Returns the unwrapped guide, each pixel's basin from 1, and the meetings (M, 3) in their order: the two basins,
    and whether both had grown larger than a `speck`.
    """
    size = len(guide)
    basin, lift = np.zeros(size, np.int32), np.zeros(size, np.int32)
    most = len(order) + 1
    parent, above, members = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.int32)
    meetings, met, count = np.empty((most, 3), np.int32), 0, 0
    for pixel in order:
        x = pixel % width
        around = pixel - 1 if x else -1, pixel - width, pixel + 1 if x + 1 < width else -1, pixel + width
        best = -1
        for other in around:
            if 0 <= other < size and basin[other] and (best < 0 or rank[other] > rank[best]):
                best = other
        if best < 0:
            count += 1
            basin[pixel], parent[count], above[count], members[count] = count, count, 0, 1
            continue
        basin[pixel], lift[pixel] = basin[best], lift[best] + int(turns(guide[best] - guide[pixel]))
        a, a_turns = find(parent, above, basin[pixel])
        members[a] += 1
        for other in around:
            if 0 <= other < size and basin[other] and basin[other] != basin[pixel]:
                (a, a_turns), (b, b_turns) = find(parent, above, basin[pixel]), find(parent, above, basin[other])
                if a != b:
                    gap = a_turns + lift[pixel] + int(turns(guide[pixel] - guide[other])) - lift[other] - b_turns
                    meetings[met, 0], meetings[met, 1] = basin[pixel], basin[other]
                    meetings[met, 2] = min(members[a], members[b]) >= speck
                    met += 1
                    if members[a] < members[b]:
                        a, b, gap = b, a, -gap
                    parent[b], above[b] = a, gap
                    members[a] += members[b]
    for node in range(1, count + 1):
        parent[node], above[node] = find(parent, above, node)
    phase = np.empty(size, np.float32)
    for pixel in range(size):
        phase[pixel] = guide[pixel] + TURN * f32(lift[pixel] + above[basin[pixel]]) if basin[pixel] else NAN
    return phase, basin, meetings[:met].copy()
