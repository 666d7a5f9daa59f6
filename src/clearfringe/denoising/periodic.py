"""Finding periodic relief, such as tool marks, which a local spectrum sees much better than the network does."""

from itertools import chain, repeat

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from clearfringe.denoising._periodic import BLOCK, HOP, keep_peaks
from clearfringe.denoising.noise import noise_spectrum
from clearfringe.denoising.tiles import occupied_cells
from clearfringe.numerics.kernels import in_bands

# Noise that is more correlated than was measured would make false peaks at low frequencies, so err that way.
_SAFETY, _MOST_CORRELATION = 1.15, 0.93


def periodic_relief(
    values: np.ndarray, noise: np.ndarray, correlation: float = 0.0, streaked_share: float = 0.0, isolation: float = 4.0
) -> np.ndarray:
    """The part of `values` that forms narrow peaks in their local spectra. An edge makes a ridge, and stays out.

    A peak has `isolation` times the power of every frequency on the ring around it.
    """
    padding = [(HOP, HOP + -size % HOP) for size in values.shape]
    padded = np.pad(values, padding)
    blocks = sliding_window_view(padded, (BLOCK, BLOCK))[::HOP, ::HOP]
    occupied = sliding_window_view(occupied_cells(padded != 0, HOP), (2, 2)).max(axis=(2, 3))
    level = np.pad(noise[::8, ::8], [(before // 8, after // 8 + 1) for before, after in padding], "symmetric")
    level = np.median(sliding_window_view(level, (8, 8))[::4, ::4, ::2, ::2], axis=(2, 3))
    taper = np.sin(np.pi * (np.arange(BLOCK, dtype=np.float32) + 0.5) / BLOCK)
    window = np.outer(taper, taper)  # its squares add up to 1 where blocks overlap
    # Streaks crowd their power into one line of the spectrum, and the fringes may carry that line anywhere.
    coloured = noise_spectrum(min(_SAFETY * correlation, _MOST_CORRELATION), BLOCK)[:, : HOP + 1]
    spectrum = np.sum(window**2) * (coloured + np.float32(HOP * streaked_share))

    def search(top: int, bottom: int) -> list[tuple[int, int, np.ndarray]]:
        found: list[tuple[int, int, np.ndarray]] = []
        for row in range(top, bottom):
            columns = np.flatnonzero(occupied[row])
            windowed = blocks[row, columns]
            windowed *= window
            chosen, peaks = keep_peaks(fft.rfft2(windowed), spectrum, level[row, columns] ** 2, isolation)
            found += zip(repeat(row), columns[chosen], fft.irfft2(peaks) * window)
        return found

    relief = np.zeros(values.shape, np.float32)
    for row, column, block in chain(*in_bands(search, (len(blocks), HOP * padded.shape[1]))):
        top, left = (row - 1) * HOP, (column - 1) * HOP  # the first blocks start in the padding
        place = relief[max(top, 0) : top + BLOCK, max(left, 0) : left + BLOCK]
        place += block[max(-top, 0) :, max(-left, 0) :][: place.shape[0], : place.shape[1]]
    return relief
