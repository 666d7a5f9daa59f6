"""Smooth fields, fitted to what each cell of the view has seen, and kept only as far as the evidence goes.

A complex field is two planes, its real and its imaginary part.
"""

from functools import cache
from math import prod
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _fields
from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.ranks import median

TINY = f32(1e-20)
_WIDTHS = 1.0, 0.5**0.5, 1.5  # times a window's: of its mean, of its square, and of the evidence for the mean

_convolved = kernel(_fields.convolved)


class Window(NamedTuple):
    """Cells are pooled in blocks, and those are blurred. Both go down, then across."""

    block: tuple[int, int]  # in cells
    margin: float  # how many times the power of chance a mean must have
    width: tuple[float, float] = (1.3, 1.3)  # in blocks

    def add_on_cells(self, blocks: np.ndarray, cells: np.ndarray, gains: np.ndarray | None = None) -> np.ndarray:
        """The planes of `cells`, with those of `blocks` interpolated and added in place, times each cell's gain."""
        gains = np.ones(cells.shape[-2:], f32) if gains is None else gains
        _fields.add_enlarged(_planes(blocks), *self.block, gains, _planes(cells))
        return cells

    def on_cells(self, blocks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Planes of blocks (..., rows, columns), interpolated to cells of this shape."""
        return self.add_on_cells(blocks, np.zeros((*blocks.shape[:-2], *shape), f32))


class LocalMeans(NamedTuple):
    """Of several fields, on a window's blocks."""

    mean: np.ndarray  # (fields, parts, rows, columns)
    power: np.ndarray  # (fields, rows, columns): of the mean, over the windows around
    chance: np.ndarray  # the power that the scatter of the blocks alone would give it

    def beyond(self, times: float) -> np.ndarray:
        """The power that is left above this many times chance."""
        return np.maximum(self.power - f32(times) * self.chance, 0)


def local_means(fields: np.ndarray, weights: np.ndarray, window: Window) -> LocalMeans:
    """Weighted means of fields (fields, parts, *cells) in a window around each block, with the evidence for them.

    A good cell has a weight of about 1. A mean's variance is White's sandwich estimate, `Σ w² |x - mean|² / (Σ w)²`.
    That takes the scatter as it finds it, be it from noise, relief or print, and so needs no model of it.
    """
    taps = tuple((_gaussian(times * window.width[0]), _gaussian(times * window.width[1])) for times in _WIDTHS)
    pooled = _fields.pooled(weights, _planes(fields), *window.block)
    mean, power, chance = _fields.local_means(pooled, len(fields), taps, f32(4 * np.pi * prod(window.width)))
    return LocalMeans(mean.reshape(*fields.shape[:2], *mean.shape[1:]), power, chance)


def vouched_fields(
    seen: np.ndarray, weights: np.ndarray, window: Window, expected: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Wiener's estimate, on the window's blocks, of artefacts' amplitudes in the phase, and last in the log contrast.

    `seen` (fields, 2, *cells) has them in that order. Relief can resemble an artefact, but it only turns the phasor. So
    the phase gets no more than the contrast vouches for, or than the amplitude that is `expected` on other grounds.

    Also returns the variance of the error that the contrast will no longer show. With the gains g in the phase and h in
    the contrast, it is `(h - g)² · artefact + g² · relief` in powers: the artefact that stays, and the relief that
    goes. Relief is what scatters in the phase alone.
    """
    means = local_means(seen, weights, window)
    return means.mean, _fields.keep_vouched(*means, f32(window.margin), f32(expected**2))


def blur(cells: np.ndarray, down: float, across: float | None = None) -> np.ndarray:
    """Of each plane, with nothing beyond the border, so that a ratio of two blurs is a mean of what is there."""
    return _convolved(_planes(cells), _gaussian(down), _gaussian(across or down)).reshape(cells.shape)


def _planes(cells: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(cells).reshape(-1, *cells.shape[-2:])


@cache
def _gaussian(width: float) -> np.ndarray:
    """Its taps from the middle to three widths out, filled up as the kernel needs them."""
    reach = round(3 * width)
    taps = np.asarray(cv2.getGaussianKernel(2 * reach + 1, width), f32)[reach:, 0]
    return np.pad(taps, (0, -reach % 3))


def square(fields: np.ndarray) -> np.ndarray:
    """The squared length of fields (..., parts, rows, columns)."""
    return np.einsum("...pyx,...pyx->...yx", fields, fields)


def precision(scatter: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Each cell's weight: its pixels over their scatter, and 1 for a full one with up to the usual scatter or so."""
    return count / max(count.max(), 1) / np.maximum(scatter / f32(1.5 * usual(scatter, count)), 1)


def usual(values: np.ndarray, count: np.ndarray) -> float:
    """The median of values above zero, over the cells that are at least half full."""
    return median(values[count >= count.max() / 2][:: 1 + count.size // 2000]) + 1e-12
