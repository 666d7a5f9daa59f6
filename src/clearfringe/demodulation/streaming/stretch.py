"""The doubt in a nulled phase's scale, where the steps are unknown.

Over a short arc, a frame shows only the level and the slope of the fringe at its step. A bent response changes their
ratio much as a taller surface would, so it stretches the phase and leaves almost no residual.
"""

from dataclasses import replace

import cv2
import numpy as np

from clearfringe.demodulation.fitting.nulled import is_short_arc
from clearfringe.numerics.cells import blur
from clearfringe.results import Budget, ErrorTerm, Phasor, Source
from clearfringe.results.budget import WHOLE_VIEW

FEWEST_NULLED = 12  # frames, whose steps sample the cycle densely enough to show a bent response reliably
UNSEEN = 0.15  # of the phase, with fewer. Gammas from 0.45 to 2.2 stay within twice this in 19 of 20 views
_CELLS = 16, 16
_SMOOTHING_PX = 2.0  # so that the noise does not count as height


def is_nulled(phasor: Phasor) -> bool:
    stride = 1 + int(np.sqrt(phasor.flags.size / 5_000))
    return is_short_arc(phasor.wrapped[::stride, ::stride][phasor.flags[::stride, ::stride] == 0])


def with_stretch(nulled: Phasor, share: float) -> Phasor:
    """With a further error, of this share of each pixel's height over the foot of the surface."""
    assert nulled.diagnosis
    height = np.angle(_about_mean(*(blur(part, _SMOOTHING_PX) for part in _unit_parts(nulled))))
    low, middle, high = np.quantile(height[nulled.valid], [0.02, 0.5, 0.98]).tolist()
    # From one end and not from the mean, so that the term does not cancel between the two sides of a step.
    size = np.float32(share) * abs(height - (low if middle - low < high - middle else high))
    doubt = np.hypot(nulled.diagnosis.doubt, np.sqrt(np.mean(size[nulled.valid] ** 2)))
    budget = nulled.budget + Budget.of(ErrorTerm(Source.STEPS, size, WHOLE_VIEW, shared=True))
    return replace(nulled, budget=budget, diagnosis=replace(nulled.diagnosis, doubt=float(doubt)))


def coarse_form(nulled: Phasor) -> np.ndarray:
    """The phase about its mean in a few large cells, where little of the noise is left. NaN in the emptier ones."""
    cells = _about_mean(*(cv2.resize(part, _CELLS, interpolation=cv2.INTER_AREA) for part in _unit_parts(nulled)))
    return np.where(abs(cells) > abs(cells).max() / 2, np.angle(cells), np.nan)


def disagreement(form: np.ndarray, other: np.ndarray) -> float:
    """By what share of the first two coarse forms differ, sign and piston aside. At most 1."""
    both = np.isfinite(form + other)
    if not both.any():
        return 1.0
    gap, spread = min(np.std((form - sign * other)[both]) for sign in (1, -1)), np.std(form[both])
    return float(gap / spread) if gap < spread else 1.0


def _unit_parts(phasor: Phasor) -> list[np.ndarray]:
    return [np.nan_to_num(part(phasor.wrapped)) for part in (np.cos, np.sin)]


def _about_mean(real: np.ndarray, imag: np.ndarray) -> np.ndarray:
    turn = real + 1j * imag
    return turn * turn.mean().conj()
