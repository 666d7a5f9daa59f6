"""What the frames must show before a bench is fitted. Anything less is refused, with the cause.

Shifted fringes span three patterns that neighbouring pixels share: the background, the cosine and the sine. Noise
shares none, still fringes one, and two positions two. So the count of shared principal components tells them apart.
"""

from contextlib import suppress

import numpy as np

from clearfringe.demodulation.fitting.sampling import Sampler, Triplets, centred
from clearfringe.demodulation.pixels.linear import design_matrix, solver_of
from clearfringe.numerics.ranks import median, quantile
from clearfringe.results import Bench, CaptureError, Cause

BLANK = 0.25  # of the other frames' spread over the view, below which a frame holds no pattern
_PLAIN = 0.35  # likewise of their bends
_LIT = 0.1  # of the other frames' mean level, above which a frame without a pattern did get light
_NEIGHBOURS = np.array([[0, 0, 1, 1, 1], [0, 1, 0, 1, -1]])  # down and across, the pixel itself first
_FEWEST_POINTS = 20
_OUTLYING = 3  # standard deviations, to which impulses are cut down
_EDGE_MARGIN = 3  # times Marchenko and Pastur's spread of the components of white noise
_BEYOND_CHANCE = 4.5  # standard errors of the correlation between neighbours
_ROUNDING = 1e-11  # of the first component's power
_WHOLE_FRINGE = 0.3  # length of the mean unit phasor when the phases cover three quarters of the cycle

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
        raise CaptureError(
            "The frames hold no numbers, only NaN, so there are no fringes to measure.", Cause.NO_FRINGES
        )
    spread = np.linalg.norm(centred(sampler.probed.T.copy()), axis=0) / np.sqrt(sampler.probed.shape[1])
    used = spread >= BLANK * median(spread)
    if used.all():
        return sampler, used
    # With less than a fringe across the view, frames differ more in level than within, and a flat one is no fault.
    used |= np.ptp(np.nanmean(sampler.probed[used], axis=1)) > 1.5 * median(spread)
    if used.sum() >= 3:
        return sampler if used.all() else Sampler(stack[used], keep), used
    blank = " and ".join(str(n + 1) for n in np.flatnonzero(~used))
    if not sampler.probed[~used].mean() > _LIT * sampler.probed[used].mean():
        raise CaptureError(
            f"Frame {blank} is blank, which leaves fewer than 3 with fringes. Check the trigger and the light.",
            Cause.TOO_FEW_FRAMES,
        )
    with suppress(CaptureError):
        if check_fringes(sampler, steps_known=True):
            return sampler, np.ones_like(used)
    raise without_fringes(blank)


def plain_frame(sample: Triplets) -> int | None:
    """A frame that shows the part under even light. Across a triplet, fringes bend the level far more than print does.

    With few fringes in view, a frame at their crest is as flat, and no fault.
    """
    first, middle, last = np.split(sample.levels, 3, axis=1)
    bends = np.sort(abs(first - 2 * middle + last))[:, 3 * middle.shape[1] // 4]  # the upper quartile
    return int(bends.argmin()) if sample.has_many_fringes and bends.min() < _PLAIN * median(bends) else None


def without_fringes(frame: str) -> CaptureError:
    return CaptureError(
        f"Frame {frame} is lit but shows no fringes, which leaves fewer than the 3 that are needed. "
        "A plain picture cannot stand for a step: take another with the fringes shifted.",
        Cause.TOO_FEW_FRAMES,
    )


def check_fringes(sampler: Sampler, steps_known: bool) -> bool:
    """Refuse frames that hold no moving fringes. Returns whether the phase varies enough to reveal the steps."""
    if sampler.active.shape[1] == 0:
        if np.ptp(np.nan_to_num(sampler.probed), axis=1).max() == 0:
            raise CaptureError(
                "The frames are blank: there are no fringes. They may be saturated or unexposed.", Cause.NO_FRINGES
            )
        raise CaptureError(_STILL, Cause.NO_FRINGES)
    points = sampler.near_active(int(np.clip(3000 / len(sampler.frames), 250, 1000)))
    for size in (1, 4):  # fringes that are lost in one pixel's noise may show in a square of them
        levels = sampler.binned(points[:, None] + size * _NEIGHBOURS[:, :, None], size).swapaxes(0, 1)
        missing = np.isnan(levels).sum(axis=1).max(axis=0)
        levels = levels.compress(present := missing < len(sampler.frames) / 2, axis=2)
        if levels.shape[2] < _FEWEST_POINTS and size == 1:
            raise CaptureError(
                "Too few neighbouring pixels have values to show fringes. Widen the mask or the region.",
                Cause.TOO_FEW_PIXELS,
            )
        if levels.shape[2] < points.shape[1] * 0.8 and size > 1:  # a ragged mask leaves few whole squares
            break
        if missing[present].any():
            levels = np.where(np.isnan(levels), np.nanmean(levels, axis=1, keepdims=True), levels)
        moving = _shared_patterns(levels - levels.mean(axis=1, keepdims=True), 2)
        if len(moving) == 2 and len(_shared_patterns(levels - min(0, levels.min()), 3)) == 3:
            return True
    if not moving:
        raise CaptureError(_STILL, Cause.NO_FRINGES)
    # A view with no fringe across it swings as one. A swing that changes sign from place to place means two positions.
    if abs(moving[0].mean()) < 0.5 * moving[0].std():
        raise CaptureError(_TWO_POSITIONS, Cause.TOO_FEW_POSITIONS)
    if not steps_known:
        raise CaptureError(_SWINGS_AS_ONE, Cause.STEPS_UNDETERMINED)
    return False


def shows_a_whole_fringe(sampler: Sampler, steps: np.ndarray) -> bool:
    """Over much less, a change of the bench can pass for a shift of the phase."""
    _, real, imag = solver_of(design_matrix(Bench.ideal(steps))) @ sampler.at(sampler.active)
    return bool(abs(np.nanmean(np.exp(1j * np.arctan2(imag, real)))) < _WHOLE_FRINGE)


def _shared_patterns(levels: np.ndarray, most: int) -> list[np.ndarray]:
    """The leading principal components of levels (offsets, N, M), for as long as they stand out from noise."""
    count, points = levels.shape[1:]
    power, vectors = (part[..., ::-1] for part in np.linalg.eigh(levels[0] @ levels[0].T))
    rest = power[most : count - (most == 2)]  # centring takes one dimension
    patterns = []
    for k in range(most):
        scores = vectors[:, k] @ levels
        limit = _OUTLYING * np.sqrt(np.mean(scores[0] ** 2))
        scores = scores.clip(-limit, limit)
        here = scores[0]
        likeness = abs(scores[1:] @ here).max() / (here @ here + 1e-300)
        # Compression and demosaicing make neighbours' noise alike too, but no stronger in one pattern than in the rest.
        distinct = not len(rest) or power[k] > (1 + _EDGE_MARGIN * np.sqrt(count / points)) ** 2 * quantile(rest, 0.3)
        if not (distinct and likeness > min(_BEYOND_CHANCE / np.sqrt(points), 0.5) and power[k] > _ROUNDING * power[0]):
            break
        patterns.append(here)
    return patterns
