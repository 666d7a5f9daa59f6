"""Layers as the few megabytes of text that scripts/layer.js reads.

A layer is a list of tiles, the finest first: a thinned layer has true pixels around the checks' worst points, and then
one tile of blocks for the whole. Values are rounded to a step that is lost in the map's own roughness, which leaves
about three bits a pixel once each is predicted from its neighbours.
"""

import base64
import math
import zlib
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from clearfringe.numerics.kernels import side_by_side
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import wrap
from clearfringe.report import thinning
from clearfringe.report.layers import Layer
from clearfringe.results import Region

TRUE_PIXELS = 1_500_000  # the most that a layer has unthinned
_MESH_PIXELS = 60_000  # that the 3-D view can draw while it is being turned
_CLASS_PIXELS = 16_000_000  # classes pack into next to nothing, so only the largest canvas of a phone bounds them
_LONGEST_SIDE = 16_000  # of a canvas
_WHOLE_CHECKS = 3  # more checks than this share their allowance of pixels
_PATCH_SIDE, _PATCHED_PIXELS = 192, 120_000  # around one worst point, and around all of them
_ROOM = 8_500_000  # characters for the layers, in a page of 10 MB

_LAG = 3  # pixels, at which what denoising leaves is no longer alike
_FEWEST_STEPS, _MOST_STEPS = 200, 2**22  # over a colour bar, and over all of a map's values

Packed = dict[str, Any]
Point = tuple[int, int]


class Rounding(NamedTuple):
    """A value is `step * (zero + code)`, and the code 0 is no value."""

    step: float
    zero: int


