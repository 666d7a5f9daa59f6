"""What the frames must show to be measured. Anything less is refused, with the cause."""

from contextlib import suppress

import numpy as np

from clearfringe.demodulation.fitting.fit import Fit
from clearfringe.demodulation.fitting.noise import Noise
from clearfringe.demodulation.fitting.sampling import Sampler, centred
from clearfringe.demodulation.pixels.linear import design_matrix
from clearfringe.demodulation.pixels.waveform import steepness
from clearfringe.numerics.ranks import median, quantile
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench, CaptureError

_NEIGHBOURS = np.array([[0, 0, 1, 1, 1], [0, 1, 0, 1, -1]])  # down and across, the pixel itself first
_STEP_TOLERANCE = np.radians(20)
_LARGEST_DOUBT = 0.1  # radians

_STILL = (
    "The fringes did not move between the frames, or there are none. "
    "Check that the phase shifter or the projector steps, and that the camera waits for it."
)
_TWO_POSITIONS = (
    "The frames show only two distinct phase steps, and at least three are needed. Check the phase shifter."
)
_SWINGS_AS_ONE = (
    "The whole view brightens and darkens as one, so the steps cannot be found. If there is less than a fringe across "
    "it, declare the steps or add tilt. Otherwise the fringes did not move and the light flickered."
)


def usable_frames(stack: np.ndarray, keep: np.ndarray | None) -> tuple[Sampler, np.ndarray]:
    """A sampler of the frames that are not blank, and which those are."""
    sampler = Sampler(stack, keep)
    if not np.isfinite(sampler.probed).any():
        raise CaptureError("The frames hold no numbers, only NaN, so there are no fringes to measure.")
    spread = np.linalg.norm(centred(sampler.probed.T.copy()), axis=0)
    used = spread >= 0.25 * median(spread)
    if used.all():
        return sampler, used
    # With less than a fringe across the view, frames differ widely in level, and a flat one is no fault.
    used |= np.ptp(np.nanmean(sampler.probed[used], axis=1)) > 1.5 * median(spread) / np.sqrt(sampler.probed.shape[1])
    if used.sum() < 3:
        lit = sampler.probed[~used].mean() > 0.1 * sampler.probed[used].mean()
        with suppress(CaptureError):
            if lit and check_fringes(sampler, steps_known=True):
                return sampler, np.ones_like(used)
        blank = " and ".join(str(n + 1) for n in np.flatnonzero(~used))
        raise CaptureError(
            f"Frame {blank} is blank, which leaves fewer than 3 with fringes. Check the trigger and the light."
        )
    return sampler if used.all() else Sampler(stack[used], keep), used


def check_fringes(sampler: Sampler, steps_known: bool) -> bool:
    """Refuse frames that hold no moving fringes. Returns whether the phase varies enough to reveal the steps."""
    if sampler.active.shape[1] == 0:
        if np.ptp(np.nan_to_num(sampler.probed), axis=1).max() == 0:
            raise CaptureError("The frames are blank: there are no fringes. They may be saturated or unexposed.")
        raise CaptureError(_STILL)
    points = sampler.near_active(int(np.clip(3000 / len(sampler.frames), 250, 1000)))
    for size in (1, 4):  # fringes that are lost in one pixel's noise may show in a square of them
        levels = sampler.binned(points[:, None] + size * _NEIGHBOURS[:, :, None], size).swapaxes(0, 1)
        missing = np.isnan(levels).sum(axis=1).max(axis=0)
        levels = levels.compress(present := missing < len(sampler.frames) / 2, axis=2)
        if levels.shape[2] < 20 and size == 1:
            raise CaptureError("Too few neighbouring pixels have values to show fringes. Widen the mask or the region.")
        if levels.shape[2] < (20 if size == 1 else points.shape[1] * 0.8):
            break
        if missing[present].any():
            levels = np.where(np.isnan(levels), np.nanmean(levels, axis=1, keepdims=True), levels)
        # Fringes span three patterns that neighbours share: brightness, cosine and sine. Noise shares none.
        moving = _shared_patterns(levels - levels.mean(axis=1, keepdims=True), 2)
        if len(moving) == 2 and len(_shared_patterns(levels - min(0, levels.min()), 3)) == 3:
            return True
    if not moving:
        raise CaptureError(_STILL)
    # A view with no fringe across it swings as one. A swing that changes sign from place to place means two positions.
    if abs(moving[0].mean()) < 0.5 * moving[0].std():
        raise CaptureError(_TWO_POSITIONS)
    if not steps_known:
        raise CaptureError(_SWINGS_AS_ONE)
    return False


