"""The pilot: a smooth likeness of the phasor that follows fringes of any period, direction and brightness."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.denoising import _pilot
from clearfringe.numerics.cells import CELL, blur, lag_products, local_slope, sum_cells
from clearfringe.numerics.kernels import WORTH_A_THREAD, in_bands, side_by_side
from clearfringe.numerics.memory import empty_map

_WIDE, _NARROW = 4.0, 1.5  # blurs, in cells; noise slower than the wide one stays in the pilot and so in the result


class Pilot(NamedTuple):
    """Maps of cells, with one more on each side, that `_pilot.enlarge` brings to the pixels.

    The phase is `slow_phase` plus the angle of `real + i imag`.
    """

    slow_phase: np.ndarray
    real: np.ndarray
    imag: np.ndarray
    modulation: np.ndarray
    noise: np.ndarray


def find_pilot(wrapped: np.ndarray, modulation: np.ndarray, noise: np.ndarray, caution: float = 1.0) -> Pilot:
    """The pilot of a phasor in polar form. Pixels where `wrapped` is NaN do not count.

    The first, noisiest estimate of the slope is averaged `caution` times as widely.
    """
    # Neighbouring pixels give the slope of even the densest fringes; neighbouring cells then give it precisely.
    slow = _bordered(_integrate(*(CELL * slope for slope in local_slope(wrapped, modulation, noise, caution * _WIDE))))
    phase = empty_map(wrapped.shape)
    in_bands(_pilot.enlarge, phase.shape, slow, phase)
    rest, weight, count = sum_cells(wrapped, modulation, noise, phase)
    together = partial(side_by_side, worth=rest.size > WORTH_A_THREAD / 2)
    drift = _integrate(*together(lambda: _step(rest, axis=0), lambda: _step(rest, axis=1)))
    rest = rest * _unit(-drift)

    # A wide blur cancels itself across cliffs and sharp bends, and there a narrow one takes over.
    wide, narrow = together(lambda: blur(rest, _WIDE), lambda: blur(rest, _NARROW))
    length, weight = together(lambda: blur(abs(narrow), _WIDE) + f32(1e-12), lambda: blur(weight, _WIDE))
    rest = (wide + 2 * (1 - abs(wide) / length) ** 2 * narrow) * _unit(drift) / length

    weight += f32(1e-6) * weight.max()
    typical_noise = count.sum() / weight.sum()
    level = blur(count, _WIDE) / weight + f32(1e-3) * typical_noise
    return Pilot(slow, *map(_bordered, (rest.real, rest.imag, length / weight, level)))


def _bordered(cells: np.ndarray) -> np.ndarray:
    """With one more cell on each side, which carries the slope on."""
    wider = cv2.copyMakeBorder(cells.astype(f32), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    for lines in (wider, wider.T):
        lines[0], lines[-1] = 2 * lines[1] - lines[2], 2 * lines[-2] - lines[-3]
    return wider


def _step(cells: np.ndarray, axis: int) -> np.ndarray:
    """The angle from each cell's phasor to the next, averaged widely."""
    return np.angle(blur(lag_products(cells, axis), _WIDE))


def _unit(angle: np.ndarray) -> np.ndarray:
    angle = angle.astype(f32)
    return cv2.merge([np.cos(angle), np.sin(angle)]).view(np.complex64)[..., 0]


def _integrate(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The surface whose steps to the next cell best match these, by least squares."""
    size = [2 * cv2.getOptimalDFTSize((n + 1) // 2) for n in down.shape]  # even, and quick to transform
    rows, columns = down.shape
    down, across = (
        cv2.copyMakeBorder(slope, 0, size[0] - rows, 0, size[1] - columns, cv2.BORDER_REPLICATE).astype(float)
        for slope in (down, across)
    )
    down[-1] = across[:, -1] = 0
    divergence = down + across
    divergence[1:] -= down[:-1]
    divergence[:, 1:] -= across[:, :-1]
    laplacian = np.add.outer(*(2 * np.cos(np.pi * np.arange(n) / n) - 2 for n in size))
    laplacian[0, 0] = np.inf
    return cv2.idct(cv2.dct(divergence) / laplacian)[:rows, :columns]
