"""Absolute phase from several frequencies, a Gray code, or both. An order in doubt is dropped, never guessed."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import NAN, TURN, snap, wrap
from clearfringe.results import CaptureError, Coding, Phasor, Unwrapped
from clearfringe.unwrapping import orders
from clearfringe.unwrapping.gray_code import count_fringes
from clearfringe.unwrapping.ladder import Ladder, plan
from clearfringe.unwrapping.spatial import unwrap

_SMALLEST_PATCH = 20  # pixels; a smaller one between doubtful pixels may fit by chance


def is_absolute(coding: Coding) -> bool:
    """Whether no two places on the pattern look alike."""
    return bool(coding.code) or _ladder(coding).rungs[0].fringes <= 1.001


def unwrap_coded(
    frames: np.ndarray, coding: Coding, raw: Sequence[Phasor], denoised: Callable[[int], Phasor]
) -> Unwrapped:
    """The finest group's phase with its order. `denoised(n)` gives group n, and is asked only where it helps."""
    ladder, finest = _ladder(coding), denoised(coding.finest)
    phases, sigmas = tuple(group.wrapped for group in raw), tuple(group.sigma for group in raw)
    foot, count = ladder.rungs[0], max(coding.fringes)
    absolute, window, regions = is_absolute(coding), None, None
    if coding.code:
        lit = raw[coding.finest]
        footing, window = count_fringes(
            frames, coding.code, coding.start, foot.fringes, foot.phase(phases), foot.sigma(sigmas), lit
        )
    elif absolute:
        footing = snap(foot.phase(phases), 2 * np.pi * foot.fringes * (coding.start + 0.5))
    else:
        footing, regions = _unwrap_foot(ladder, coding.fringes, phases, sigmas)

    own = _climb(ladder, footing, phases)
    ratios = np.array(coding.fringes, f32) / f32(count)
    evidence = orders.Evidence(phases, sigmas, ratios, _floor(ladder, ratios, own, raw), f32(ladder.spacing))
    phase = np.empty_like(own)
    in_bands(orders.keep_sure, own.shape, evidence, own, phase)

    unsure = np.array(np.divmod(np.flatnonzero(np.isnan(phase) & finest.valid), own.shape[1]))
    noise = np.max([sigma[*unsure] for sigma in sigmas], axis=0)
    noisy = np.count_nonzero(ladder.risk * noise > 0.5) > 0.002 * own.size
    clean = [denoised(n) for n in range(len(raw))] if noisy else raw
    period = TURN if absolute and not window else f32(1e9)
    votes = _guide(ladder, footing, period, phase, unsure, clean, noise, evidence.floor)
    settled = np.empty(unsure.shape[1], f32)
    in_bands(orders.vote, (len(settled), 25), evidence, own, votes, unsure, settled)
    phase[*unsure] = settled
    phase = snap(finest.wrapped, phase)

    if window:
        phase[~(abs(phase * (foot.fringes / count) - window.centre) <= window.reach)] = NAN
    elif absolute:
        doubt = finest.sigma if ladder.periodic else foot.sigma([group.sigma for group in clean]) * count / foot.fringes
        phase = _between_the_ends(phase, coding, ladder, doubt)
    kept = _without_specks(np.isfinite(phase), finest.valid)
    if np.count_nonzero(kept) < 0.2 * np.count_nonzero(finest.valid):
        raise CaptureError(
            "The fringe order is in doubt nearly everywhere. Check the sequence, and if it is right, "
            "use more light, more steps or frequencies that lie closer together."
        )
    phase[~kept] = NAN
    if regions is None:
        return Unwrapped(phase, kept.astype(np.int32))
    # Where the foot's regions meet, a vote may have carried one's order into the other.
    phase[~(kept := kept & (abs(phase * (foot.fringes / count) - footing) < np.pi))] = NAN
    return Unwrapped(phase, regions * kept)


def _ladder(coding: Coding) -> Ladder:
    return plan(coding.fringes, coding.code.cell if coding.code else None)


def _climb(ladder: Ladder, phase: np.ndarray, phases: Sequence[np.ndarray]) -> np.ndarray:
    for below, above in pairwise(ladder.rungs):
        phase = snap(above.phase(phases), phase * (above.fringes / below.fringes))
    return phase


def _gaps(ratios: np.ndarray, phase: np.ndarray, phases: Sequence[np.ndarray]) -> np.ndarray:
    """How far each frequency (K, M) is from the position that fits them all best."""
    gaps = wrap(np.array(phases) - ratios[:, None] * phase)
    return gaps - np.outer(ratios, ratios @ gaps / (ratios @ ratios))


