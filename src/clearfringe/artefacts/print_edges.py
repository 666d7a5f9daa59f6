"""False relief at the edges of print.

A pixel gathers light from the lens's spot, a Gaussian of variance s². Where the brightness A changes within the spot,
the light's centroid lies `s² ∇ln A` toward the bright side, and the pixel reports the phase of that place:

    error = s² ∇φ · ∇ln A

The pull `∇φ · ∇ln A` is known, so regressing the phase on it gives s², which may drift with focus. Print that is truly
raised makes a step in the phase, where the pull is a peak. The two are orthogonal, and the step stays.
Where the edges are too few to give s², as around one small mark, the shift stays and is counted in sigma.

A is the background and not the modulation: blurred relief changes the modulation too, and would pass for print.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _print_edges
from clearfringe.artefacts.fields import TINY, Window, local_means, precision, square, usual
from clearfringe.artefacts.grid import Grid
from clearfringe.artefacts.witness import stated_noise
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.memory import empty_map
from clearfringe.results import Phasor

_ABOVE_NOISE = 3.0  # times the power that noise gives the pull: a cell with less has no edge
# The taps from A to the pull's gradient have squares that sum to 3.83. At a contrast of 0.7, the variance of ln A is a
# quarter of the phase's.
_WHITE_GAIN = 3.83 / 4
_SIGNIFICANT = 5.0  # standard errors of s² over the whole view
_LIKELY = 2.0  # standard errors, from which the shift is counted though not removed
_FEWEST_CELLS = 10  # with an edge, for that standard error to mean something
_DRIFT = Window((8, 8), margin=4)
_REACH = 3.0  # spot radii: no light comes from further away
_LEAST_DOUBT = 0.1  # of the shift: the formula is of first order, and leaves 6 to 12 % under spots of 0.7 to 1.3 pixels
_USUAL_SPOT_PX, _WIDEST_SPOT_PX = 0.8, 2.0  # a lens in good focus with the pixel's own width, and one well out of it
_CLEAR_PULL = 3.0  # times slope and noise of the phase: at any contrast, over four sigma of the pull's own noise


class PrintEdges(NamedTuple):
    wrapped: np.ndarray  # without the false relief, if the spot was measured
    spot_px: float  # s
    measured: bool
    left: np.ndarray  # one standard deviation of what may be left of it, in radians


def flatten_print(phasor: Phasor, grid: Grid) -> PrintEdges | None:
    """The phase without the shift, or None if the view shows none."""
    pulls = empty_map(grid.shape)
    in_bands(_print_edges.pull, grid.shape, phasor.background, grid.spans, grid.slope, grid.cell, pulls)
    own, weight, chance = _regress(phasor, pulls, grid)
    variance = float(np.sum(weight * own))
    error = float(np.linalg.norm(weight * (own - variance)))
    if np.sum(weight**2) > 1 / _FEWEST_CELLS:  # so few cells may speak for a wider spot, but cannot vouch for less
        return _counted(phasor, pulls, grid, float(np.clip(variance, _USUAL_SPOT_PX**2, _WIDEST_SPOT_PX**2)))
    if variance <= _SIGNIFICANT * error:
        return _counted(phasor, pulls, grid, variance) if variance > _LIKELY * error else None

    drift = local_means((own - f32(variance))[None, None], weight / np.mean(weight[weight > 0]), _DRIFT)
    change = _DRIFT.on_cells(drift.beyond(_DRIFT.margin)[0] / drift.power[0] * drift.mean[0, 0], own.shape)
    spot = np.maximum(f32(variance) + change, 0)
    # Each shift is as doubtful as the cells disagree on s² beyond their noise.
    spread = np.sum(weight * ((own - spot) ** 2 - chance))
    doubt = f32(np.clip(np.sqrt(max(spread, 0)) / variance, _LEAST_DOUBT, 1))
    fields, flatter = np.stack([spot, _REACH * np.sqrt(spot) * grid.steepness]), empty_map(grid.shape)
    in_bands(
        _print_edges.subtract_pull, grid.shape, phasor.wrapped, pulls, grid.spans, fields, grid.cell, doubt, flatter
    )
    return PrintEdges(flatter, float(np.sqrt(variance)), True, pulls)


def _counted(phasor: Phasor, pulls: np.ndarray, grid: Grid, variance: float) -> PrintEdges | None:
    """The phase as it is, with the whole shift under a spot of this variance as its error."""
    slope, spot = 2 * np.pi / grid.period, variance**0.5
    limits = f32(_CLEAR_PULL * slope), f32(variance), f32(_REACH * spot * slope)
    clear = in_bands(_print_edges.clear_shifts, grid.shape, pulls, stated_noise(phasor), phasor.flags, *limits)
    return PrintEdges(phasor.wrapped, spot, False, pulls) if any(clear) else None


def _regress(phasor: Phasor, pulls: np.ndarray, grid: Grid) -> tuple[np.ndarray, ...]:
    """Regress the phase's gradient p on the pull's, t. Returns each cell's s², weight and variance by chance."""
    sums, maps = grid.sums(5), (phasor.wrapped, pulls, stated_noise(phasor), grid.spans, grid.slope)
    in_bands(_print_edges.pull_products, grid.shape, *maps, grid.cell, sums, align=grid.cell)
    count, tt, tp, pp, from_noise = sums
    # Noise in t would make s² seem smaller. Most cells hold nothing else, unless the print is dense.
    from_noise *= square(grid.slope)
    from_noise *= min(usual(tt / (from_noise + TINY), count), _WHITE_GAIN)
    edges = np.where(tt > _ABOVE_NOISE * from_noise, tt - from_noise, f32(0))
    own, pixels = np.divide(tp, edges, out=np.zeros_like(tp), where=edges > 0), np.maximum(count, 1)
    unexplained = (pp - tp * tp / (tt + TINY)) / pixels  # large on a cliff, which then counts little
    weight = edges * precision(unexplained, count) / pixels
    return own, weight / (weight.sum() + TINY), unexplained / (edges + TINY)
