"""Counting a part's phase from a reference plane's.

Two absolute phases are simply subtracted. Otherwise the gap between them is known up to whole turns, which `turns`
settles. With several frequencies each has a gap in proportion to its fringes, whatever the first step was and however
often the patterns repeat. So the turns are settled in the coarsest, and the gap climbs the ladder like any phase.
"""

from dataclasses import replace

import numpy as np

from clearfringe.numerics.trig import NAN, snap, wrap
from clearfringe.results import (
    UNKNOWN_SIGMA,
    Budget,
    CaptureError,
    Cause,
    Datum,
    Flag,
    Frequencies,
    Measurement,
    PhaseMap,
    Phases,
    Source,
)
from clearfringe.results.flags import blanked, flagged
from clearfringe.unwrapping.cliffs import QUARTER_TURN
from clearfringe.unwrapping.extent import repeats
from clearfringe.unwrapping.gray_code import Window
from clearfringe.unwrapping.ladder import plan
from clearfringe.unwrapping.orders import require_most, settle_orders
from clearfringe.unwrapping.turns import SIGMAS, Clues, settle_turns

_NOISE = (Source.NOISE, Source.SLOW_NOISE)


def count_from(datum: Datum, result: Measurement) -> PhaseMap:
    """The part's phase less the plane's. It counts as absolute only if no turns had to be settled."""
    part, limits = result.phase_map, datum.limits
    gap, budget = part.phase - datum.phase, part.budget + datum.budget
    flags = flagged(flagged(part.flags, np.isnan(gap), Flag.UNCALIBRATED), datum.shadow_rim, Flag.SHADOW_RIM)
    gap = blanked(gap, flags)
    sigma, absolute = budget.sigma(flags, UNKNOWN_SIGMA), datum.absolute and part.absolute
    if not absolute:
        in_view = np.isfinite(datum.phase) & (flags != Flag.MASKED)
        clues = Clues(limits, datum.carrier, result.background, (flags == Flag.NO_FRINGES) | datum.shadow_rim, in_view)
        if part.frequencies and part.pattern and len(part.pattern.fringes) > 1:
            gap, unknown = _through_frequencies(gap, part.pattern.fringes, part.frequencies, datum, clues)
            flags = flagged(flagged(flags, unknown, Flag.TURNS_UNKNOWN), np.isnan(gap), Flag.ORDER_IN_DOUBT)
        else:
            # Only noise hides an edge. The other errors grow at an edge, and must not excuse it.
            noise = Budget.of(*(term for term in budget if term.source in _NOISE)).sigma(flags, UNKNOWN_SIGMA)
            gap = settle_turns(gap, noise, clues)
            flags = flagged(flags, np.isnan(gap), Flag.TURNS_UNKNOWN)
    if limits:
        within = (gap > limits[0] - SIGMAS * sigma) & (gap < limits[1] + SIGMAS * sigma)
        flags = flagged(flags, ~within, Flag.OUT_OF_RANGE)
    pattern = part.pattern and replace(part.pattern, absolute=absolute)
    return PhaseMap(blanked(gap, flags), (flags == 0).astype(np.int32), flags, budget, part.view, pattern)


def with_settled_turns(part: PhaseMap, datum: Datum, gap: PhaseMap) -> PhaseMap:
    """The part's own phase, on the turns that its heights have, and so in one region."""
    phase = np.where(gap.valid, datum.phase + gap.phase, part.phase)
    return replace(part, phase=phase, regions=part.valid.astype(np.int32), frequencies=None)


def _through_frequencies(
    finest: np.ndarray, fringes: tuple[float, ...], part: Frequencies, datum: Datum, clues: Clues
) -> tuple[np.ndarray, np.ndarray]:
    """The `finest` gap with its order, and where the coarsest one's turns stay unknown."""
    ladder, plane = plan(fringes, None), _frequencies_of(datum, fringes)
    gaps = Frequencies(_less(part.raw, plane.raw), _less(part.quiet, plane.quiet))
    coarsest = np.where(np.isnan(finest), NAN, wrap(ladder.foot.phase(gaps.quiet.wrapped)))
    limits = clues.limits and (clues.limits[0] / ladder.gain, clues.limits[1] / ladder.gain)
    if ladder.spans_the_pattern and not repeats(ladder.foot, plane.quiet):
        # A turn of the coarsest gap would shift the whole pattern off the part.
        footing = snap(coarsest, (limits[0] + limits[1]) / 2 if limits else 0.0)
    else:
        clues = clues._replace(limits=limits, carrier=clues.carrier / ladder.gain, as_it_looks=QUARTER_TURN)
        footing = settle_turns(coarsest, ladder.foot.sigma(gaps.quiet.sigma), clues)
    gap = settle_orders(ladder, fringes, footing, Window(footing, np.pi), gaps, finest)
    require_most(np.isfinite(gap), np.isfinite(footing))
    return gap, np.isnan(footing) & np.isfinite(coarsest)


def _frequencies_of(datum: Datum, fringes: tuple[float, ...]) -> Frequencies:
    """The plane's phase at each frequency. An absolute phase gives them all."""
    if datum.frequencies:
        return datum.frequencies
    if not datum.absolute:
        raise CaptureError(
            "The part has several frequencies, and the reference does not bring the same. "
            "Give the reference's frames, captured with the part's patterns.",
            Cause.UNLIKE_CAPTURES,
        )
    scaled = tuple(datum.phase * np.float32(count / max(fringes)) for count in fringes)
    exact = Phases(scaled, (np.zeros_like(datum.phase),) * len(fringes))
    return Frequencies(exact, exact)


def _less(part: Phases, plane: Phases) -> Phases:
    return Phases(tuple(map(np.subtract, part.wrapped, plane.wrapped)), tuple(map(np.hypot, part.sigma, plane.sigma)))
