"""Weighing fringe orders: by how well a pixel's own phases fit them, and by its neighbours' votes."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import NAN, TURN, principal, turns

# Evidence is the logarithm of a likelihood ratio.
_DECISIVE = f32(12)  # for an order that the pixel settles alone
_CLEAR = f32(6)  # for one that it settles with its neighbours
_VOTE = f32(0.8)  # of each of the 25 pixels around
_PLAUSIBLE = f32(24)  # chi-square, and two more for each frequency


class Evidence(NamedTuple):
    """The frequencies before denoising, so that each pixel speaks for itself alone."""

    wrapped: tuple[np.ndarray, ...]
    sigma: tuple[np.ndarray, ...]
    ratios: np.ndarray  # of each frequency to the finest
    floor: f32  # the variance by which they disagree beyond their noise
    spacing: f32


@kernel
def misfit(evidence: Evidence, y: int, x: int, phase: f32) -> tuple[f32, f32]:
    """The chi-square of the order that this finest phase has, and the least that any other order could have."""
    squares = pull = stiffness = noisiest = f32(0)
    for k in range(len(evidence.ratios)):
        variance, ratio = evidence.sigma[k][y, x] ** 2 + evidence.floor, evidence.ratios[k]
        gap = principal(evidence.wrapped[k][y, x] - ratio * phase)
        noisiest = max(noisiest, variance) if variance == variance else f32(np.inf)
        if variance == variance:
            squares += gap * gap / variance
            pull += gap * ratio / variance
            stiffness += ratio * ratio / variance
    own = max(squares - pull * pull / stiffness, f32(0))
    return own, max(evidence.spacing / np.sqrt(noisiest) - np.sqrt(own), f32(0)) ** 2


@kernel
def keep_sure(top: int, bottom: int, evidence: Evidence, own: np.ndarray, sure: np.ndarray) -> None:
    """Copy each phase that its own evidence decides and that two neighbours continue. The others become NaN."""
    height, width = own.shape
    limit = _PLAUSIBLE + f32(2 * len(evidence.ratios))
    for y in range(top, bottom):
        for x in range(width):
            phase, allies = own[y, x], 0
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    allies += abs(own[v, u] - phase) < f32(np.pi)
                if allies >= 3:
                    break
            chi, rival = misfit(evidence, y, x, phase)
            sure[y, x] = phase if allies >= 3 and chi < limit and rival - chi > 2 * _DECISIVE else NAN


@kernel
def local_medians(first: int, last: int, values: np.ndarray, points: np.ndarray, period: f32, out: np.ndarray) -> None:
    """The median of 5 x 5 values around each of these points (2, M), where values repeat with this period."""
    height, width = values.shape
    ordered = np.empty(25, np.float32)
    for m in range(first, last):
        y, x, count = points[0, m], points[1, m], 0
        centre = values[y, x]
        for v in range(max(y - 2, 0), min(y + 3, height)):
            for u in range(max(x - 2, 0), min(x + 3, width)):
                value, place = values[v, u], count
                if value == value:
                    centre = centre if centre == centre else value
                    value -= period * np.rint((value - centre) / period)
                    while place and ordered[place - 1] > value:
                        ordered[place] = ordered[place - 1]
                        place -= 1
                    ordered[place] = value
                    count += 1
        out[m] = ordered[count // 2] if count > 8 else NAN


@kernel
def vote(
    first: int, last: int, evidence: Evidence, own: np.ndarray, votes: np.ndarray, points: np.ndarray, out: np.ndarray
) -> None:
    """For each point, the phase whose order clearly leads on evidence and votes together, or NaN."""
    height, width = own.shape
    limit, finest = _PLAUSIBLE + f32(2 * len(evidence.ratios)), evidence.wrapped[np.argmax(evidence.ratios)]
    orders, counts = np.empty(26, np.float32), np.empty(26, np.float32)
    for m in range(first, last):
        y, x = points[0, m], points[1, m]
        base = finest[y, x]
        orders[0], counts[0] = turns(own[y, x] - base), 0
        found = int(orders[0] == orders[0])
        for v in range(max(y - 2, 0), min(y + 3, height)):
            for u in range(max(x - 2, 0), min(x + 3, width)):
                order, n = turns(votes[v, u] - base), 0
                if order == order:
                    while n < found and orders[n] != order:
                        n += 1
                    if n == found:
                        orders[n], counts[n], found = order, 0, found + 1
                    counts[n] += 1
        best = second = unseen = f32(-np.inf)
        out[m] = NAN
        for n in range(found):
            chi, rival = misfit(evidence, y, x, base + TURN * orders[n])
            score = _VOTE * counts[n] - chi / 2
            if score > best:
                best, second, unseen = score, best, -rival / 2
                out[m] = base + TURN * orders[n] if chi < limit and counts[n] >= 4 else NAN
            else:
                second = max(second, score)
        if best - max(second, unseen) < _CLEAR:
            out[m] = NAN
