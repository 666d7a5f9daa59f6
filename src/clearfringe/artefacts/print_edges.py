"""False relief at the edges of print.

A pixel gathers light from the lens's spot, a Gaussian of variance s². Where the brightness changes within the spot, the
light's centroid lies `s² ∇ln B` toward the bright side, and the pixel reports the phase of that place:

    error = s² ∇φ · ∇ln B  +  (s² ∇φ · ∇)³ ln B / 3

The second term, which is taken along each axis alone, matters only under dense fringes. The pull `∇φ · ∇ln B` is
known, so regressing the phase on it gives s², which may drift with focus. Print that is truly raised makes a step in
the phase, where the pull is a peak. The two are orthogonal, and the step stays.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _print_edges
from clearfringe.artefacts.fields import TINY, Pooling, Window, precision, usual
from clearfringe.artefacts.grid import Grid
from clearfringe.artefacts.witness import stated_noise
from clearfringe.numerics.kernels import in_bands
from clearfringe.results import Phasor

_ABOVE_NOISE = 3.0  # times the power that noise gives the pull: a cell with less has no edge
_WHITE_GAIN = 3.83  # the summed squares of the taps that make the pull's gradient from the modulation
_SIGNIFICANT = 5.0  # standard errors of s² over the whole view
_FEWEST_CELLS = 10  # with an edge, for that standard error to mean something
_ROUNDS, _NEGLIGIBLE = 3, 0.02  # the cubic term needs s², so the fit is repeated until its factor settles
_DRIFT = Window((8, 8), margin=4)
_REACH = 3.0  # spot radii: no light comes from further away
_LEAST_DOUBT = 0.1  # of the shift: no real spot is a Gaussian, and the series is cut short


class PrintEdges(NamedTuple):
    wrapped: np.ndarray  # without the false relief
    spot_px: float  # s
    left: np.ndarray  # one standard deviation of what may be left of it, in radians


class _Cells(NamedTuple):
    own: np.ndarray  # each one's estimate of s²
    weight: np.ndarray  # these add up to 1
    chance: np.ndarray  # the variance that noise gives that estimate
    pulled: np.ndarray  # whether the pull there is more than noise


def flatten_print(phasor: Phasor, grid: Grid) -> PrintEdges | None:
    """The phase without the shift, or None if the view shows none."""
    wrapped, pulls, variance = phasor.wrapped, np.empty_like(phasor.wrapped), 0.0
    for _ in range(_ROUNDS):
        guess = variance
        own, weight, chance, pulled = _regress(phasor, grid, guess, pulls)
        variance = float(np.sum(weight * own))
        error = float(np.linalg.norm(weight * (own - variance)))
        if variance <= _SIGNIFICANT * error or np.sum(weight**2) > 1 / _FEWEST_CELLS:
            return None
        if (variance**2 - guess**2) * (2 * np.pi / grid.period) ** 2 / 3 < _NEGLIGIBLE:
            break

    pooling = Pooling(weight / np.mean(weight[weight > 0]), _DRIFT)
    drift = pooling.mean(own - f32(variance))
    spot = np.maximum(f32(variance) + pooling.on_cells(drift.beyond(_DRIFT.margin) / drift.power * drift.mean), 0)
    spread = np.sum(weight * ((own - spot) ** 2 - chance))
    doubt = np.clip(np.sqrt(max(spread, 0)) / variance, _LEAST_DOUBT, 1)

    spot *= cv2.dilate(pulled.view(np.uint8), np.ones((3, 3), np.uint8))  # elsewhere it would only add noise
    fields, flatter = np.stack([spot, _REACH * np.sqrt(spot) * np.hypot(*grid.slope)]), np.empty_like(wrapped)
    in_bands(_print_edges.subtract_pull, grid.shape, wrapped, pulls, grid.widened(fields), grid.cell, flatter)
    pulls *= f32(doubt)
    return PrintEdges(flatter, float(np.sqrt(variance)), pulls)


def _regress(phasor: Phasor, grid: Grid, variance: float, pulls: np.ndarray) -> _Cells:
    """Fill in the `pulls`, and regress the phase's gradient p on their gradient t in each cell."""
    wrapped, modulation, noise = phasor.wrapped, phasor.modulation, stated_noise(phasor)
    slope, sums = grid.widened(grid.slope), grid.sums(6)
    in_bands(_print_edges.pull, grid.shape, modulation, slope, f32(variance), grid.cell, pulls)
    in_bands(_print_edges.pull_products, grid.shape, wrapped, pulls, noise, slope, grid.cell, sums, align=grid.cell)
    count, tt, tp, pp, squares, from_noise = sums
    from_noise *= np.sum(np.square(grid.slope), axis=0)
    # Noise in t would make s² seem smaller. Where neighbours share it, there is less than white noise gives.
    in_t = from_noise * f32(min(usual(tt / (from_noise + TINY), count), _WHITE_GAIN))
    edges = np.where(tt > _ABOVE_NOISE * in_t, tt - in_t, f32(0))
    own, pixels = np.divide(tp, edges, out=np.zeros_like(tp), where=edges > 0), np.maximum(count, 1)
    unexplained = (pp - tp * tp / (tt + TINY)) / pixels  # large on a cliff, which then counts little
    weight = edges * precision(unexplained, count) / pixels
    pulled = squares > (1 + 8 / np.sqrt(pixels)) * from_noise  # about five standard errors
    return _Cells(own, weight / (weight.sum() + TINY), unexplained / (edges + TINY), pulled)
