"""Finding the carrier in a frame's spectrum.

The power is summed in bins of equal ratio of frequency and equal angle. Shading, edges and texture have no scale of
their own, and fill such bins about evenly. Noise fills a whole ring alike. Fringes make a peak.
"""

import numpy as np
import scipy
from numpy import float32 as f32

from clearfringe.carrier.sideband import Carrier

SHORTEST_PERIOD = 2.4  # pixels; at 2 the side band meets its twin
FEWEST_FRINGES = 4  # across the view

_RINGS_PER_OCTAVE = 8
_SECTORS = 36  # in half a turn
_TAPER = 0.1  # the share of the frame that fades out at each end, or its borders would streak the spectrum


def find_carrier(frame: np.ndarray) -> Carrier | None:
    """The strongest fringes' slope, or None if the spectrum has no peak."""
    power, down, across = _spectrum(frame)
    fastest = 2 * np.pi / SHORTEST_PERIOD
    rings = int(_RINGS_PER_OCTAVE * np.log2(max(frame.shape) / FEWEST_FRINGES / SHORTEST_PERIOD)) + 3
    ring = np.log2(f32(fastest**2) / (down**2 + across**2 + f32(1e-12))) * f32(_RINGS_PER_OCTAVE / 2) + 1
    sector = (np.arctan2(down, across) * f32(_SECTORS / np.pi) + f32(_SECTORS + 0.5)).astype(np.int32) % _SECTORS
    bins = ring.clip(0, rings + 1).astype(np.int32) * _SECTORS + sector
    energy = np.bincount(bins.ravel(), power.ravel(), (rings + 2) * _SECTORS).reshape(-1, _SECTORS)[1:-1]

    edges = "nearest", "wrap"
    energy = scipy.ndimage.gaussian_filter(energy, 1.5, mode=edges)
    peaks = energy == scipy.ndimage.maximum_filter(energy, 3, mode=edges)
    peaks[-1] = False  # the flank of something slower
    prominence = peaks * (energy - np.median(energy, axis=1, keepdims=True))
    if not prominence.max() > 0:
        return None
    best_ring, best_sector = np.unravel_index(prominence.argmax(), energy.shape)
    slope, angle = fastest * 2 ** (-(best_ring + 0.5) / _RINGS_PER_OCTAVE), np.pi * best_sector / _SECTORS
    return Carrier(float(slope * np.sin(angle)), float(slope * np.cos(angle))).rising()


def _spectrum(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The power in half the plane, and its frequencies down and across, in radians a pixel."""
    varying = np.nan_to_num(frame - np.nanmean(frame))
    varying *= np.outer(*(_taper(n) for n in frame.shape))
    size = [scipy.fft.next_fast_len(n, real=True) for n in frame.shape]
    down, across = 2 * np.pi * scipy.fft.fftfreq(size[0])[:, None], 2 * np.pi * scipy.fft.rfftfreq(size[1])
    return abs(scipy.fft.rfft2(varying, size, norm="ortho")) ** 2, down.astype(f32), across.astype(f32)


def _taper(size: int) -> np.ndarray:
    """Tukey's window."""
    from_the_end = 0.5 - abs(np.linspace(-0.5, 0.5, size, dtype=f32))
    return np.sin(np.pi / 2 * np.minimum(from_the_end / _TAPER, 1)) ** 2
