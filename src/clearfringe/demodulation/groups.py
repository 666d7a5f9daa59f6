"""Demodulating each frequency of a sequence.

A group with under a fringe in view can hardly check itself, since a faulty frame passes for another phase. But all
frequencies have the same background, and that shows the fault.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.companions import demodulate_beside
from clearfringe.demodulation.options import DemodulationOptions
from clearfringe.demodulation.stage import demodulate_steps
from clearfringe.numerics.arrays import sparse
from clearfringe.numerics.cells import blur_known
from clearfringe.numerics.ranks import median
from clearfringe.results import Budget, CaptureError, Cause, Coding, ErrorTerm, Phasor, Source
from clearfringe.results.budget import WHOLE_VIEW
from clearfringe.results.errors import located
from clearfringe.results.flags import blanked
from clearfringe.results.sequence import Group

_AS_BRIGHT = 0.93  # of the finest frequency's background: gamma and flicker take less
_FLAT = 0.1  # of its modulation
_AS_DEEP = 0.9  # of its modulation at the same exposure, for a lens takes less from coarser fringes
_NOISIER = 3.0  # times its noise, which shot noise gives only at nine times the exposure
_EVEN = 0.1  # of a gap in the background. A faulty frame's follows the fringes, and so varies by more
_IN_A_MEDIAN = 0.5  # of the noise: two standard errors of a median of 25
_GRID = 160  # rows and columns at most, on which backgrounds are compared
_PATCH = 2.0  # of those. A mean over this radius holds some 50 samples, whose noise never doubles by chance


class _Levels(NamedTuple):
    """A group's maps on the grid, in the frames' levels. The modulation is NaN where a pixel was dropped."""

    background: np.ndarray
    modulation: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, phasor: Phasor) -> "_Levels":
        grid = partial(sparse, most=_GRID)
        modulation = blanked(grid(phasor.modulation), grid(phasor.flags))
        return cls(grid(phasor.background), modulation, phasor.budget.mapped(grid).size_of(Source.NOISE) * modulation)


def demodulate_groups(frames: np.ndarray, coding: Coding, options: DemodulationOptions) -> list[Phasor]:
    """A phasor for each group. Unknown steps and harmonics show best in the finest, and hold for the rest."""
    groups = coding.groups
    order = sorted(range(len(groups)), key=lambda n: -groups[n].fringes)
    finest = _demodulate(frames, groups[order[0]], options)
    assert finest.diagnosis
    bench = finest.diagnosis.bench
    phasors = [finest] * len(groups)
    for n in order[1:]:
        group, unknown = groups[n], finest.diagnosis.steps_from == "frames"
        if unknown and np.isnan(bench.steps).any():
            raise CaptureError(
                f"Frame {groups[order[0]].frames[np.isnan(bench.steps).argmax()] + 1} is blank or unlike the others, "
                "so its step cannot be found for the other frequencies. Declare the steps.",
                Cause.STEPS_UNDETERMINED,
            )
        same_steps = np.array_equal(group.steps, groups[order[0]].steps)
        group = group._replace(steps=bench.steps) if unknown and same_steps else group
        phasors[n] = _with_one_cameras_noise(_coarser(frames, group, options, finest, same_steps), finest)
    return [one if one.background is finest.background else _with_gap_error(one, finest, phasors) for one in phasors]


def _coarser(
    frames: np.ndarray, group: Group, options: DemodulationOptions, finest: Phasor, same_steps: bool
) -> Phasor:
    assert finest.diagnosis
    own, harmonics = frames[group.frames.start : group.frames.stop], finest.diagnosis.bench.harmonics
    if same_steps and len(own) > 3 and (borrowed := demodulate_beside(own, finest)):
        return borrowed
    try:
        phasor = _demodulate(frames, group, options, harmonics)
    except CaptureError:
        # A trough that fills the view looks blank, until the finest frequency's background vouches for it.
        if same_steps and len(own) == 3 and (borrowed := demodulate_beside(own, finest)):
            return borrowed
        raise
    blank = _blank_frame(own, phasor, finest)
    if blank is None:
        return phasor
    assert phasor.steps is not None
    if np.count_nonzero(np.isfinite(phasor.steps)) == 3 or isinstance(group.steps, str):
        raise CaptureError(
            f"Frame {group.frames[blank] + 1} is blank. Check the trigger, the light and the exposure.",
            Cause.TOO_FEW_FRAMES,
        )
    used = np.arange(len(own)) != blank
    with located(_name(group)):
        phasor = demodulate_steps(own[used], np.asarray(group.steps)[used], options, harmonics)
    assert phasor.diagnosis
    return phasor.with_bench(phasor.diagnosis.bench.with_gaps(used))


def _blank_frame(frames: np.ndarray, phasor: Phasor, finest: Phasor) -> int | None:
    """With under a fringe in view a blank frame looks like a trough, but it takes its light from the background.

    In place of a trough it takes little. Then it shows by having no noise, and is left out if it can be spared.
    """
    lit = (sparse(phasor.flags) | sparse(finest.flags)) == 0
    if not lit.any():
        return None
    assert phasor.steps is not None
    used = np.flatnonzero(np.isfinite(phasor.steps))
    spreads = [np.std(sparse(frames[n])[lit]) for n in used]
    if sparse(phasor.background)[lit].sum() > _AS_BRIGHT * abs(sparse(finest.background)[lit].sum()):
        is_blank = min(spreads) == 0 and len(used) > 3
    else:
        is_blank = min(spreads) < _FLAT * np.mean(sparse(finest.modulation)[lit])
    return int(used[np.argmin(spreads)]) if is_blank else None


def _with_one_cameras_noise(phasor: Phasor, finest: Phasor) -> Phasor:
    """One camera took all groups. So noise far above the finest one's is a fault, which neighbours share."""
    assert phasor.diagnosis and finest.diagnosis
    most = _NOISIER * finest.diagnosis.noise
    if phasor.diagnosis.noise <= most:
        return phasor
    share, size = most / phasor.diagnosis.noise, phasor.budget.size_of(Source.NOISE)
    terms = (replace(term, size=size * share) if term.source is Source.NOISE else term for term in phasor.budget)
    fault = ErrorTerm(Source.MISFIT, size * (1 - share**2) ** 0.5, WHOLE_VIEW, shared=True)
    return replace(phasor, budget=Budget.of(*terms, fault))


