"""From the frames to all that holds for the whole view: which of them count, the rails, the bench and the noise."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clearfringe.demodulation.fitting import checks, copies, screening
from clearfringe.demodulation.fitting.fit import Fit, fit_bench, screening_sample
from clearfringe.demodulation.fitting.glare import dim_part
from clearfringe.demodulation.fitting.noise import Noise, measure_noise
from clearfringe.demodulation.fitting.sampling import Sampler
from clearfringe.demodulation.pixels.rails import Rails, find_rails
from clearfringe.results import Bench, CaptureError

_MOST_DROPPED = 6  # one frame in this many may be stray. With more, it is the model that is wrong
_AS_SURE = 0.02  # radians of doubt, about what a fit to clipped fringes is wrong by. A dim part must do better


class Examined(NamedTuple):
    """All that a sample of the pixels tells."""

    sampler: Sampler  # of the used frames
    used: np.ndarray
    originals: np.ndarray  # each frame's own number, or that of the one which it copies
    rails: Rails
    fit: Fit
    noise: Noise


def examine(
    stack: np.ndarray,
    keep: np.ndarray | None,
    declared: np.ndarray | None,
    saturation: float | None,
    harmonics: np.ndarray | None,
) -> Examined:
    """Fit the bench and the noise, without blank, copied and stray frames, and refuse what that does not explain."""
    sampler, used = screening.usable_frames(stack, keep)
    originals = copies.originals(sampler, used, declared)
    if (copied := originals != np.arange(len(stack))).any():
        used &= ~copied
        sampler = Sampler(stack[used], keep)
    while True:
        expected = None if declared is None else declared[used]
        rails = find_rails(sampler.frames, sampler.probed, saturation)
        if (dim := dim_part(sampler, rails, keep)) is not None:
            with suppress(CaptureError):  # it may be only background
                in_the_dim = examine(stack, dim, declared, rails.ceiling, harmonics)
                if in_the_dim.fit.all_doubt < _AS_SURE:
                    return in_the_dim
        screening.check_fringes(sampler, expected is not None)
        may_drop = np.count_nonzero(~used & ~copied) <= np.count_nonzero(~copied) // _MOST_DROPPED
        if harmonics is not None and expected is not None and not screening.shows_a_whole_fringe(sampler, expected):
            fit = Fit(replace(Bench.ideal(expected), harmonics=harmonics), doubt=0, disorder=0)
        else:
            sample = screening_sample(sampler, rails)
            if may_drop and (plain := screening.plain_frame(sample)) is not None:
                sampler = _without(plain, stack, used, keep)
                continue
            fit = fit_bench(sampler, sample, rails, expected, harmonics)
        noise = measure_noise(sampler, fit.bench, rails, fit.nulled)
        if may_drop and (stray := checks.stray_frame(fit.bench, noise)) is not None:
            sampler = _without(stray, stack, used, keep)
            continue
        checks.check_fit(sampler, rails, fit, noise, expected)
        return Examined(sampler, used, originals, rails, fit, noise)


def _without(frame: int, stack: np.ndarray, used: np.ndarray, keep: np.ndarray | None) -> Sampler:
    """Strike this one of the `used` frames from them, and sample the rest."""
    number = np.flatnonzero(used)[frame]
    used[number] = False
    if used.sum() < 3:
        raise screening.without_fringes(str(number + 1))
    return Sampler(stack[used], keep)
