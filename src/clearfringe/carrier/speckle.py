"""A rough surface in laser light, whose side band is speckle.

Its phase means nothing by itself, and only its change does. So it must not be steered or refined: both states go
through the same linear window, and what is left after subtracting them is denoised.
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.carrier.estimates import Estimate
from clearfringe.carrier.sideband import SHARP_WIDTH, SideBand, smooth_along
from clearfringe.numerics.cells import blur
from clearfringe.numerics.trig import wrap

LONGEST_PERIOD = 12  # pixels. A speckle holds several fringes, and the view must hold very many speckles.
MANY_SPECKLES = 3.0  # periods: the width of a window that averages over them
LEAST_SHARE = 0.3  # of the local variance that lies in the side band. White noise puts under 0.1 there.
LEAST_AREA = 0.15
LEAST_VORTICES = 0.03  # in a square period: speckles up to about five periods wide. Fringes have them only at edges.
_WELL_INSIDE = 0.9  # of the window is lit about four periods from the lit area's edge, and so past the fringes' own


def is_speckle(band: SideBand) -> bool:
    """Whether the side band has vortices all over: dark points round which its phase makes a whole turn."""
    period = band.cell * band.carrier.period
    if (
        period > LONGEST_PERIOD
        or (plain := plain_estimate(band)).lit.sum() < LEAST_AREA * band.cell**2 * band.known.sum()
    ):
        return False
    phase = np.angle(plain.phasor)
    down, across = wrap(np.diff(phase, axis=0)), wrap(np.diff(phase, axis=1))
    vortices = np.pad(abs(np.diff(down, axis=1) - np.diff(across, axis=0)) > np.pi, (0, 1))
    inside = blur(plain.lit.astype(f32), MANY_SPECKLES * period) > _WELL_INSIDE
    if not inside.any():
        return False
    count, area = (blur(cells.astype(f32), MANY_SPECKLES * period)[inside] for cells in (vortices & inside, inside))
    return bool(np.median(count / area) * period**2 > LEAST_VORTICES)


def plain_estimate(band: SideBand) -> Estimate:
    """The side band in one fixed window about its centre. Its sigma is that of taking the speckle for noise."""
    period = band.carrier.period
    centre = tuple(np.full_like(band.swing, slope) for slope in band.mean_slope(band.known))
    phasor = smooth_along(2 * band.fringes * band.swing, centre, SHARP_WIDTH * period)
    # Each cell's share is taken before the mean, or bright fringes would vouch for the dark noise around them.
    power, share = (blur(values**2, MANY_SPECKLES * period) for values in (abs(phasor), abs(phasor) / band.swing))
    lit = band.on_pixels((share > LEAST_SHARE).astype(f32)) > 0.5
    phasor = band.fringes_on_pixels(phasor)
    return Estimate(phasor, band.on_pixels(np.sqrt(power)) / (abs(phasor) + f32(1e-9)), lit)
