"""One frame's way to a phasor. It is not denoised afterwards, because its own network has done that."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clearfringe.carrier import CarrierFrame
from clearfringe.demodulation import DemodulationOptions
from clearfringe.demodulation.differences import is_speckled
from clearfringe.denoising import Kind, Model
from clearfringe.denoising.tiles import run_tiled
from clearfringe.geometry.projection import carrier
from clearfringe.results import CaptureError, Cause, Finding, Phasor, Source

_LEAST_AGREEMENT = 0.5  # the cosine between two carriers. Beyond 60°, the tilt may as well have gone the other way.


@dataclass(frozen=True)
class OneFrame:
    """How a lone frame is to be measured."""

    rising_deg: float | None = None  # roughly the direction in which its phase must rise, from right toward down
    speckle: bool | None = False  # whether to take it for speckle that a reference cancels; None to look

    @classmethod
    def like(cls, phasor: Phasor, flipped: bool) -> "OneFrame":
        """As this one was. The convention for the sign would not do, since it turns over at 45°."""
        return cls(round(_rising_deg(phasor) + (180 if flipped else 0)), is_speckled(phasor))

    def phasor(self, frame: np.ndarray, options: DemodulationOptions, denoiser: Model | None) -> Phasor:
        fringes = CarrierFrame(frame, options.mask, options.saturation)
        if fringes.is_speckle() if self.speckle is None else self.speckle:
            return self._signed(fringes.speckle_phasor())
        if not denoiser:
            return self._signed(fringes.phasor())
        model = denoiser.of_kind(Kind.CARRIER)
        return self._signed(replace(fringes.phasor(partial(_answer, model)), model=model.version))

    def _signed(self, phasor: Phasor) -> Phasor:
        if self.rising_deg is None:
            return phasor
        cosine = np.cos(np.radians(_rising_deg(phasor) - self.rising_deg))
        if abs(cosine) < _LEAST_AGREEMENT:
            raise CaptureError(
                "The fringes run across those of the reference or of the first frame, so the two cannot be given one "
                "sign. Keep the direction of the tilt, or state a sign in an interferometer's rig.",
                Cause.SIGN_UNKNOWN,
            )
        return phasor if cosine > 0 else phasor.reversed()


def is_refined(phasor: Phasor) -> bool:
    """Whether it is one frame's estimate, or the difference of two, and so has no noise left to take out."""
    return any(term.source is Source.ONE_FRAME for term in phasor.budget)


def finding_of(phasor: Phasor) -> Finding:
    across, down = carrier(phasor.wrapped)
    if abs(down) > abs(across):
        way = "downward" if down > 0 else "upward"
    else:
        way = "to the right" if across > 0 else "to the left"
    return Finding(Cause.ONE_FRAME, {"period_px": float(2 * np.pi / np.hypot(across, down)), "way": way})


def _rising_deg(phasor: Phasor) -> float:
    across, down = carrier(phasor.wrapped)
    return float(np.degrees(np.arctan2(down, across)))


def _answer(model: Model, planes: np.ndarray) -> np.ndarray:
    """The model's own, with sigma in place of the logarithm of its error."""
    answer = run_tiled(model, planes, model.stride)
    answer[2] = np.float32(model.sigma_scale) * np.exp(np.minimum(answer[2], 5))
    return answer
