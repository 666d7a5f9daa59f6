"""What is left of the error after denoising, as named terms. Variances are in units of the raw noise's.

The best filter leaves the error spectrum S·N / (S + N), for relief S and noise N, and that is nowhere above N. So an
error that is alike over an area A has at most the variance of noise in a mean over A, `noise_left(A)`. The variance v
that is left at a pixel is therefore dealt out from the widest term to the narrowest, each taking what it can hold:

    slow noise    (1 - v) · noise_left(A_slow)               the noise in wide means, which no filter can tell from form
    smoothing     at most (1 - v) · noise_left(A_smoothing)  fine relief that went with the noise
    noise         the rest of v                              at edges and in texture, where pixels keep their own

The factor 1 - v is there because a pixel that keeps its own noise already brings that noise's slow part. The fourth
term, lost relief, is what only the raw phase hints at: faint roughness, and doubtful defects.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising._errors import deal_out
from clearfringe.denoising.evidence import Errors, Evidence
from clearfringe.denoising.noise import Noise, noise_length, random_misfit
from clearfringe.denoising.scales import Scale, noise_left, on_grid_of
from clearfringe.denoising.tiles import Tile
from clearfringe.numerics.kernels import in_bands, side_by_side
from clearfringe.results import Budget, ErrorTerm, Phasor, Source

# Correlation lengths of the shipped network's error, on smooth surfaces and on faintly rough ones.
SLOW_PX, SMOOTHING_PX = 12.0, 2.5

_ROUGHNESS_WINDOW_PX = 32.0  # wide enough to show an excess of a seventh at the second octave
_CHANCE = 2.0  # standard errors


def area(correlation_px: float) -> float:
    """The sum over all pixels of their correlation with one."""
    return 2 * np.pi * correlation_px**2


def budget_after(raw: Phasor, told: Noise, left: Errors, streaks_removed: bool) -> Budget:
    """The raw budget, with these errors, which it takes over, in place of the noise that the network was `told` of."""
    own_px, camera = noise_length(raw), raw.budget.size_of(Source.NOISE)
    persistent = raw.diagnosis.persistent_share if raw.diagnosis else 0.0
    if random_misfit(raw):
        # It stays a term of its own, and must count only once.
        cameras_share = camera * f32(np.sqrt(1 - persistent)) * raw.modulation / told.size
        side_by_side(*(partial(np.multiply, size, cameras_share, out=size) for size in left))
    budget = Budget.of(
        ErrorTerm(Source.SLOW_NOISE, left.slow_noise, float(np.hypot(SLOW_PX, own_px))),
        ErrorTerm(Source.SMOOTHING, left.smoothing, float(np.hypot(SMOOTHING_PX, own_px)), shared=True),
        ErrorTerm(Source.NOISE, left.noise, own_px),
        ErrorTerm(Source.LOST_RELIEF, left.lost_relief, SMOOTHING_PX, shared=True),
    )
    if persistent:
        budget += Budget.of(ErrorTerm(Source.MISFIT, camera * persistent**0.5, SLOW_PX, shared=True))
    if told.streaked_share and not streaks_removed:
        streak_px = float(np.sqrt(max(raw.flags.shape) / area(1)))  # as many pixels are alike as a streak has
        budget += Budget.of(ErrorTerm(Source.STREAKS, camera * streaks_left(told.streaked_share), streak_px))
    return budget + Budget.of(*(term for term in raw.budget if term.source is not Source.NOISE))


def streaks_left(share: float) -> float:
    """The standard deviation that stays of streaks which have this share of the noise's variance.

    The network takes them for scratches, and keeps at most Wiener's share of their mean over the length that it sees.
    """
    length = np.sqrt(area(SLOW_PX))
    return float(np.sqrt(share) * length * share / (length * share + 1 - share))


def write_left_over(at: Evidence, noise_area: float, tile: Tile, whole: Errors) -> None:
    """Write a tile's four terms, pixel by pixel, into the `whole` maps.

    Giving back Wiener's share k of a mix of detail and noise leaves the variance k, and the network's own counts for
    the rest. But where it moved a pixel no further than noise does, it is no worse than its input, whatever it fears:

        own = min(unsure, 1 + max(removed² - chance², 0)),  v = k + (1 - k) · max(own, in_dents)

    Slow noise counts even where the network denies it, and lost relief counts by 1 - k.
    """
    slow, smoothing = (f32(noise_left(noise_area, area(length))) for length in (SLOW_PX, SMOOTHING_PX))
    source = tuple(kept.start for kept in tile.kept)
    target = tuple(seen.start + kept.start for seen, kept in zip(tile.seen, tile.kept, strict=True))
    shape = at.raw[tile.kept].shape
    in_bands(deal_out, shape, at, f32(_CHANCE), slow, smoothing, source, target, shape[1], whole)


def lost_roughness(scales: Sequence[Scale]) -> np.ndarray:
    """The variance, in square radians at half size, of roughness that shows only over a wide area.

    At an octave where noise has the variance n, a filter that is right about its own variance v removes n / (n + v) of
    that. Whatever more it removed, beyond chance, was relief. Each octave includes the coarser, so the largest counts.
    """
    lost = np.zeros_like(scales[-1].removed)
    for scale in reversed(scales):
        due = f32(scale.noise_left) / (f32(scale.noise_left) + scale.unsure)
        excess = scale.around((scale.power() - due) / scale.precision, _ROUGHNESS_WINDOW_PX)
        # A mean over a Gaussian window has 4π·width² pixels, and squares are alike over half the area of their roots.
        standard_error = np.sqrt(scale.area / (4 * np.pi * _ROUGHNESS_WINDOW_PX**2))
        chance = f32(_CHANCE * standard_error) * scale.around(1 / scale.precision, _ROUGHNESS_WINDOW_PX)
        excess -= chance**2 / np.maximum(excess, chance)  # nothing up to chance, and nearly all when far beyond it
        lost = np.maximum(on_grid_of(excess, lost), excess)
    return lost / f32(noise_left(area(SMOOTHING_PX), scales[0].area))  # the part that the finest octave can see
