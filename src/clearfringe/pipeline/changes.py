"""A reference with no rig: the change of phase from that state to this one."""

from dataclasses import replace

import numpy as np

from clearfringe import unwrapping
from clearfringe.demodulation.differences import difference
from clearfringe.numerics.trig import snap
from clearfringe.results import CaptureError, Cause, Finding, Measurement, PhaseMap

_AT_REST = Finding(Cause.CHANGE), Finding(Cause.REST_ASSUMED)


def counted_from_rest(change: Measurement) -> Measurement:
    phase = unwrapping.from_rest(change.phase_map.phase, change.phase_map.regions)
    return replace(change, phase_map=replace(change.phase_map, phase=phase)).noting(*_AT_REST)


def between_coded(after: Measurement, before: Measurement) -> Measurement:
    """Of projected sequences. They have no speckle to cancel, so each was denoised by itself."""
    pattern, earlier = after.phase_map.pattern, before.phase_map.pattern
    if not (pattern and earlier) or (pattern.direction, pattern.fringes) != (earlier.direction, earlier.fringes):
        raise CaptureError("The reference shows other patterns. Capture both alike.", Cause.UNLIKE_CAPTURES)
    phasor = difference(after.phasor_for("A change"), before.phasor_for("A change"))
    start = before.view.window_for(after.view, "reference")
    rows = after.rows and before.rows and between_coded(after.rows, before.rows)
    change = replace(after, phasor=phasor, raw=None, rows=rows)
    if not (after.absolute and before.absolute):
        if len(pattern.fringes) == 1:
            return counted_from_rest(replace(change, phase_map=unwrapping.unwrap_phasor(phasor)))
        phase_map = unwrapping.unwrap_change(phasor, after.phase_map, before.phase_map)
        return replace(change, phase_map=phase_map).noting(*_AT_REST)
    flags = np.where(after.valid, before.flags[start], after.flags)
    phase = snap(phasor.wrapped, after.phase - before.phase[start])
    phase_map = PhaseMap(phase, (flags == 0).astype(np.int32), flags, phasor.budget, after.view)
    return replace(change, phase_map=phase_map).noting(Finding(Cause.CHANGE))
