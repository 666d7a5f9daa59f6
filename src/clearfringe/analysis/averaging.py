"""The mean of several results, and a stored system error taken out of one."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clearfringe.analysis.forms import plane_through, remove_form
from clearfringe.analysis.registration import Move, find_shift, mismatch, sign_between
from clearfringe.numerics.arrays import check_size
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import CaptureError, Flag, Measurement, Pupil

_CANDIDATES = 9  # for the most typical result, onto which the others are brought


class Part(NamedTuple):
    """How one result went into an average."""

    move: Move
    sign: int
    deviation: float  # RMS from the median of all, in millimetres or, with no rig, in radians
    used: bool


def average(results: Iterable[Measurement], *, register: bool = True) -> Measurement:
    """The mean of these results without piston and tilt. Its sigma is the standard error, and `parts` tells the rest.

    Heights are averaged, or else the phase. The other maps are those of the most typical result.

    Args:
        register: Follow a part that has moved in the view. Turn it off to average an error that is fixed there.
    """
    first, reliefs, sigmas, pupils = _gather(results)
    small = [relief[:: 1 + len(relief) // 64, :: 1 + relief.shape[1] // 64] for relief in reliefs[: len(first)]]
    typical = int(np.argmin([np.median([min(mismatch(a, b), mismatch(a, -b)) for b in small]) for a in small]))
    model, target, ours = first[typical], reliefs[typical], pupils[typical]

    moves = [Move()] * len(reliefs)
    for n, theirs in enumerate(pupils):
        if register and n != typical:
            moves[n] = (
                Move.between(ours, theirs, model.view.region) if ours and theirs else find_shift(target, reliefs[n])
            )
            reliefs[n], sigmas[n] = moves[n](reliefs[n]), moves[n](sigmas[n])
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
    mean, known = replace(model, raw=None, rows=None, absolute=False, parts=parts, summary={}), np.isfinite(values)
    if model.surface:
        surface = replace(model.surface.upright(), z_mm=values, sigma_mm=error)
        mean = replace(mean, surface=surface.within(known & model.valid))
    else:
        values, error = (np.where(model.valid, plane, NAN) for plane in (values, error))
        mean = replace(mean, phase=values, wrapped=wrap(values), sigma=error, regions=model.valid.astype(np.int32))
    return mean.within(known, Flag.MISSING)


def subtract_error(result: Measurement, error: Measurement) -> Measurement:
    """The result less a stored system error, pixel by pixel. The error's own piston and tilt do not count."""
    window = error.view.window_for(result.view, "stored error")
    if bool(result.surface) != bool(error.surface):
        raise CaptureError("Of the result and the stored error only one has heights. Measure both with the rig.")
    known, sigma = _relief(error)[window], np.hypot(_sigma(result), _sigma(error)[window])
    if not (result.valid & np.isfinite(known)).any():
        raise CaptureError("The stored error has no value where this capture has one.")
    if surface := result.surface:
        surface = replace(surface, z_mm=surface.z_mm - surface.facing * known, sigma_mm=sigma)
        result = replace(result, surface=surface.within(surface.valid).noting("A stored system error was subtracted."))
    else:
        result = replace(result, phase=result.phase - known, wrapped=wrap(result.wrapped - known), sigma=sigma)
    return result.within(np.isfinite(known), Flag.MISSING)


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
            raise CaptureError(f"Result {number} differs from the first in size, region or rig. Measure all alike.")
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
