"""The fringe order from several frequencies, a Gray code, or both. An order in doubt is dropped, never guessed.

The ladder's foot is placed first: by a Gray code, by the pattern's extent, or else from pixel to pixel. Each pixel then
climbs to the finest frequency, `Φ[n] = φ[n] + 2π · round((Φ[n-1] · f[n] / f[n-1] - φ[n]) / 2π)` (Zuo and others,
"Temporal phase unwrapping algorithms for fringe projection profilometry"), and `orders` weighs what it finds.
"""

from dataclasses import replace

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.arrays import sparse
from clearfringe.numerics.trig import NAN, TURN, snap, wrap
from clearfringe.results import CaptureError, Cause, Coding, Flag, Frequencies, Pattern, PhaseMap, Phases, Phasor
from clearfringe.results.flags import flagged
from clearfringe.unwrapping.extent import extent_of
from clearfringe.unwrapping.gray_code import Window, count_fringes
from clearfringe.unwrapping.ladder import Ladder, plan
from clearfringe.unwrapping.orders import climb, require_most, settle_orders
from clearfringe.unwrapping.origin import misfits, signatures, untold_first_steps, were_found
from clearfringe.unwrapping.seams import misread_patches
from clearfringe.unwrapping.spatial import unwrap, unwrap_phasor

_SAFE_CLIMB = 0.5  # radians of noise, of which half a turn is six


def is_absolute(coding: Coding) -> bool:
    """Whether no two places on the pattern look alike, as it is described."""
    return bool(coding.code) or _ladder(coding).spans_the_pattern


def is_too_noisy(coding: Coding, raw: list[Phasor]) -> bool:
    """Whether the frequencies must all be denoised before they can count fringes."""
    sigmas = [group.budget.mapped(sparse).sigma(sparse(group.flags)) for group in raw]
    noisiest = np.max(sigmas, axis=0)
    return bool(np.mean(max(_ladder(coding).risk, 3) * noisiest > _SAFE_CLIMB) > 0.003)


def counts_alone(coding: Coding, frequencies: Frequencies, finest: Phasor) -> bool:
    """Whether the capture surely gives absolute phase, with no reference to cancel what was left unsaid."""
    if coding.code:
        return True
    ladder = _ladder(coding)
    if not ladder.spans_the_pattern or untold_first_steps(coding.fringes, finest):
        return False
    quiet = frequencies.quiet
    return not extent_of(ladder.foot, quiet).overruns and _first_step(ladder, coding.fringes, quiet) is None


def unwrap_coded(
    coding: Coding, frequencies: Frequencies, finest: Phasor, frames: np.ndarray | None, raw: Phasor
) -> PhaseMap:
    """The denoised `finest` phase with its order. A Gray code needs the capture's `frames`, and the `raw` finest."""
    ladder, quiet, absolute = _ladder(coding), frequencies.quiet, is_absolute(coding)
    foot, regions = ladder.foot, None
    if coding.code:
        assert frames is not None
        rung = foot.fringes, foot.phase(quiet.wrapped), foot.sigma(quiet.sigma)
        footing, window = count_fringes(frames, coding, *rung, raw)
    elif absolute:
        _require_as_described(ladder, coding.fringes, quiet, finest)
        window = Window(2 * np.pi * foot.fringes * (coding.start + 0.5), np.inf)
        footing = np.broadcast_to(f32(window.centre), finest.flags.shape)
    else:
        footing, regions = _unwrap_foot(ladder, coding.fringes, quiet)
        window = Window(footing, np.pi)  # so that no vote carries one region's order into another
    phase = settle_orders(ladder, coding.fringes, footing, window, frequencies, finest.wrapped)
    if coding.code:
        phase[misread_patches(phase, finest.wrapped, finest.sigma, ladder.gain)] = NAN
    elif absolute:
        doubt = finest.sigma if ladder.periodic else foot.sigma(quiet.sigma) * ladder.gain
        _keep_between_the_ends(phase, coding, ladder, doubt)

    kept = np.isfinite(phase)
    require_most(kept, finest.valid)
    pattern = Pattern(coding.direction, coding.fringes, coding.pixels, absolute, bool(coding.code))
    labels = kept.astype(np.int32) if regions is None else regions * kept
    flags = flagged(finest.flags, ~kept, Flag.ORDER_IN_DOUBT)
    return PhaseMap(phase, labels, flags, finest.budget, finest.view, pattern)


