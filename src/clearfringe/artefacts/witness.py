"""The contrast as a witness of the phase's error.

Relief only turns the phasor. Nearly everything else changes its relative length about as much as its angle: noise,
ripple, compression, light that arrives by a second path. Print changes the length too, but not the contrast. So the
fine structure of the log contrast is a second sample of the phase's error, with no surface in it.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _witness
from clearfringe.artefacts._witness import halved
from clearfringe.artefacts.fields import blur
from clearfringe.numerics.cells import CELL
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.ranks import MEDIAN_SQUARE, median
from clearfringe.numerics.trig import wrap
from clearfringe.results import Phasor, Source

_APART = 5  # pixels: further than a camera's noise is alike
_SITES = 4000  # that measure the noise's variance to 4 %
_CONTRAST_NOISE = 1.5  # the background's noise makes the log contrast's variance differ from the phase's by up to this
_OVERSTATED = 0.8  # of the stated variance: the sample measures it to a few per cent
_SCATTERS = 0.25  # of a misfit's variance: with less in the contrast, over half its size is no scatter of the phase
_SHARED = 0.25  # a correlation from which next-but-one neighbours begin to share their noise too
_MOST_HIDDEN, _MOST_CORRELATED = 3.0, 0.9  # what is smoother than this is no camera's noise, and must last
_RAISED = 3.0  # times the usual noise, which shot noise gives only a pixel nine times as bright as the usual
_OCTAVES = 3, 5  # at least and at most. Three see four fifths of a mottle that is blurred by 1.5 to 5 pixels.
_BEYOND_CHANCE = 1.5  # times the noise's power: two standard errors of a local mean of it
_EDGE = 10.0  # times the usual power, which chance gives one cell in a thousand
_FAR_OFF = 0.01  # share of known cells around, at which they count as much as what is usual in the view
LASTING_PX = 6.0  # the correlation length of an error that is spread evenly over the first three octaves


class _Scatter(NamedTuple):
    """What a sample of pixels shows of the noise. Variances are shares of the stated one."""

    in_phase: float  # relief included
    in_contrast: float
    correlation: float  # of the contrast, between neighbours
    of_misfit: float  # the share of the stated misfit's variance that the contrast has too


class TrueNoise(NamedTuple):
    share: float  # its variance over the stated one
    correlation: float  # between neighbours
    in_contrast: float  # the variance of the log contrast's, over that of the phase's
    misfit_scatters: bool = True  # whether the misfit roughens the phasor as noise would


def stated_noise(phasor: Phasor) -> np.ndarray:
    """The standard deviation of each pixel's noise, in radians."""
    size = phasor.budget.size_of(Source.NOISE)
    return size if isinstance(size, np.ndarray) else np.full_like(phasor.wrapped, size)


def typical_noise(phasor: Phasor) -> float:
    """The median of the stated noise, less the part that is a smooth misfit."""
    stride = 1 + int(np.sqrt(phasor.flags.size / _SITES))
    sample = stated_noise(phasor)[::stride, ::stride][phasor.flags[::stride, ::stride] == 0]
    smooth = phasor.diagnosis.persistent_share if phasor.diagnosis else 0.0
    return median(sample) * (1 - smooth) ** 0.5 if len(sample) else 0.0


def true_noise(phasor: Phasor) -> TrueNoise:
    """The noise as the pixels show it.

    The fit's residual holds the bench's faults along with the noise, even those that never reach the phase. But the
    noise can be no larger than the scatter of the phase, or than that of the contrast. Three frames have no residual.
    Their noise was taken from near neighbours, who hide what they share, and so it may also be too small.
    """
    found, seen = phasor.diagnosis, _scatter(phasor)
    assert found
    if not seen:
        return TrueNoise(1.0, found.noise_correlation, _CONTRAST_NOISE)
    share = min(seen.in_phase, _CONTRAST_NOISE * seen.in_contrast)
    if found.frames_used == 3 and seen.correlation > _SHARED:
        share, correlation = min(share, _MOST_HIDDEN), min(seen.correlation, _MOST_CORRELATED)
    else:
        share, correlation = share if share < _OVERSTATED else 1.0, min(seen.correlation, found.noise_correlation)
    return TrueNoise(share, correlation, min(seen.in_contrast / share, _CONTRAST_NOISE), seen.of_misfit > _SCATTERS)


def _scatter(phasor: Phasor) -> _Scatter | None:
    """From differences between pixels all over the view, or None if too few are measured."""
    wrapped, modulation, background, noise = phasor.wrapped, phasor.modulation, phasor.background, stated_noise(phasor)
    height, width = wrapped.shape
    stride = max(int(np.sqrt(2 * wrapped.size / _SITES)), 1)

    def lines(plane: np.ndarray) -> np.ndarray:
        """At four places along a line down and a line across from each site: (4, 2, sites)."""
        lags = [[(lag, 0), (0, lag)] for lag in (0, 1, _APART, 2 * _APART)]
        rows, columns = height - 2 * _APART, width - 2 * _APART
        return np.array([[plane[y : y + rows : stride, x : x + columns : stride] for y, x in pair] for pair in lags])

    phase, level, spread = lines(wrapped), np.log(lines(modulation) / lines(background)), lines(noise)[2]
    known = np.isfinite(phase + level).all(axis=0)
    known &= _unclipped(lines(background)[2], lines(modulation)[2], spread, phasor)
    if known.sum() < _SITES / 20:
        return None

    def variance(difference: np.ndarray, gain: int, among: np.ndarray = known) -> float:
        return median(np.square(difference[among] / spread[among])) / MEDIAN_SQUARE / gain + 1e-12

    bend = level[0] - 2 * level[2] + level[3]
    in_contrast, of_misfit = variance(bend, 6), 1.0
    if isinstance(misfit := phasor.budget.size_of(Source.MISFIT), np.ndarray):
        stated = np.square(lines(misfit)[2] / spread)
        if (ruled := known & (stated > in_contrast)).sum() > _SITES / 50:
            of_misfit = (variance(bend, 6, ruled) - in_contrast) / median(stated[ruled])
    correlation = 1 - variance(level[1] - level[0], 2) / in_contrast
    return _Scatter(variance(wrap(phase[0] - 2 * phase[2] + phase[3]), 6), in_contrast, max(correlation, 0), of_misfit)


