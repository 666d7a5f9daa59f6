"""Weighing fringe orders: by how well a pixel's own phases fit them, and by its neighbours' votes.

An order Φ has `χ² = Σ wrap(φ[k] - Φ · f[k] / f_finest)² / (σ[k]² + floor)`, once the position is fitted again. A pixel
keeps the order that it climbs to if no other could fit nearly as well. The others take their neighbours' votes too.
Neighbours that share an error would all vote for the same wrong order, so they vote only where they share little.

On a cliff the lens mixes two surfaces, and the mix can fit a third order well. So an order counts only where it fills
a square of 3 × 3 pixels along the local slope, but for gaps.
"""

from itertools import pairwise

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.arrays import sparse
from clearfringe.numerics.cells import CELL
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.memory import copied_map, empty_map
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import NAN, snap
from clearfringe.results import Budget, CaptureError, Cause, Frequencies, Phases
from clearfringe.unwrapping._kernels import orders as kernels
from clearfringe.unwrapping.gray_code import Window
from clearfringe.unwrapping.ladder import Ladder
from clearfringe.unwrapping.origin import misfits

# Evidence is the logarithm of a likelihood ratio.
_WEIGHTS = kernels.Weights(
    decisive=f32(12),  # for an order that the pixel settles alone
    clear=f32(6),  # for one that it settles with its neighbours
    vote=f32(0.8),  # of each of the 25 pixels around
    plausible=f32(24),  # the largest chi-square, and two more for each frequency
)
_MEDIAN_GAIN = 3.5  # by which the median of 25 pixels lowers their noise
_SMALLEST_PATCH = 20  # pixels; a smaller one on its own is a glint, or fits by chance
_LEAST_KEPT = 0.2
_NEVER = 1e9  # radians after which a phase repeats


def settle_orders(
    ladder: Ladder,
    fringes: tuple[float, ...],
    footing: np.ndarray,
    window: Window,
    frequencies: Frequencies,
    finest: np.ndarray,
) -> np.ndarray:
    """The `finest` phase with its order or NaN, from a `footing` near the lowest rung's, and a window around it."""
    raw, quiet, ratios = frequencies.raw, frequencies.quiet, np.array(fringes, f32) / f32(max(fringes))
    # With nothing else to go by, the pattern's end is followed by its start.
    repeat = 2 * np.pi * ladder.gain if np.isscalar(window.centre) else _NEVER
    span = (ladder.gain * float(np.mean(window.centre)), repeat) if ladder.periodic and repeat < _NEVER else (0, _NEVER)
    own = climb(ladder, footing, raw.wrapped, span)
    floor = _floor(ladder, ratios, sparse(own), raw.mapped(sparse))
    evidence = kernels.Evidence(raw.wrapped, raw.sigma, ratios, floor, f32(ladder.spacing), _slopes(own), _WEIGHTS)
    phase = empty_map(own.shape)
    in_bands(kernels.keep_sure, own.shape, evidence, own, finest, phase)

    points = np.array(np.divmod(np.flatnonzero(np.isnan(phase) & np.isfinite(finest)), own.shape[1]))
    raw, quiet = (phases.mapped(lambda plane: plane[*points]) for phases in (raw, quiet))
    pooled = [_pooled(budget, points.shape[1]) for budget in raw.budgets]
    safe = ladder.worst_climb(np.minimum(pooled, np.square(quiet.sigma)) + floor) < 1
    guide = _guide(ladder, footing[*points], repeat, phase, points, quiet.wrapped)
    phase[*points], settled = np.where(safe, guide, NAN), np.empty_like(guide)
    bounds = np.array([ladder.gain * np.broadcast_to(part, own.shape)[*points] for part in window], f32)
    in_bands(kernels.vote, (len(settled), 25), evidence, own, finest, phase, points, bounds, settled)
    phase[*points] = settled
    if np.isnan(sparse(phase)).mean() > 0.02:  # else there is no room for specks, and the search is slow
        _, patches, figures, _ = cv2.connectedComponentsWithStats(np.isfinite(phase).view(np.uint8), connectivity=4)
        phase[(figures[:, cv2.CC_STAT_AREA] < _SMALLEST_PATCH).take(patches.astype(np.int32, copy=False))] = NAN
    return phase


