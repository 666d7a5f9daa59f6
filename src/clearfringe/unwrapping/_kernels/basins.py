"""Growing basins node by node, in a given order. The nodes are first whole cells, and then the remaining pixels."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.cells import CELL, spread_cells
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import NAN, TURN, turns
from clearfringe.unwrapping._kernels.forest import find

NO_SLIPS = np.zeros((2, 0), f32)
# A contact's columns: two basins, the turns by which the second lies lower, the contact's length, and its outcome.
_ONE, _OTHER, _GAP, _LENGTH, OUTCOME = range(5)
NO_MEETING, SPECKS_MET, AREAS_MET = range(3)  # it joined nothing, or two sets of which one was small, or two large ones


class Nodes(NamedTuple):
    """Maps of one shape."""

    angle: np.ndarray
    rank: np.ndarray
    basin: np.ndarray  # from 1, and 0 until the node is added
    phase: np.ndarray  # the angle, unwrapped within its basin


class Forest(NamedTuple):
    """The basins, joined into sets as they meet."""

    parent: np.ndarray
    above: np.ndarray  # turns by which a basin's phase must rise to fit its parent's
    sizes: np.ndarray  # pixels of the basin
    members: np.ndarray  # and of a root's whole set
    contacts: np.ndarray  # (K, 5), in their order
    used: np.ndarray  # how many basins, 0 included, and how many contacts

    @classmethod
    def with_room_for(cls, nodes: int) -> "Forest":
        parent, above, sizes, members = np.empty((4, nodes + 1), np.int32)
        parent[0] = above[0] = sizes[0] = 0
        return cls(parent, above, sizes, members, np.empty((2 * nodes, 5), np.int32), np.array([1, 0]))


@kernel
def grow(nodes: Nodes, slips: np.ndarray, side: int, order: np.ndarray, speck: int, forest: Forest) -> None:
    """Add the nodes at these flat indices, each to its best neighbour, and note every contact between two basins.

    A node is `side` pixels wide. `slips` (2, nodes) are the turns to the next one across and down that their angles
    hide.
    """
    angle, rank, basin, phase = nodes.angle.ravel(), nodes.rank.ravel(), nodes.basin.ravel(), nodes.phase.ravel()
    parent, above, sizes, members, contacts, used = forest
    width, size = nodes.angle.shape[1], len(angle)
    for node in order:
        x = np.uint32(node) % np.uint32(width)
        around = node - 1 if x else -1, node - width, node + 1 if x + 1 < width else -1, node + width
        hidden = f32(0), f32(0), f32(0), f32(0)
        if slips.size:
            hidden = slips[0, node - 1], slips[1, node - width], -slips[0, node], -slips[1, node]
        best, highest = -1, -1
        for way in range(4):
            other = around[way]
            if 0 <= other < size and basin[other] and rank[other] > highest:
                best, highest = way, rank[other]
        if best < 0:
            own, level = used[0], angle[node]
            parent[own], above[own], sizes[own], members[own] = own, 0, 0, 0
            used[0] += 1
        else:
            own, level = basin[around[best]], _snapped(angle[node], phase[around[best]]) + TURN * hidden[best]
        basin[node], phase[node] = own, level
        sizes[own] += side * side
        members[find(parent, above, own)[0]] += side * side
        for way in range(4):
            other = around[way]
            if 0 <= other < size and basin[other] and basin[other] != own:
                gap, contact = int(turns(level - phase[other]) - hidden[way]), contacts[used[1]]
                contact[_ONE], contact[_OTHER], contact[_GAP], contact[_LENGTH] = own, basin[other], gap, side
                contact[OUTCOME] = _join(parent, above, members, own, basin[other], gap, speck)
                used[1] += 1


@subroutine
def _snapped(angle: f32, near: f32) -> f32:
    return angle + TURN * turns(near - angle)


@subroutine
def _join(
    parent: np.ndarray, above: np.ndarray, members: np.ndarray, one: int, other: int, gap: int, speck: int
) -> int:
    (a, a_turns), (b, b_turns) = find(parent, above, one), find(parent, above, other)
    if a == b:
        return NO_MEETING
    gap += a_turns - b_turns
    if members[a] < members[b]:
        a, b, gap = b, a, -gap
    parent[b], above[b] = a, gap
    members[a] += members[b]
    return AREAS_MET if members[b] >= speck else SPECKS_MET


@kernel
def cell_slips(top: int, bottom: int, angle: np.ndarray, slips: np.ndarray) -> None:
    """For `grow`: the turns along each cell's upper and left edge, to the next cell, less those between the corners."""
    height, width = angle.shape
    for y in range(top, bottom, CELL):
        for x in range(0, width, CELL):
            across = down = f32(0)
            if x + CELL < width:
                for n in range(x, x + CELL):
                    across += turns(angle[y, n] - angle[y, n + 1])
                across -= turns(angle[y, x] - angle[y, x + CELL])
            if y + CELL < height:
                for n in range(y, y + CELL):
                    down += turns(angle[n, x] - angle[n + 1, x])
                down -= turns(angle[y, x] - angle[y + CELL, x])
            slips[0, y // CELL, x // CELL], slips[1, y // CELL, x // CELL] = across, down


@kernel
def fill_cells(top: int, bottom: int, cells: Nodes, pixels: Nodes) -> None:
    """Give all pixels their cell's basin, and the phase that follows from its corner's."""
    width = pixels.angle.shape[1]
    line = np.empty(cells.basin.shape[1] * CELL, np.int32)
    for y in range(top, bottom):
        angle, phase, basin = pixels.angle[y], pixels.phase[y], pixels.basin[y]
        if y % CELL:
            before = pixels.phase[y - 1]
            for x in range(width):
                phase[x] = _snapped(angle[x], before[x])
        else:
            spread_cells(cells.basin[y // CELL], line)
            corners = cells.phase[y // CELL]
            for cell in range(width // CELL):
                level = corners[cell]
                for within in range(CELL):
                    level = phase[CELL * cell + within] = _snapped(angle[CELL * cell + within], level)
        for x in range(width):
            basin[x] = line[x]


@kernel
def turns_above_roots(parent: np.ndarray, above: np.ndarray) -> np.ndarray:
    lifts = np.empty(len(parent), f32)
    for basin in range(len(parent)):
        lifts[basin] = find(parent, above, basin)[1]
    return lifts


@kernel
def tears_between(contacts: np.ndarray, lifts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The contacts across which the lifted phase jumps from one group to another: both groups and the length (K, 3)."""
    tears, count = np.empty((len(contacts), 3), np.int64), 0
    for k in range(len(contacts)):
        one, other = contacts[k, _ONE], contacts[k, _OTHER]
        if lifts[other] - lifts[one] != contacts[k, _GAP] and groups[one] != groups[other]:
            tears[count, 0], tears[count, 1], tears[count, 2] = groups[one], groups[other], contacts[k, _LENGTH]
            count += 1
    return tears[:count]


@kernel
def settle(top: int, bottom: int, wrapped: np.ndarray, pixels: Nodes, lifts: np.ndarray, labels: np.ndarray) -> None:
    """Replace the phase by `wrapped`, brought within half a turn of it and lifted, and the basins by labels."""
    line = np.empty(wrapped.shape[1], f32)
    for y in range(top, bottom):
        angle, phase, basin = wrapped[y], pixels.phase[y], pixels.basin[y]
        for x in range(len(line)):
            own = np.uint32(basin[x])
            line[x], basin[x] = lifts[own], labels[own]
        for x in range(len(line)):
            level = angle[x] + TURN * (turns(phase[x] - angle[x]) + line[x])
            phase[x] = level if basin[x] else NAN
