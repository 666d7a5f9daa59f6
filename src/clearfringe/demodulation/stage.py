"""The demodulation stage: check the frames, fit the bench on a sample, solve every pixel, then judge it."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.demodulation import validity
from clearfringe.demodulation.fitting import checks
from clearfringe.demodulation.fitting.fit import Fit, fit_bench
from clearfringe.demodulation.fitting.noise import measure_noise
from clearfringe.demodulation.fitting.sampling import Sampler
from clearfringe.demodulation.fitting.steps import equal_steps
from clearfringe.demodulation.options import DemodulationOptions, Steps
from clearfringe.demodulation.pixels.general import PixelSolver
from clearfringe.demodulation.pixels.linear import design_matrix, solve_linear
from clearfringe.demodulation.pixels.pca import textbook_pca
from clearfringe.demodulation.pixels.rails import find_rails
from clearfringe.demodulation.pixels.repair import outlier_misfit, repair
from clearfringe.demodulation.pixels.ripple import is_nearly_linear, remove_ripple
from clearfringe.numerics.arrays import as_levels, as_real, as_view
from clearfringe.numerics.kernels import quiet_blas
from clearfringe.results import Bench, CaptureError, Cause, Diagnosis, Phasor
from clearfringe.results.flags import flags_of_mask


@quiet_blas()
def demodulate_steps(
    frames: np.ndarray, steps: Steps, options: DemodulationOptions, harmonics: np.ndarray | None = None
) -> Phasor:
    """The phasor of each pixel from its own samples in these frames (N, H, W) of one pattern.

    Args:
        harmonics: The fringes' profile, as a capture with more fringes in view showed it. With less than a fringe in
            view, it and the declared steps are then taken on trust.
    """
    stack, method, saturation = _as_frames(frames), options.method, options.saturation
    keep, declared = as_view(options.mask, stack.shape[1:]), _as_steps(steps, len(stack))
    profile = np.zeros((0, 2)) if harmonics is None else harmonics
    if method == "pca" and declared is not None:
        raise CaptureError('The method "pca" finds the steps itself, so it needs steps="auto".')

    sampler, used = checks.usable_frames(stack, keep)
    while True:
        expected = None if declared is None else declared[used]
        revealing = checks.check_fringes(sampler, expected is not None)
        if harmonics is not None and expected is not None:
            revealing &= checks.shows_a_whole_fringe(sampler, expected)
        rails = find_rails(sampler.frames, sampler.probed, saturation)
        if revealing or expected is None:
            fit = fit_bench(sampler, rails, expected, profile)
        else:
            fit = Fit(replace(Bench.ideal(expected), harmonics=profile), 0, 0)
        bench, noise = fit.bench, measure_noise(sampler, fit.bench, rails)
        stray = checks.stray_frame(bench, noise)
        if stray is None or np.count_nonzero(~used) > len(used) // 6:
            break
        used[np.flatnonzero(used)[stray]] = False
        sampler = Sampler(stack[used], keep)
    checks.check_fit(fit, noise, expected)

    flags = flags_of_mask(keep, stack.shape[1:])
    solver = PixelSolver(sampler.frames, bench, noise.law, rails)
    if method == "pca":
        bench, maps = textbook_pca(sampler.frames, flags, noise.law)
    elif is_nearly_linear(bench, noise.typical / noise.swing):
        maps = solve_linear(sampler.frames, bench, noise.law, rails)
        remove_ripple(maps.wrapped, bench)
    else:
        maps = solver.solve_all()

    spare = len(bench.steps) - 3
    cells = validity.survey(maps, flags, float(outlier_misfit(spare)))
    excess = validity.excess_variance(cells, spare, noise.correlation)
    dark = 6 * noise.typical + np.ptp(bench.offsets)
    mended = repair(solver, maps, flags, np.minimum(excess, 3), dark) if method == "auto" else Counter()
    if noise.speckle > 1:
        maps.noise[:] *= np.sqrt(noise.speckle)
    if noise.speckle > 1 or mended["pixels"] > flags.size / 100:
        cells = validity.survey(maps, flags, 0)
    least = validity.least_modulation(cells, maps, flags, noise.typical, noise.correlation, bench.offsets)
    validity.drop_weak(maps, flags, least, excess if noise.speckle == 1 else np.ones_like(excess))
    if flags.all():
        raise CaptureError(
            "No pixel shows usable fringes. Check the exposure and the fringes' contrast.", Cause.NO_FRINGES
        )

    samples = len(bench.steps) * (flags.size if keep is None else int(keep.sum()))
    diagnosis = Diagnosis(
        bench=bench.with_gaps(used),
        steps_from="frames" if declared is None else "declared" if (bench.steps == expected).all() else "corrected",
        noise=noise.typical,
        noise_correlation=noise.correlation,
        persistent_share=noise.persistent_share,
        streaked_share=noise.streaked_share,
        speckled=noise.speckle > 1,
        doubt=fit.doubt,
        saturation=rails.ceiling if mended["over"] else saturation,
        overexposed_share=mended["over"] / samples,
        underexposed_share=mended["under"] / samples,
        impulse_share=mended["impulse"] / samples,
    )
    return validity.as_phasor(maps, flags, diagnosis, misfits=noise.speckle == 1 and excess.max() > 1)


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
            raise ValueError(f'steps must be "auto", "equal" or angles in radians, not {steps!r}.')
        return equal_steps(count) if steps == "equal" else None
    angles = as_real(steps, "steps", "N").astype(float)
    if len(angles) != count or not np.isfinite(angles).all():
        raise CaptureError(f"{count} frames need {count} steps in radians, one each, but these were given: {angles}.")
    if np.linalg.cond(design_matrix(Bench.ideal(angles))) > 1e4:
        raise CaptureError(
            f"The steps {angles} hold fewer than three distinct positions. They are in radians.",
            Cause.TOO_FEW_POSITIONS,
        )
    return angles
