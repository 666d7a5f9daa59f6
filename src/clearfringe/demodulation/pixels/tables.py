"""Harmonics by table. With no tilt or offset, what they do to the linear solution depends on the phase alone.

Fringes of the profile w, with modulation 1 and no background, give the linear solver the background b(phase) and the
phasor z(phase). So a pixel's true phase is that at which z has the pixel's angle, and then

    modulation = linear modulation / |z|,  background = linear background - modulation · b

Three frames hold nothing more, and for them this is exact. Further frames have a residual, which Gauss-Newton uses too.
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels import _tables
from clearfringe.demodulation.pixels.linear import design_matrix
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench

_ANGLES = np.linspace(
    -np.pi, np.pi, 2049
)  # the nearest is within 0.0015 rad, over which a ripple changes by less still


def remove_ripple(wrapped: np.ndarray, bench: Bench) -> None:
    """Correct the linear solution's angles in place for the bench's harmonics."""
    if bench.harmonics.any():
        in_bands(_tables.subtract_ripple, wrapped.shape, wrapped, _ripple(bench).astype(f32))


def correct_three(maps: Maps, frames: np.ndarray, bench: Bench, law: NoiseLaw, rails: Rails) -> None:
    """Correct all maps of the linear solution of three frames in place."""
    ripple = _ripple(bench)
    value, slope = _fringes(bench, _ANGLES - ripple)
    background, real, imag = np.linalg.inv(design_matrix(bench)) @ value
    # A change of the samples turns the phasor only by its part at right angles to what background and modulation do.
    pulls = np.cross(bench.gains, value.T).T
    pulls /= np.sum(pulls * slope, axis=0)
    table = np.array([ripple, np.gradient(ripple), 1 / np.sqrt(real**2 + imag**2), background, *pulls**2], f32).T.copy()
    in_bands(_tables.correct_three, frames.shape[1:], frames, table, law, f32(rails.floor), f32(rails.ceiling), maps)


def _fringes(bench: Bench, phase: np.ndarray) -> np.ndarray:
    """The frames' levels (N, M) for a modulation of 1 and no background, and their slopes."""
    return (bench.gains * bench.contrasts)[:, None] * waveform(np.add.outer(bench.steps, phase), bench.harmonics)


def _ripple(bench: Bench) -> np.ndarray:
    """By how much the linear solution errs when it finds each of the angles."""
    _, real, imag = np.linalg.pinv(design_matrix(bench)) @ _fringes(bench, _ANGLES)[0]
    ripple = wrap(np.arctan2(imag, real) - _ANGLES)
    return np.interp(_ANGLES, _ANGLES + ripple, ripple, period=2 * np.pi)
