"""Finding periodic relief, such as tool marks, which a local spectrum sees much better than the network does."""

from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clearfringe.denoising._periodic import BLOCK, HOP, add_blocks, cut_blocks, keep_peaks
from clearfringe.denoising.noise import noise_spectrum
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.memory import copied_map

# Noise that is more correlated than was measured would make false peaks at low frequencies, so err that way.
_SAFETY, _MOST_CORRELATION = 1.15, 0.93


def periodic_relief(
    values: np.ndarray, noise: np.ndarray, correlation: float = 0.0, streaked_share: float = 0.0, isolation: float = 4.0
) -> np.ndarray:
    """The part of `values` that forms narrow peaks in their local spectra. An edge makes a ridge, and stays out.

    A peak has `isolation` times the power of every frequency on the ring around it.
    """
    padding = [(HOP, HOP + -size % HOP) for size in values.shape]
    rows, columns = (1 + -(-size // HOP) for size in values.shape)
    level = np.pad(noise[::8, ::8], [(before // 8, after // 8 + 1) for before, after in padding], "symmetric")
    level = np.median(sliding_window_view(level, (8, 8))[::4, ::4, ::2, ::2], axis=(2, 3))
    taper = np.sin(np.pi * (np.arange(BLOCK, dtype=np.float32) + 0.5) / BLOCK)
    window = np.outer(taper, taper)  # its squares add up to 1 where blocks overlap
    # Streaks crowd their power into one line of the spectrum, and the fringes may carry that line anywhere.
    coloured = noise_spectrum(min(_SAFETY * correlation, _MOST_CORRELATION), BLOCK)[:, : HOP + 1]
    spectrum = np.mean(window**2) * (coloured + np.float32(HOP * streaked_share))

    def search(top: int, bottom: int) -> list[tuple[int, np.ndarray, np.ndarray]]:
        found = []
        for row in range(top, bottom):
            occupied, blocks = cut_blocks(values, row, columns, window)
            spectra = np.fft.rfft2(blocks, norm="ortho")  # with its default norm, NumPy takes eight times as long
            chosen, peaks = keep_peaks(spectra, spectrum, level[row, occupied] ** 2, isolation)
            found.append((row, occupied[chosen], np.fft.irfft2(peaks, norm="ortho")))
        return found

    relief = copied_map(0, values.shape)
    for row, chosen, blocks in chain(*in_bands(search, (rows, HOP**2 * columns))):
        add_blocks(blocks, row, chosen, window, relief)
    return relief
