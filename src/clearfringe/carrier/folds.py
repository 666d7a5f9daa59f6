"""Where the fringes turn back over a ridge or a steep dome, too narrowly for the frame to be refused.

Between the two lines on which the slope along the carrier is zero, an estimate has -φ for φ. Along those lines φ runs
one way and -φ the other, which the estimate can join only by vortices: points around which its phase makes a whole
turn. A surface has no vortices. Shadows and cliffs make some too, but the first lack fringes around them, and the
second are not slow. So a fold is a stretch of slow or unclear fringes around a vortex among slow, evenly lit ones.

An estimate may also pass over a very narrow fold as if it were not there. Then the fringes stall and the pilot breaks.
"""

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.carrier.sideband import PILOT_WIDTH, SideBand
from clearfringe.carrier.validity import CLEAR, joined_to
from clearfringe.numerics.cells import blur, extremes, lag_products
from clearfringe.numerics.trig import NAN

_BROKEN = 0.4  # the pilot's length: over half of its window does not fit
_SLOW = 0.85  # of the carrier's slope. Even where it passes through zero, the window holds the flanks
_STALLED = 0.5
_STRONG = 0.55  # the estimate's length over the swing. A window that lies half on fringes gives about half
_EVEN = 0.5  # the least swing over the most. Slow fringes partly pass for background, but a shadow takes more

# In periods
_WIDTH = 0.4
_AROUND = 2  # as far as a shadow makes vortices, and half as wide as a fold can be before the frame is refused
_REACH = 3  # from a vortex


def folded(phasor: np.ndarray, band: SideBand) -> np.ndarray:
    """The pixels in which this estimate may have the wrong sign."""
    period, length = band.carrier.period, band.clarity(band.pilot, PILOT_WIDTH)
    darkest, brightest = extremes(np.where(band.known, band.swing, NAN), 2 * round(_AROUND * period) + 1)
    seeds = band.known & (darkest > _EVEN * brightest) & (length < CLEAR)
    if np.any(seeds & (length < _BROKEN)):
        cells, pace = _on_cells(phasor, band), _pace(band)
        slow, stalled = pace < _SLOW, (pace < _STALLED) & (length < _BROKEN)
        seeds &= (_vortices(cells) & slow) | stalled
        seeds &= blur(abs(cells), _WIDTH * period) > _STRONG * band.swing
        if seeds.any():
            fold = joined_to(seeds, (_distance_to(seeds) < _REACH * period) & (slow | (length < CLEAR)) & band.known)
            # Between its two lines the fringes may be clear again, and are the wrong way round.
            fold = _distance_to(_distance_to(fold) > _AROUND * period) >= _AROUND * period
            return band.on_pixels(fold.astype(f32)) > 0.5
    return np.zeros(phasor.shape, bool)


def _on_cells(values: np.ndarray, band: SideBand) -> np.ndarray:
    middles = (np.minimum(np.arange(0, n, band.cell) + band.cell // 2, n - 1) for n in values.shape)
    return values[np.ix_(*middles)]


def _pace(band: SideBand) -> np.ndarray:
    """How fast the fringes run along the carrier, whichever way, as a share of its own slope."""
    period, (down, across) = band.carrier.period, band.carrier
    fringes = blur(band.fringes, period / 8)  # takes out noise
    rise_down, rise_across = np.gradient(fringes)
    rise = (rise_down * down + rise_across * across) / float(np.sin(down) * down + np.sin(across) * across)
    return np.sqrt(blur(rise**2, _WIDTH * period) / (blur(fringes**2, _WIDTH * period) + f32(1e-9)))


def _vortices(phasor: np.ndarray) -> np.ndarray:
    down, across = (np.angle(lag_products(phasor, axis)) for axis in (0, 1))
    loop = across[:-1, :-1] + down[:-1, 1:] - across[1:, :-1] - down[:-1, :-1]
    return np.pad(abs(loop) > np.pi, (0, 1))


def _distance_to(cells: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~cells).view(np.uint8), cv2.DIST_L2, 3)
