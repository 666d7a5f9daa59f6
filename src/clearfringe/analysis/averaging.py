"""The mean of several results, and a stored system error taken out of one."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from clearfringe.analysis.forms import plane_through, remove_form
from clearfringe.analysis.registration import find_shift, mismatch, move_between, moved, sign_between
from clearfringe.numerics.arrays import check_size
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import (
    Budget,
    CaptureError,
    Cause,
    ErrorTerm,
    Finding,
    Flag,
    Measurement,
    PhaseMap,
    Provenance,
    Pupil,
    Source,
)
from clearfringe.results.budget import WHOLE_VIEW
from clearfringe.results.flags import blanked, flagged
from clearfringe.results.provenance import Move, Part

_CANDIDATES = 9  # for the most typical result, onto which the others are brought


def average(results: Iterable[Measurement], register: bool) -> Measurement:
    """The mean of the heights, or else of the phase, without piston and tilt."""
    first, reliefs, sigmas, pupils = _gather(results)
    small = [relief[:: 1 + len(relief) // 64, :: 1 + relief.shape[1] // 64] for relief in reliefs[: len(first)]]
    typical = int(np.argmin([np.median([min(mismatch(a, b), mismatch(a, -b)) for b in small]) for a in small]))
    model, target, ours = first[typical], reliefs[typical], pupils[typical]

    moves = [Move()] * len(reliefs)
    for n, theirs in enumerate(pupils):
        if register and n != typical:
            moves[n] = (
                move_between(ours, theirs, model.view.region) if ours and theirs else find_shift(target, reliefs[n])
            )
            reliefs[n], sigmas[n] = moved(reliefs[n], moves[n]), moved(sigmas[n], moves[n])
    signs = np.array([sign_between(target, relief) for relief in reliefs])
    signs *= int(np.sign(signs.sum())) or signs[0]
    stack, spread = np.array(reliefs), np.array(sigmas)
    del reliefs, sigmas
    stack *= signs[:, None, None]
    for plane in stack:
        plane -= plane_through(plane - signs[typical] * target)

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # pixels that no result has
        keep, deviations, used = _inliers(stack, spread)
        values, error = _mean(stack, spread, keep)
    parts = tuple(map(Part, moves, signs.tolist(), deviations.tolist(), used.tolist()))
    mean = Measurement(model.phasor, model.phase_map, provenance=Provenance(parts=parts))
    budget = Budget.of(ErrorTerm(Source.SCATTER, error, WHOLE_VIEW))
    if model.surface:
        surface = replace(model.surface.upright(), z_mm=values, budget=budget)
        return replace(mean, surface=surface.within(surface.valid, Flag.MISSING))
    flags = flagged(model.flags, np.isnan(values), Flag.MISSING)
    phase_map = PhaseMap(blanked(values, flags), (flags == 0).astype(np.int32), flags, budget, model.view)
    return replace(mean, phasor=replace(model.phasor, wrapped=wrap(values)), phase_map=phase_map)


def subtract_error(result: Measurement, error: Measurement) -> Measurement:
    """The result less a stored system error, pixel by pixel. The error's own piston and tilt do not count."""
    window = error.view.window_for(result.view, "stored error")
    if bool(result.surface) != bool(error.surface):
        raise CaptureError("Of the result and the stored error only one has heights. Measure both with the rig.")
    known = _relief(error)[window]
    budget = (error.surface or error.phase_map).budget.mapped(lambda size: size[window]).shared()
    if not (result.valid & np.isfinite(known)).any():
        raise CaptureError("The stored error has no value where this capture has one.")
    if surface := result.surface:
        surface = replace(surface, z_mm=surface.z_mm - surface.facing * known, budget=surface.budget + budget)
        return replace(
            result, surface=surface.within(surface.valid, Flag.MISSING).noting(Finding(Cause.ERROR_SUBTRACTED))
        )
    ours, flags = result.phase_map, flagged(result.flags, np.isnan(known), Flag.MISSING)
    phase_map = replace(ours, phase=ours.phase - known, flags=flags, budget=ours.budget + budget)
    return replace(result, phasor=replace(result.phasor, wrapped=wrap(result.wrapped - known)), phase_map=phase_map)


def _gather(
    results: Iterable[Measurement],
) -> tuple[list[Measurement], list[np.ndarray], list[np.ndarray], list[Pupil | None]]:
    """The first few results whole, and of each only its relief, sigma and pupil."""
    first: list[Measurement] = []
    reliefs, sigmas, pupils = [], [], []
    for number, result in enumerate(results, 1):
        first += [result] * (number <= _CANDIDATES)
        check_size(number, result.flags.shape, "The results")
        if result.view != first[0].view or bool(result.surface) != bool(first[0].surface):
            raise CaptureError(
                f"Result {number} differs from the first in size, region or rig. Measure all alike.",
                Cause.UNLIKE_CAPTURES,
            )
        reliefs.append(_relief(result))
        sigmas.append(_sigma(result))
        pupils.append(result.surface.pupil if result.surface else None)
    if len(first) < 2:
        raise CaptureError("An average needs at least 2 results.")
    return first, reliefs, sigmas, pupils


def _relief(result: Measurement) -> np.ndarray:
    """The heights, or else the phase of the largest region, less their plane."""
    if result.surface:
        return remove_form(result.surface).z_mm
    return np.where(result.regions == 1, result.phase - plane_through(result.phase, result.regions == 1), NAN)


def _sigma(result: Measurement) -> np.ndarray:
    return result.surface.sigma_mm if result.surface else result.sigma


def _inliers(stack: np.ndarray, sigmas: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which values to use, each map's RMS from the median, and which maps are used at all."""
    gaps = stack - np.nanmedian(stack, axis=0)
    deviations = np.sqrt(np.nanmean(gaps**2, axis=(1, 2)))
    # Each map's bulk decides, so that a few bad pixels cost only themselves.
    bulk = np.nanquantile(abs(gaps), 0.8, axis=(1, 2))
    used = bulk <= 3 * np.nanmedian(bulk) + np.nanmedian(sigmas[0])
    return used[:, None, None] & (abs(gaps) <= 5 * np.maximum(sigmas, np.nanmedian(bulk))), deviations, used


def _mean(stack: np.ndarray, sigmas: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and its standard error, where at least half of the results count."""
    count = keep.sum(axis=0, dtype=np.float32)
    count[count < max(2, count.max() / 2)] = NAN
    mean = np.sum(stack, axis=0, where=keep) / count
    scatter = np.sum((stack - mean) ** 2, axis=0, where=keep) / (count - 1)
    # A few values can agree by chance, so the scatter counts as no less than their own sigma.
    return mean, np.sqrt(np.maximum(scatter, np.sum(sigmas**2, axis=0, where=keep) / count) / count)
