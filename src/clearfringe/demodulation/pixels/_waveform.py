"""The kernels of the fringe's profile. Coefficients travel as tuples, which loops can keep in registers."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import subroutine
from clearfringe.numerics.trig import cos_sin

Polynomial = tuple[f32, ...]

_NOTHING, _COSINE = tuple(np.zeros(10, f32)), tuple(np.eye(10, dtype=f32)[1])


@subroutine
def _row(table: np.ndarray, k: int) -> Polynomial:
    p = table[k]
    return p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9]


@subroutine
def _unpacked(polynomials: np.ndarray) -> tuple[Polynomial, ...]:
    return _row(polynomials, 0), _row(polynomials, 1), _row(polynomials, 2), _row(polynomials, 3)


@subroutine
def _horner(p: Polynomial, x: f32) -> f32:
    square = x * x
    even = p[0] + square * (p[2] + square * (p[4] + square * (p[6] + square * p[8])))
    return even + x * (p[1] + square * (p[3] + square * (p[5] + square * (p[7] + square * p[9]))))


@subroutine
def fill(angle: np.ndarray, polynomials: np.ndarray, value: np.ndarray, slope: np.ndarray) -> None:
    """The profile and its slope along a line of angles."""
    p, q, r, s = _unpacked(polynomials)
    for i in range(len(angle)):  # a loop that did all would be too long a chain for the processor to overlap its turns
        cosine, sine = cos_sin(angle[i])
        value[i], slope[i] = cosine, -sine
    if q != _NOTHING:
        for i in range(len(angle)):
            cosine, sine = value[i], -slope[i]
            value[i] = _horner(p, cosine) + sine * _horner(q, cosine)
            slope[i] = _horner(r, cosine) + sine * _horner(s, cosine)
    elif p != _COSINE:
        for i in range(len(angle)):
            value[i], slope[i] = _horner(p, value[i]), -slope[i] * _horner(s, value[i])
