"""The pattern that JPEG leaves.

JPEG keeps only the strongest cosines of each block of 8 x 8 pixels. Most of what that drops is like noise, and the
fit's residual measures it. But the same cosines go in every frame and every block, which bends the fringes alike in
all of them: the phase gets a pattern with a period of 8 pixels that looks like tool marks. It is found from the
pixels, since frames may come as arrays. The contrast has the pattern too, and vouches for it.
"""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts.fields import Window, precision, square, vouched_field
from clearfringe.numerics.kernels import side_by_side
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import wrap
from clearfringe.results import Phasor

BLOCK = 8
_WINDOW = Window((3, 3), margin=2.5)  # the pattern follows the slope, which changes slowly
_SAMPLED_LINES = 30
_SIGNIFICANT = 40.0  # chi-square with 7 degrees of freedom, which chance gives once in a million
_NOTABLE = 0.08  # of the contrast's noise: a fainter pattern is below what denoising leaves


class Blocks(NamedTuple):
    wrapped: np.ndarray  # without the pattern
    size: float  # its RMS in radians


def remove_blocks(phasor: Phasor) -> Blocks | None:
    """The phase without the pattern, or None if the contrast shows none."""
    flatter, power, maps = phasor.wrapped, 0.0, (phasor.wrapped, phasor.modulation, phasor.background)
    patterns = side_by_side(partial(_pattern, *maps), partial(_pattern, *(plane.T for plane in maps)))
    for axes, pattern in zip([(0, 1), (1, 0)], patterns, strict=True):
        if pattern is not None:
            flatter = flatter - np.repeat(pattern, BLOCK, axis=0)[: flatter.shape[axes[0]]].transpose(axes)
            power += float(np.mean(np.square(pattern)))
    return Blocks(np.ascontiguousarray(wrap(flatter)), power**0.5) if power else None


def _slopes(wrapped: np.ndarray, modulation: np.ndarray, background: np.ndarray, stride: int) -> np.ndarray:
    """Of phase and log contrast along some rows, filled up with NaN to whole blocks: (2, rows, blocks, BLOCK)."""
    phase, level = wrapped[::stride], np.log(modulation[::stride] / background[::stride])
    height, width = phase.shape
    slopes = np.full((2, height, -(-width // BLOCK) * BLOCK), np.nan, f32)
    slopes[0, :, : width - 1], slopes[1, :, : width - 1] = wrap(np.diff(phase)), np.diff(level)
    return slopes.reshape(2, height, -1, BLOCK)


def _shows_pattern(wrapped: np.ndarray, modulation: np.ndarray, background: np.ndarray) -> bool:
    slopes = _slopes(wrapped, modulation, background, stride=len(wrapped) // _SAMPLED_LINES | 1).reshape(2, -1, BLOCK)
    runs = slopes[1, np.isfinite(slopes.sum(axis=0) @ np.ones(BLOCK, f32))]
    if len(runs) < _SAMPLED_LINES:
        return False
    usual = median(abs(runs).ravel()) / 0.6745  # a standard deviation that edges do not sway
    share = np.var(runs.clip(-3 * usual, 3 * usual).mean(axis=0)) / (usual**2 + 1e-20)
    return bool(share > max(_SIGNIFICANT / runs.size, _NOTABLE**2))


def _pattern(wrapped: np.ndarray, modulation: np.ndarray, background: np.ndarray) -> np.ndarray | None:
    """The phase's pattern along the rows, for each row of blocks, or None if the contrast shows none."""
    if not _shows_pattern(wrapped, modulation, background):
        return None
    slopes = _slopes(wrapped, modulation, background, stride=2)
    _, height, columns, _ = slopes.shape
    rows = -(-len(wrapped) // BLOCK)
    profiles = np.array(
        [
            cv2.resize(plane.reshape(height, -1), (columns * BLOCK, rows), interpolation=cv2.INTER_AREA)
            for plane in slopes
        ]
    )
    spectra = np.fft.rfft(profiles.reshape(2, rows, columns, BLOCK))[..., 1:]
    energy = np.asarray(square(spectra).mean(axis=(0, 3)))
    known = np.isfinite(energy)
    spectra = np.where(known[..., None], spectra, 0)
    weights = precision(np.nan_to_num(energy), known.astype(f32))
    spectra /= np.exp(2j * np.pi * np.arange(1, BLOCK // 2 + 1) / BLOCK) - 1  # undoes the taking of slopes
    # The pattern is even about a block's centre in the contrast and odd in the phase, so their orders differ.
    witness = spectra[1, ..., np.argmax(abs(np.tensordot(weights, spectra[1])))]
    amplitudes = np.zeros((rows, columns, BLOCK // 2 + 1), np.complex64)
    for order in range(1, BLOCK // 2 + 1):
        pair, _ = vouched_field(np.stack([spectra[0, ..., order - 1], witness]), weights, _WINDOW)
        amplitudes[..., order] = pair[0]
    return np.fft.irfft(amplitudes).reshape(rows, -1)[:, : wrapped.shape[1]]
