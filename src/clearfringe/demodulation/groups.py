"""Demodulating each frequency of a sequence."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clearfringe.demodulation.companions import demodulate_beside
from clearfringe.demodulation.stage import demodulate
from clearfringe.results import CaptureError, Phasor
from clearfringe.results.errors import located
from clearfringe.results.sequence import Group


def demodulate_groups(frames: np.ndarray, groups: Sequence[Group], flip: bool, **options: Any) -> list[Phasor]:
    """A phasor for each group. Unknown steps and harmonics show best in the finest, and hold for the rest."""
    order = sorted(range(len(groups)), key=lambda n: -groups[n].fringes)
    finest = _demodulate(frames, groups[order[0]], options)
    phasors = {order[0]: finest}
    for n in order[1:]:
        group, unknown = groups[n], finest.diagnosis.steps_from == "frames"
        if unknown and np.isnan(finest.steps).any():
            raise CaptureError(
                f"Frame {groups[order[0]].frames[np.isnan(finest.steps).argmax()] + 1} is blank or unlike the others, "
                "so its step cannot be found for the other frequencies. Declare the steps."
            )
        borrowed = None
        if np.array_equal(group.steps, groups[order[0]].steps):
            borrowed = demodulate_beside(frames[group.frames.start : group.frames.stop], finest)
            group = group._replace(steps=finest.steps) if unknown else group
        phasors[n] = borrowed or _demodulate(frames, group, options | {"harmonics": finest.diagnosis.bench.harmonics})
    return [phasors[n].reversed() if flip else phasors[n] for n in range(len(groups))]


def _demodulate(frames: np.ndarray, group: Group, options: dict[str, Any]) -> Phasor:
    first, stop = group.frames.start, group.frames.stop
    with located(f"frames {first + 1} to {stop}, of {group.fringes:.4g} fringes"):
        return demodulate(frames[first:stop], steps=group.steps, **options)
