"""Smooth fields, fitted to what each cell of the view has seen, and kept only as far as the evidence goes."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.ranks import median

_RIDGE = 0.003  # of the best block's weight: where a window holds less, its mean shrinks to zero
_AROUND = 1.5  # times a window's width: the evidence for its mean is gathered this widely
_VOUCHED = 3.0**2  # power in the phase for each in the contrast: two causes can add in one and cancel in the other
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


def vouched_field(
    seen: np.ndarray, weights: np.ndarray, windows: Iterable[tuple[Window, np.ndarray | float]]
) -> np.ndarray:
    """Wiener's estimate of an artefact's amplitude in the phase and in the log contrast, from `seen` (2, cells).

    Each window works on what the ones before have left, and counts as far as the trust that comes with it. Relief can
    resemble an artefact, but it only turns the phasor. So the phase gets no more than the contrast vouches for.
    """
    field, weights = np.zeros_like(seen), weights / f32(weights.max() + TINY)
    for window, trust in windows:
        witness = local_mean(seen[1] - field[1], weights, window)
        vouched = _VOUCHED * witness.beyond(window.margin - _LENIENT)
        if not vouched.any():
            continue
        phase = local_mean(seen[0] - field[0], weights, window)
        kept = np.minimum(phase.beyond(window.margin), vouched), witness.beyond(window.margin)
        for plane, side, power in zip(field, (phase, witness), kept, strict=True):
            plane += trust * on_cells(power / side.power * side.mean, window, weights.shape)
    return field


def local_mean(values: np.ndarray, weights: np.ndarray, window: Window) -> LocalMean:
    """The weighted mean of real or complex values in a window around each block, with the evidence for it.

    Its variance is White's sandwich estimate, `Σ w² |x - mean|² / (Σ w)²`. That takes the scatter as it finds it, be
    it from noise, relief or print, and so needs no model of it.
    """
    weight, weighted = _pooled(weights, window.block), _pooled(weights * values, window.block)
    total = window.blur(weight) + f32(_RIDGE * weight.max() + TINY)
    inverse = 1 / total
    mean = window.blur(weighted) * inverse
    blocks = 4 * np.pi * window.width[0] * window.width[1]  # that a window holds, in effect
    scatter = window.blur(square(weighted - weight * mean), 0.5**0.5) / f32(blocks - 2)
    around = window.blur(total, _AROUND)
    power, chance = (window.blur(plane, _AROUND) / around for plane in (square(mean) * total, scatter * inverse))
    return LocalMean(mean, power + TINY, chance)


def on_cells(blocks: np.ndarray, window: Window, shape: tuple[int, ...]) -> np.ndarray:
    """A field on a window's blocks, interpolated to the cells."""
    down, across = window.block
    return _complex_too(cv2.resize, blocks, None, fx=across, fy=down)[: shape[0], : shape[1]]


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
    """Each cell's weight: its pixels over their scatter. Cells near the usual scatter count alike."""
    return count / np.maximum(scatter / f32(1.5 * usual(scatter, count)), 1)


def usual(values: np.ndarray, count: np.ndarray) -> float:
    """The median of values above zero, over the cells that are at least half full."""
    return median(values[count >= count.max() / 2][:: 1 + count.size // 2000]) + 1e-12