def climb(
    ladder: Ladder, footing: np.ndarray, phases: tuple[np.ndarray, ...], span: tuple[float, float] = (0, _NEVER)
) -> np.ndarray:
    """Each pixel's own way up the rungs, to the finest phase. That is wrapped into `span`: a middle and a length."""
    own, counts = copied_map(footing, footing.shape), np.array([rung.fringes for rung in ladder.rungs])
    weights, gains = np.array([rung.weights for rung in ladder.rungs], f32), np.append(1, counts[1:] / counts[:-1])
    in_bands(kernels.climb, own.shape, phases, weights, gains.astype(f32), (f32(span[0]), f32(span[1])), own)
    return own


def require_most(kept: np.ndarray, measured: np.ndarray) -> None:
    if np.count_nonzero(kept) < _LEAST_KEPT * np.count_nonzero(measured):
        raise CaptureError(
            "The fringe order is in doubt nearly everywhere. Check the sequence, and if it is right, "
            "use more light, more steps or frequencies that lie closer together.",
            Cause.ORDER_IN_DOUBT,
        )


def _floor(ladder: Ladder, ratios: np.ndarray, own: np.ndarray, phases: Phases) -> f32:
    """The variance by which the frequencies disagree beyond their noise, as gamma and stray light make them."""
    # The median of a chi-square is about its degrees of freedom less 0.6, and sigma may be a tenth too low.
    variances = misfits(ratios, own, np.reshape(phases.wrapped, (len(ratios), -1))) / (len(ratios) - 1.6)
    excesses = variances - 1.2 * np.mean(np.square(phases.sigma), axis=0).ravel()
    excesses = excesses[np.isfinite(excesses)]
    excess = median(excesses) if len(ratios) > 1 and len(excesses) > 20 else 0.0
    if excess > (ladder.spacing / 7) ** 2:
        raise CaptureError(
            f"The frequencies disagree by {np.sqrt(excess):.2g} rad, too much to count fringes. Check their order and "
            "counts, and declare the steps if the first is not 0 or they run backward.",
            Cause.SEQUENCE_CONTRADICTED,
        )
    return f32(max(excess, (ladder.spacing / 20) ** 2))


def _pooled(budget: Budget, count: int) -> np.ndarray:
    """The variance in the median of 5 × 5 pixels. Each term keeps a share that is its mean correlation among them."""
    apart, variance = np.subtract.outer(range(5), range(5)), np.zeros(count, f32)
    for term in budget:
        shared = np.mean(np.exp(-0.5 * (apart / term.correlation_px) ** 2)) ** 2 if term.correlation_px else 0
        variance += f32(max(shared, _MEDIAN_GAIN**-2)) * np.square(term.size, dtype=f32)
    return variance


def _slopes(own: np.ndarray) -> np.ndarray:
    """The phase's slope down and across each cell (2, H / 4, W / 4), as a median that cliffs and wrong orders spare."""
    slopes = np.zeros((2, *own[::CELL, ::CELL].shape), f32)
    for slope, ahead in zip(slopes, (own[1::CELL, ::CELL], own[::CELL, 1::CELL]), strict=True):
        rows, columns = ahead.shape
        rises = ahead - own[::CELL, ::CELL][:rows, :columns]
        sample = sparse(rises)[np.isfinite(sparse(rises))]
        slope[:] = usual = median(np.append(sample, 0))
        slope[:rows, :columns] = np.where(abs(rises) < 2 * np.pi, rises, usual)
        slope[:] = cv2.medianBlur(slope, 5)
    return slopes


def _guide(
    ladder: Ladder,
    start: np.ndarray,
    repeat: float,
    sure: np.ndarray,
    points: np.ndarray,
    phases: tuple[np.ndarray, ...],
) -> np.ndarray:
    """A climb at the points that are not sure, with a median before each rung. `sure` is its scratch there."""
    count = ladder.rungs[-1].fringes
    guide, middle = snap(ladder.foot.phase(phases), start), np.empty(points.shape[1], f32)
    for below, above in pairwise(ladder.rungs):
        sure[*points] = guide * (count / below.fringes)
        in_bands(kernels.local_medians, (len(middle), 25), sure, points, f32(repeat), middle)
        guide = snap(above.phase(phases), middle * (above.fringes / count))
    return guide
