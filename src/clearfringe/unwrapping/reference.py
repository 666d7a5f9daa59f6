"""Counting a part's phase from a reference plane's.

Two absolute phases are simply subtracted. Otherwise the gap between them is known up to whole turns, which `turns`
settles. With several frequencies each has a gap in proportion to its fringes, whatever the first step was and however
often the patterns repeat. So the turns are settled in the coarsest, and the gap climbs the ladder like any phase.
"""

from dataclasses import replace

import cv2
import numpy as np
import scipy

from clearfringe.numerics.trig import NAN, TURN, snap, wrap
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
    Phasor,
    Source,
)
from clearfringe.results.flags import blanked, flagged
from clearfringe.unwrapping.bodies import SIGMAS, Clues
from clearfringe.unwrapping.cliffs import QUARTER_TURN
from clearfringe.unwrapping.extent import extent_of
from clearfringe.unwrapping.gray_code import Window
from clearfringe.unwrapping.ladder import plan
from clearfringe.unwrapping.orders import require_most, settle_orders
from clearfringe.unwrapping.ridges import ANY_EDGE, rounded_edges
from clearfringe.unwrapping.spatial import unwrap
from clearfringe.unwrapping.turns import settle_turns

_NOISE = (Source.NOISE, Source.SLOW_NOISE)
_RIM = np.ones((9, 9), np.uint8)  # four pixels to each side


def count_from(datum: Datum, result: Measurement, masked: bool) -> PhaseMap:
    """The part's phase less the plane's, either of which may be `masked`. Absolute only if no turns were settled."""
    part, limits = result.phase_map, datum.limits
    gap, budget = part.phase - datum.phase, part.budget + datum.budget
    flags = flagged(flagged(part.flags, np.isnan(gap), Flag.UNCALIBRATED), datum.shadow_rim, Flag.SHADOW_RIM)
    gap = blanked(gap, flags)
    sigma, absolute = budget.sigma(flags, UNKNOWN_SIGMA), datum.absolute and part.absolute
    if not absolute:
        in_view = np.isfinite(datum.phase) & (flags != Flag.MASKED.value)
        unlit = (flags == Flag.NO_FRINGES.value) | datum.shadow_rim
        frame = result.phasor_for("A plane rig").frame
        clues = Clues(limits, datum.carrier, result.background, unlit, in_view, masked, frame)
        if part.pattern and len(part.pattern.fringes) > 1 and not part.pattern.gray_code:
            gap, unknown = _through_frequencies(gap, part, datum, clues)
            flags = flagged(flagged(flags, unknown, Flag.TURNS_UNKNOWN), np.isnan(gap), Flag.ORDER_IN_DOUBT)
        else:
            # Only noise hides an edge. The other errors grow at an edge, and must not excuse it.
            noise = Budget.of(*(term for term in budget if term.source in _NOISE)).sigma(flags, UNKNOWN_SIGMA)
            if (edges := rounded_edges(part.budget, ANY_EDGE)) is not None:
                gap = np.where(_carried_to_the_rim(edges, np.isfinite(gap)), NAN, gap)
            gap = settle_turns(gap, noise, clues)
            flags = flagged(flags, np.isnan(gap), Flag.TURNS_UNKNOWN)
    if limits:
        within = (gap > limits[0] - SIGMAS * sigma) & (gap < limits[1] + SIGMAS * sigma)
        flags = flagged(flags, ~within, Flag.OUT_OF_RANGE)
    pattern = part.pattern and replace(part.pattern, absolute=absolute)
    return PhaseMap(blanked(gap, flags), (flags == 0).astype(np.int32), flags, budget, part.view, pattern)


def on_turns_of(whole: PhaseMap, gap: PhaseMap, wrapped: np.ndarray, shared: np.ndarray) -> PhaseMap:
    """The `gap` of chosen pixels. Those `shared` with the `whole` view take their turns, or lack of them, from it.

    The others keep their own, unless the whole view has overruled most of those that were settled along with them.
    """
    window = whole.view.window(gap.view.region)
    borne_out = (abs(gap.phase - whole.phase[window]) < np.pi)[shared & gap.valid]
    overruled = ~shared & (2 * np.count_nonzero(borne_out) < len(borne_out))
    flags = flagged(np.where(shared, whole.flags[window], gap.flags), overruled, Flag.TURNS_UNKNOWN)
    phase = np.where(shared, snap(wrapped, whole.phase[window]), gap.phase)
    return replace(gap, phase=blanked(phase, flags), regions=(flags == 0).astype(np.int32), flags=flags)


def with_settled_turns(part: PhaseMap, datum: Datum, gap: PhaseMap) -> PhaseMap:
    """The part's own phase, on the turns that its heights have, and so in one region."""
    phase = np.where(gap.valid, datum.phase + gap.phase, part.phase)
    return replace(part, phase=phase, regions=part.valid.astype(np.int32), frequencies=None)


