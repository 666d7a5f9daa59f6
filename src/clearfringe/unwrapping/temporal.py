"""Absolute phase from several frequencies, a Gray code, or both. An order in doubt is dropped, never guessed."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import NAN, TURN, snap, wrap
from clearfringe.results import CaptureError, Cause, Coding, Flag, Pattern, PhaseMap, Phasor
from clearfringe.results.flags import flagged
from clearfringe.unwrapping import orders
from clearfringe.unwrapping.gray_code import Window, count_fringes
from clearfringe.unwrapping.ladder import Ladder, plan
from clearfringe.unwrapping.spatial import unwrap

_SMALLEST_PATCH = 20  # pixels; a smaller one on its own is a glint, or fits by chance
_NEVER = 1e9  # radians after which a phase repeats

Maps = tuple[np.ndarray, ...]


def is_absolute(coding: Coding) -> bool:
    """Whether no two places on the pattern look alike."""
    return bool(coding.code) or plan(coding.fringes, None).rungs[0].fringes <= 1.001


def is_too_noisy(coding: Coding, raw: Sequence[Phasor]) -> bool:
    """Whether the frequencies must all be denoised before they can count fringes."""
    noisiest = np.max([_sparse(group.sigma) for group in raw], axis=0)
    return bool(np.mean(max(_ladder(coding).risk, 3) * noisiest > 0.5) > 0.003)


def unwrap_coded(
    frames: np.ndarray | None, coding: Coding, raw: Sequence[Phasor], clean: Sequence[Phasor], finest: Phasor
) -> PhaseMap:
    """The denoised `finest` phase with its order. `clean` is each frequency, denoised if they are too noisy."""
    ladder = _ladder(coding)
    foot, count = ladder.rungs[0], max(coding.fringes)
    phases, sigmas = _maps(clean)

    window, regions = Window(2 * np.pi * foot.fringes * (coding.start + 0.5), np.inf), None
    if coding.code:
        assert frames is not None
        rung = foot.fringes, foot.phase(phases), foot.sigma(sigmas)
        footing, window = count_fringes(frames, coding.code, coding.start, *rung, raw[coding.finest])
    elif is_absolute(coding):
        footing = np.broadcast_to(f32(window.centre), finest.flags.shape)
    else:
        footing, regions = _unwrap_foot(ladder, coding.fringes, phases, sigmas)
        window = Window(footing, np.pi)  # so that no vote carries one region's order into another
    phase = _settle(ladder, coding, footing, window, raw, clean, finest)
    if regions is None and not coding.code:
        doubt = finest.sigma if ladder.periodic else foot.sigma(sigmas) * (count / foot.fringes)
        _keep_between_the_ends(phase, coding, ladder, doubt)

    kept = np.isfinite(phase)
    if np.count_nonzero(kept) < 0.2 * np.count_nonzero(finest.valid):
        raise CaptureError(
            "The fringe order is in doubt nearly everywhere. Check the sequence, and if it is right, "
            "use more light, more steps or frequencies that lie closer together.",
            Cause.ORDER_IN_DOUBT,
        )
    pattern = Pattern(coding.direction, coding.fringes, coding.pixels, is_absolute(coding), bool(coding.code))
    labels = kept.astype(np.int32) if regions is None else regions * kept
    flags = flagged(finest.flags, ~kept, Flag.ORDER_IN_DOUBT)
    return PhaseMap(phase, labels, flags, finest.budget, finest.view, pattern)


def _ladder(coding: Coding) -> Ladder:
    return plan(coding.fringes, coding.code.cell if coding.code else None)


def _maps(groups: Sequence[Phasor]) -> tuple[Maps, Maps]:
    return tuple(group.wrapped for group in groups), tuple(group.sigma for group in groups)


def _sparse(plane: np.ndarray) -> np.ndarray:
    return plane[:: 1 + len(plane) // 80, :: 1 + plane.shape[1] // 80]


def _settle(
    ladder: Ladder,
    coding: Coding,
    footing: np.ndarray,
    window: Window,
    raw: Sequence[Phasor],
    clean: Sequence[Phasor],
    finest: Phasor,
) -> np.ndarray:
    """The finest phase with its order, from a `footing` near the lowest rung's phase and a window around that."""
    (phases, sigmas), ratios = _maps(raw), np.array(coding.fringes, f32) / f32(max(coding.fringes))
    gain = ladder.rungs[-1].fringes / ladder.rungs[0].fringes
    # With nothing else to go by, the pattern's end is followed by its start.
    repeat = 2 * np.pi * gain if np.isscalar(window.centre) else _NEVER
    span = (gain * float(np.mean(window.centre)), repeat) if ladder.periodic and repeat < _NEVER else (0, _NEVER)
    own = _climb(ladder, footing, phases, span)
    floor = _floor(ladder, ratios, _sparse(own), list(map(_sparse, phases)), list(map(_sparse, sigmas)))
    evidence, phase = orders.Evidence(phases, sigmas, ratios, floor, f32(ladder.spacing)), np.empty_like(own)
    in_bands(orders.keep_sure, own.shape, evidence, own, finest.wrapped, phase)

    points = np.array(np.divmod(np.flatnonzero(np.isnan(phase) & finest.valid), own.shape[1]))
    noise = [np.max([sigma[*points] for sigma in _maps(groups)[1]], axis=0) for groups in (raw, clean)]
    trusted = ladder.risk**2 * (np.minimum(noise[0] / 3.5, noise[1]) ** 2 + floor) < 1
    guide = _guide(ladder, footing[*points], repeat, phase, points, [group.wrapped[*points] for group in clean])
    phase[*points], settled = np.where(trusted, guide, NAN), np.empty_like(guide)
    bounds = np.array([gain * np.broadcast_to(part, own.shape)[*points] for part in window], f32)
    in_bands(orders.vote, (len(settled), 25), evidence, own, finest.wrapped, phase, points, bounds, settled)
    phase[*points] = settled
    if np.isnan(_sparse(phase)).mean() > 0.02:  # else there is no room for specks, and the search is slow
        _, patches, figures, _ = cv2.connectedComponentsWithStats(np.isfinite(phase).view(np.uint8), connectivity=4)
        phase[(figures[:, cv2.CC_STAT_AREA] < _SMALLEST_PATCH).take(patches.astype(np.int32, copy=False))] = NAN
    return phase


