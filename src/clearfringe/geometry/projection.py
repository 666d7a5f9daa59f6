"""What the rigs with a projector share."""

import cv2
import numpy as np

from clearfringe.results import Flag, Phasor

_RIM_PX = 3  # how far a lens's blur reaches from a shadow
_FULLY_LIT = 0.9  # of the strongest modulation within two pixels


def shadow_rim(phasor: Phasor) -> np.ndarray:
    """The dim pixels beside a shadow. The lens lends them a neighbour's phase, and so a false height."""
    shadow = cv2.morphologyEx((phasor.flags == Flag.NO_FRINGES).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    if not shadow.any():
        return shadow.view(bool)
    dim = phasor.modulation < _FULLY_LIT * cv2.dilate(np.nan_to_num(phasor.modulation), np.ones((5, 5)))
    return dim & (cv2.dilate(shadow, np.ones((2 * _RIM_PX + 1,) * 2)) > 0)


def carrier(wrapped: np.ndarray) -> np.ndarray:
    """The phase's typical slope across and down, in radians a pixel."""
    n = 1 + max(wrapped.shape) // 200
    here, across, down = wrapped[:-1:n, :-1:n], wrapped[:-1:n, 1::n], wrapped[1::n, :-1:n]
    return np.array([np.angle(np.nansum(np.exp(1j * (there - here)))) for there in (across, down)])
