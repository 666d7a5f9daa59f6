"""What demodulation is told besides the frames and their steps."""

from dataclasses import dataclass, replace
from typing import Literal

from numpy.typing import ArrayLike

from clearfringe.numerics.arrays import as_real
from clearfringe.results import CaptureError, View
from clearfringe.results.choices import check_saturation

Steps = Literal["auto", "equal"] | ArrayLike


@dataclass(frozen=True)
class DemodulationOptions:
    mask: ArrayLike | None = None  # (H, W), True where a pixel is to be measured
    saturation: float | None = None  # the level at which the camera clips, if the histogram does not show it
    method: Literal["auto", "pca"] = "auto"

    def __post_init__(self) -> None:
        check_saturation(self.saturation)
        if self.method not in ("auto", "pca"):
            raise CaptureError(f'The method must be "auto" or "pca", not {self.method!r}.')

    def within(self, view: View) -> "DemodulationOptions":
        """For frames that show this part of the sensor. The mask may show all of it."""
        if self.mask is None or view == View.whole(view.sensor[::-1]):
            return self
        return replace(self, mask=view.cut(as_real(self.mask, "mask", "H, W"), "mask"))
