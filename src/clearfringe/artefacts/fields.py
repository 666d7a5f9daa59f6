"""Smooth fields, fitted to what each cell of the view has seen, and kept only as far as the evidence goes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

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


class LocalMean(NamedTuple):
    """On a window's blocks."""

    mean: np.ndarray
    power: np.ndarray  # of the mean, over the windows around
    chance: np.ndarray  # the power that the scatter of the blocks alone would give it

    def beyond(self, times: float) -> np.ndarray:
        """The power that is left above this many times chance."""
        return np.maximum(self.power - f32(times) * self.chance, 0)


class Pooling:
    """Weighted means in a window around each block, with the evidence for them.

    A mean's variance is White's sandwich estimate, `Σ w² |x - mean|² / (Σ w)²`. That takes the scatter as it finds it,
    be it from noise, relief or print, and so needs no model of it.
    """

    def __init__(self, weights: np.ndarray, window: Window) -> None:
        """A good cell has a weight of about 1."""
        self._weights, self._window = weights, window
        self._pooled = _pooled(weights, window.block)
        self._total = window.blur(self._pooled) + _RIDGE
        self._around = window.blur(self._total, _AROUND)
        # Where a few blocks have all the weight, the mean follows them, and their scatter about it says little.
        leverage = self._squared_window(np.square(self._pooled)) / np.square(self._total)
        self._freedom = np.maximum(1 - 3 * leverage, f32(1e-3))

    def mean(self, values: np.ndarray) -> LocalMean:
        """Of real or complex values, one a cell."""
        window, total = self._window, self._total
        weighted = _pooled(self._weights * values, window.block)
        mean = window.blur(weighted) * (1 / total)
        scatter = self._squared_window(square(weighted - self._pooled * mean)) / self._freedom
        power, chance = (window.blur(plane, _AROUND) for plane in (square(mean) * total, scatter / total))
        return LocalMean(mean, power / self._around + TINY, chance / self._around)

    def _squared_window(self, blocks: np.ndarray) -> np.ndarray:
        """Their sum under the square of the window, which is a narrower Gaussian."""
        down, across = self._window.width
        return self._window.blur(blocks, 0.5**0.5) / f32(4 * np.pi * down * across)

    def on_cells(self, blocks: np.ndarray) -> np.ndarray:
        (down, across), (rows, columns) = self._window.block, self._weights.shape
        return _complex_too(cv2.resize, blocks, None, fx=across, fy=down)[:rows, :columns]


def vouched_field(
    seen: np.ndarray, weights: np.ndarray, window: Window, expected: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Wiener's estimate of an artefact's amplitude in the phase and in the log contrast, from `seen` (2, cells).

    Relief can resemble an artefact, but it only turns the phasor. So the phase gets no more than the contrast vouches
    for, or than the amplitude that is `expected` on other grounds.

    Also returns the variance of the error that the contrast will no longer show. With the gains g in the phase and h in
    the contrast, it is `(h - g)² · artefact + g² · relief` in powers: the artefact that stays, and the relief that
    goes. Relief is what scatters in the phase alone.
    """
    pooling = Pooling(weights, window)
    witness = pooling.mean(seen[1])
    vouched = np.maximum(_VOUCHED * witness.beyond(window.margin - _LENIENT), expected**2)
    if not vouched.any():
        return np.zeros_like(seen), np.zeros_like(weights)
    phase, witness_gain = pooling.mean(seen[0]), witness.beyond(window.margin) / witness.power
    gain = np.minimum(phase.beyond(window.margin), vouched) / phase.power
    amplitudes = gain * phase.mean, witness_gain * witness.mean
    artefact = np.clip(phase.power - witness.chance, 0, _USUAL_RATIO * witness.power)
    relief = np.maximum(phase.chance - witness.chance, 0)
    left = np.square(np.maximum(witness_gain - gain, 0)) * artefact + np.square(gain) * relief
    return np.stack([pooling.on_cells(field) for field in amplitudes]), pooling.on_cells(left)


def _pooled(cells: np.ndarray, block: tuple[int, int]) -> np.ndarray:
    if block == (1, 1):
        return cells
    rows, columns = (-(-size // side) for size, side in zip(cells.shape, block, strict=True))
    padded = np.zeros((rows * block[0], columns * block[1]), cells.dtype)
    padded[: cells.shape[0], : cells.shape[1]] = cells
    return _complex_too(cv2.resize, padded, (columns, rows), interpolation=cv2.INTER_AREA)


def blur(cells: np.ndarray, down: float, across: float | None = None) -> np.ndarray:
    """With nothing beyond the border, so that a ratio of two blurs is a mean of what is there."""
    across = across or down
    size = 2 * round(3 * across) + 1, 2 * round(3 * down) + 1
    return _complex_too(cv2.GaussianBlur, cells, size, across, sigmaY=down, borderType=cv2.BORDER_CONSTANT)


def square(values: np.ndarray) -> np.ndarray:
    return values.real**2 + values.imag**2


def _complex_too(function: Callable[..., np.ndarray], image: np.ndarray, *arguments: Any, **options: Any) -> np.ndarray:
    """OpenCV takes a complex image as two channels."""
    result = function(np.ascontiguousarray(image)[..., None].view(f32), *arguments, **options)
    return result.view(image.dtype).reshape(result.shape[:2])


def precision(scatter: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Each cell's weight: its pixels over their scatter, and 1 for a full one with up to the usual scatter or so."""
    return count / max(count.max(), 1) / np.maximum(scatter / f32(1.5 * usual(scatter, count)), 1)


def usual(values: np.ndarray, count: np.ndarray) -> float:
    """The median of values above zero, over the cells that are at least half full."""
    return median(values[count >= count.max() / 2][:: 1 + count.size // 2000]) + 1e-12