def _with_gap_error(phasor: Phasor, finest: Phasor, groups: list[Phasor]) -> Phasor:
    """With the error that its background shows, against the nearest of the other groups'.

    One of N frames that is off by e moves the background by `e / N`, and the phasor by twice that in some direction.
    So a gap g in the background stands for a phase error of `√2 · g / modulation`, RMS.
    """
    own, main = _Levels.of(phasor), _Levels.of(finest)
    noise = np.fmin(own.noise, main.noise)  # a fault may have passed for noise
    others = [sparse(one.background, _GRID) for one in groups if one is not phasor and one is not finest]
    gaps = [own.background - other for other in (_relit(main, own, noise), *others)]
    squares = (np.fmin.reduce(np.square(gaps)) - 2 * noise**2) / own.modulation**2  # less twice what noise gives
    # A mean would spread a lone sample, as on an edge of print, and a median cannot pass over dropped ones.
    squares = np.minimum(blur_known(squares, _PATCH), cv2.medianBlur(np.nan_to_num(squares, nan=1), 5))
    if not (squares > 0).any():
        return phasor
    # On dark paint the same fault sinks into each sample's noise, but a median of the signed gap still shows it.
    medians = [cv2.medianBlur(np.nan_to_num(gap / own.modulation), 5) for gap in gaps]
    squares = np.fmax(squares, np.min(np.square(medians), axis=0) - np.square(_IN_A_MEDIAN * noise / own.modulation))
    size = cv2.resize(np.sqrt(2 * np.fmax(squares, 0)), phasor.flags.shape[::-1])
    return replace(phasor, budget=phasor.budget + Budget.of(ErrorTerm(Source.MISFIT, size, WHOLE_VIEW)))


def _relit(finest: _Levels, own: _Levels, noise: np.ndarray) -> np.ndarray:
    """The finest group's background under another group's room light or exposure, if that is all that differs."""
    lit = np.isfinite(own.modulation + finest.modulation)
    if not lit.any():
        return finest.background
    levels, gaps = finest.background[lit], (own.background - finest.background)[lit]
    changes = (median(gaps), 0.0), (0.0, float(gaps.sum() / (levels.sum() or 1)))
    rest, offset, gain = min((median(abs(gaps - offset - gain * levels)), offset, gain) for offset, gain in changes)
    is_even = rest**2 < (_EVEN * median(abs(gaps))) ** 2 + median(noise[lit]) ** 2 / 2
    if is_even and median((own.modulation / finest.modulation)[lit]) > _AS_DEEP * (1 + gain):
        return f32(offset) + f32(1 + gain) * finest.background
    return finest.background


def _demodulate(
    frames: np.ndarray, group: Group, options: DemodulationOptions, harmonics: np.ndarray | None = None
) -> Phasor:
    with located(_name(group)):
        return demodulate_steps(frames[group.frames.start : group.frames.stop], group.steps, options, harmonics)


def _name(group: Group) -> str:
    return f"frames {group.frames.start + 1} to {group.frames.stop}, of {group.fringes:.4g} fringes"
