"""Demodulating each frequency of a sequence."""

import numpy as np

from clearfringe.demodulation.companions import demodulate_beside
from clearfringe.demodulation.options import DemodulationOptions
from clearfringe.demodulation.stage import demodulate_steps
from clearfringe.results import CaptureError, Cause, Coding, Phasor
from clearfringe.results.errors import located
from clearfringe.results.sequence import Group

_AS_BRIGHT = 0.93  # of the finest frequency's background: gamma and flicker take less
_FLAT = 0.1  # of its modulation


def demodulate_groups(frames: np.ndarray, coding: Coding, options: DemodulationOptions) -> list[Phasor]:
    """A phasor for each group. Unknown steps and harmonics show best in the finest, and hold for the rest."""
    groups = coding.groups
    order = sorted(range(len(groups)), key=lambda n: -groups[n].fringes)
    finest = _demodulate(frames, groups[order[0]], options)
    assert finest.diagnosis
    bench = finest.diagnosis.bench
    phasors = {order[0]: finest}
    for n in order[1:]:
        group, unknown = groups[n], finest.diagnosis.steps_from == "frames"
        if unknown and np.isnan(bench.steps).any():
            raise CaptureError(
                f"Frame {groups[order[0]].frames[np.isnan(bench.steps).argmax()] + 1} is blank or unlike the others, "
                "so its step cannot be found for the other frequencies. Declare the steps.",
                Cause.STEPS_UNDETERMINED,
            )
        borrowed = None
        if np.array_equal(group.steps, groups[order[0]].steps):
            borrowed = demodulate_beside(frames[group.frames.start : group.frames.stop], finest)
            group = group._replace(steps=bench.steps) if unknown else group
        phasors[n] = borrowed or _demodulate(frames, group, options, bench.harmonics)
        _require_lit(frames, group, phasors[n], finest)
    return [phasors[n] for n in range(len(groups))]


def _require_lit(frames: np.ndarray, group: Group, phasor: Phasor, finest: Phasor) -> None:
    """With under a fringe in view a blank frame looks like a trough, but it takes its light from the background."""
    sparse = np.s_[:: 1 + frames.shape[1] // 64, :: 1 + frames.shape[2] // 64]
    lit = (phasor.flags[sparse] | finest.flags[sparse]) == 0
    if not lit.any() or phasor.background[sparse][lit].sum() > _AS_BRIGHT * abs(finest.background[sparse][lit].sum()):
        return
    assert phasor.steps is not None
    for n in np.compress(np.isfinite(phasor.steps), group.frames):
        if np.std(frames[n][sparse][lit]) < _FLAT * np.mean(finest.modulation[sparse][lit]):
            raise CaptureError(
                f"Frame {n + 1} is blank. Check the trigger, the light and the exposure.", Cause.TOO_FEW_FRAMES
            )


def _demodulate(
    frames: np.ndarray, group: Group, options: DemodulationOptions, harmonics: np.ndarray | None = None
) -> Phasor:
    first, stop = group.frames.start, group.frames.stop
    with located(f"frames {first + 1} to {stop}, of {group.fringes:.4g} fringes"):
        return demodulate_steps(frames[first:stop], group.steps, options, harmonics)
