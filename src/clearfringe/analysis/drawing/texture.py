"""Texture within a band of wavelengths: ISO 25178's height parameters, slope, and the power spectral density."""

from typing import NamedTuple

import numpy as np
import scipy

from clearfringe.analysis.mesh import Grid
from clearfringe.results import CaptureError, Cause

_BANDS_A_DECADE = 8


class Heights(NamedTuple):
    """ISO 25178-2, about the mean. A perfect plane has no skewness and no kurtosis."""

    sa_mm: float
    sq_mm: float
    sp_mm: float
    sv_mm: float
    sz_mm: float
    ssk: float | None
    sku: float | None


class Slope(NamedTuple):
    """The size of the gradient between neighbouring points. Its RMS is ISO 25178's Sdq."""

    rms_urad: float
    largest_urad: float


class Psd(NamedTuple):
    """The two-dimensional density, as its mean in rings. Its integral over the plane of frequencies is Sq²."""

    cycles_a_mm: list[float]
    nm2_mm2: list[float]
    rms_nm: list[float]  # of the heights in each ring. Their squares add up to Sq².


def band_passed(grid: Grid, s_filter_mm: float, l_filter_mm: float) -> Grid:
    """Without wavelengths under the S-filter's and over the L-filter's. Zero stands for no filter."""
    if s_filter_mm:
        grid = grid._replace(z_mm=_low_passed(grid, s_filter_mm))
    if l_filter_mm:
        grid = grid._replace(z_mm=grid.z_mm - _low_passed(grid, l_filter_mm))
    return grid


def _low_passed(grid: Grid, cutoff_mm: float) -> np.ndarray:
    """ISO 16610-61's Gaussian, which passes `2^-(cutoff · f)²`. At edges and holes it weighs what was measured."""
    known = np.isfinite(grid.z_mm)
    margins = np.minimum(np.divide(cutoff_mm, grid.pitch_mm[::-1]), known.shape)  # so that nothing wraps around
    shape = [scipy.fft.next_fast_len(int(size), real=True) for size in np.ceil(known.shape + margins)]
    passed = 2.0 ** -((cutoff_mm * _frequencies(shape, grid)) ** 2)
    total, weight = (
        scipy.fft.irfft2(scipy.fft.rfft2(plane.astype(float), shape) * passed, shape)[: len(known), : known.shape[1]]
        for plane in (np.nan_to_num(grid.z_mm), known)
    )
    return np.divide(total, weight, out=np.full(known.shape, np.nan), where=known)


def _frequencies(shape: list[int], grid: Grid) -> np.ndarray:
    """In cycles a millimetre, of a real FFT."""
    across, down = grid.pitch_mm
    return np.hypot(np.fft.fftfreq(shape[0], down)[:, None], np.fft.rfftfreq(shape[1], across))


def height_parameters(grid: Grid) -> Heights:
    z = grid.z_mm[np.isfinite(grid.z_mm)].astype(float)
    z -= z.mean()
    squares = z * z
    sq, peak, pit = float(np.sqrt(squares.mean())), float(z.max()), float(-z.min())
    ssk, sku = (float(np.mean(squares * z) / sq**3), float(np.mean(squares**2) / sq**4)) if sq else (None, None)
    return Heights(float(abs(z).mean()), sq, peak, pit, peak + pit, ssk, sku)


def slope(grid: Grid) -> Slope:
    """At the middle of each square of four measured points."""
    across, down = np.diff(grid.z_mm, axis=1) / grid.pitch_mm[0], np.diff(grid.z_mm, axis=0) / grid.pitch_mm[1]
    sizes = np.hypot(across[1:] + across[:-1], down[:, 1:] + down[:, :-1]) / 2
    sizes = 1e6 * sizes[np.isfinite(sizes)].astype(float)
    if not len(sizes):
        raise CaptureError("Too few neighbouring pixels were measured to give a slope.", Cause.TOO_FEW_PIXELS)
    return Slope(float(np.sqrt(np.mean(sizes**2))), float(sizes.max()))


def psd(grid: Grid, round_outline: bool) -> Psd:
    """`|FT(w z)|² · dx · dy / Σw²`, under a Hann window w that is zero wherever nothing was measured."""
    known = np.isfinite(grid.z_mm)
    y, x = np.ix_(*(np.linspace(-1, 1, size + 2)[1:-1] for size in known.shape))
    taper = _hann(np.minimum(np.hypot(x, y), 1)) if round_outline else _hann(x) * _hann(y)
    window, z_nm = known * taper, 1e6 * np.nan_to_num(grid.z_mm).astype(float)
    spectrum = np.fft.rfft2(window * (z_nm - np.average(z_nm, weights=window)))
    density = abs(spectrum) ** 2 * np.prod(grid.pitch_mm) / np.sum(window**2)

    frequencies, sides_mm = _frequencies(list(known.shape), grid), np.multiply(known.shape[::-1], grid.pitch_mm)
    copies = np.ones(density.shape)  # a real FFT leaves out the mirror images of its inner columns
    copies[:, 1 : (known.shape[1] + 1) // 2] = 2
    varying = frequencies > 0
    frequencies, density, copies = frequencies[varying], density[varying], copies[varying]
    rings = np.rint(_BANDS_A_DECADE * np.log10(frequencies / frequencies.min())).astype(int)
    count, middle, power = (np.bincount(rings, copies * values) for values in (1, frequencies, density))
    count, middle, power = (sums[count > 0] for sums in (count, middle, power))
    return Psd((middle / count).tolist(), (power / count).tolist(), np.sqrt(power / sides_mm.prod()).tolist())


def _hann(distance: np.ndarray) -> np.ndarray:
    return np.cos(np.pi / 2 * distance) ** 2
