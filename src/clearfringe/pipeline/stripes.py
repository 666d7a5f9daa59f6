"""The way of a Gray code with no fringes. Its exposures are read apart, and then fused and compared as phasors are."""

from dataclasses import replace

import numpy as np

from clearfringe.demodulation import DemodulationOptions
from clearfringe.numerics.arrays import as_view
from clearfringe.numerics.trig import snap
from clearfringe.pipeline.phasors import Phasors, fused_exposures
from clearfringe.results import Capture, Coding, Measurement, PhaseMap, Phasor
from clearfringe.results.stripes import Stripes
from clearfringe.unwrapping.stripes import as_phase_map, read_stripes


def measured_stripes(
    capture: Capture, codings: list[Coding], exposures: int, options: DemodulationOptions
) -> Measurement:
    keep = as_view(options.mask, capture.frames.shape[1:])
    ceiling = options.saturation or float(np.fmax.reduce(capture.frames, axis=None))

    def read(frames: np.ndarray) -> list[tuple[Stripes, PhaseMap]]:
        return [read_stripes(frames, coding, capture.view, keep, ceiling, exposures == 1) for coding in codings]

    if exposures == 1:
        first, *rows = (Measurement(*reading) for reading in read(capture.frames))
    else:
        stacks = np.split(capture.frames, exposures)
        fused = fused_exposures(stacks, lambda frames: [Phasors([_as_phasor(*one)]) for one in read(frames)])
        first, *rows = (_of_phasor(one.finest, coding) for one, coding in zip(fused, codings, strict=True))
        first = first.noting(*fused[0].findings)
    return replace(first, rows=rows[0] if rows else None)


def _as_phasor(stripes: Stripes, found: PhaseMap) -> Phasor:
    """With half the phase, so that the pattern's end is not taken for its start."""
    levels = stripes.modulation, stripes.background
    return Phasor(found.phase / 2, *levels, found.flags, found.budget.scaled(0.5), stripes.sign, stripes.view)


def _of_phasor(fused: Phasor, coding: Coding) -> Measurement:
    stripes = Stripes(fused.modulation, fused.background, fused.flags, fused.view)
    phase = 2 * snap(fused.wrapped, np.pi / 2)
    return Measurement(stripes, as_phase_map(phase, fused.flags, fused.budget.scaled(2), fused.view, coding))
