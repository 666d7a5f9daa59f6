"""The pattern that JPEG leaves.

JPEG keeps only the strongest cosines of each block of 8 x 8 pixels. Most of what that drops is like noise, and the
fit's residual measures it. But the same cosines go in every frame and every block, which bends the fringes alike in
all of them: the phase gets a pattern with a period of 8 pixels that looks like tool marks. It is found from the
pixels, since frames may come as arrays. The contrast has the pattern too, and vouches for it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _blocks
from clearfringe.artefacts._blocks import BLOCK
from clearfringe.artefacts.fields import Window, precision, vouched_fields
from clearfringe.numerics.kernels import in_bands, quiet_blas, side_by_side
from clearfringe.numerics.memory import empty_map
from clearfringe.numerics.ranks import median
from clearfringe.results import Phasor

_WINDOW = Window((3, 3), margin=2.5)  # the pattern follows the slope, which changes slowly
_SAMPLED_LINES = 30
_GLANCE = 192  # rows
_SIGNIFICANT = 40.0  # chi-square with 7 degrees of freedom, which chance gives once in a million
_LEFT = f32(0.5)  # of what is removed: the median over random scenes. Products of the two profiles stay
_NOTABLE = 0.08  # of the contrast's noise: a fainter pattern is below what denoising leaves


def _as_planes(matrix: np.ndarray) -> np.ndarray:
    """Each complex row becomes its real and its imaginary part."""
    return np.stack([matrix.real, matrix.imag], axis=1).reshape(-1, BLOCK).astype(f32)


# Fourier's transform of a block for the orders 1 to 4, its inverse, and the transform from the block's slopes.
_WAVES = np.exp(-2j * np.pi * np.outer(np.arange(1, BLOCK // 2 + 1), np.arange(BLOCK)) / BLOCK)
_TRANSFORM = _as_planes(_WAVES)
_INVERSE = np.linalg.pinv(_TRANSFORM, rcond=1e-5)
_FROM_SLOPES = _as_planes(_WAVES / (_WAVES[:, 1:2].conj() - 1))


class Blocks(NamedTuple):
    wrapped: np.ndarray  # without the pattern
    size: float  # its RMS in radians
    left: np.ndarray  # the RMS of what stays in each block


def remove_blocks(phasor: Phasor) -> Blocks | None:
    """The phase without the pattern, or None if the contrast shows none."""
    maps = phasor.wrapped, phasor.modulation, phasor.background
    down, across = side_by_side(partial(_pattern, maps, 0), partial(_pattern, maps, 1))
    if down is None and across is None:
        return None
    patterns = np.array(np.broadcast_arrays(*(f32(0) if one is None else one for one in (down, across))))
    flatter = empty_map(phasor.wrapped.shape)
    in_bands(_blocks.subtract, flatter.shape, phasor.wrapped, patterns, flatter)
    power = 2 * np.mean(np.square(patterns), axis=(0, 1))
    return Blocks(flatter, float(power.mean()) ** 0.5, _LEFT * np.sqrt(power)) if power.any() else None


def shows_blocks(phasor: Phasor) -> bool:
    """From a quick look at the middle rows. Dense fringes can have the pattern in a contrast that seems white."""
    rows = slice(top := max(len(phasor.flags) - _GLANCE, 0) // 2, top + _GLANCE)
    maps = phasor.wrapped[rows], phasor.modulation[rows], phasor.background[rows]
    return _shows_pattern(maps, 0) or _shows_pattern(maps, 1)


def _shows_pattern(maps: tuple[np.ndarray, ...], axis: int) -> bool:
    runs = _blocks.sampled_fades(*maps, axis, maps[0].shape[1 - axis] // _SAMPLED_LINES | 1)
    if len(runs) < _SAMPLED_LINES:
        return False
    usual = median(abs(runs[:: 1 + len(runs) // 500])) / 0.6745  # a standard deviation that edges do not sway
    profile = np.einsum("kn->n", runs.clip(-3 * usual, 3 * usual)) / len(runs)
    return bool(np.var(profile) / (usual**2 + 1e-20) > max(_SIGNIFICANT / runs.size, _NOTABLE**2))


def _pattern(maps: tuple[np.ndarray, ...], axis: int) -> np.ndarray | None:
    """The phase's pattern along an axis of each block (BLOCK, rows, columns), or None if the contrast shows none."""
    return _fitted(_blocks.profiles(*maps, axis)) if _shows_pattern(maps, axis) else None


@quiet_blas()
def _fitted(profiles: np.ndarray) -> np.ndarray:
    shape = profiles.shape[2:]
    known = np.isfinite(profiles.sum(axis=(0, 1)))
    profiles[:, :, ~known] = 0
    phase, contrast = profiles.reshape(BLOCK, 2, -1).swapaxes(0, 1)
    energy = np.sum(np.square(_TRANSFORM @ phase) + np.square(_TRANSFORM @ contrast), axis=0)
    weights = precision(energy.reshape(shape), known.astype(f32))
    in_phase, in_contrast = ((_FROM_SLOPES @ slopes).reshape(-1, 2, *shape) for slopes in (phase, contrast))
    # The pattern is even about a block's centre in the contrast and odd in the phase, so their orders differ.
    strongest = np.argmax(np.square(np.tensordot(in_contrast, weights)).sum(axis=1))
    amplitudes, _ = vouched_fields(np.concatenate([in_phase, in_contrast[strongest, None]]), weights, _WINDOW)
    pattern = _INVERSE @ amplitudes[:-1].reshape(BLOCK, -1)
    return _WINDOW.on_cells(pattern.reshape(BLOCK, *amplitudes.shape[2:]), shape)
