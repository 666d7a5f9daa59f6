"""Windowed Fourier filtering, for fringes so dense and noisy that the pilot loses them.

Within a small window, fringes of any density are a single peak of the spectrum, and noise is spread over all of it.
"""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from clearfringe.denoising.noise import noise_spectrum

_BLOCK, _HOP = 32, 8  # pixels
_SIGNIFICANT = 8.0  # times the noise's power, which chance gives one frequency in 3,000


def spectral_peaks(phasor: np.ndarray, correlation: float, where: np.ndarray) -> np.ndarray:
    """The part of a unit phasor that stands out of its local spectra, found only near `where`. Noise gives nearly 0."""
    padding = [(_BLOCK, _BLOCK + -size % _HOP) for size in phasor.shape]
    padded = np.pad(phasor.astype(np.complex64), padding)
    blocks, wanted = (
        sliding_window_view(plane, (_BLOCK, _BLOCK))[::_HOP, ::_HOP] for plane in (padded, np.pad(where, padding))
    )
    taper = np.sin(np.pi * (np.arange(_BLOCK, dtype=np.float32) + 0.5) / _BLOCK)
    window = np.outer(taper, taper)
    bar = _SIGNIFICANT * np.sum(window**2) * noise_spectrum(correlation, _BLOCK)

    peaks = np.zeros_like(padded)
    for row in range(len(blocks)):
        columns = np.flatnonzero(wanted[row].any(axis=(1, 2)))
        spectra = scipy.fft.fft2(blocks[row, columns] * window)
        for column, block in zip(columns, scipy.fft.ifft2(spectra * (abs(spectra) ** 2 > bar)) * window, strict=True):
            peaks[row * _HOP :, column * _HOP :][:_BLOCK, :_BLOCK] += block
    overlap = np.sum(window**2) / _HOP**2
    return peaks[_BLOCK:, _BLOCK:][: phasor.shape[0], : phasor.shape[1]] / overlap
