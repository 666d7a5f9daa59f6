"""Where the camera clips, and which samples it has clipped."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels import _repair
from clearfringe.demodulation.pixels._linear import Limits
from clearfringe.demodulation.pixels.ceiling import is_piled, soft_ceiling
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.results import Bench

_ABOVE_THE_RAIL = 0.002  # the share of samples that hot pixels and impulses may put past a rail
_DECISIVE = 0.9  # leverage of a sample. Four equal steps give each 0.75
_A_LINE, _MOST = 0.3, 0.61  # of 3 × 3 pixels. The crest of a dense fringe is only a line
_MANY_FRAMES = 8  # with these, a speck that lies past the extremes of the sampled rows still has good samples enough


class Rails(NamedTuple):
    """Levels at which the camera clips. A sample at or past one says only that the light was at least that far out."""

    floor: float = -np.inf
    ceiling: float = np.inf

    def hold(self, levels: np.ndarray) -> np.ndarray:
        """Which levels lie strictly between the rails, as NaN does not."""
        return (levels > self.floor) & (levels < self.ceiling)


def find_rails(frames: np.ndarray, probed: np.ndarray, saturation: float | None) -> Rails:
    """The levels at which samples pile up at either end of the histogram, or else the extremes, where impulses lie."""
    levels = np.sort(probed[np.isfinite(probed)])
    rows = frames if len(frames) < _MANY_FRAMES else frames[:, ::12]  # enough to meet impulses, and any clipped patch
    lowest, highest = (float(extreme.reduce(rows, axis=None)) for extreme in (np.fmin, np.fmax))
    floor = -_pile_up(-levels[::-1], -lowest)
    if saturation is None:
        saturation = soft_ceiling(frames, _pile_up(levels, highest), black=min(floor, 0))
    return Rails(floor, saturation)


def _pile_up(ascending: np.ndarray, extreme: float) -> float:
    """The level near the top that is far commoner than the next one down and than all above it, or else `extreme`."""
    top = ascending[int((1 - _ABOVE_THE_RAIL) * (len(ascending) - 1))]
    first, last = np.searchsorted(ascending, top), np.searchsorted(ascending, top, "right")
    below = first - np.searchsorted(ascending, ascending[max(first - 1, 0)])
    return float(top) if is_piled(last - first, max(below, len(ascending) - last)) else extreme


def reach_of(rails: Rails, bench: Bench) -> tuple[f32, f32]:
    """The range of light that no frame clips, whatever its gain and offset."""
    floor, ceiling = ((rail - bench.offsets) / bench.gains for rail in rails)
    return f32(floor.max()), f32(ceiling.min())


def follows_a_sample(bench: Bench) -> bool:
    """Whether the fit passes through some frame's sample even if it is clipped, as it does through all of three.

    A fringe need then only come near a rail to be suspect.
    """
    basis = cv2.SVDecomp(np.array([np.ones(len(bench.steps)), np.cos(bench.steps), np.sin(bench.steps)]).T)[1]
    return bool(np.sum(basis**2, axis=1).max() > _DECISIVE)


def clipping_limits(bench: Bench, rails: Rails) -> Limits:
    trough, crest = waveform(np.array([np.pi, 0]), bench.harmonics)[0] * f32(bench.contrasts.max())
    slack = f32(-3 if follows_a_sample(bench) else 1)
    return Limits(trough, crest, *reach_of(rails, bench), f32(rails.floor), f32(rails.ceiling), slack)


def clipped_samples(frames: np.ndarray, points: np.ndarray, rails: Rails, share: float | None = None) -> np.ndarray:
    """Which samples (N, M) at these points lie at a rail with a `share` of their 3 × 3 pixels, as noise seldom does.

    By default that is a line at the ceiling, and most of them at the floor, which every shadow's noise reaches.
    """
    shares = (_MOST, _A_LINE) if share is None else (share, share)
    return _repair.clipped_with_neighbours(frames, np.ascontiguousarray(points), *rails, shares)
