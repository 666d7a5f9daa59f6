"""The per-pixel results while demodulation works on them, and the noise law that they share."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import subroutine
from clearfringe.numerics.memory import empty_map


class Maps(NamedTuple):
    """Float32 arrays of one shape."""

    background: np.ndarray
    modulation: np.ndarray
    wrapped: np.ndarray
    noise: np.ndarray  # standard deviation of the phasor across its own direction
    misfit: np.ndarray  # the residual's chi-square; infinite where a sample is missing or may be clipped

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> "Maps":
        return cls(*(empty_map(shape) for _ in cls._fields))

    def store(self, pixels: np.ndarray | slice, found: "Maps") -> None:
        """Put the values of other maps at these flat indices."""
        for plane, values in zip(self, found, strict=True):
            plane.ravel()[pixels] = values


def position(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Pixel indices (2, M) as coordinates from -1 to 1."""
    half = np.maximum(np.array(shape)[:, None] - 1, 1) / 2
    return (points / half - 1).astype(np.float32, order="C")


class NoiseLaw(NamedTuple):
    """A sample's variance: read noise at and below the `black` level, and shot noise that grows above it."""

    read: f32
    shot: f32
    black: f32


UNIT_LAW = NoiseLaw(f32(1), f32(0), f32(0))


@subroutine
def variance(law: NoiseLaw, level: f32) -> f32:
    return law.read + law.shot * max(level - law.black, f32(0))