def unwrap_for_reference(coding: Coding, finest: Phasor) -> PhaseMap:
    """The finest phase from pixel to pixel, until the other frequencies give its orders against a reference."""
    pattern = Pattern(coding.direction, coding.fringes, coding.pixels, absolute=False, gray_code=False)
    return replace(unwrap_phasor(finest), pattern=pattern)


def _ladder(coding: Coding) -> Ladder:
    return plan(coding.fringes, coding.code.cell if coding.code else None)


def _require_as_described(ladder: Ladder, fringes: tuple[float, ...], phases: Phases, finest: Phasor) -> None:
    count, overruns = extent_of(ladder.foot, phases)
    if were_found(finest) and not count and (step := _first_step(ladder, fringes, phases)) is not None:
        raise CaptureError(
            f"The frequencies disagree, as they would if the first step were {np.degrees(step):.0f} degrees and not 0. "
            "Declare the steps, or else check the counts of fringes and their order.",
            Cause.SEQUENCE_CONTRADICTED,
        )
    if count or (overruns and not untold_first_steps(fringes, finest)):
        seen = f"repeats {count:.0f} times in the view" if count else "runs on from its end into its start"
        raise CaptureError(
            f"The coarsest pattern or beat should span the projector once, but it {seen}. Give each frequency's count "
            "of fringes across the whole pattern, in the order of the frames, and check the first step.",
            Cause.SEQUENCE_CONTRADICTED,
        )


def _first_step(ladder: Ladder, fringes: tuple[float, ...], phases: Phases) -> float | None:
    """The usual first step that fits clearly better than 0, if there is one. Noise adds alike to every misfit."""
    sample, ratios = np.array([sparse(plane, 30).ravel() for plane in phases.wrapped]), np.array(fringes) / max(fringes)
    sample, told = sample[:, np.isfinite(sample).all(axis=0)], signatures(fringes)
    if not (sample.size and told):
        return None

    def misfit(step: float) -> float:
        moved = np.ascontiguousarray(sample - f32(step))
        finest = climb(ladder, np.full((1, moved.shape[1]), np.pi * ladder.foot.fringes), tuple(moved[:, None]))
        return float(np.median(misfits(ratios, finest, moved)))

    best = min(told, key=misfit)
    return best if misfit(0) - misfit(best) > told[best] / 2 else None


def _keep_between_the_ends(phase: np.ndarray, coding: Coding, ladder: Ladder, doubt: np.ndarray) -> None:
    """Drop the pixels that lie off the pattern, or that noise may have carried from one end to the other."""
    length = 2 * np.pi * max(coding.fringes)
    middle, repeat = length * (coding.start + 0.5), length / ladder.foot.fringes
    inner = min(length / 2, repeat / 2 - 5 * float(np.fmax.reduce(doubt, axis=None)) - 0.01)
    pixels = np.flatnonzero((phase < middle - inner) | (phase > middle + inner))
    offset = phase.ravel()[pixels] - middle
    offset -= ladder.periodic * repeat * np.rint(offset / repeat)
    reach = np.minimum(0.505 * length, repeat / 2 - 0.01 - 5 * doubt.ravel()[pixels])
    phase.ravel()[pixels] = np.where(abs(offset) < reach, snap(phase.ravel()[pixels], middle + offset), NAN)


def _unwrap_foot(ladder: Ladder, fringes: tuple[float, ...], phases: Phases) -> tuple[np.ndarray, np.ndarray]:
    """The lowest rung unwrapped spatially, with each region on a turn that the finer frequencies agree with."""
    foot = ladder.foot
    found = unwrap(wrap(foot.phase(phases.wrapped)), sigma=foot.sigma(phases.sigma))
    if ladder.periodic:
        return found.phase, found.regions
    points = np.flatnonzero(found.regions)
    points = points[None, :: 1 + len(points) // 20_000]
    sample, ratios = tuple(plane.ravel()[points] for plane in phases.wrapped), np.array(fringes) / max(fringes)
    totals = []
    for turn in range(int(foot.fringes) + 2):
        gaps = misfits(ratios, climb(ladder, found.phase.ravel()[points] + TURN * turn, sample), np.vstack(sample))
        totals.append(np.bincount(found.regions.ravel()[points[0]], np.nan_to_num(gaps), found.regions.max() + 1))
    return found.phase + (TURN * np.argmin(totals, axis=0).astype(f32))[found.regions], found.regions
