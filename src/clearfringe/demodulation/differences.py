"""The change of phase between two states.

    z = z_after · conj(z_before)

Whatever phase both share cancels pixel by pixel: speckle, a carrier, the optics' aberrations. That must happen before
any filtering, because neighbouring pixels of one speckled phasor have nothing in common.
"""

from dataclasses import replace

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import Budget, CaptureError, Cause, ErrorTerm, Flag, Phasor, Sign, Source
from clearfringe.results.budget import correlation_length
from clearfringe.results.flags import flagged

_BEYOND_A_SPECKLE_PX = 4
_MOST_CORRELATION = 0.9  # that denoising was trained for
_MEDIAN_OF_NORMAL = 0.6745  # of its absolute value
_CLEARLY_SMOOTHER = 0.7  # a ratio of roughness. With no speckle or carrier to cancel, either sign gives about 1.


def difference(after: Phasor, before: Phasor) -> Phasor:
    """The phasor of the change. `before` may show more of the sensor."""
    window = before.view.window_for(after.view, "reference")
    flags = flagged(after.flags, before.flags[window] > 0, Flag.MISSING)
    if flags.all():
        raise CaptureError("The reference has no fringes where this capture has them.", Cause.UNLIKE_CAPTURES)
    start, sign = before.wrapped[window], after.sign
    if Sign.UNKNOWN in (after.sign, before.sign):
        start, sign = start * _relative_sign(after.wrapped, start), Sign.UNKNOWN
    wrapped = np.where(flags == 0, wrap(after.wrapped - start), NAN)

    # Noise n gives the change the variance n²/a² + n²/b². Over this length it is √2 n everywhere, as denoising expects.
    a, b = after.modulation, before.modulation[window]
    modulation = np.sqrt(f32(2)) * a * (b / (np.hypot(a, b) + np.finfo(f32).tiny))
    budget = after.budget + before.budget.mapped(lambda size: size[window])
    change = replace(after, wrapped=wrapped, modulation=modulation, flags=flags, budget=budget, sign=sign)
    return _with_measured_noise(change) if is_speckled(after) or is_speckled(before) else change


def is_speckled(state: Phasor) -> bool:
    """Whether its noise is mostly speckle. One frame has a term for noise only then."""
    if state.diagnosis:
        return state.diagnosis.speckled
    return any(term.source is Source.NOISE for term in state.budget)


def _with_measured_noise(change: Phasor) -> Phasor:
    """Each state counted its speckle as noise. What is left is the camera's, and speckle that changed between them.

    Both show in the twist over a small square, in which any slope cancels. For noise σ with the correlation r along a
    side, that is 2σ(1 - r).
    """
    stated = np.broadcast_to(change.budget.size_of(Source.NOISE), change.flags.shape)
    width = max(term.correlation_px for term in change.budget if term.source is Source.NOISE)
    near, far = (_twist(change.wrapped, stated, side) for side in (1, _BEYOND_A_SPECKLE_PX + int(width)))
    if not far > 0:
        return change
    correlation = float(np.clip(1 - near / far, 0, _MOST_CORRELATION))
    noise = ErrorTerm(Source.NOISE, stated * f32(far), correlation_length(correlation))
    others = (term for term in change.budget if term.source is not Source.NOISE)
    found = change.diagnosis and replace(change.diagnosis, noise_correlation=correlation, persistent_share=0.0)
    return replace(change, budget=Budget.of(noise, *others), diagnosis=found)


def _twist(wrapped: np.ndarray, sigma: np.ndarray, side: int) -> float:
    """The twist's standard deviation, over what independent errors of this sigma would give."""
    corners = [
        np.s_[y : len(wrapped) - side + y : 2, x : wrapped.shape[1] - side + x : 2]
        for y in (0, side)
        for x in (0, side)
    ]
    a, b, c, d = (wrapped[corner] for corner in corners)
    ratio = abs(wrap(a - b - c + d)) / np.sqrt(sum(sigma[corner] ** 2 for corner in corners))
    ratio = ratio[np.isfinite(ratio)]
    return median(ratio) / _MEDIAN_OF_NORMAL if ratio.size else 0.0


def _relative_sign(after: np.ndarray, before: np.ndarray) -> int:
    """Steps that wander leave each phase its own sign. The right one cancels what both share."""
    same, opposite = (_roughness(after - sign * before) for sign in (1, -1))
    if not min(same, opposite) < _CLEARLY_SMOOTHER * max(same, opposite):
        raise CaptureError(
            "The steps wander back and forth, and the two captures are too unlike to share a sign. Declare the steps.",
            Cause.SIGN_UNKNOWN,
        )
    return 1 if same < opposite else -1


def _roughness(phase: np.ndarray) -> float:
    """The typical turn of phase over four pixels, which is far enough for fringes to outweigh noise."""
    turns = np.concatenate([wrap(np.diff(phase[::4, ::4], axis=axis)).ravel() for axis in (0, 1)])
    return float(np.mean(abs(turns[np.isfinite(turns)]))) if np.isfinite(turns).any() else 0.0
