"""Keeping the network from removing more than noise.

The fit's residual gives the noise independently of the surface. Where the network took more than that from the phase,
the rest was real detail. With e the removed power's excess over what noise explains, Wiener's share e / (1 + e) is
given back. This sees texture and scratches; `defects` sees what is too small or too wide to show in the power.
"""

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.denoising._guard import raise_share
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.memory import copied_map

# Windows in pixels, and by what share the removed power must exceed the noise in each: small windows catch local
# detail, and large ones faint detail. Chance alone almost never passes these margins.
_WINDOWS = ((5, 1.9), (11, 0.7), (31, 0.25))
_STRIP = 256  # rows at a time, so that the work stays in the cache
_LARGEST = 5.0  # sigma: one impulse is no detail, so it is cut down to this


def detail_share(
    removed: np.ndarray, allowed: np.ndarray, correlation: float = 0.0, streaked_share: float = 0.0
) -> np.ndarray:
    """The share of `removed` to give back at each pixel, where noise explains only the power `allowed`."""
    share, reach = copied_map(0, removed.shape), _WINDOWS[-1][0] // 2

    def band(top: int, bottom: int) -> None:
        for start in range(top, bottom, _STRIP):
            first, stop = max(start - reach, 0), min(start + _STRIP, bottom)
            rows, inner = slice(first, stop + reach), slice(start - first, stop - first)
            power = np.minimum(np.square(removed[rows]), f32(_LARGEST**2))
            for size, margin in _WINDOWS:
                local = (cv2.blur(plane, (size, size))[inner] for plane in (power, allowed[rows]))
                bar = f32(margin * (1 + 2.5 * correlation**2) + 4 * streaked_share / size**0.5)
                raise_share(*local, bar, share[start:stop])

    in_bands(band, share.shape)
    return share
