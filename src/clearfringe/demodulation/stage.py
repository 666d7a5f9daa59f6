"""Demodulation of one pattern at several steps. Frame n is

    offset[n] + gain[n] · (background + contrast[n] · modulation · w(phase + step[n] + tilt[n] · p)),

as `Bench` renders it. What carries an n, and the profile w, hold for the whole view, so they are fitted on a small
sample of it. Each pixel's background, modulation and phase then follow from its own samples alone. The idea of fitting
steps and pixels together is Wang and Han's "Advanced iterative algorithm for phase extraction of randomly
phase-shifted interferograms".
"""

from collections import Counter
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.demodulation import validity
from clearfringe.demodulation.fitting import copies
from clearfringe.demodulation.fitting.examination import examine
from clearfringe.demodulation.fitting.noise import Noise
from clearfringe.demodulation.fitting.steps import equal_steps, noise_gain
from clearfringe.demodulation.options import DemodulationOptions, Steps
from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.demodulation.pixels.pca import textbook_pca
from clearfringe.demodulation.pixels.repair import find_suspects, outlier_misfit, repair
from clearfringe.demodulation.pixels.smear import in_glare, smear_width, unsmeared
from clearfringe.demodulation.pixels.solver import PixelSolver
from clearfringe.demodulation.rivals import disagreement
from clearfringe.demodulation.validity.cells import Survey
from clearfringe.numerics.arrays import as_levels, as_real, as_view
from clearfringe.numerics.kernels import quiet_blas
from clearfringe.results import Bench, Budget, CaptureError, Cause, Diagnosis, Phasor
from clearfringe.results.flags import flags_of_mask

_UNLIT = 6  # times a sample's noise above black, within which a pixel has nothing to repair
_SINGULAR = 1e4  # noise gain of steps that hold fewer than three positions


class _Solved(NamedTuple):
    """All that the pixels tell, each by itself."""

    bench: Bench
    maps: Maps
    flags: np.ndarray
    cells: Survey  # before repair
    excess: np.ndarray  # each cell's variance over the noise law's
    suspects: np.ndarray  # flat indices
    mended: Counter[str]


@quiet_blas()
def demodulate_steps(
    frames: np.ndarray, steps: Steps, options: DemodulationOptions, harmonics: np.ndarray | None = None
) -> Phasor:
    """The phasor of each pixel from its own samples in these frames (N, H, W) of one pattern.

    Args:
        harmonics: The fringes' profile, as a capture with more fringes in view showed it. With less than a fringe in
            view, it and the declared steps are then taken on trust.
    """
    stack = _as_frames(frames)
    keep, declared = as_view(options.mask, stack.shape[1:]), _as_steps(steps, len(stack))
    if options.method == "pca" and declared is not None:
        raise CaptureError('The method "pca" finds the steps itself, so it needs steps="auto".')
    sampler, used, originals, rails, fit, noise = examine(stack, keep, declared, options.saturation, harmonics)

    solver, smeared = PixelSolver(sampler.frames, fit.bench, noise.law, rails), Budget.of()
    bench, maps, flags, cells, excess, suspects, mended = _solve(solver, keep, noise, options.method)
    glaring = in_glare(solver, suspects, maps, noise.swing, noise.typical)
    if width := smear_width(sampler.frames, glaring, rails.ceiling):
        first, dropped = maps.wrapped, flags
        solver = replace(solver, frames=unsmeared(sampler.frames, rails.ceiling, width))
        bench, maps, flags, cells, excess, suspects, mended = _solve(solver, keep, noise, options.method)
        smeared = disagreement(first, maps.wrapped, dropped | flags)

    speckled = noise.speckle > 1
    if speckled:
        maps.noise[:] *= np.sqrt(noise.speckle)
    if speckled or mended["pixels"] > flags.size / 100:  # enough to change the cells
        cells = validity.survey(maps, flags)

    samples = len(bench.steps) * (flags.size if keep is None else int(keep.sum()))
    found = Diagnosis(
        bench=copies.with_copies(bench.with_gaps(used), originals, declared),
        steps_from=_origin(bench.steps, None if declared is None else declared[used]),
        copies=int(np.count_nonzero(used[originals] & ~used)),
        noise=noise.typical,
        noise_correlation=noise.correlation,
        quantum=noise.quantum,
        persistent_share=noise.persistent_share,
        streaked_share=noise.streaked_share,
        speckled=speckled,
        doubt=fit.all_doubt,
        saturation=rails.ceiling if mended["over"] else options.saturation,
        overexposed_share=mended["over"] / samples,
        underexposed_share=mended["under"] / samples,
        impulse_share=mended["impulse"] / samples,
    )
    phasor = validity.judged(maps, flags, found, cells, None if speckled else excess)
    if phasor.flags.all():
        raise CaptureError(
            "No pixel shows usable fringes. Check the exposure and the fringes' contrast.", Cause.NO_FRINGES
        )
    return replace(phasor, budget=phasor.budget + smeared)


def _solve(solver: PixelSolver, keep: np.ndarray | None, noise: Noise, method: str) -> _Solved:
    bench, flags = solver.bench, flags_of_mask(keep, solver.frames.shape[1:])
    if method == "pca":
        bench, maps = textbook_pca(solver.frames, flags, noise.law)
    else:
        maps = solver.solve_all(noise.typical / noise.swing)
    spare = len(bench.steps) - 3
    cells = validity.survey(maps, flags, float(outlier_misfit(spare)) if spare else 0)
    excess = validity.excess_variance(cells, spare, noise.correlation)
    unlit = _UNLIT * noise.typical + np.ptp(bench.offsets)
    suspects = find_suspects(solver, maps, flags, unlit) if method == "auto" else np.zeros(0, int)
    return _Solved(bench, maps, flags, cells, excess, suspects, repair(solver, suspects, maps, flags, excess))


def _origin(steps: np.ndarray, declared: np.ndarray | None) -> Literal["frames", "declared", "corrected"]:
    if declared is None:
        return "frames"
    return "declared" if (steps == declared).all() else "corrected"


def _as_frames(frames: ArrayLike) -> np.ndarray:
    stack = as_levels(frames, "frames", "N, H, W")
    if len(stack) < 3:
        raise CaptureError(
            f"At least 3 frames are needed, with the fringes shifted between them, but there are {len(stack)}.",
            Cause.TOO_FEW_FRAMES,
        )
    return stack


def _as_steps(steps: Steps, count: int) -> np.ndarray | None:
    if isinstance(steps, str):
        if steps not in ("auto", "equal"):
            raise CaptureError(f'steps must be "auto", "equal" or angles in radians, not {steps!r}.')
        return equal_steps(count) if steps == "equal" else None
    angles = as_real(steps, "steps", "N").astype(float)
    if len(angles) != count or not np.isfinite(angles).all():
        raise CaptureError(f"{count} frames need {count} steps in radians, one each, but these were given: {angles}.")
    if noise_gain(angles) > _SINGULAR:
        raise CaptureError(
            f"The steps {angles} hold fewer than three distinct positions. They are in radians.",
            Cause.TOO_FEW_POSITIONS,
        )
    return angles
