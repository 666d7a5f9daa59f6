"""The fringe's profile: a cosine, plus the harmonics that a non-linear projector or camera adds.

    w(t) = cos t + Σ a[k] cos kt + b[k] sin kt,  k = 2 to 9

With Chebyshev's T, cos kt = T[k](cos t) and sin kt = sin t · T[k]'(cos t) / k. So w and its slope each have the form
P(cos t) + sin t · Q(cos t), and one cosine and one sine serve all harmonics.
"""

import numpy as np
from numpy import float32 as f32
from numpy.polynomial import chebyshev

from clearfringe.demodulation.pixels import _waveform
from clearfringe.numerics.kernels import kernel

HIGHEST_ORDER = 9
_ORDERS = np.arange(1, HIGHEST_ORDER + 1)
# Row k - 1 has the coefficients of cos kt, and of sin kt / sin t, in rising powers of cos t.
_COSINES = np.array([np.pad(chebyshev.cheb2poly([0] * k + [1]), (0, HIGHEST_ORDER - k)) for k in _ORDERS.tolist()])
_SINES = np.pad(_COSINES[:, 1:] * _ORDERS / _ORDERS[:, None], ((0, 0), (0, 1)))
_NONE = 0 * _COSINES
# What each of cos t, sin t, cos 2t and so on adds to the four polynomials, side by side.
_OF_TERMS = np.hstack(
    [_COSINES, _NONE, _NONE, -_ORDERS[:, None] * _SINES, _NONE, _SINES, _ORDERS[:, None] * _COSINES, _NONE]
).reshape(2 * HIGHEST_ORDER, -1)

_fill = kernel(_waveform.fill)


def polynomials(harmonics: np.ndarray) -> np.ndarray:
    """P and Q of the profile, and then of its slope: (4, 10). `harmonics` are rows (a, b) from the second on."""
    return (_OF_TERMS[0] + harmonics.ravel() @ _OF_TERMS[2 : 2 + harmonics.size]).astype(f32).reshape(4, -1)


def waveform(angle: np.ndarray, harmonics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The profile and its slope at these angles, in float32."""
    value, slope = np.empty((2, *angle.shape), f32)
    _fill(angle.astype(f32).ravel(), polynomials(harmonics), value.ravel(), slope.ravel())
    return value, slope


def steepness(harmonics: np.ndarray) -> float:
    """The most that the harmonics can add to the cosine's slope."""
    return float(np.hypot(*harmonics.T) @ np.arange(2, len(harmonics) + 2))
