"""What a Gray code with no fringes shows of the light."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clearfringe.results.capture import View
from clearfringe.results.phasor import Sign


@dataclass(frozen=True, repr=False)
class Stripes:
    """It stands where a `Phasor` would. Stripes have levels, but no angle and no steps, and nothing denoises them."""

    modulation: np.ndarray  # half the difference between lit and unlit
    background: np.ndarray
    flags: np.ndarray
    view: View

    sign: ClassVar = Sign.DECLARED
    wrapped: ClassVar[None] = None
    steps: ClassVar[None] = None
    diagnosis: ClassVar[None] = None
    model: ClassVar[None] = None

    @property
    def valid(self) -> np.ndarray:
        return self.flags == 0
