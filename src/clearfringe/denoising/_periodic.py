"""The search of `periodic` for peaks in half spectra."""

import numpy as np

from clearfringe.numerics.kernels import kernel

BLOCK, HOP = 64, 32  # pixels
_SIGNIFICANT = 12.0  # times the noise's power, which chance gives one frequency in 160,000
_RING = 3  # frequencies from a peak to the ring that it must stand above
_SHRINK = 1.5  # times the noise's power comes off a peak, since picking peaks picks lucky noise


@kernel
def _slope_power(spectrum: np.ndarray, v: int, u: int) -> float:
    """Power times frequency squared, which is flat for an edge, anywhere in the plane of a half spectrum."""
    v, u = (v + HOP) % BLOCK - HOP, (u + HOP) % BLOCK - HOP
    value = spectrum[v, u] if u >= 0 else spectrum[-v, -u]
    return (value.real**2 + value.imag**2) * (u * u + v * v)


@kernel
def _is_isolated(spectrum: np.ndarray, v: int, u: int, isolation: float) -> bool:
    bar = _slope_power(spectrum, v, u) / isolation
    for along in range(-_RING, _RING):
        for dv, du in ((-_RING, along), (along, _RING), (_RING, -along), (-along, -_RING)):
            if _slope_power(spectrum, v + dv, u + du) >= bar:
                return False
    return True


@kernel
def _mark_significant(spectrum: np.ndarray, noise: np.ndarray, bar: np.float32, marks: np.ndarray) -> None:
    for n in range(len(marks)):
        marks[n] = spectrum[n].real * spectrum[n].real + spectrum[n].imag * spectrum[n].imag > bar * noise[n]


@kernel
def keep_peaks(
    spectra: np.ndarray, noise: np.ndarray, variances: np.ndarray, isolation: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which spectra have peaks, and those spectra with nothing but their peaks, shrunk by the noise."""
    peaks, found = np.empty_like(spectra), np.empty(len(spectra), np.int64)
    significant, count = np.empty(noise.shape, np.bool_), 0
    for block in range(len(spectra)):
        spectrum, variance, any_peak = spectra[block], variances[block], False
        _mark_significant(spectrum.ravel(), noise.ravel(), np.float32(_SIGNIFICANT * variance), significant.ravel())
        for v in range(BLOCK):
            for u in range(HOP + 1):
                if not significant[v, u]:
                    continue
                if max(min(v, BLOCK - v), u) <= _RING or not _is_isolated(spectrum, v, u, isolation):
                    continue
                if not any_peak:
                    peaks[count], found[count], any_peak = 0, block, True
                    count += 1
                for near_v in ((v - 1) % BLOCK, v, (v + 1) % BLOCK):
                    for near_u in range(max(u - 1, 0), min(u + 1, HOP) + 1):
                        value = spectrum[near_v, near_u]
                        share = 1 - _SHRINK * variance * noise[near_v, near_u] / (value.real**2 + value.imag**2 + 1e-30)
                        peaks[count - 1, near_v, near_u] = max(share, 0.0) * value
    return found[:count], peaks[:count]
