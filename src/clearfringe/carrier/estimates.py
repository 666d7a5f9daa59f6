"""The two estimates of a frame's phasor: the side band's own, and the network's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.carrier.planes import GAIN, PILOT, show
from clearfringe.carrier.sideband import PILOT_WIDTH, SHARP_WIDTH, SideBand
from clearfringe.numerics.cells import blur

Network = Callable[[np.ndarray], np.ndarray]  # from planes to a departure, real and imaginary, and sigma

# Of the side band's sigma, fitted so that 95 % of the pixels of a typical simulated frame lie within two.
_UNSTEADY, _UNEXPLAINED = 1.0, 0.3
_FAINTEST_PILOT = 0.55  # of the swing: a window that lies half on fringes gives about half

# The network answers with almost no length where it sees no fringes, and with a large sigma where it guesses.
_FAINTEST, _LARGEST_SIGMA = 0.1, 0.6


class Estimate(NamedTuple):
    """Maps on the frame's pixels."""

    phasor: np.ndarray  # in the frame's levels
    sigma: np.ndarray  # radians
    lit: np.ndarray  # whether a pixel looks like fringes


def classical(band: SideBand) -> Estimate:
    """The side band. Its error is judged by how much it depends on the window, and by what it leaves of the frame."""
    sharp, width = band.phasor(SHARP_WIDTH), SHARP_WIDTH * band.carrier.period
    unsteady, unexplained = abs(sharp - band.pilot), band.fringes - sharp.real
    variance = blur((_UNSTEADY * unsteady) ** 2 + (_UNEXPLAINED * unexplained) ** 2, width)
    sigma = np.sqrt(variance) / (abs(sharp) + f32(1e-6))
    lit = band.on_pixels(blur(band.clarity(band.pilot, PILOT_WIDTH), width)) > _FAINTEST_PILOT
    return Estimate(band.fringes_on_pixels(sharp * band.swing), band.on_pixels(sigma), lit)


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
    return Estimate(phasor * turn * unit, np.ascontiguousarray(sigma), lit)
