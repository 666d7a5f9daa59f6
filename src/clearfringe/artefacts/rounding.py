"""Ripple from rounding to whole levels, in frames whose noise is too small to dither it.

Rounding adds a sawtooth of the level. Noise of s levels blurs that, and leaves in the mean of many repeats the variance

    Σ exp(-4π² k² s²) / (2π² k²),  over the sawtooth's harmonics k,

which is 1/12 with no noise, and a sixtieth of that at 0.3 levels. It draws the contours of each frame into the phase,
one tooth a level. Teeth that are a few pixels wide pass for relief. Narrower ones alias and pass for noise, unless the
fringes are so faint that the ripple has only a few orders, which then look like tool marks.
"""

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts.grid import fringe_grid
from clearfringe.results import Budget, ErrorTerm, Phasor, Source

_DITHERED = 0.3  # levels of noise, past which the ripple is no larger than what denoising leaves of that
_TOOTH_PX, _FEW_ORDERS = 2.5, 4.0  # at either, denoising keeps about half the ripple's power in random dim scenes
_SQUARES = 2 * (np.pi * np.arange(1, 30)) ** 2


def rounding_ripple(phasor: Phasor) -> Budget:
    """The part of the noise that neither denoising nor repeats will lower, if there is any."""
    found = phasor.diagnosis
    assert found
    if not found.quantum or (dither := max((found.noise / found.quantum) ** 2 - 1 / 12, 0)) > _DITHERED**2:
        return Budget.of()
    variance, frames = np.sum(np.exp(-2 * _SQUARES * dither) / _SQUARES), found.frames_used
    grid, swing = fringe_grid(phasor.wrapped), phasor.modulation / f32(found.quantum)
    # A swing of M levels has M · slope teeth in a pixel, and ripples at the multiples of N up to the order 2π M.
    crowding = np.minimum(grid.steepness * f32(_TOOTH_PX), f32(2 * np.pi / frames / _FEW_ORDERS))
    crowding = swing * cv2.resize(crowding, grid.shape[::-1])
    size = np.sqrt(f32(2 * variance / frames) / (1 + np.square(crowding))) / swing
    return Budget.of(ErrorTerm(Source.ROUNDING, size, _TOOTH_PX, shared=True))
