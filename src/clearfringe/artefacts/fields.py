"""Smooth fields, fitted to what each cell of the view has seen, and kept only as far as the evidence goes.

A complex field is two planes, its real and its imaginary part.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _fields
from clearfringe.numerics.ranks import median

_RIDGE = f32(0.005)  # of a good cell's weight: where a window holds less, its mean shrinks to zero
_AROUND = 1.5  # times a window's width: the evidence for its mean is gathered this widely
_VOUCHED = 3.0**2  # power in the phase for each in the contrast: two causes can add in one and cancel in the other
_USUAL_RATIO = 1.7  # of those powers: a wrong gain at the contrast V gives 1 / (1 - V² / 2)², and V is about 0.7
_LENIENT = 1.5  # the witness need beat chance by this many times less, since the phase has done so too
TINY = f32(1e-20)


class Window(NamedTuple):
    """Cells are pooled in blocks, and those are blurred. Both go down, then across."""

    block: tuple[int, int]  # in cells
    margin: float  # how many times the power of chance a mean must have
    width: tuple[float, float] = (1.3, 1.3)  # in blocks

    def blur(self, blocks: np.ndarray, times: float = 1.0) -> np.ndarray:
        return blur(blocks, times * self.width[0], times * self.width[1])

    def on_cells(self, blocks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Planes of blocks (..., rows, columns), interpolated to cells of this shape."""
        if self.block == (1, 1):
            return blocks
        rows, columns = np.multiply(blocks.shape[-2:], self.block).tolist()
        cells = np.empty((*blocks.shape[:-2], rows, columns), f32)
        for plane, larger in zip(blocks.reshape(-1, *blocks.shape[-2:]), cells.reshape(-1, rows, columns), strict=True):
            cv2.resize(plane, (columns, rows), larger)
        return cells[..., : shape[0], : shape[1]]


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
    pooled = _fields.pooled(weights, np.ascontiguousarray(fields).reshape(-1, *weights.shape), *window.block)
    sums, shape = window.blur(pooled), (*fields.shape[:2], *pooled.shape[1:])
    total = sums[:1] + _RIDGE
    mean = sums[1:].reshape(shape) / total
    squares = np.concatenate([np.square(pooled[:1]), square(pooled[1:].reshape(shape) - pooled[0] * mean)])
    # The square of the window is a narrower Gaussian.
    squares = window.blur(squares, 0.5**0.5) / (f32(4 * np.pi * window.width[0] * window.width[1]) * total)
    # Where a few blocks have all the weight, the mean follows them, and their scatter about it says little.
    freedom = np.maximum(1 - 3 * squares[0] / total, f32(1e-3))
    around = window.blur(np.concatenate([total, square(mean) * total, squares[1:] / freedom]), _AROUND)
    power, chance = around[1:].reshape(2, len(fields), *shape[2:]) / around[0]
    return LocalMeans(mean, power + TINY, chance)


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
    phase, witness = LocalMeans(*(part[:-1] for part in means)), LocalMeans(*(part[-1] for part in means))
    kept = means.beyond(window.margin)
    vouched = np.maximum(_VOUCHED * witness.beyond(window.margin - _LENIENT), expected**2)
    kept[:-1] = np.minimum(kept[:-1], vouched)
    gains = kept / means.power
    artefact = np.minimum(np.maximum(phase.power - witness.chance, 0), _USUAL_RATIO * witness.power)
    relief = np.maximum(phase.chance - witness.chance, 0)
    left = np.square(np.maximum(gains[-1] - gains[:-1], 0)) * artefact + np.square(gains[:-1]) * relief
    return gains[:, None] * means.mean, left


def blur(cells: np.ndarray, down: float, across: float | None = None) -> np.ndarray:
    """Of each plane, with nothing beyond the border, so that a ratio of two blurs is a mean of what is there."""
    planes = np.ascontiguousarray(cells).reshape(-1, *cells.shape[-2:])
    return _fields.convolved(planes, _gaussian(down), _gaussian(across or down)).reshape(cells.shape)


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
