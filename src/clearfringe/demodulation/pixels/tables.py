"""Harmonics by table. With no tilt or offset, what they do to the linear solution depends on the phase alone.

Fringes of the profile w, with modulation 1 and no background, give the linear solver the background b(phase) and the
phasor z(phase). So a pixel's true phase is that at which z has the pixel's angle, and then

    modulation = linear modulation / |z|,  background = linear background - modulation · b

With over three frames, some harmonics fall into the residual. They tell of the phase too, but only to Gauss-Newton.
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels import _tables
from clearfringe.demodulation.pixels.linear import design_matrix, solver_of
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw
from clearfringe.demodulation.pixels.rails import Rails, clipping_limits
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench

_ANGLES = np.linspace(-np.pi, np.pi, 2049)  # the nearest is within 0.0015 rad
_UNHEARD = 0.02  # of the profile's squared slope may lie in the residual, which raises the variance by about as much
_QUIETEST = 0.01  # a sample's noise over the modulation, below which the table's own steps would show in the residual


def remove_ripple(wrapped: np.ndarray, bench: Bench) -> None:
    """Correct the linear solution's angles in place for the bench's harmonics."""
    if not bench.harmonics.any():
        return
    _, real, imag = solver_of(design_matrix(bench)) @ _fringes(bench, _ANGLES)[0]
    ripple = wrap(np.arctan2(imag, real) - _ANGLES)
    by_found_angle = np.interp(_ANGLES, _ANGLES + ripple, ripple, period=2 * np.pi)
    table = np.column_stack([by_found_angle, np.gradient(by_found_angle)]).astype(f32)
    in_bands(_tables.subtract_ripple, wrapped.shape, wrapped, table)


def table_suffices(bench: Bench, relative_noise: float) -> bool:
    """Whether Gauss-Newton would do no better."""
    if bench.offsets.any() or bench.tilts.any():
        return False
    if len(bench.steps) == 3:
        return True
    slope = _fringes(bench, _ANGLES[::32])[1]
    outside = np.linalg.lstsq(design_matrix(bench), slope)[1]
    return bool(relative_noise > _QUIETEST and outside.sum() < _UNHEARD * np.sum(slope**2))


def correct(maps: Maps, frames: np.ndarray, bench: Bench, law: NoiseLaw, rails: Rails, least_signal: float) -> None:
    """Correct the other maps of a linear solution that has lost its ripple, in place.

    The ends of a row in which no modulation exceeds `least_signal` times a sample's noise are left as they are.
    """
    solver, (value, slope) = solver_of(design_matrix(bench)), _fringes(bench, _ANGLES)
    background, real, imag = solver @ value
    pulls = np.outer(solver[2], real) - np.outer(solver[1], imag)  # of each sample on the angle of z
    pulls /= np.sum(pulls * slope, axis=0)  # and so on the phase
    table = np.stack([[1 / np.sqrt(real**2 + imag**2), *value], [background, *pulls**2]], axis=-1, dtype=f32)
    arguments = table, bench.gains.astype(f32), law, f32(least_signal), clipping_limits(bench, rails)
    in_bands(_tables.correct, frames.shape[1:], frames, *arguments, maps)


def _fringes(bench: Bench, phase: np.ndarray) -> np.ndarray:
    """The frames' levels (N, M) for a modulation of 1 and no background, and their slopes."""
    return (bench.gains * bench.contrasts)[:, None] * waveform(np.add.outer(bench.steps, phase), bench.harmonics)
