"""The change of phase between two states.

    z = z_after · conj(z_before)

Whatever phase both share cancels pixel by pixel: speckle, a carrier, the optics' aberrations. That must happen before
any filtering, because neighbouring pixels of one speckled phasor have nothing in common.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.cells import blur_known
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import Budget, CaptureError, Cause, ErrorTerm, Flag, Phasor, Sign, Source
from clearfringe.results.budget import correlation_length
from clearfringe.results.flags import flagged

_BEYOND_A_SPECKLE_PX = 4
_SPARSE_PX, _RANDOM_TWIST = 8, 0.8  # a phase that is random from one such sample to the next gives 1.16
_MOST_CORRELATION = 0.9  # that denoising was trained for
_MANY_SPECKLES_PX = 8.0
_MEDIAN_OF_NORMAL, _MEAN_OF_NORMAL = 0.6745, 0.7979  # of its absolute value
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
    """Whether its phase is speckle, even if a smooth reference beam keeps its brightness even."""
    if not state.diagnosis:  # one frame has a term for noise only if it was read as speckle
        return any(term.source is Source.NOISE for term in state.budget)
    sparse = state.wrapped[::_SPARSE_PX, ::_SPARSE_PX]
    return state.diagnosis.speckled or _spread(_twists(sparse, np.ones_like(sparse), 1)) > _RANDOM_TWIST


def _with_measured_noise(change: Phasor) -> Phasor:
    """Each state counted its speckle as noise. What is left is the camera's, and speckle that changed between them.

    Both show in the twist over a small square, in which any slope cancels. For noise σ with the correlation r along a
    side, that is 2σ(1 - r).
    """
    stated = np.broadcast_to(change.budget.size_of(Source.NOISE), change.flags.shape)
    width = max(term.correlation_px for term in change.budget if term.source is Source.NOISE)
    near, far = (_twists(change.wrapped, stated, side) for side in (1, _BEYOND_A_SPECKLE_PX + int(width)))
    if not (typical := _spread(far)) > 0:
        return change
    correlation = float(np.clip(1 - _spread(near) / typical, 0, _MOST_CORRELATION))
    # Speckle changes most where the surface tilts most.
    local = np.fmax(blur_known(far, _MANY_SPECKLES_PX) / f32(_MEAN_OF_NORMAL), f32(typical))
    noise = ErrorTerm(Source.NOISE, stated * local, correlation_length(correlation))
    others = (term for term in change.budget if term.source is not Source.NOISE)
    found = change.diagnosis and replace(change.diagnosis, noise_correlation=correlation, persistent_share=0.0)
    return replace(change, budget=Budget.of(noise, *others), diagnosis=found)


def _twists(wrapped: np.ndarray, sigma: np.ndarray, side: int) -> np.ndarray:
    """The size of the twist round each pixel, over what independent errors of this sigma would give."""
    corners = list(product((np.s_[:-side], np.s_[side:]), repeat=2))
    a, b, c, d = (wrapped[corner] for corner in corners)
    ratio = abs(wrap(a - b - c + d)) / np.sqrt(sum(sigma[corner] ** 2 for corner in corners))
    return np.pad(ratio, (side // 2, side - side // 2), constant_values=np.nan)[: len(wrapped), : wrapped.shape[1]]


def _spread(sizes: np.ndarray) -> float:
    """The standard deviation of errors that typically have these sizes."""
    known = sizes[np.isfinite(sizes)]
    return median(known) / _MEDIAN_OF_NORMAL if known.size else 0.0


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
