"""What a cell's phase has in common with its neighbours', where its modulation alone cannot vouch for it."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.demodulation.validity import _kernels
from clearfringe.numerics.cells import CELL, blur, cell_grid, lag_products
from clearfringe.numerics.kernels import in_bands

AROUND = np.ones((3, 3), np.uint8)

_POOLS = (2.5, 6.0)  # cells, over which power is pooled: near, and far for fringes that are fainter still
_OUTSIZE = 5  # times the noise: such a pixel in a drowned cell is an impulse, or belongs to the lit side of an edge
_SMALLEST_AREA = 5  # cells a side, below which a faint patch may be just the blurred rim of a shadow
_OWN_SLOPE = 0.4  # of the fringes' slope nearby: light that has been scattered keeps less
_SAME_SLOPE = 0.5  # of that slope, by which a part's own tilt may change it
_AGREEING = 0.5  # share of an area's cells that must have the same slope
_ROUGH = 1.0  # radians of scatter in the turn from pixel to pixel; noise alone has 1.8
_SLOPE_POOL = 1.0  # cells
_SPARSE = 3  # cells between those from which the slope nearby is taken


def labelled(cells: np.ndarray) -> tuple[int, np.ndarray]:
    """The count of patches in a map of 0 and 1, with the background as the first, and each cell's patch."""
    return cv2.connectedComponents(cells, connectivity=4)


def shared_power(
    maps: Maps, flags: np.ndarray, among: np.ndarray, correlation: float, elongation: f32
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The squared signal-to-noise ratio that these cells share, near and far, with its standard error.

    Noise drops out of the mean product of one cell's phasor with the next one's conjugate, and fringes do not.
    """
    sums, largest = cell_grid(2, flags.shape), f32(_OUTSIZE * elongation)
    in_bands(_kernels.sum_faint, flags.shape, maps, flags, among.any(axis=1), largest, sums, align=CELL)
    sums *= among / f32(CELL**2)
    phasor, members = cv2.merge(list(sums)).view(np.complex64)[..., 0], among.astype(f32)
    pairs = _halved(lag_products(members, 0) + lag_products(members, 1))
    products = [_halved(lag_products(phasor, axis)) for axis in (0, 1)]
    for width in _POOLS:
        support = blur(pairs, width / 2) + f32(1e-6)
        level = sum(abs(blur(product, width / 2)) for product in products) / (support * elongation)
        # Under a dim surface's own modulation the products scatter more than under noise alone.
        scatter = (1 + 8 * correlation) * np.sqrt(2 / CELL**4 + 2 * level / CELL**2)
        error = scatter / np.sqrt(4 * np.pi * width**2 * support)
        yield cv2.resize(level, among.shape[::-1]), cv2.resize(error, among.shape[::-1])


def _halved(cells: np.ndarray) -> np.ndarray:
    """Float32 or complex64 values on a grid half as fine, on which wide pools cost an eighth."""
    planes = cv2.resize(cells.view(f32).reshape(*cells.shape, -1), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return planes.view(cells.dtype).reshape(planes.shape[:2])


def continues_fringes(maps: Maps, faint: np.ndarray, strong: np.ndarray) -> np.ndarray | None:
    """The `faint` cells that carry the same fringes as the `strong` ones, with their rims, or None.

    A dark or dull part shows the pattern at about the slope that it has nearby, whatever cliff lies between. Stray
    light is a sum over much of the pattern, so its phase wanders slowly, or runs another way.
    """
    areas = cv2.morphologyEx(faint.view(np.uint8), cv2.MORPH_OPEN, np.ones((_SMALLEST_AREA,) * 2, np.uint8)) > 0
    if not (areas.any() and strong.any()):
        return None
    y, x = np.divmod(np.flatnonzero(areas), areas.shape[1])
    own, scattered = _kernels.cell_slopes(maps.wrapped, y, x, _ROUGH)
    slopes = np.zeros(areas.shape, np.complex64)
    slopes[y, x] = own
    slope = blur(slopes, _SLOPE_POOL)[y, x] / blur(areas.astype(f32), _SLOPE_POOL)[y, x]
    nearby = _slope_nearby(maps.wrapped, strong[::_SPARSE, ::_SPARSE])[y // _SPARSE, x // _SPARSE]

    fringed = np.zeros(areas.shape, np.uint8)
    fringed[y, x] = ~scattered & (abs(slope) > _OWN_SLOPE * abs(nearby))
    count, patches = labelled(cv2.morphologyEx(fringed, cv2.MORPH_OPEN, AROUND))
    patch, same = patches[y, x], abs(slope - nearby) < _SAME_SLOPE * abs(nearby)
    size = np.bincount(patch, minlength=count)
    kept = (np.bincount(patch[same], minlength=count) > _AGREEING * size) & (size >= _SMALLEST_AREA**2)
    kept[0] = False
    return cv2.dilate(kept.view(np.uint8).take(patches), AROUND, iterations=2) > 0 if kept.any() else None


def _slope_nearby(wrapped: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """On the sparse grid: from the smooth `strong` cells nearby, and from ever further where there are none."""
    y, x = np.divmod(np.flatnonzero(strong), strong.shape[1])
    slope, rough = _kernels.cell_slopes(wrapped, _SPARSE * y, _SPARSE * x, _ROUGH)
    planes = np.zeros((*strong.shape, 3), f32)
    planes[y, x] = np.column_stack([slope.real * ~rough, slope.imag * ~rough, ~rough])
    pyramid: list[np.ndarray] = [planes]
    while min(pyramid[-1].shape[:2]) > 1:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    total = pyramid.pop()
    for level in reversed(pyramid):
        total = level + 0.25 * cv2.resize(total, level.shape[1::-1])
    return (total[..., 0] + 1j * total[..., 1]) / (total[..., 2] + np.finfo(f32).tiny)
