"""The forward pass of `networks.architectures.CompactUNet`, from the weights that its file holds."""

from collections.abc import Mapping
from math import prod

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.compact.layers import CellMixing, Convolution, add_enlarged
from clearfringe.networks.kinds import Kind
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.memory import empty_map

_IMAGE_GAIN, _GATE_BIAS, _LOG_ERROR_BIAS = 0.3, -3, -2  # those of `Network.forward`
_STRIP = 16  # rows of the head at a time, so that the work stays in the cache
_SHUT = 80  # the exponent at which a gate passes nothing, short of overflow


class CompactRunner:
    """Maps planes (inputs, H, W) to clean ones, as the file's own graph does."""

    def __init__(self, kind: Kind, levels: int, weights: Mapping[str, np.ndarray]) -> None:
        def of(name: str) -> tuple[np.ndarray, np.ndarray]:
            return weights[f"{name}.weight"], weights[f"{name}.bias"]

        def residuals(name: str) -> list[tuple[Convolution, Convolution]]:
            blocks = [f"{name}.{n}" for n in range(levels)]
            return [(Convolution(*of(f"{block}.first")), Convolution(*of(f"{block}.second"))) for block in blocks]

        self._kind = kind
        self._down = [CellMixing(*of(f"down.{n}")) for n in range(levels)]
        self._up = [CellMixing(*of(f"up.{n}")) for n in range(levels - 1)]
        self._encode, self._decode, self._head = residuals("encode"), residuals("decode"), Convolution(*of("head"))

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        planes, is_image = planes[: self._down[0].inputs], self._kind is Kind.IMAGE
        head = self._body(f32(_IMAGE_GAIN) * planes if is_image else planes)
        clean = empty_map((1 if is_image else 3, *planes.shape[1:]))

        def band(top: int, bottom: int) -> None:
            for start in range(top, bottom, _STRIP):
                stop = min(start + _STRIP, bottom)
                rows = np.s_[:, 2 * start : 2 * stop]
                (_image if is_image else _gated)(planes[rows], _shuffled(head[start:stop]), clean[rows])

        in_bands(band, head.shape[:2])
        return clean

    def _body(self, planes: np.ndarray) -> np.ndarray:
        """The head's features, at half size. Each level's are updated in place."""
        # Fresh memory is slow to touch, so all that lives for only one step shares this.
        sizes = [planes[0].size // 4**level * down.channels for level, down in enumerate(self._down, 1)]
        room = empty_map((max(*sizes, planes[0].size // 4 * self._head.channels),))

        def scratch(*shape: int) -> np.ndarray:
            return room[: prod(shape)].reshape(shape)

        def add_residual(x: np.ndarray, first: Convolution, second: Convolution) -> None:
            hidden = scratch(*x.shape)
            first(x, hidden, rectify=True)
            second(hidden, x, add=True)

        x, skips = planes.transpose(1, 2, 0), []
        for down, encode in zip(self._down, self._encode, strict=True):
            x = down(x)
            add_residual(x, *encode)
            skips.append(x)
        add_residual(x, *self._decode[-1])
        for level in reversed(range(len(self._up))):
            add_enlarged(self._up[level](x), skips[level])
            x = skips[level]
            add_residual(x, *self._decode[level])
        head = scratch(*x.shape[:2], self._head.channels)
        self._head(x, head)
        return head


def _shuffled(features: np.ndarray) -> np.ndarray:
    """Planes of twice the size: each takes four channels for the four pixels of a cell."""
    rows, columns, channels = features.shape
    planes = np.empty((channels // 4, 2 * rows, 2 * columns), f32)
    # The two pixels side by side in a cell move as one number.
    pairs = features.view(np.uint64).reshape(rows, columns, channels // 4, 2)
    planes.view(np.uint64).reshape(channels // 4, rows, 2, columns)[:] = pairs.transpose(2, 0, 3, 1)
    return planes


def _image(planes: np.ndarray, body: np.ndarray, clean: np.ndarray) -> None:
    clean[0] = planes[0] + planes[1:].max(axis=0) * body[0]


def _gated(planes: np.ndarray, body: np.ndarray, clean: np.ndarray) -> None:
    smooth, gate, log_error = body[:2], body[2], body[3]
    clean[:2] = smooth + (planes[:2] - smooth) / (1 + np.exp(np.minimum(-_GATE_BIAS - gate, _SHUT)))
    clean[2] = log_error + _LOG_ERROR_BIAS
