"""Demodulating each frequency of a sequence."""

import numpy as np

from clearfringe.demodulation.companions import demodulate_beside
from clearfringe.demodulation.options import DemodulationOptions
from clearfringe.demodulation.stage import demodulate_steps
from clearfringe.results import CaptureError, Cause, Coding, Phasor
from clearfringe.results.errors import located
from clearfringe.results.sequence import Group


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
    return [phasors[n] for n in range(len(groups))]


def _demodulate(
    frames: np.ndarray, group: Group, options: DemodulationOptions, harmonics: np.ndarray | None = None
) -> Phasor:
    first, stop = group.frames.start, group.frames.stop
    with located(f"frames {first + 1} to {stop}, of {group.fringes:.4g} fringes"):
        return demodulate_steps(frames[first:stop], group.steps, options, harmonics)
