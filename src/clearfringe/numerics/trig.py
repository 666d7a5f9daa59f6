"""Branch-free float32 trigonometry for kernels: libm's calls would stop their loops from vectorising."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import subroutine

PI = f32(np.pi)
TURN = f32(2 * np.pi)
NAN = f32(np.nan)


def wrap(angle: np.ndarray) -> np.ndarray:
    """An array of angles brought into [-π, π]."""
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


def snap(angle: np.ndarray, near: np.ndarray | float) -> np.ndarray:
    """Float32 angles, each moved by whole turns to lie within half a turn of `near`."""
    moved = np.subtract(near, angle, dtype=f32)
    moved *= 1 / TURN
    np.rint(moved, out=moved)
    moved *= TURN
    return np.add(moved, angle, out=moved)


@subroutine
def turns(angle: f32) -> f32:
    """The nearest whole number of turns."""
    return np.rint(angle * f32(0.5 / np.pi))


@subroutine
def principal(angle: f32) -> f32:
    """One angle brought into [-π, π]."""
    return angle - TURN * turns(angle)


@subroutine
def arctan2(y: f32, x: f32) -> f32:
    """The angle of (x, y), within 3e-6 rad."""
    steep = abs(y) > abs(x)
    t = (abs(x) if steep else abs(y)) / ((abs(y) if steep else abs(x)) + f32(1e-37))
    s = t * t
    tail = f32(-0.11643287) + s * (f32(0.05265332) + s * f32(-0.01172120))
    angle = t * (f32(0.99997726) + s * (f32(-0.33262347) + s * (f32(0.19354346) + s * tail)))
    angle = f32(np.pi / 2) - angle if steep else angle
    angle = PI - angle if x < 0 else angle
    return -angle if y < 0 else angle


@subroutine
def cos_sin(angle: f32) -> tuple[f32, f32]:
    """Cosine and sine within 2e-6, from the Taylor series of half the angle."""
    h = f32(0.5) * principal(angle)
    s = h * h
    tail = f32(-1 / 5040) + s * (f32(1 / 362880) + s * f32(-1 / 39916800))
    sine = h * (f32(1) + s * (f32(-1 / 6) + s * (f32(1 / 120) + s * tail)))
    tail = f32(-1 / 720) + s * (f32(1 / 40320) + s * f32(-1 / 3628800))
    cosine = f32(1) + s * (f32(-1 / 2) + s * (f32(1 / 24) + s * tail))
    return cosine * cosine - sine * sine, f32(2) * sine * cosine
