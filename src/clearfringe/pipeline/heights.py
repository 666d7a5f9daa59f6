"""From a phase to a rig's surface, by way of its reference plane if it has one."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from clearfringe import unwrapping
from clearfringe.geometry import Rig, WholeView
from clearfringe.results import CaptureError, Flag, Measurement


def with_surface(rig: Rig, result: Measurement, reference: Measurement | None, uncut: WholeView | None) -> Measurement:
    """`uncut` is given where a mask or a region may hide the evidence for the turns, or against the rig."""
    if not (datum := rig.datum(result, reference)):
        return replace(result, surface=rig.surface_of_a_cut(result, uncut) if uncut else rig.surface(result))
    gap = unwrapping.count_from(datum, result, _is_masked(result) or _is_masked(reference))
    if uncut and not result.absolute and (whole := uncut()):
        with suppress(CaptureError):  # what they leave out may be past measuring
            whole_gap = unwrapping.count_from(rig.datum(whole, reference) or datum, whole, _is_masked(reference))
            shared = result.valid & whole.valid[whole.view.window(result.view.region)]
            gap = unwrapping.on_turns_of(whole_gap, gap, result.phase - datum.phase, shared)
    surface = rig.surface(replace(result, phase_map=gap))
    if not result.absolute and (reference is None or reference.regions.max() == 1):
        result = replace(result, phase_map=unwrapping.with_settled_turns(result.phase_map, datum, gap))
    return replace(result, surface=surface)


def _is_masked(result: Measurement | None) -> bool:
    return result is not None and bool(np.any(result.flags & Flag.MASKED.value))
