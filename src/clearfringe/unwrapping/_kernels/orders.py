"""Climbing the ladder, and weighing each pixel's orders as `unwrapping.orders` describes."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.cells import CELL, spread_cells
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import NAN, PI, TURN, principal, turns


class Weights(NamedTuple):
    decisive: f32
    clear: f32
    vote: f32
    plausible: f32


class Evidence(NamedTuple):
    """The frequencies before denoising, so that each pixel speaks for itself alone."""

    wrapped: tuple[np.ndarray, ...]
    sigma: tuple[np.ndarray, ...]
    ratios: np.ndarray  # of each frequency to the finest
    floor: f32  # the variance by which they disagree beyond their noise
    spacing: f32
    slopes: np.ndarray  # of the finest phase, down and across each cell
    weights: Weights


@kernel
def climb(
    top: int,
    bottom: int,
    phases: tuple[np.ndarray, ...],
    weights: np.ndarray,
    gains: np.ndarray,
    span: tuple[f32, f32],
    own: np.ndarray,
) -> None:
    """Take `own` up the rungs, each snapped to the last times its gain, and wrap it into `span`: middle, length."""
    rung = np.empty(own.shape[1], np.float32)
    for y in range(top, bottom):
        row = own[y]
        for n in range(len(gains)):
            rung.fill(0)
            for k in range(len(phases)):
                phase, weight = phases[k][y], weights[n, k]
                for x in range(len(row) if weight else 0):
                    rung[x] += weight * phase[x]
            gain = gains[n]
            for x in range(len(row)):
                row[x] = rung[x] + TURN * turns(gain * row[x] - rung[x])
        for x in range(len(row)):
            row[x] -= span[1] * np.rint((row[x] - span[0]) / span[1])


@subroutine
def _add_frequency(phase: f32, wrapped: f32, sigma: f32, ratio: f32, floor: f32) -> tuple[f32, f32, f32, f32]:
    """Its shares of the sums from which `_judge` fits the position again, and its variance."""
    variance, gap = sigma * sigma + floor, principal(wrapped - ratio * phase)
    weight = f32(1) / variance
    return weight * gap * gap, weight * gap * ratio, weight * ratio * ratio, variance


@subroutine
def _judge(squares: f32, pull: f32, stiffness: f32, noisiest: f32, spacing: f32) -> tuple[f32, f32]:
    """The chi-square of an order, and the least that any other order could have."""
    own = abs(squares - pull * pull / stiffness)
    lead = spacing / np.sqrt(noisiest) - np.sqrt(own)
    return own, lead * lead if lead > 0 else f32(0)


@kernel
def keep_sure(top: int, bottom: int, evidence: Evidence, own: np.ndarray, clean: np.ndarray, sure: np.ndarray) -> None:
    """The `clean` phase with the order of `own`, where the pixel decides it and no neighbour differs. Else NaN."""
    height, width = own.shape
    limit, floor, spacing = evidence.weights.plausible + f32(2 * len(evidence.ratios)), evidence.floor, evidence.spacing
    sums, lead = np.empty((5, width), np.float32), f32(2) * evidence.weights.decisive
    down, across = np.empty(width + CELL, np.float32), np.empty(width + CELL, np.float32)
    squares, pull, stiffness, noisiest, allies = sums[0], sums[1], sums[2], sums[3], sums[4]
    for y in range(top, bottom):
        row, out, finest = own[y], sure[y], clean[y]
        sums.fill(0)
        for k in range(len(evidence.ratios)):
            wrapped, sigma, ratio = evidence.wrapped[k][y], evidence.sigma[k][y], evidence.ratios[k]
            for x in range(width):
                a, b, c, variance = _add_frequency(row[x], wrapped[x], sigma[x], ratio, floor)
                squares[x] += a
                pull[x] += b
                stiffness[x] += c
                noisiest[x] = variance if variance > noisiest[x] else noisiest[x]
        spread_cells(evidence.slopes[0, y // CELL], down)
        spread_cells(evidence.slopes[1, y // CELL], across)
        here, inner, rise, run = row[1:], allies[1:], down[1:], across[1:]
        for v in range(max(y - 1, 0), min(y + 2, height)):
            left, middle, right = own[v], own[v, 1:], own[v, 2:]
            for x in range(width - 2):
                due = here[x] + f32(v - y) * rise[x]
                inner[x] += (
                    _support(left[x] + run[x] - due) + _support(middle[x] - due) + _support(right[x] - run[x] - due)
                )
        for x in range(width):
            chi, rival = _judge(squares[x], pull[x], stiffness[x], noisiest[x], spacing)
            phase = finest[x] + TURN * turns(row[x] - finest[x])
            out[x] = phase if (allies[x] >= 5) & (chi < limit) & (rival - chi > lead) else NAN


@subroutine
def _support(gap: f32) -> f32:
    """One neighbour on another order outweighs all that agree, and a missing one has no say."""
    return f32(abs(gap) < PI) - f32(9) * f32(abs(gap) >= PI)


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
    first: int,
    last: int,
    evidence: Evidence,
    own: np.ndarray,
    clean: np.ndarray,
    votes: np.ndarray,
    points: np.ndarray,
    bounds: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each point, the `clean` phase with the order that clearly leads on evidence and votes together, or NaN.

    `bounds` (2, M) are the middle and the reach of what each point's phase can be.
    """
    height, width = own.shape
    limit = evidence.weights.plausible + f32(2 * len(evidence.ratios))
    orders, counts, around = np.empty(26, np.float32), np.empty(26, np.float32), np.empty((5, 5), np.float32)
    for m in range(first, last):
        y, x = points[0, m], points[1, m]
        base, down, across = (
            clean[y, x],
            evidence.slopes[0, y // CELL, x // CELL],
            evidence.slopes[1, y // CELL, x // CELL],
        )
        orders[0], counts[0] = turns(own[y, x] - base), 0
        found = int(orders[0] == orders[0])
        for v in range(5):
            for u in range(5):
                inside = 0 <= y + v - 2 < height and 0 <= x + u - 2 < width
                around[v, u] = votes[y + v - 2, x + u - 2] - f32(v - 2) * down - f32(u - 2) * across if inside else NAN
                order, n = turns(around[v, u] - base), 0
                if order == order:
                    while n < found and orders[n] != order:
                        n += 1
                    if n == found:
                        orders[n], counts[n], found = order, 0, found + 1
                    counts[n] += 1
        best = second = unseen = f32(-np.inf)
        phase = NAN
        for n in range(found):
            if not abs(base + TURN * orders[n] - bounds[0, m]) <= bounds[1, m]:
                continue
            chi, rival = _misfit(evidence, y, x, base + TURN * orders[n])
            score = evidence.weights.vote * counts[n] - chi / 2
            if score > best:
                best, second, unseen = score, best, -rival / 2
                phase = base + TURN * orders[n] if chi < limit else NAN
            else:
                second = max(second, score)
        out[m] = (
            phase if best - max(second, unseen) >= evidence.weights.clear and _fills_a_square(around, phase) else NAN
        )


@subroutine
def _misfit(evidence: Evidence, y: int, x: int, phase: f32) -> tuple[f32, f32]:
    squares = pull = stiffness = noisiest = f32(0)
    for k in range(len(evidence.ratios)):
        a, b, c, variance = _add_frequency(
            phase, evidence.wrapped[k][y, x], evidence.sigma[k][y, x], evidence.ratios[k], evidence.floor
        )
        if variance == variance:
            squares, pull, stiffness, noisiest = squares + a, pull + b, stiffness + c, max(noisiest, variance)
        else:
            noisiest = f32(np.inf)
    return _judge(squares, pull, stiffness, noisiest, evidence.spacing)


@subroutine
def _fills_a_square(around: np.ndarray, phase: f32) -> bool:
    """Whether one of the squares that hold the middle of these 5 x 5 values goes on from its phase."""
    for top in range(3):
        for left in range(3):
            centre, allies = around[top + 1, left + 1], f32(0)
            for v in range(top, top + 3):
                for u in range(left, left + 3):
                    allies += _support(around[v, u] - centre)
            if allies >= 5 and abs(centre - phase) < PI:
                return True
    return False
