"""Keeping the network from removing more than noise.

The fit's residual gives the noise independently of the surface. Where the network took more than that from the phase,
the rest was real detail, and its share is given back.
"""

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.cells import CELL, blur
from clearfringe.numerics.kernels import in_bands, kernel

# Windows in pixels, and by what share the removed power must exceed the noise in each: small windows catch local
# detail, and large ones faint detail. Chance alone almost never passes these margins.
_WINDOWS = ((5, 1.9), (11, 0.7), (31, 0.25))
_STRIP = 256  # rows at a time, so that the work stays in the cache
_LARGEST = 5.0  # sigma: one impulse is no detail, so it is cut down to this


def detail_share(
    removed: np.ndarray, allowed: np.ndarray, correlation: float = 0.0, streaked_share: float = 0.0
) -> np.ndarray:
    """The share of `removed` to give back at each pixel, where noise explains only the power `allowed`."""
    share, reach = np.zeros_like(removed), _WINDOWS[-1][0] // 2

    def band(top: int, bottom: int) -> None:
        for start in range(top, bottom, _STRIP):
            first, stop = max(start - reach, 0), min(start + _STRIP, bottom)
            rows, inner = slice(first, stop + reach), slice(start - first, stop - first)
            power = np.minimum(np.square(removed[rows]), f32(_LARGEST**2))
            for size, margin in _WINDOWS:
                local = (cv2.blur(plane, (size, size))[inner] for plane in (power, allowed[rows]))
                bar = f32(margin * (1 + 2.5 * correlation**2) + 4 * streaked_share / size**0.5)
                _raise_share(*local, bar, share[start:stop])

    in_bands(band, share.shape)
    return share


@kernel
def _raise_share(power: np.ndarray, allowed: np.ndarray, bar: f32, share: np.ndarray) -> None:
    """Wiener's share, faded in as the excess passes the `bar`."""
    for y in range(len(share)):
        taken, explained, row = power[y], allowed[y], share[y]
        for x in range(len(row)):
            excess = max(taken[x] / (explained[x] + f32(1e-3)) - f32(1), f32(0))
            row[x] = max(row[x], excess / (f32(1) + excess) * min(f32(3) * (excess / bar - f32(1)), f32(1)))


def lost_roughness(removed: np.ndarray, kept: np.ndarray, out: np.ndarray) -> np.ndarray:
    """The variance of roughness that is too faint to recover but shows over a wide area.

    What an ideal filter removes, times its input, averages to the noise's variance at every scale. Any more at the
    scale of a cell was roughness, of which a cell's clipped mean keeps two fifths. All is in units of the white noise.
    """
    rows, columns = (length // CELL for length in removed.shape)
    gone, left = (
        CELL * cv2.resize(plane[: CELL * rows, : CELL * columns], (columns, rows), interpolation=cv2.INTER_AREA)
        for plane in (removed, kept)
    )
    gone = np.clip(gone, -3, 3)
    excess = blur(gone * (gone + np.clip(left, -1.5, 1.5)), 10) - 1
    return cv2.resize(np.maximum(excess, 0) * (2.6 / CELL**2), removed.shape[::-1], out)
