"""What all rigs share."""

from typing import ClassVar

import cv2
import numpy as np

from clearfringe.numerics.trig import wrap
from clearfringe.results import CaptureError, Flag, Measurement, Phasor, Surface, View
from clearfringe.results.tables import Table


class Rig(Table, frozen=True, tag_field="kind"):
    """Turns phase into lengths."""

    needs_reference: ClassVar[bool] = False

    def surface(self, result: Measurement, reference: Measurement | None) -> Surface:
        raise NotImplementedError

    def sensor(self) -> tuple[int, int] | None:
        """The width and height of the frames that it was made for, if that matters."""
        raise NotImplementedError

    def check(self, view: View) -> None:
        if size := self.sensor():
            View.whole(size[::-1]).window_for(view, "rig")


def require_direction(phasor: Phasor, remedy: str = "Declare the steps.") -> None:
    """Refuse steps that were found from the frames and that go back and forth, for then the sign is a toss-up."""
    gaps = wrap(np.diff(phasor.steps[np.isfinite(phasor.steps)]))
    gaps = gaps[abs(gaps) > 0.05]
    agreeing = max(np.count_nonzero((sign * gaps > 0) & (abs(gaps) < 2.8)) for sign in (1, -1))
    if phasor.diagnosis.steps_from == "frames" and agreeing < len(gaps) * 7 / 8:
        raise CaptureError(f"The steps wander back and forth, so hills cannot be told from valleys. {remedy}")


def fully_lit(result: Measurement) -> np.ndarray:
    """Not the dim pixels at a shadow's rim. The lens lends them a neighbour's phase, and so a false height."""
    shadow = cv2.morphologyEx((result.flags == Flag.NO_FRINGES).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    if not shadow.any():
        return result.valid
    around = np.ones((7, 7))
    dim = result.modulation < 0.9 * cv2.dilate(np.nan_to_num(result.modulation), around[2:, 2:])
    return result.valid & ~(dim & (cv2.dilate(shadow, around) > 0))


def carrier(wrapped: np.ndarray) -> np.ndarray:
    """The phase's typical slope across and down, in radians a pixel."""
    n = 1 + max(wrapped.shape) // 200
    here, across, down = wrapped[:-1:n, :-1:n], wrapped[:-1:n, 1::n], wrapped[1::n, :-1:n]
    return np.array([np.angle(np.nansum(np.exp(1j * (there - here)))) for there in (across, down)])