def pack(layers: list[Layer], worst_points: Mapping[int, Point]) -> list[Packed]:
    """The points are on the sensor, by their checks' numbers. Where room is short, the bulkiest layers are thinned."""
    side = min(_PATCH_SIDE, math.isqrt(_PATCHED_PIXELS // max(len(worst_points), 1)))
    patches = {check: (x - side // 2, y - side // 2, side, side) for check, (x, y) in worst_points.items()}
    checks = sum(layer.check is not None for layer in layers)

    def packer_of(layer: Layer) -> _Packer:
        if layer.check is None:
            return _Packer(layer, _CLASS_PIXELS if layer.classes else TRUE_PIXELS, list(patches.values()))
        own_patch = [patches[layer.check]] if layer.check in patches else []
        return _Packer(layer, TRUE_PIXELS * _WHOLE_CHECKS // max(checks, _WHOLE_CHECKS), own_patch)

    packers = side_by_side(*(partial(packer_of, layer) for layer in layers))
    while sum(len(tile["codes"]) for packer in packers for tile in packer.tiles) > _ROOM:
        bulkiest = max(packers, key=lambda packer: len(packer.tiles[-1]["codes"]))
        bulkiest.thin_to(2 * bulkiest.block)
    return [packer.packed() for packer in packers]


def pack_mesh(axes: list[Layer]) -> list[Packed]:
    return [_Packer(axis, _MESH_PIXELS, []).packed() for axis in axes]


class _Packer:
    """One layer, cut to the box around its values."""

    def __init__(self, layer: Layer, most_pixels: int, patches: list[Region]) -> None:
        values = layer.shown.values if layer.classes else np.asarray(layer.shown.values, np.float32)
        left, top, width, height = cv2.boundingRect(np.isfinite(values).view(np.uint8))
        width, height = max(width, 1), max(height, 1)
        self._layer, self._patches, self._values = layer, patches, values[top : top + height, left : left + width]
        self._box = (layer.view.region[0] + left, layer.view.region[1] + top, width, height)
        self._range = _range(self._values)
        self._limits = layer.limits or layer.shown._replace(values=self._values).limits()
        step = 1.0 if layer.classes else _step(layer, self._values, self._limits, self._range)
        self._rounding = Rounding(step, math.floor(self._range[0] / step) - 2)
        least_block = max(math.sqrt(width * height / most_pixels), max(width, height) / _LONGEST_SIDE)
        self.thin_to(math.ceil(least_block))

    def thin_to(self, block: int) -> None:
        self.block = block
        overlaps = [_overlap(patch, self._box) for patch in self._patches] if block > 1 else []
        self.tiles = [*(self._tile(box, 1) for box in overlaps if min(box[2:]) > 0), self._tile(self._box, block)]

    def packed(self) -> Packed:
        shown, _, role, classes, check, pattern, _ = self._layer
        about: Packed = {"title": shown.title, "unit": shown.unit, "kind": shown.kind, "role": role, "classes": classes}
        about |= {"check": check, "keepsExtremes": not pattern, "limits": self._limits, "range": self._range}
        return about | self._rounding._asdict() | {"typical": _typical(_some_rows(self._values)), "tiles": self.tiles}

    def _tile(self, box: Region, block: int) -> Packed:
        left, top = box[0] - self._box[0], box[1] - self._box[1]
        values = self._values[top : top + box[3], left : left + box[2]]
        if block == 1 or self._layer.pattern:
            values = thinning.firsts(values, block)
        elif self._layer.classes or self._layer.shown.kind == "spread":
            values = thinning.highest(values, block)
        else:
            values = thinning.extremes(values, block)
        return {"box": box, "block": block, "codes": _encoded(values, self._rounding)}


def _overlap(one: Region, other: Region) -> Region:
    left, top = (max(one[axis], other[axis]) for axis in (0, 1))
    right, bottom = (min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]) for axis in (0, 1))
    return left, top, right - left, bottom - top


def _range(values: np.ndarray) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    return (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)


def _step(layer: Layer, values: np.ndarray, limits: tuple[float, float], extent: tuple[float, float]) -> float:
    """At most 0.4 of the noise's sigma, to which rounding then adds under 1 %, as 1, 2 or 5 times a power of ten."""
    rows, span = _some_rows(values), limits[1] - limits[0]
    bends = rows[:, 2 * _LAG :] - 2 * rows[:, _LAG:-_LAG] + rows[:, : -2 * _LAG]
    roughness = _typical(wrap(bends) if layer.shown.kind == "cyclic" else bends)  # 1.65 sigma of white noise
    steps = [min(roughness / 4, span / _FEWEST_STEPS), span / _FEWEST_STEPS**2, max(map(abs, extent)) / _MOST_STEPS]
    if layer.shown.kind == "light":  # it is only looked at
        steps.append(1.0 if layer.shown.values.dtype.kind in "iu" else max(span, _typical(rows)) / _FEWEST_STEPS)
    if layer.role in ("sigma", "removed"):  # two digits say all
        steps.append(_typical(rows) / 20)
    step = max(*steps, 1e-12)
    power = 10.0 ** math.floor(math.log10(step))
    return power * next((factor for factor in (5, 2) if factor * power <= step), 1)


def _some_rows(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + values.size // 50_000]


def _typical(values: np.ndarray) -> float:
    """The median size of the known ones."""
    known = values[np.isfinite(values)]
    return median(abs(known)) if known.size else 0.0


def _encoded(values: np.ndarray, rounding: Rounding) -> str:
    """Each code less its prediction (left + above - above left), with the sign in the lowest bit.

    The lowest bytes of all come first, and then as many further planes of bytes as are needed.
    """
    codes = np.rint(values * np.float32(1 / rounding.step)) - np.float32(rounding.zero)
    codes[~np.isfinite(codes)] = 0
    misses = np.diff(np.diff(np.pad(codes.astype(np.int32), (1, 0)), axis=0), axis=1)
    folded = (misses << 1) ^ (misses >> 31)
    shifts = range(0, max(int(folded.max()).bit_length(), 1), 8)
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    planes = [packer.compress((folded >> shift).astype(np.uint8).tobytes()) for shift in shifts]
    return base64.b64encode(b"".join(planes) + packer.flush()).decode()
