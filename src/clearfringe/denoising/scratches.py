"""Scratches, which are too thin to stand out of a round mean, and too faint to stand out of single pixels."""

from functools import cache

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising._guard import strongest_lines
from clearfringe.denoising.odds import Pixels, probability, standing_out
from clearfringe.numerics.kernels import in_bands

_REACH = 12  # pixels to each side
_DIRECTIONS = 24  # a scratch between two of them strays from either by less than a pixel
_SEED = 2.7  # sigma: a scratch that can be found has such a pixel within the reach, and noise has one in 140
_SCRATCH = 5.5  # T, as in `odds`: noise alone makes one in ten megapixels
_UNLIKELY = 0.01


def find_scratches(
    sigmas: np.ndarray, correlation: float, streaked_share: float, among: np.ndarray | bool = True
) -> tuple[Pixels, np.ndarray]:
    """The pixels of straight lines along which a map adds up to more than its noise can, and their probability.

    The map is in units of that noise. Lines are tried only through those pixels `among` that stand out a little.
    """
    rows, columns = standing_out(sigmas, _SEED, among)
    offsets, apart = _lines(), _squared_distances()
    # The variance of a sum is the sum of the correlations between its pixels. Streaks are alike along a whole line.
    variances = (correlation ** np.arange(apart.max() + 1) + streaked_share)[apart].sum(axis=(1, 2)).astype(f32)

    line, squared_sigmas = np.zeros(len(rows), np.int64), np.zeros(len(rows), f32)
    arguments = sigmas, rows, columns, offsets, _REACH, variances, line, squared_sigmas
    in_bands(strongest_lines, (len(rows), offsets.size), *arguments)
    real = probability(squared_sigmas, _SCRATCH)
    found = real > _UNLIKELY
    on_lines = (np.column_stack([rows, columns])[found, None] + offsets[line[found]]).reshape(-1, 2)
    return tuple(on_lines.clip(0, np.array(sigmas.shape) - 1).T), np.repeat(real[found], offsets.shape[1])


@cache
def _lines() -> np.ndarray:
    """The offsets (directions, pixels, 2) of lines through a pixel, with one pixel in each row or column."""
    angles = np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS
    steps = np.column_stack([np.sin(angles), np.cos(angles)])
    steps /= abs(steps).max(axis=1, keepdims=True)
    return np.rint(steps[:, None] * np.arange(-_REACH, _REACH + 1)[:, None]).astype(np.int64)


@cache
def _squared_distances() -> np.ndarray:
    """Between the pixels of each line, as (directions, pixels, pixels)."""
    return np.square(_lines()[:, :, None] - _lines()[:, None]).sum(axis=-1)