def _floor(ladder: Ladder, ratios: np.ndarray, own: np.ndarray, raw: Sequence[Phasor]) -> f32:
    """The variance by which the frequencies disagree beyond their noise, as gamma and stray light make them."""
    sparse = np.s_[:: 1 + len(own) // 60, :: 1 + own.shape[1] // 60]
    known = np.isfinite(own[sparse] + sum(group.sigma[sparse] for group in raw))
    excess = 0.0
    if len(raw) > 1 and known.sum() > 20:
        noise = np.mean([group.sigma[sparse][known] ** 2 for group in raw], axis=0)
        squares = np.sum(_gaps(ratios, own[sparse][known], [group.wrapped[sparse][known] for group in raw]) ** 2, 0)
        excess = median(squares / (len(raw) - 1.6) - 1.2 * noise)
    if excess > (ladder.spacing / 7) ** 2:
        raise CaptureError(
            f"The frequencies disagree by {np.sqrt(excess):.2g} rad, too much to count fringes. Check their order and "
            "counts, and declare the steps if the first is not 0 or they run backward."
        )
    return f32(max(excess, (ladder.spacing / 20) ** 2))


def _guide(
    ladder: Ladder,
    footing: np.ndarray,
    period: f32,
    sure: np.ndarray,
    points: np.ndarray,
    clean: Sequence[Phasor],
    noise: np.ndarray,
    floor: f32,
) -> np.ndarray:
    """The sure phases, and at the other points a climb with a median before each rung, where that can be trusted."""
    phases, foot, top = [group.wrapped[*points] for group in clean], ladder.rungs[0], ladder.rungs[-1]
    guide, middle = sure * (foot.fringes / top.fringes), np.empty(points.shape[1], f32)
    guide[*points] = snap(foot.phase(phases), footing[*points])
    for below, above in pairwise(ladder.rungs):
        repeat = f32(period * below.fringes / foot.fringes)
        in_bands(orders.local_medians, (len(middle), 25), guide, points, repeat, middle)
        guide *= above.fringes / below.fringes
        guide[*points] = snap(above.phase(phases), middle * (above.fringes / below.fringes))
    left = np.minimum(noise / 3.5, np.max([group.sigma[*points] for group in clean], axis=0))
    guide[*points[:, ladder.risk**2 * (left**2 + floor) > 1]] = NAN
    return guide


def _between_the_ends(phase: np.ndarray, coding: Coding, ladder: Ladder, doubt: np.ndarray) -> np.ndarray:
    """Without the pixels that lie off the pattern, or that noise may have carried from one end to the other."""
    length = 2 * np.pi * max(coding.fringes)
    middle, repeat = length * (coding.start + 0.5), length / ladder.rungs[0].fringes
    if ladder.periodic:
        phase = phase - repeat * np.rint((phase - middle) / repeat)
    return np.where(abs(phase - middle) < np.minimum(0.505 * length, repeat / 2 - 0.01 - 5 * doubt), phase, NAN)


def _without_specks(kept: np.ndarray, lit: np.ndarray) -> np.ndarray:
    if np.count_nonzero(lit) - np.count_nonzero(kept) < 4:
        return kept
    _, patches, figures, _ = cv2.connectedComponentsWithStats(kept.view(np.uint8), connectivity=4)
    small = figures[:, cv2.CC_STAT_AREA] < _SMALLEST_PATCH
    return kept & ~small.take(patches.astype(np.int32, copy=False)) if small.any() else kept


def _unwrap_foot(
    ladder: Ladder, fringes: tuple[float, ...], phases: Sequence[np.ndarray], sigmas: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest rung unwrapped spatially, with each region on a turn that the finer frequencies agree with."""
    foot = ladder.rungs[0]
    found = unwrap(wrap(foot.phase(phases)), sigma=foot.sigma(sigmas))
    if ladder.periodic:
        return found.phase, found.regions
    points = np.flatnonzero(found.regions)
    points = points[:: 1 + len(points) // 20_000]
    sample, ratios = [plane.ravel()[points] for plane in phases], np.array(fringes) / max(fringes)
    misfits = []
    for turn in range(int(foot.fringes) + 2):
        gaps = _gaps(ratios, _climb(ladder, found.phase.ravel()[points] + TURN * turn, sample), sample)
        misfits.append(np.bincount(found.regions.ravel()[points], np.nansum(gaps**2, 0), found.regions.max() + 1))
    return found.phase + (TURN * np.argmin(misfits, axis=0).astype(f32))[found.regions], found.regions
