"""What demodulation hands on, and the same from several exposures."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clearfringe.demodulation import exposures
from clearfringe.demodulation.rivals import disagreement
from clearfringe.results import CaptureError, Cause, Coding, Finding, Flag, Phasor
from clearfringe.results.flags import blanked, flagged


class Phasors(NamedTuple):
    """The raw phasors that code one direction, one for each frequency."""

    groups: list[Phasor]
    coding: Coding | None = None  # None for a single pattern that nobody described
    gray_frames: np.ndarray | None = None  # all the capture's frames, where the coding has a Gray code
    findings: tuple[Finding, ...] = ()

    @property
    def finest(self) -> Phasor:
        return self.groups[self.coding.finest if self.coding else 0]

    def doubted(self, rival: "Phasors", where: np.ndarray) -> "Phasors":
        """With the finest phase's disagreement with a `rival` reading of the same frames, as an error.

        A pixel that the rival lost has nothing to vouch for it.
        """
        own = self.finest
        flags = flagged(own.flags, where & ~rival.finest.valid, Flag.SATURATED)
        budget = own.budget + disagreement(own.wrapped, rival.finest.wrapped, ~where)
        doubted = replace(own, wrapped=blanked(own.wrapped, flags), flags=flags, budget=budget)
        return self._replace(groups=[doubted if one is own else one for one in self.groups])


def fused_exposures(stacks: list[np.ndarray], demodulated: Callable[[np.ndarray], list[Phasors]]) -> list[Phasors]:
    """Each direction's phasors. An exposure that is too dark or too bright to give any is left out, and named."""
    usable, results, refusals = [], [], {}
    for number, frames in enumerate(stacks, 1):
        try:
            results.append(demodulated(frames))
            usable.append(frames)
        except CaptureError as error:
            if error.cause is not Cause.NO_FRINGES and not exposures.is_badly_exposed(frames):
                raise CaptureError(f"In exposure {number}: {error}", error.cause) from None
            refusals[number] = error
    if not usable:
        raise CaptureError(f"No exposure can be measured. In the first: {refusals[1]}", refusals[1].cause)
    left_out = [Finding(Cause.EXPOSURE_LEFT_OUT, {"number": n, "reason": str(error)}) for n, error in refusals.items()]
    return [_fused(direction, usable, left_out) for direction in zip(*results, strict=True)]


def _fused(direction: tuple[Phasors, ...], stacks: list[np.ndarray], left_out: list[Finding]) -> Phasors:
    coding = direction[0].coding
    spans = [slice(group.frames.start, group.frames.stop) for group in coding.groups] if coding else [slice(None)]
    shots = [
        [exposures.without_guesses(one.groups[n], stack[span]) for one, stack in zip(direction, stacks, strict=True)]
        for n, span in enumerate(spans)
    ]
    groups, finest = [exposures.fuse(group) for group in shots], coding.finest if coding else 0
    groups[finest] = exposures.with_shading_error(groups[finest])
    gray_frames = exposures.fuse_frames(stacks, shots[finest], groups[finest]) if coding and coding.code else None
    told = Finding(Cause.EXPOSURES_FUSED, {"shares": exposures.shares(shots[finest])})
    return Phasors(groups, coding, gray_frames, (*left_out, told))