def _climb(ladder: Ladder, footing: np.ndarray, phases: Maps, span: tuple[float, float] = (0, _NEVER)) -> np.ndarray:
    own, counts = np.array(footing, f32, order="C"), np.array([rung.fringes for rung in ladder.rungs])
    weights, gains = np.array([rung.weights for rung in ladder.rungs], f32), np.append(1, counts[1:] / counts[:-1])
    in_bands(orders.climb, own.shape, phases, weights, gains.astype(f32), (f32(span[0]), f32(span[1])), own)
    return own


def _gaps(ratios: np.ndarray, phase: np.ndarray, phases: Sequence[np.ndarray]) -> np.ndarray:
    """The squared distance of the frequencies from the position near this phase that fits them all best."""
    gaps = wrap(np.array(phases) - np.multiply.outer(ratios, phase)).reshape(len(ratios), -1)
    return np.sum(gaps**2, axis=0) - (ratios @ gaps) ** 2 / (ratios @ ratios)


def _floor(
    ladder: Ladder, ratios: np.ndarray, own: np.ndarray, phases: list[np.ndarray], sigmas: list[np.ndarray]
) -> f32:
    """The variance by which the frequencies disagree beyond their noise, as gamma and stray light make them."""
    excesses = _gaps(ratios, own, phases) / (len(ratios) - 1.6) - 1.2 * np.mean(np.square(sigmas), axis=0).ravel()
    excesses = excesses[np.isfinite(excesses)]
    excess = median(excesses) if len(ratios) > 1 and len(excesses) > 20 else 0.0
    if excess > (ladder.spacing / 7) ** 2:
        raise CaptureError(
            f"The frequencies disagree by {np.sqrt(excess):.2g} rad, too much to count fringes. Check their order and "
            "counts, and declare the steps if the first is not 0 or they run backward.",
            Cause.SEQUENCE_CONTRADICTED,
        )
    return f32(max(excess, (ladder.spacing / 20) ** 2))


def _guide(
    ladder: Ladder, start: np.ndarray, repeat: float, sure: np.ndarray, points: np.ndarray, phases: list[np.ndarray]
) -> np.ndarray:
    """A climb at the points that are not sure, with a median before each rung. `sure` is its scratch there."""
    foot, count = ladder.rungs[0], ladder.rungs[-1].fringes
    guide, middle = snap(foot.phase(phases), start), np.empty(points.shape[1], f32)
    for below, above in pairwise(ladder.rungs):
        sure[*points] = guide * (count / below.fringes)
        in_bands(orders.local_medians, (len(middle), 25), sure, points, f32(repeat), middle)
        guide = snap(above.phase(phases), middle * (above.fringes / count))
    return guide


def _keep_between_the_ends(phase: np.ndarray, coding: Coding, ladder: Ladder, doubt: np.ndarray) -> None:
    """Drop the pixels that lie off the pattern, or that noise may have carried from one end to the other."""
    length = 2 * np.pi * max(coding.fringes)
    middle, repeat = length * (coding.start + 0.5), length / ladder.rungs[0].fringes
    inner = min(length / 2, repeat / 2 - 5 * float(np.fmax.reduce(doubt, axis=None)) - 0.01)
    pixels = np.flatnonzero((phase < middle - inner) | (phase > middle + inner))
    offset = phase.ravel()[pixels] - middle
    offset -= ladder.periodic * repeat * np.rint(offset / repeat)
    reach = np.minimum(0.505 * length, repeat / 2 - 0.01 - 5 * doubt.ravel()[pixels])
    phase.ravel()[pixels] = np.where(abs(offset) < reach, snap(phase.ravel()[pixels], middle + offset), NAN)


def _unwrap_foot(
    ladder: Ladder, fringes: tuple[float, ...], phases: Maps, sigmas: Maps
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest rung unwrapped spatially, with each region on a turn that the finer frequencies agree with."""
    foot = ladder.rungs[0]
    found = unwrap(wrap(foot.phase(phases)), sigma=foot.sigma(sigmas))
    if ladder.periodic:
        return found.phase, found.regions
    points = np.flatnonzero(found.regions)
    points = points[None, :: 1 + len(points) // 20_000]
    sample, ratios = tuple(plane.ravel()[points] for plane in phases), np.array(fringes) / max(fringes)
    misfits = []
    for turn in range(int(foot.fringes) + 2):
        gaps = _gaps(ratios, _climb(ladder, found.phase.ravel()[points] + TURN * turn, sample), sample)
        misfits.append(np.bincount(found.regions.ravel()[points[0]], np.nan_to_num(gaps), found.regions.max() + 1))
    return found.phase + (TURN * np.argmin(misfits, axis=0).astype(f32))[found.regions], found.regions
