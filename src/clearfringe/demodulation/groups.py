"""Demodulating each frequency of a sequence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clearfringe.demodulation.stage import demodulate
from clearfringe.results import CaptureError, Phasor
from clearfringe.results.sequence import Group


def demodulate_groups(frames: np.ndarray, groups: Sequence[Group], flip: bool, **options: Any) -> list[Phasor]:
    """A phasor for each group. Unknown steps are found once, where the fringes are finest, and hold for the rest."""
    phasors: dict[int, Phasor] = {}
    found = None
    for n in sorted(range(len(groups)), key=lambda n: -groups[n].fringes):
        numbers, fringes, steps = groups[n]
        unknown = isinstance(steps, str) and steps == "auto"
        try:
            phasor = demodulate(
                frames[numbers.start : numbers.stop], steps=found if unknown and found is not None else steps, **options
            )
        except CaptureError as error:
            raise CaptureError(
                f"In frames {numbers[0] + 1} to {numbers.stop}, of {fringes:.4g} fringes: {error}"
            ) from None
        if unknown and found is None:
            if np.isnan(phasor.steps).any():
                raise CaptureError(
                    f"Frame {numbers[np.isnan(phasor.steps).argmax()] + 1} is blank or unlike the others, so its step "
                    "cannot be found for the other frequencies. Declare the steps."
                )
            found = phasor.steps
        elif unknown:
            phasor = replace(phasor, diagnosis=replace(phasor.diagnosis, steps_from="frames"))
        phasors[n] = phasor.reversed() if flip else phasor
    return [phasors[n] for n in range(len(groups))]