def unwrap_change(change: Phasor, after: PhaseMap, before: PhaseMap) -> PhaseMap:
    """The `change` of the finest phase between two states, with its order from the other frequencies' changes."""
    assert after.pattern
    fringes, window = after.pattern.fringes, before.view.window_for(after.view, "reference")
    earlier = before.frequencies and before.frequencies.cropped(window)
    gaps, ladder = _gaps(after, earlier, before.phase[window] if before.absolute else None), plan(fringes, None)
    coarsest, regions = unwrap(wrap(ladder.foot.phase(gaps.quiet.wrapped)), sigma=ladder.foot.sigma(gaps.quiet.sigma))
    phase = _climbed(fringes, from_rest(coarsest, regions), gaps, change.wrapped)
    flags = flagged(change.flags, np.isnan(phase), Flag.ORDER_IN_DOUBT)
    return PhaseMap(phase, blanked(regions, flags, 0), flags, change.budget, after.view)


def from_rest(phase: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """A change is known up to whole turns. In each region, the turn that most pixels lie in is taken for none."""
    known = regions > 0
    turns = np.rint(phase[known] / TURN).astype(int)
    votes = scipy.sparse.csr_array((np.ones(len(turns)), (regions[known], turns - turns.min())))
    return phase - TURN * (np.ravel(votes.argmax(axis=1)) + turns.min()).astype(np.float32)[regions]


def _carried_to_the_rim(edges: np.ndarray, known: np.ndarray) -> np.ndarray:
    """One frame's sigma rises at the rim of what is known too, and hides the last pixels of an edge."""
    rim = cv2.erode(known.view(np.uint8), _RIM, borderValue=(0,)) == 0
    return edges | (rim & (cv2.dilate(edges.view(np.uint8), _RIM) > 0))


def _through_frequencies(
    finest: np.ndarray, part: PhaseMap, datum: Datum, clues: Clues
) -> tuple[np.ndarray, np.ndarray]:
    """The `finest` gap with its order, and where the coarsest one's turns stay unknown."""
    assert part.pattern
    fringes, gaps = part.pattern.fringes, _gaps(part, datum.frequencies, datum.phase if datum.absolute else None)
    ladder = plan(fringes, None)
    coarsest = np.where(np.isnan(finest), NAN, wrap(ladder.foot.phase(gaps.quiet.wrapped)))
    limits = clues.limits and (clues.limits[0] / ladder.gain, clues.limits[1] / ladder.gain)
    if ladder.spans_the_pattern and not (datum.frequencies and extent_of(ladder.foot, datum.frequencies.quiet).repeats):
        # A turn of the coarsest gap would shift the whole pattern off the part.
        footing = snap(coarsest, (limits[0] + limits[1]) / 2 if limits else 0.0)
    else:
        clues = clues._replace(limits=limits, carrier=clues.carrier / ladder.gain, as_it_looks=QUARTER_TURN)
        footing = settle_turns(coarsest, ladder.foot.sigma(gaps.quiet.sigma), clues)
    return _climbed(fringes, footing, gaps, finest), np.isnan(footing) & np.isfinite(coarsest)


def _gaps(part: PhaseMap, plane: Frequencies | None, absolute: np.ndarray | None) -> Frequencies:
    """Each of the part's frequencies less the plane's, which an `absolute` phase of the plane also gives."""
    assert part.pattern
    if plane is None and absolute is not None:
        scaled = tuple(absolute * np.float32(count / part.pattern.finest) for count in part.pattern.fringes)
        exact = Phases(scaled, (np.zeros_like(absolute),) * len(scaled), (Budget.of(),) * len(scaled))
        plane = Frequencies(exact, exact)
    if not (part.frequencies and plane):
        raise CaptureError(
            "The part has several frequencies, and the reference does not bring the same. "
            "Give the reference's frames, captured with the part's patterns.",
            Cause.UNLIKE_CAPTURES,
        )
    return Frequencies(*map(_less, part.frequencies, plane))


def _less(part: Phases, plane: Phases) -> Phases:
    gaps, sigmas = map(np.subtract, part.wrapped, plane.wrapped), map(np.hypot, part.sigma, plane.sigma)
    return Phases(tuple(gaps), tuple(sigmas), tuple(map(Budget.__add__, part.budgets, plane.budgets)))


def _climbed(fringes: tuple[float, ...], footing: np.ndarray, gaps: Frequencies, finest: np.ndarray) -> np.ndarray:
    gap = settle_orders(plan(fringes, None), fringes, footing, Window(footing, np.pi), gaps, finest)
    require_most(np.isfinite(gap), np.isfinite(footing))
    return gap
