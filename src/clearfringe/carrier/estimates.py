"""The two estimates of a frame's phasor: the side band's own, and the network's."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.carrier.beats import error_from_a_beat
from clearfringe.carrier.folds import folded
from clearfringe.carrier.planes import GAIN, PILOT, show
from clearfringe.carrier.sideband import PILOT_WIDTH, SHARP_WIDTH, SideBand, binned
from clearfringe.numerics.cells import blur

Network = Callable[[np.ndarray], np.ndarray]  # from planes to a departure, real and imaginary, and sigma

# Weights in the side band's sigma, with which 95 % or more of a typical simulated frame lies within two.
_UNSTEADY, _UNEXPLAINED = 1.0, 0.3
_RELIEF_WIDTH, _EDGE_WIDTH = 1.0, 0.5  # periods
_CUT_OFF = f32(0.15)  # radians. Half counts on the edge itself, whose error reaches 0.2 at worst
_FAINTEST_PILOT = 0.55  # of the swing: a window that lies half on fringes gives about half

# The network answers with almost no length where it sees no fringes, and with a large sigma where it guesses.
_FAINTEST, _LARGEST_SIGMA = 0.1, 0.6


class Estimate(NamedTuple):
    """Maps on the frame's pixels."""

    phasor: np.ndarray  # in the frame's levels
    sigma: np.ndarray  # radians
    lit: np.ndarray  # whether a pixel looks like fringes


def classical(frame: np.ndarray, band: SideBand) -> Estimate:
    """The side band. Its error is judged by how much it depends on the window, and by what it leaves of the frame."""
    sharp, width = band.phasor(SHARP_WIDTH), SHARP_WIDTH * band.carrier.period
    unsteady, unexplained = abs(sharp - band.pilot), band.fringes - sharp.real
    variance = blur((_UNSTEADY * unsteady) ** 2 + (_UNEXPLAINED * unexplained) ** 2, width)
    phasor = band.fringes_on_pixels(sharp * band.swing)
    sigma = np.sqrt(variance + _fine_relief(frame, phasor, band)) / (abs(sharp) + f32(1e-6))
    lit = band.on_pixels(blur(band.clarity(band.pilot, PILOT_WIDTH), width)) > _FAINTEST_PILOT
    return _doubted(Estimate(phasor, band.on_pixels(sigma), lit), band)


def _fine_relief(frame: np.ndarray, phasor: np.ndarray, band: SideBand) -> np.ndarray:
    """The variance on the cells, across the phasor, of relief that is too fine for the window.

    Relief δ leaves the residual r = -δ sin φ, which vanishes on the crests, while noise is alike everywhere. So the
    mean of r² cos 2φ is -δ² / 4, whatever the noise.
    """
    residual = np.nan_to_num((frame - band.on_pixels(band.background) - phasor.real) / band.on_pixels(band.swing))
    cosine = phasor.real / (abs(phasor) + f32(1e-9))
    locked = binned(residual**2 * (2 * cosine**2 - 1), band.cell)
    return np.maximum(-4 * blur(locked, _RELIEF_WIDTH * band.carrier.period), 0)


def error_at_the_edge(lit: np.ndarray, band: SideBand) -> np.ndarray:
    """The error in radians, on the pixels, of either estimate where the fringes end.

    A window that lies on one side carries them on at the carrier's slope, though they may slow further or turn back.
    In half a period, fringes at the share s of that slope fall behind by π (1 - s). And whatever their slope, the
    last fringe is cut off, and partly passes for background.
    """
    seen = binned(lit.astype(f32), band.cell) * band.known
    support = cv2.GaussianBlur(seen, (0, 0), _EDGE_WIDTH * band.carrier.period, borderType=cv2.BORDER_CONSTANT)
    lag = f32(np.pi) * np.clip(1 - band.slope_along_carrier, 0, 1)
    return band.on_pixels(np.hypot(lag, _CUT_OFF) * (1 - support))


def refined(frame: np.ndarray, band: SideBand, network: Network) -> Estimate:
    """The network's estimate. It knows only phase that rises to the right, so other frames are transposed for it."""
    planes, turn, unit = show(frame, band)
    if abs(band.carrier.down) > abs(band.carrier.across):
        real, imag, sigma = network(planes.swapaxes(1, 2)).swapaxes(1, 2)
    else:
        real, imag, sigma = network(planes)
    phasor = np.empty(frame.shape, np.complex64)
    phasor.real, phasor.imag = planes[PILOT] + real / GAIN, imag / GAIN
    lit = (abs(phasor) > _FAINTEST) & (sigma < _LARGEST_SIGMA)
    return _doubted(Estimate(phasor * turn * unit, np.ascontiguousarray(sigma), lit), band)


def _doubted(found: Estimate, band: SideBand) -> Estimate:
    """Either estimate takes the frame for one set of open fringes, and is sure of itself where it is not."""
    lit = found.lit & ~folded(found.phasor, band)
    beat = error_from_a_beat(found.phasor, lit, band)
    return Estimate(found.phasor, found.sigma if beat is None else np.sqrt(found.sigma**2 + beat**2), lit)
