"""The layers of the compact U-Net, on features (rows, columns, channels).

Each works only `inside` a mask of its output's pixels. Features are zero elsewhere, as they are beyond the border.

Nearly all of its arithmetic is in 3 × 3 convolutions. Winograd's minimal filtering F(4 × 4, 3 × 3) gives a tile of
4 × 4 outputs from a patch d of 6 × 6 inputs with 36 products for each pair of channels, in place of 144:

    tile = Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A

It treats the filter g and the patch as polynomials. G and Bᵀ evaluate them at 0, ±1, ±2 and infinity, and Aᵀ
interpolates their product. Nothing is approximated, so only the rounding differs from a direct convolution's.

Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", 2016.
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.compact import _kernels
from clearfringe.denoising.compact._kernels import PATCH, TILE
from clearfringe.denoising.compact._lanes import LANES
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.memory import empty_map

_G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_LEAST_BAND = 2_000  # pixels: each costs as much as dozens do in a simple pass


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
        super().__init__((_G @ weights @ _G.T).reshape(outputs, inputs, PATCH**2).T, bias)

    def __call__(
        self, source: np.ndarray, inside: np.ndarray, target: np.ndarray, rectify: bool = False, add: bool = False
    ) -> None:
        """Write the result into the `target`, or `add` it."""
        arguments = source, self._weights, self._bias, f32(0 if rectify else -np.inf), add, inside, target
        in_bands(_kernels.convolve, source.shape[:2], *arguments, align=TILE, least=_LEAST_BAND)


class CellMixing(Layer):
    """A convolution whose stride is its size, so that each cell of pixels becomes one pixel."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray) -> None:
        _, self.inputs, self._side, _ = weights.shape
        super().__init__(weights.transpose(2, 3, 1, 0).reshape(1, -1, len(weights)), bias)

    def __call__(self, source: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """The source may also be a view of contiguous planes."""
        side = self._side
        down, across, deep = (stride // source.itemsize for stride in source.strides)
        row, column, channel = np.indices((side, side, self.inputs)).reshape(3, -1)
        offsets = np.pad(channel * deep + row * down + column * across, (0, -len(channel) % LANES))
        target = empty_map((*inside.shape, self.channels))
        arguments = source.ravel("K"), (side * down, side * across), offsets, self._weights, self._bias, inside, target
        in_bands(_kernels.mix, target.shape[:2], *arguments, least=4 * _LEAST_BAND)
        return target


def add_enlarged(coarse: np.ndarray, inside: np.ndarray, fine: np.ndarray) -> None:
    """Add features of half the size, interpolated bilinearly."""
    in_bands(_kernels.add_enlarged, fine.shape[:2], coarse, inside, fine, least=4 * _LEAST_BAND)
