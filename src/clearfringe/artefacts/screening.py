"""A look at a sample of the pixels, so that a faultless capture costs next to nothing."""

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _print_edges
from clearfringe.artefacts.witness import stated_noise
from clearfringe.numerics.cells import CELL
from clearfringe.numerics.kernels import in_bands
from clearfringe.results import Phasor

_TRIPLETS = 10  # of cells along each axis, which gives 600 second differences
_LAGS = (4, 9, 20, 6, 13, 30)  # pixels between the cells of a triplet: ripple of any period shows at one of them
_STRUCTURED = 1.3  # times the power that white noise gives those differences: five standard errors
_POINTS = 6000
_STANDS_OUT = 6.0  # sigma
_FEWEST = 3  # points that stand out, since one may be an impulse
_EDGE = 0.1  # change of log brightness between points: under a spot of one pixel, less shifts the phase by nothing


def contrast_has_structure(phasor: Phasor) -> bool:
    """Whether the log contrast holds more than white noise of the stated size, all over the view or in one place."""
    noise, some = stated_noise(phasor), points(phasor.flags.shape, _POINTS)
    rows, columns = (_triplets(size) for size in noise.shape)
    sites = rows[:, None] * noise.shape[1] + columns
    length, level, spread = (plane.take(sites) for plane in (phasor.modulation, phasor.background, noise))
    cells, variance = _by_cell(np.log(length / level)), _by_cell(np.square(spread)).mean(axis=0)

    # Both are 1 for white noise of the stated size: the variance within cells, and that of their second differences.
    within, means = cells.var(axis=0, ddof=1) / variance, cells.mean(axis=0)
    bends = [np.diff(means, 2, axis) ** 2 * CELL**2 / (2 * variance.sum(axis, keepdims=True)) for axis in (1, 3)]
    between = np.concatenate(bends, axis=None)
    within, between = within[np.isfinite(within)], between[np.isfinite(between)]
    if len(between) < _TRIPLETS:
        return True  # the measured pixels are too few for a sample, and so cost little
    as_stated = 0.6 < within.mean() < 1.6  # the background's noise adds or takes up to half
    if not as_stated or between.mean() > _STRUCTURED * within.mean():
        return True
    return _jumps(phasor.modulation[some] / phasor.background[some], noise[some], 0)


def brightness_has_edges(phasor: Phasor) -> bool:
    """Soft edges show on the lattice. A small mark falls between its points, so every other row is searched too.

    The background's relative noise is less than the phase's, at any contrast.
    """
    some, noise = points(phasor.flags.shape, _POINTS), stated_noise(phasor)
    if _jumps(phasor.background[some], noise[some], _EDGE):
        return True
    arguments = phasor.background, noise, phasor.flags, f32(_EDGE), f32(_STANDS_OUT)
    return any(in_bands(_print_edges.has_sharp_edge, noise.shape, *arguments, align=2, least=250_000))


def _by_cell(pixels: np.ndarray) -> np.ndarray:
    """The axes become: pixel of the cell, triplet down, cell in it, triplet across, cell in it."""
    cells = pixels.reshape(_TRIPLETS, 3, CELL, _TRIPLETS, 3, CELL).transpose(2, 5, 0, 1, 3, 4)
    return cells.reshape(CELL**2, *cells.shape[2:])


def _triplets(size: int) -> np.ndarray:
    """The pixels of triplets of cells that are spread along an axis, from one end to the other."""
    lags = np.minimum(np.resize(_LAGS, _TRIPLETS), (size - CELL) // 2)
    starts = (size - CELL - 2 * lags) * np.arange(_TRIPLETS) // (_TRIPLETS - 1)
    return (starts[:, None, None] + lags[:, None, None] * np.arange(3)[:, None] + np.arange(CELL)).ravel()


def points(shape: tuple[int, ...], count: int) -> tuple[slice, slice]:
    """A lattice of about this many pixels, which are no neighbours."""
    stride = max(int(np.sqrt(shape[0] * shape[1] / count)), 3)
    return np.s_[::stride, ::stride]


def _jumps(values: np.ndarray, noise: np.ndarray, least: float) -> bool:
    """Whether the logarithm jumps between neighbouring points, by `least` and far beyond the noise."""
    levels, variances = np.log(values), np.square(noise)
    count = 0
    for level, variance in ((levels, variances), (levels.T, variances.T)):
        bar = np.maximum(_STANDS_OUT**2 * (variance[1:] + variance[:-1]), least**2)
        count += int(np.count_nonzero(np.square(level[1:] - level[:-1]) > bar))
    return count > 4 * _FEWEST  # a point has four neighbours
