"""The layers of the compact U-Net, on features (rows, columns, channels).

Each works only in an `Area` of its output. Elsewhere features are not stored, and count as zero, as beyond the border.

Nearly all of its arithmetic is in 3 × 3 convolutions. Winograd's minimal filtering F(4 × 4, 3 × 3) gives a tile of
4 × 4 outputs from a patch d of 6 × 6 inputs with 36 products for each pair of channels, in place of 144:

    tile = Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A

It treats the filter g and the patch as polynomials. G and Bᵀ evaluate them at 0, ±1, ±2 and infinity, and Aᵀ
interpolates their product. Nothing is approximated, so only the rounding differs from a direct convolution's.

Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", 2016.
"""

from bisect import bisect_left
from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.compact import _kernels
from clearfringe.denoising.compact._kernels import PATCH, TILE
from clearfringe.denoising.compact._lanes import LANES
from clearfringe.numerics.kernels import side_by_side, thread_count
from clearfringe.numerics.memory import empty_map

_G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_LEAST_SHARE = 60  # tiles for a thread: each of their pixels costs as much as dozens do in a simple pass
_STRIP = 128  # rows


class Area:
    """The pixels of one level that are worked on."""

    def __init__(self, inside: np.ndarray) -> None:
        self.inside, self._rows = inside, range(len(inside))
        self._tiles_above = [0, *np.cumsum(np.count_nonzero(inside[::TILE, ::TILE], axis=1)).tolist()]

    def rows(self, top: int, bottom: int) -> "Area":
        """Only those in these rows, which start at a whole tile."""
        part = copy(self)
        part._rows = self._rows[top:bottom]
        return part

    def fill(self, target: np.ndarray, kernel: Callable[..., None], *arguments: Any) -> None:
        """Each thread gets a band of whole tiles, with an equal share of them."""
        top, bottom = self._rows.start, self._rows.stop
        first, last = (self._tiles_above[-(-row // TILE)] for row in (top, bottom))
        count = min((last - first) // _LEAST_SHARE, thread_count())
        cuts = (TILE * bisect_left(self._tiles_above, first + (last - first) * n / count) for n in range(1, count))
        bands = pairwise(sorted({top, bottom, *(min(cut, bottom) for cut in cuts)}))
        side_by_side(*(partial(kernel, *band, *arguments, self.inside, target) for band in bands))


class Layer:
    """Matrices (count, inputs, outputs) and a bias, laid out for the kernels. Zeros fill up the last `LANES`."""

    def __init__(self, matrices: np.ndarray, bias: np.ndarray) -> None:
        count, inputs, outputs = matrices.shape
        matrices = np.pad(matrices, ((0, 0), (0, -inputs % LANES), (0, -outputs % LANES)))
        self.channels: int = matrices.shape[2]
        by_group = np.stack(np.split(matrices, self.channels // LANES, axis=2), axis=1)
        self._weights = by_group.reshape(count, self.channels // LANES, -1).astype(f32)
        self._bias = np.pad(bias, (0, -outputs % LANES)).reshape(-1, LANES).astype(f32)


class Convolution(Layer):
    """3 × 3, with zeros beyond the border. The weights are (outputs, inputs, 3, 3)."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray) -> None:
        outputs, inputs = weights.shape[:2]
        transformed = weights.reshape(-1, 9) @ np.kron(_G, _G).T  # G g Gᵀ for all filters at once
        super().__init__(transformed.reshape(outputs, inputs, PATCH**2).T, bias)

    def __call__(
        self, source: np.ndarray, area: Area, target: np.ndarray, rectify: bool = False, add: bool = False
    ) -> None:
        """Write the result into the `target`, or `add` it."""
        area.fill(target, _kernels.convolve, source, self._weights, self._bias, f32(0 if rectify else -np.inf), add)


class Residual(NamedTuple):
    """x + second(rectified first(x)), in place."""

    first: Convolution
    second: Convolution

    def __call__(self, x: np.ndarray, area: Area) -> None:
        """By strips, for fresh memory is slow to touch. The first stays a tile ahead, on rows not yet changed."""
        hidden = empty_map((min(len(x), _STRIP + 2 * TILE), *x.shape[1:]))
        for top in range(0, len(x), _STRIP):
            self.first(x, area.rows(top and top + TILE, top + _STRIP + TILE), hidden, rectify=True)
            self.second(hidden, area.rows(top, top + _STRIP), x, add=True)


class CellMixing(Layer):
    """A convolution whose stride is its size, so that each cell of pixels becomes one pixel."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray) -> None:
        _, self.inputs, self._side, _ = weights.shape
        super().__init__(weights.transpose(2, 3, 1, 0).reshape(1, -1, len(weights)), bias)
        places = np.indices((self._side, self._side, self.inputs)).reshape(3, -1)
        self._places = np.pad(places, ((0, 0), (0, -places.shape[1] % LANES)))  # of a cell's values, as they are mixed

    def __call__(self, source: np.ndarray, area: Area) -> np.ndarray:
        """The source may also be a view of contiguous planes."""
        strides = np.array(source.strides) // source.itemsize
        steps, offsets = self._side * strides[:2], strides @ self._places
        target = empty_map((*area.inside.shape, self.channels))
        area.fill(target, _kernels.mix, source.ravel("K"), tuple(steps), offsets, self._weights, self._bias)
        return target


def add_enlarged(coarse: np.ndarray, area: Area, fine: np.ndarray) -> None:
    """Add features of half the size, interpolated bilinearly."""
    area.fill(fine, _kernels.add_enlarged, coarse)
