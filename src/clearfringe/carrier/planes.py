"""What the network is shown of one frame.

Everything is in units of the local swing, and turned back by a smooth pilot, so that the network looks for small
departures whatever the fringes' brightness. It answers with the phasor in the same terms, less the pilot's length.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.carrier.sideband import SHARP_WIDTH, SideBand

REAL, IMAG, PILOT, COSINE, SINE, FRINGES, TONE, MISFIT_REAL, MISFIT_IMAG = range(9)

GAIN = 4.0  # on departures and misfit, which brings them to the size of the other planes
_DARKEST = 0.03  # of the local mean: what is darker has this tone


class Shown(NamedTuple):
    planes: np.ndarray  # (9, H, W)
    turn: np.ndarray  # the pilot, at unit length
    unit: np.ndarray  # the swing, in the frame's levels


def show(frame: np.ndarray, band: SideBand) -> Shown:
    """The planes for a frame whose phase rises to the right. NaN is shown as a pixel that fits the pilot."""
    smooth = band.pilot
    length = abs(smooth) + f32(1e-9)
    departure = band.on_pixels(GAIN * (band.phasor(SHARP_WIDTH) * smooth.conj() / length - length))
    pilot, background, unit = band.fringes_on_pixels(smooth), *map(band.on_pixels, (band.background, band.swing))

    planes = np.empty((9, *frame.shape), f32)
    planes[REAL], planes[IMAG], planes[PILOT] = departure.real, departure.imag, abs(pilot)
    turn = pilot * (1 / (planes[PILOT] + f32(1e-9)))
    planes[COSINE], planes[SINE] = turn.real, turn.imag
    frame = np.where(np.isnan(frame), background + unit * pilot.real, frame)
    planes[FRINGES] = np.clip((frame - background) / unit, -4, 4)
    # Print and shading scale the light, so they add to its logarithm, in which dim fringes beside bright ones show too.
    black = min(frame.min(), 0)
    planes[TONE] = np.log(np.clip((frame - black) / np.maximum(background - black, unit / 4), 0, 4) + f32(_DARKEST))
    misfit = np.arcsinh(2 * GAIN * (planes[FRINGES] - pilot.real))  # which tames edges, and leaves faint relief
    planes[MISFIT_REAL], planes[MISFIT_IMAG] = misfit * planes[COSINE], -misfit * planes[SINE]
    return Shown(planes, turn, unit)
