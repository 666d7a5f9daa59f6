"""Faint harmonics make the linear solution err by a fixed function of the phase, which a table undoes."""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.linear import design_matrix
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.trig import PI, principal, wrap
from clearfringe.results import Bench

_ENTRIES = 2048


def is_nearly_linear(bench: Bench, relative_noise: float) -> bool:
    """Whether all that a matrix cannot describe is harmonics, too faint to show in one pixel's residual."""
    faint = np.linalg.norm(bench.harmonics) <= min(0.01, 0.3 * relative_noise)
    return bool(faint and not (bench.offsets.any() or bench.tilts.any()))


def remove_ripple(wrapped: np.ndarray, bench: Bench) -> None:
    if not bench.harmonics.any():
        return
    phase = np.linspace(-np.pi, np.pi, _ENTRIES + 1)
    angles = np.add.outer(bench.steps, phase).astype(f32)
    light, slope = np.empty_like(angles), np.empty_like(angles)
    waveform(angles.ravel(), bench.harmonics.astype(f32), light.ravel(), slope.ravel())
    _, real, imag = np.linalg.pinv(design_matrix(bench)) @ ((bench.gains * bench.contrasts)[:, None] * light)
    ripple = wrap(np.arctan2(imag, real) - phase)
    in_bands(_subtract, wrapped.shape, wrapped, np.interp(phase, phase + ripple, ripple, period=2 * np.pi).astype(f32))


@kernel
def _subtract(top: int, bottom: int, wrapped: np.ndarray, table: np.ndarray) -> None:
    places, ripple = np.empty(wrapped.shape[1], np.uint32), np.empty(wrapped.shape[1], np.float32)
    for y in range(top, bottom):
        row = wrapped[y]
        for x in range(len(row)):
            places[x] = np.int32(
                (row[x] + PI) * f32(_ENTRIES / 2 / np.pi) + f32(0.5) if abs(row[x]) < 3.142 else f32(0)
            )
        for x in range(len(row)):
            ripple[x] = table[places[x]]
        for x in range(len(row)):
            row[x] = principal(row[x] - ripple[x])