def shows_a_whole_fringe(sampler: Sampler, steps: np.ndarray) -> bool:
    """Over much less, a change of the bench can pass for a shift of the phase."""
    _, real, imag = np.linalg.pinv(design_matrix(Bench.ideal(steps))) @ sampler.at(sampler.active)
    return bool(abs(np.nanmean(np.exp(1j * np.arctan2(imag, real)))) < 0.3)


def _shared_patterns(levels: np.ndarray, most: int) -> list[np.ndarray]:
    """The leading principal components of levels (offsets, N, M), for as long as they stand out from noise."""
    count, points = levels.shape[1:]
    power, vectors = (part[..., ::-1] for part in np.linalg.eigh(levels[0] @ levels[0].T))
    rest = power[most : count - (most == 2)]  # centring takes one dimension
    patterns = []
    for k in range(most):
        scores = vectors[:, k] @ levels
        limit = 3 * np.sqrt(np.mean(scores[0] ** 2))
        scores = scores.clip(-limit, limit)
        here = scores[0]
        likeness = abs(scores[1:] @ here).max() / (here @ here + 1e-300)
        # Compression and demosaicing make neighbours' noise alike too, but no stronger in one pattern than in the rest.
        distinct = not len(rest) or power[k] > (1 + 3 * np.sqrt(count / points)) ** 2 * quantile(rest, 0.3)
        if not (distinct and likeness > min(4.5 / np.sqrt(points), 0.5) and power[k] > 1e-11 * power[0]):
            break
        patterns.append(here)
    return patterns


def stray_frame(bench: Bench, noise: Noise) -> int | None:
    """A frame in which the fit finds no fringes, or that alone causes most of the residual."""
    depth = bench.gains * bench.contrasts
    return int(depth.argmin()) if depth.min() < 0.3 * median(depth) and len(depth) > 3 else noise.stray_frame


def check_fit(fit: Fit, noise: Noise, declared: np.ndarray | None) -> None:
    """Refuse frames that the best bench does not explain or settle, and declared steps that they contradict."""
    found = fit.bench.steps
    disordered = fit.disorder > (1.0 if noise.speckle > 1 else 0.6)
    smooth_misfit = np.sqrt(noise.persistent_share + noise.streaked_share / 2) * noise.typical / noise.swing
    contrasts = fit.bench.contrasts / median(fit.bench.contrasts)  # no bench makes these wild, but a false fit does
    if disordered or smooth_misfit > 0.22 or contrasts.max() > 1.8 or contrasts.min() < 0.2:
        raise CaptureError(
            "The frames do not show one fringe pattern that shifts. They may hold none or several, the part may have "
            "moved, or declared steps may be wrong. For several patterns, give --fringes or a sequence file."
        )
    third = fit.bench.harmonics[1:2, 0]  # a square wave's is -1/3
    if steepness(fit.bench.harmonics) > 1.5 or (third < -0.26).any():
        raise CaptureError(
            "The fringes are nearly square, and their flat tops hide the phase. "
            "Defocus them or project cosines, and check that all frames show one pattern."
        )
    if not fit.doubt < _LARGEST_DOUBT or np.linalg.cond(design_matrix(fit.bench)) > 300:
        raise CaptureError(
            "The frames do not determine their phase steps well enough to trust the phase. "
            "Declare the steps, take more frames over a whole cycle, or add tilt fringes."
        )
    if declared is not None and abs(wrap(found - declared)).max() > _STEP_TOLERANCE:
        seen, said = (", ".join(f"{gap:.0f}" for gap in np.degrees(wrap(np.diff(s)))) for s in (found, declared))
        raise CaptureError(
            f"The declared steps do not match the frames, which move by {seen} degrees and not by {said}. "
            "Correct the steps, or leave them out and they will be found."
        )