def _unclipped(background: np.ndarray, modulation: np.ndarray, noise: np.ndarray, phasor: Phasor) -> np.ndarray:
    """A clipped pixel has borrowed its contrast or had its noise raised, so it cannot speak for the others."""
    found = phasor.diagnosis
    assert found
    usual = found.noise * np.sqrt(2 / found.frames_used)  # across the phasor, with equal steps
    return (background + modulation < (found.saturation or np.inf)) & (noise * modulation < _RAISED * usual)


def lasting_variance(phasor: Phasor, period: float, in_contrast: float) -> np.ndarray:
    """For each cell of `CELL` pixels, the variance of the error that is too smooth for denoising to remove.

    The means of cells of one size have second differences whose power, over 6, is about the variance within one
    octave of scale. Noise explains some of it. The error has no more than the rest in the contrast, nor in the phase:

        variance = Σ over octaves of  min(contrast's power - noise's, phase's power - noise's)

    The cells reach at least a quarter of the fringes' `period`, and so see ripple of any order. What is much wider
    in the contrast is mostly diffuse light, which comes from many fringes and adds to the background alone. Its
    noise has `in_contrast` times the variance of the phase's.
    """
    assert phasor.diagnosis
    correlation = phasor.diagnosis.noise_correlation
    means = np.empty((4, *(size // CELL for size in phasor.flags.shape)), f32)
    maps = phasor.wrapped, phasor.modulation, phasor.background, stated_noise(phasor)
    in_bands(_witness.cell_means, phasor.flags.shape, *maps, means, align=CELL)
    phase, level, pixel_variance = means[0], np.log(means[1] / means[2]), means[3]
    octaves = []
    for octave in range(int(np.clip(np.log2(period / 2 / CELL), *_OCTAVES))):
        in_phase, in_level = _witness.bend_power(phase), _witness.bend_power(level)
        known = np.isfinite(in_phase + in_level + pixel_variance)
        if not known.any():
            break
        usual = _usual(in_level, known)
        known &= ~_on_cliff(in_phase, in_level, usual)
        explained = pixel_variance * f32(_BEYOND_CHANCE * _noise_gain(CELL << octave, correlation))
        excess = _local_means([in_phase - explained, in_level - explained * f32(in_contrast)], known)
        octaves.append(np.maximum(excess.min(axis=0), 0))
        # An edge is counted here, where it is. Wider cells would count it again, and spread it over its sides.
        level[in_level > _EDGE * np.maximum(explained, usual)] = np.nan
        phase, level, pixel_variance = halved(phase, True), halved(level, False), halved(pixel_variance, False)

    total = np.zeros((1, 1), f32)
    for variance in reversed(octaves):
        total = variance + cv2.resize(total, variance.shape[::-1])
    return cv2.resize(total, means.shape[:0:-1])


def _on_cliff(in_phase: np.ndarray, in_level: np.ndarray, usual: float) -> np.ndarray:
    """Where the contrast stands out, but the phase far more: a lens that blurs a cliff makes the fringes fade on it."""
    phase, level = (cv2.blur(np.fmax(power, 0), (3, 3)) for power in (in_phase, in_level))
    return cv2.dilate(((level > 2 * usual) & (phase > _EDGE * level)).view(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _noise_gain(side: int, correlation: float) -> float:
    """The power of `bend_power` for noise of unit variance, with the correlation `correlation ** distance²`."""

    def variance(taps: np.ndarray) -> float:
        lags = np.arange(1 - len(taps), len(taps))
        return float(np.correlate(taps, taps, "full") @ correlation**lags**2)

    return variance(np.repeat([1, -2, 1], side) / side) * variance(np.ones(side) / side) / 6


def _local_means(planes: list[np.ndarray], known: np.ndarray) -> np.ndarray:
    """Around each cell. Far from any known one, they are what is usual in the view."""
    sums = np.zeros((len(planes) + 1, *known.shape), f32)
    for plane, total in zip(planes, sums, strict=False):
        np.copyto(total, plane, where=known)
    sums[-1] = known
    usual = np.array([*(_usual(plane, known) for plane in planes), 1], f32)
    sums = blur(sums, 1.5)
    sums += _FAR_OFF * usual[:, None, None]
    return sums[:-1] / sums[-1]


def _usual(values: np.ndarray, known: np.ndarray) -> float:
    some = np.s_[:: (1 + np.count_nonzero(known) // 2000) | 1]
    sample = values.ravel()[some][known.ravel()[some]]
    return median(sample) if len(sample) else 0.0
