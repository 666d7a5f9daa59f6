"""The image of a point, by Fraunhofer diffraction at the measured pupil.

    PSF = |FT(exp(i phase))|²        MTF = |FT(PSF)|

Both are given beside those of the same aperture with a perfect wavefront.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.analysis.figures import radians_a_mm
from clearfringe.analysis.mesh import Grid, on_grid
from clearfringe.results import Surface

_PUPIL_CELLS = 192  # across it. Light that finer relief scatters lands beyond the picture, and is lost from it.
_SAMPLES = 4  # of the PSF in λ/D: twice what the MTF needs
_SHOWN = 16  # λ/D on each side of the axis
_FREQUENCIES = 20  # steps up to the cutoff


@dataclass(frozen=True)
class Psf:
    intensity: np.ndarray  # over the perfect peak. The axis is in the middle, with +X to the right and +Y up.
    pitch_urad: float


class Mtf(NamedTuple):
    """Means over all directions, up to the cutoff D/λ."""

    cycles_a_mrad: list[float]
    measured: list[float]
    perfect: list[float]


def point_image(surface: Surface, wavelength_nm: float) -> tuple[Psf, Mtf]:
    grid = on_grid(surface)
    known = np.isfinite(grid.z_mm)
    # The wavefront is high where the light is ahead, so that is where its path is short.
    phase = np.where(known, -radians_a_mm(surface, wavelength_nm) * grid.z_mm, 0)
    diameter_mm = float(np.max(np.multiply(grid.z_mm.shape[::-1], grid.pitch_mm)))
    waves = known, known * np.cos(phase), known * np.sin(phase)
    aperture, real, imaginary = (_in_cells(wave, grid, diameter_mm) for wave in waves)

    size = _SAMPLES * _PUPIL_CELLS
    measured, perfect = (abs(np.fft.fft2(field, (size, size))) ** 2 for field in (real + 1j * imaginary, aperture))
    near = np.arange(-_SHOWN * _SAMPLES, _SHOWN * _SAMPLES + 1)
    airy_urad = wavelength_nm / diameter_mm  # λ/D
    psf = Psf(measured[np.ix_(near, near)] / perfect[0, 0], airy_urad / _SAMPLES)

    steps = np.linspace(0, 1, _FREQUENCIES + 1)
    shifts = np.hypot(np.fft.fftfreq(size, 1 / size)[:, None], np.fft.rfftfreq(size, 1 / size))
    ring, curves = np.rint(shifts).astype(int).ravel(), []
    for image in (measured, perfect):
        transfer = abs(np.fft.rfft2(image)).ravel() / perfect.sum()
        rings = np.bincount(ring, transfer) / np.bincount(ring)
        curves.append(np.interp(steps * _PUPIL_CELLS, np.arange(len(rings)), rings).tolist())
    curves[0][0] = 1.0  # scattered light still counts toward the total
    return psf, Mtf((1e3 * steps / airy_urad).tolist(), *curves)


def _in_cells(values: np.ndarray, grid: Grid, diameter_mm: float) -> np.ndarray:
    """Means over square cells. The field is averaged and not the phase, so that the PSF on the axis stays exact."""
    cells = np.rint(np.multiply(values.shape[::-1], grid.pitch_mm) * _PUPIL_CELLS / diameter_mm)
    return cv2.resize(
        values.astype(np.float32), np.maximum(cells, 1).astype(int).tolist(), interpolation=cv2.INTER_AREA
    )
