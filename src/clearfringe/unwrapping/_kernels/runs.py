"""Unwrapping a map on which every path agrees: unwrap each row's runs of valid pixels, then join the runs."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import in_bands, kernel, subroutine
from clearfringe.numerics.memory import empty_map
from clearfringe.numerics.trig import NAN, TURN, turns
from clearfringe.results import Unwrapped
from clearfringe.unwrapping._kernels.forest import find, labels_by_size


def unwrap_consistent(guide: np.ndarray, wrapped: np.ndarray) -> Unwrapped | None:
    """`wrapped` brought within half a turn of the unwrapped `guide`, or None if two paths through that disagree."""
    first = np.zeros(len(guide) + 1, np.int64)
    if not all(in_bands(_count_runs, guide.shape, guide, first[1:])):
        return None
    np.cumsum(first, out=first)
    phase, spans = empty_map(guide.shape), np.empty((first[-1], 2), np.int32)
    in_bands(_unwrap_runs, guide.shape, guide, first, spans, phase)
    roots, above = np.arange(first[-1], dtype=np.int32), np.zeros(first[-1], np.int32)
    if not _join_runs(phase, first, spans, roots, above):
        return None
    regions = empty_map(guide.shape, np.int32)
    labels = labels_by_size(roots, spans[:, 1] - spans[:, 0])
    in_bands(_write, guide.shape, wrapped, first, spans, above, labels, phase, regions)
    return Unwrapped(phase, regions)


@kernel
def _count_runs(top: int, bottom: int, guide: np.ndarray, counts: np.ndarray) -> bool:
    """Count each row's runs, and give up at the first square of four pixels that holds a residue."""
    for y in range(top, bottom):
        row, below = guide[y], guide[min(y + 1, len(guide) - 1)]
        runs, residues = np.int32(abs(row[0]) < np.inf), np.int32(0)
        for x in range(len(row) - 1):
            a, b, c, d = row[x], row[x + 1], below[x + 1], below[x]
            runs += np.int32((abs(b) < np.inf) & ~(abs(a) < np.inf))
            residues |= np.int32(abs(turns(b - a) + turns(c - b) - turns(c - d) - turns(d - a)) == 1)
        if residues:
            return False
        counts[y] = runs
    return True


@kernel
def _unwrap_runs(
    top: int, bottom: int, guide: np.ndarray, first: np.ndarray, spans: np.ndarray, phase: np.ndarray
) -> None:
    width = guide.shape[1]
    lifts = np.zeros(width, np.int32)
    jumps = lifts[1:]
    for y in range(top, bottom):
        row, gaps = guide[y], not abs(guide[y, 0]) < np.inf
        for x in range(width - 1):
            jump = turns(row[x] - row[x + 1])
            known = abs(jump) < np.inf
            jumps[x], gaps = np.int32(jump if known else f32(0)), gaps | (not known)
        total = np.int32(0)
        for x in range(width - 1):
            total = jumps[x] = np.int32(total + jumps[x])
        stop = 0
        for run in range(first[y], first[y + 1]):
            start = _next(row, stop, True)
            stop = _next(row, start, False) if gaps else width
            spans[run, 0], spans[run, 1] = start, stop
            source, lift, out, at_start = row[start:stop], lifts[start:stop], phase[y, start:stop], lifts[start]
            for x in range(len(out)):
                out[x] = source[x] + TURN * f32(np.int32(lift[x] - at_start))


@subroutine
def _next(row: np.ndarray, start: int, finite: bool) -> int:
    """The first place from `start` on whose value is, or is not, finite."""
    for x in range(start, len(row)):
        if (abs(row[np.uint64(x)]) < np.inf) == finite:
            return x
    return len(row)


@kernel
def _join_runs(phase: np.ndarray, first: np.ndarray, spans: np.ndarray, parent: np.ndarray, above: np.ndarray) -> bool:
    """Join runs that touch. With no residues one pixel speaks for a whole overlap, but a hole can still hide one."""
    for y in range(1, len(phase)):
        upper, lower = first[y - 1], first[y]
        while upper < first[y] and lower < first[y + 1]:
            x = max(spans[upper, 0], spans[lower, 0])
            if x < min(spans[upper, 1], spans[lower, 1]):
                (a, a_turns), (b, b_turns) = find(parent, above, upper), find(parent, above, lower)
                gap = a_turns + int(turns(phase[y - 1, x] - phase[y, x])) - b_turns
                if a < b:
                    parent[b], above[b] = a, gap
                elif b < a:
                    parent[a], above[a] = b, -gap
                elif gap:
                    return False
            if spans[upper, 1] < spans[lower, 1]:
                upper += 1
            else:
                lower += 1
    for run in range(len(parent)):
        parent[run], above[run] = find(parent, above, run)
    return True


@kernel
def _write(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    first: np.ndarray,
    spans: np.ndarray,
    above: np.ndarray,
    labels: np.ndarray,
    phase: np.ndarray,
    regions: np.ndarray,
) -> None:
    for y in range(top, bottom):
        done = 0
        for run in range(first[y], first[y + 1]):
            start, stop = spans[run, 0], spans[run, 1]
            phase[y, done:start], regions[y, done:start] = NAN, 0
            source, out, named = wrapped[y, start:stop], phase[y, start:stop], regions[y, start:stop]
            lift, label, done = f32(above[run]), labels[run], stop
            for x in range(len(out)):
                out[x] = source[x] + TURN * (turns(out[x] - source[x]) + lift)
                named[x] = label
        phase[y, done:], regions[y, done:] = NAN, 0
