"""What demodulation hands on, and the same from several exposures."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clearfringe.demodulation import exposures
from clearfringe.results import CaptureError, Cause, Coding, Finding, Phasor


class Phasors(NamedTuple):
    """The raw phasors that code one direction, one for each frequency."""

    groups: list[Phasor]
    coding: Coding | None = None  # None for a single pattern that nobody described
    gray_frames: np.ndarray | None = None  # all the capture's frames, where the coding has a Gray code
    findings: tuple[Finding, ...] = ()

    @property
    def finest(self) -> Phasor:
        return self.groups[self.coding.finest if self.coding else 0]


def fused_exposures(stacks: list[np.ndarray], demodulated: Callable[[np.ndarray], list[Phasors]]) -> list[Phasors]:
    """Each direction's phasors. An exposure that is too dark or too bright to give any is left out, and named."""
    usable, results, refusals = [], [], {}
    for number, frames in enumerate(stacks, 1):
        try:
            results.append(demodulated(frames))
            usable.append(frames)
        except CaptureError as error:
            refusals[number] = error
    if not usable:
        raise CaptureError(f"No exposure can be measured. In the first: {refusals[1]}", refusals[1].cause)
    left_out = [Finding(Cause.EXPOSURE_LEFT_OUT, {"number": n, "reason": str(error)}) for n, error in refusals.items()]
    return [_fused(direction, usable, left_out) for direction in zip(*results, strict=True)]


def _fused(direction: tuple[Phasors, ...], stacks: list[np.ndarray], left_out: list[Finding]) -> Phasors:
    coding = direction[0].coding
    windows = [slice(group.frames.start, group.frames.stop) for group in coding.groups] if coding else [slice(None)]
    groups = [
        exposures.without_guesses([one.groups[number] for one in direction], [stack[window] for stack in stacks])
        for number, window in enumerate(windows)
    ]
    finest = groups[coding.finest if coding else 0]
    told = Finding(Cause.EXPOSURES_FUSED, {"shares": exposures.shares(finest)})
    fused = Phasors([exposures.fuse(group) for group in groups], coding, findings=(*left_out, told))
    if coding and coding.code:
        return fused._replace(gray_frames=exposures.fuse_frames(stacks, finest, fused.finest))
    return fused
