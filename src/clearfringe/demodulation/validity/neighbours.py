"""What a cell's phase has in common with its neighbours', where its modulation alone cannot vouch for it."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.numerics.cells import CELL, blur, lag_products, sum_cells
from clearfringe.numerics.trig import NAN

AROUND = np.ones((3, 3), np.uint8)

_POOLS = (2.5, 6.0)  # cells, over which power is pooled: near, and far for fringes that are fainter still
_OUTSIZE = 5  # times the noise: such a pixel in a drowned cell is an impulse, or belongs to the lit side of an edge
_SMALLEST_AREA = 5  # cells a side, below which a faint patch may be just the blurred rim of a shadow
_OWN_SLOPE = 0.4  # of the fringes' slope nearby: light that has been scattered keeps less
_SAME_SLOPE = 0.5  # of that slope, by which a part's own tilt may change it
_AGREEING = 0.5  # share of an area's cells that must have the same slope
_COHERENT = 0.5  # length of the mean turn from pixel to pixel: 1 for clean fringes, and 0 for noise


def labelled(cells: np.ndarray) -> tuple[int, np.ndarray]:
    """The count of patches in a map of 0 and 1, with the background as the first, and each cell's patch."""
    return cv2.connectedComponents(cells, connectivity=4)


def shared_power(
    maps: Maps, flags: np.ndarray, among: np.ndarray, correlation: float, elongation: f32
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The squared signal-to-noise ratio that these cells share, near and far, with its standard error.

    Noise drops out of the mean product of one cell's phasor with the next one's conjugate, and fringes do not.
    """
    usable = np.where((flags == 0) & (maps.modulation < _OUTSIZE * elongation * maps.noise), maps.wrapped, NAN)
    phasor = among * sum_cells(usable, maps.modulation, maps.noise, np.zeros_like(usable)).phasor / CELL**2
    members = among.astype(f32)
    pairs = lag_products(members, 0) + lag_products(members, 1)
    products = [lag_products(phasor, axis) for axis in (0, 1)]
    for width in _POOLS:
        support = blur(pairs, width) + f32(1e-6)
        level = sum(abs(blur(product, width)) for product in products) / (support * elongation)
        # Under a dim surface's own modulation the products scatter more than under noise alone.
        scatter = (1 + 8 * correlation) * np.sqrt(2 / CELL**4 + 2 * level / CELL**2)
        yield level, scatter / np.sqrt(4 * np.pi * width**2 * support)


def continues_fringes(maps: Maps, flags: np.ndarray, faint: np.ndarray, strong: np.ndarray) -> np.ndarray | None:
    """The `faint` cells that carry the same fringes as the `strong` ones, with their rims, or None.

    A dark or dull part shows the pattern at about the slope that it has nearby, whatever cliff lies between. Stray
    light is a sum over much of the pattern, so its phase wanders slowly, or runs another way.
    """
    areas = cv2.morphologyEx(faint.view(np.uint8), cv2.MORPH_OPEN, np.ones((_SMALLEST_AREA,) * 2, np.uint8)) > 0
    if not (areas.any() and strong.any()):
        return None
    slope, coherence = _slopes(maps, flags)
    nearby = _spread(slope, strong & (coherence > _COHERENT))
    fringed = areas & (coherence > _COHERENT) & (abs(slope) > _OWN_SLOPE * abs(nearby))
    count, patches = labelled(cv2.morphologyEx(fringed.view(np.uint8), cv2.MORPH_OPEN, AROUND))
    agreeing = np.bincount(patches[abs(slope - nearby) < _SAME_SLOPE * abs(nearby)], minlength=count)
    size = np.bincount(patches.ravel())
    kept = (agreeing > _AGREEING * size) & (size >= _SMALLEST_AREA**2)
    kept[0] = False
    return cv2.dilate(kept.view(np.uint8)[patches], AROUND, iterations=2) > 0 if kept.any() else None


def _slopes(maps: Maps, flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's slope of phase, across plus i times down, and how coherent the less coherent of the two is."""
    wrapped, ones = np.where(flags == 0, maps.wrapped, NAN), np.ones_like(maps.wrapped)
    sums = [sum_cells(wrapped, ones, ones, wrapped, lag) for lag in ((0, 1), (1, 0))]
    across, down = (blur(part.phasor, 1.0) / (blur(part.pixels, 1.0) + f32(1e-6)) for part in sums)
    return np.angle(across) + 1j * np.angle(down), np.minimum(abs(across), abs(down))


def _spread(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Complex values everywhere, from the known ones nearby, and from ever further where there are none."""
    planes = np.dstack([values.real * known, values.imag * known, known]).astype(f32)
    pyramid: list[np.ndarray] = [planes]
    while min(pyramid[-1].shape[:2]) > 1:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    total = pyramid.pop()
    for level in reversed(pyramid):
        total = level + 0.25 * cv2.resize(total, level.shape[1::-1])
    return (total[..., 0] + 1j * total[..., 1]) / (total[..., 2] + np.finfo(f32).tiny)
