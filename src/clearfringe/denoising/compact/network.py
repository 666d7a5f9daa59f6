"""The forward pass of `networks.architectures.CompactUNet`, from the weights that its file holds."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.compact._kernels import shuffled
from clearfringe.denoising.compact.layers import Area, CellMixing, Convolution, Residual, add_enlarged
from clearfringe.denoising.planes import is_missing
from clearfringe.denoising.tiles import occupied_cells
from clearfringe.networks.kinds import Kind
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.memory import empty_map

_IMAGE_GAIN, _GATE_BIAS, _LOG_ERROR_BIAS = 0.3, -3, -2  # those of `Network.forward`
_STRIP = 32  # rows of the head at a time, so that the work stays in the cache
_SHUT = 80  # the exponent at which a gate passes nothing, short of overflow


class CompactRunner:
    """Maps planes (inputs, H, W) to clean ones, as the file's own graph does, but skips a phasor's empty areas."""

    def __init__(self, kind: Kind, levels: int, weights: Mapping[str, np.ndarray]) -> None:
        def of(name: str) -> tuple[np.ndarray, np.ndarray]:
            return weights[f"{name}.weight"], weights[f"{name}.bias"]

        def residuals(name: str) -> list[Residual]:
            blocks = [f"{name}.{n}" for n in range(levels)]
            return [Residual(*(Convolution(*of(f"{block}.{part}")) for part in Residual._fields)) for block in blocks]

        self._kind = kind
        self._down = [CellMixing(*of(f"down.{n}")) for n in range(levels)]
        self._up = [CellMixing(*of(f"up.{n}")) for n in range(levels - 1)]
        self._encode, self._decode, self._head = residuals("encode"), residuals("decode"), Convolution(*of("head"))

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        planes, is_image = planes[: self._down[0].inputs], self._kind is Kind.IMAGE
        areas = self._areas(planes)
        features = self._body(f32(_IMAGE_GAIN) * planes if is_image else planes, areas)
        head = empty_map((*features.shape[:2], self._head.channels))
        self._head(features, areas[0], head)
        clean = empty_map((1 if is_image else 3, *planes.shape[1:]))

        def finish(top: int, bottom: int) -> None:
            for start in range(top, bottom, _STRIP):
                stop = min(start + _STRIP, bottom)
                rows, body = np.s_[:, 2 * start : 2 * stop], shuffled(head[start:stop], areas[0].inside[start:stop])
                (_image if is_image else _gated)(planes[rows], body, clean[rows])

        in_bands(finish, head.shape[:2], least=10_000)
        return clean

    def _areas(self, planes: np.ndarray) -> list[Area]:
        """The pixels of each level that are worth computing: those within a coarsest pixel of a phasor's values."""
        levels, (_, height, width) = len(self._down), planes.shape
        side = 2**levels
        coarsest = np.ones((height // side, width // side), bool)
        if self._kind is Kind.PHASOR:
            occupied = occupied_cells(~is_missing(planes), side)
            coarsest = cv2.dilate(occupied.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        return [Area(coarsest.repeat(2**n, axis=1).repeat(2**n, axis=0)) for n in reversed(range(levels))]

    def _body(self, planes: np.ndarray, areas: list[Area]) -> np.ndarray:
        """What the head takes, at half size. Each level's features are updated in place."""
        x, skips = planes.transpose(1, 2, 0), []
        for area, down, encode in zip(areas, self._down, self._encode, strict=True):
            x = down(x, area)
            encode(x, area)
            skips.append(x)
        self._decode[-1](skips[-1], areas[-1])
        for level in reversed(range(len(self._up))):
            add_enlarged(self._up[level](skips.pop(), areas[level + 1]), areas[level], skips[level])
            self._decode[level](skips[level], areas[level])
        return skips[0]


def _image(planes: np.ndarray, body: np.ndarray, clean: np.ndarray) -> None:
    clean[0] = planes[0] + planes[1:].max(axis=0) * body[0]


def _gated(planes: np.ndarray, body: np.ndarray, clean: np.ndarray) -> None:
    smooth, gate, log_error = body[:2], body[2], body[3]
    clean[:2] = smooth + (planes[:2] - smooth) / (1 + np.exp(np.minimum(-_GATE_BIAS - gate, _SHUT)))
    clean[2] = log_error + _LOG_ERROR_BIAS
