"""What the rigs with a projector share."""

import cv2
import numpy as np

from clearfringe.results import Flag, Phasor
from clearfringe.results.stripes import Stripes

_RIM_PX = 3  # how far a lens's blur reaches from a shadow
_FULLY_LIT = 0.9  # of the strongest modulation within two pixels
_NARROW_PX = 11  # a narrower shadow may be filled with its banks' light
_BORROWED = 0.2  # of the banks' modulation


def shadow_rim(phasor: Phasor | Stripes) -> np.ndarray:
    """The dim pixels beside a shadow, or in a narrow one. The lens lends them a neighbour's phase."""
    modulation = np.nan_to_num(phasor.modulation)
    shadow = (
        cv2.morphologyEx((phasor.flags == Flag.NO_FRINGES.value).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))) > 0
    )
    banks = cv2.morphologyEx(modulation, cv2.MORPH_CLOSE, np.ones((_NARROW_PX, _NARROW_PX), np.uint8))
    shadow |= _without_specks(
        (modulation < _BORROWED * banks) & (phasor.valid | (phasor.flags == Flag.NO_FRINGES.value))
    )
    if not shadow.any():
        return shadow
    dim = modulation < _FULLY_LIT * cv2.dilate(modulation, np.ones((5, 5)))
    # Clipping hides how bright glare is. A pixel that escapes it beside a shadow does so by lying partly in that.
    dim |= cv2.dilate((phasor.flags == Flag.SATURATED.value).view(np.uint8), np.ones((5, 5))) > 0
    return dim & (cv2.dilate(shadow.view(np.uint8), np.ones((2 * _RIM_PX + 1,) * 2)) > 0)


def _without_specks(pixels: np.ndarray) -> np.ndarray:
    """Those that have two neighbours of their kind."""
    return pixels & (cv2.boxFilter(pixels.view(np.uint8), -1, (3, 3), normalize=False) >= 3)


def carrier(wrapped: np.ndarray) -> np.ndarray:
    """The phase's typical slope across and down, in radians a pixel."""
    n = 1 + max(wrapped.shape) // 200
    here, across, down = wrapped[:-1:n, :-1:n], wrapped[:-1:n, 1::n], wrapped[1::n, :-1:n]
    return np.array([np.angle(np.nansum(np.exp(1j * (there - here)))) for there in (across, down)])
