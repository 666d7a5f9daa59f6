"""What a fitted bench must satisfy to be used. A fit that the samples contradict or do not settle is refused."""

import numpy as np

from clearfringe.demodulation.fitting.fit import Fit
from clearfringe.demodulation.fitting.noise import Noise
from clearfringe.demodulation.fitting.sampling import Sampler
from clearfringe.demodulation.fitting.steps import LARGEST_FITTED_GAIN, equal_steps, noise_gain, spans_the_cycle
from clearfringe.demodulation.pixels.linear import design_matrix, solver_of
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench, CaptureError, Cause

LARGEST_DOUBT = 0.1  # radians
_LARGEST_GAIN = 300  # of declared steps on a faultless bench
_STEP_TOLERANCE = np.radians(20)  # a miscalibrated shifter stays within this; a wrong description does not
_FRINGELESS = 0.3  # of the other frames' depth of fringes
_DISORDERED, _DISORDERED_SPECKLE = 0.6, 1.0  # scatter of the links, of which unrelated pictures have about 1
_LARGEST_MISFIT = 0.22  # of the modulation, alike among neighbours
_CONTRASTS = 0.2, 1.8  # of the median frame's: no bench makes them so wild, but a false fit does
_SQUARE = -0.26  # third harmonic; a square wave's is -1/3
_ON_FOUR_VALUES = 0.8  # length of the mean of exp(4iφ)
_SIZEABLE = 0.1  # spread of gains, contrasts or offsets. Two such faults at once can cancel and feign any steps
_WILD = 0.3  # such spreads, which over a fringe or two cancel each other and bend the phase, whatever the steps
_MOSTLY_CLIPPED = 0.45  # of the samples: past this, one random fit in seven had false steps, and below it none
_WIGGLY = 1.3  # the profile's rise and fall over a cycle, over that of a single crest and trough
_SELF_SUFFICIENT = 5  # frames, whose residual shows their steps without the help of whole fringes

# Patches of the view, in which steps that vary across it may have run together.
_PATCHES, _PATCH_PIXELS, _PATCH_REACHES = 128, 32, (3, 8, 20)
_CLOSE_STEPS = 0.5  # roundness of the bench's steps, above which none are near enough to meet
_COLLAPSED, _FEWEST_COLLAPSED = 0.15, 6  # of that roundness, and in how many patches


def stray_frame(bench: Bench, noise: Noise) -> int | None:
    """A frame in which the fit finds no fringes, or that alone causes most of the residual."""
    depth = bench.gains * bench.contrasts
    return int(depth.argmin()) if depth.min() < _FRINGELESS * median(depth) and len(depth) > 3 else noise.stray_frame


def check_fit(sampler: Sampler, rails: Rails, fit: Fit, noise: Noise, declared: np.ndarray | None) -> None:
    """Refuse frames that the best bench does not explain or settle, and declared steps that they contradict."""
    bench = fit.bench
    if _steps_meet(sampler, bench):
        raise CaptureError(
            "The steps vary across the view, and in part of it only two of them differ, so the phase there could have "
            "either sign. Take five or more frames, spread over a whole cycle.",
            Cause.TOO_FEW_POSITIONS,
        )
    if not (_is_explained(fit, noise) and _has_one_crest(bench.harmonics)):
        raise CaptureError(
            "The frames do not show one fringe pattern that shifts. They may hold none or several, the part may have "
            "moved, or declared steps may be wrong. For several patterns, give --fringes or a sequence file.",
            Cause.SEVERAL_PATTERNS,
        )
    if (bench.harmonics[1:2, 0] < _SQUARE).any() or _is_a_staircase(sampler, bench):
        raise CaptureError(
            "The fringes are nearly square, and their flat tops hide the phase. "
            "Defocus them or project cosines, and check that all frames show one pattern.",
            Cause.SQUARE_FRINGES,
        )
    if declared is None and abs(bench.steps - equal_steps(len(bench.steps))).max() > _STEP_TOLERANCE:
        _refuse_if_mostly_clipped(sampler, rails)
    if not _is_settled(fit, noise, declared):
        raise CaptureError(
            "The frames do not determine their phase steps well enough to trust the phase. "
            "Declare the steps, take more frames over a whole cycle, or add tilt fringes.",
            Cause.STEPS_UNDETERMINED,
        )
    if declared is not None and abs(wrap(bench.steps - declared)).max() > _STEP_TOLERANCE:
        seen, said = (", ".join(f"{gap:.0f}" for gap in np.degrees(wrap(np.diff(s)))) for s in (bench.steps, declared))
        raise CaptureError(
            f"The declared steps do not match the frames, which move by {seen} degrees and not by {said}. "
            "Correct the steps, or leave them out and they will be found.",
            Cause.STEPS_CONTRADICTED,
        )


def _refuse_if_mostly_clipped(sampler: Sampler, rails: Rails) -> None:
    """The crests or troughs that are left are nearly parabolas, which fit as well with all steps scaled up or down."""
    levels = sampler.at(sampler.active)
    white, black = np.mean(levels >= rails.ceiling), np.mean(levels <= rails.floor)
    if white + black > _MOSTLY_CLIPPED:
        remedy = "Shorten the exposure" if white > black else "Raise the camera's black level"
        raise CaptureError(
            "About half of the samples are clipped, and the rest do not show the size of uneven steps. "
            f"{remedy}, or declare the steps.",
            Cause.STEPS_UNDETERMINED,
        )


def _is_explained(fit: Fit, noise: Noise) -> bool:
    orderly = fit.disorder <= (_DISORDERED_SPECKLE if noise.speckle > 1 else _DISORDERED)
    smooth_misfit = np.sqrt(noise.persistent_share + noise.streaked_share / 2) * noise.typical / noise.swing
    contrasts = fit.bench.contrasts / median(fit.bench.contrasts)
    steady = _CONTRASTS[0] <= contrasts.min() and contrasts.max() <= _CONTRASTS[1]
    return bool(orderly and smooth_misfit <= _LARGEST_MISFIT and steady)


def _has_one_crest(harmonics: np.ndarray) -> bool:
    """A response curve may sharpen a cosine's crest or trough, but it adds no others."""
    if not harmonics.size:
        return True
    profile, _ = waveform(np.linspace(-np.pi, np.pi, 129), harmonics)
    return bool(abs(np.diff(profile)).sum() < _WIGGLY * 2 * np.ptp(profile))


def _is_a_staircase(sampler: Sampler, bench: Bench) -> bool:
    """Four equal steps fit a square wave exactly, with a phase that stays on one of four values from pixel to pixel."""
    if len(bench.steps) != 4:
        return False
    levels = sampler.at(sampler.active[:, None, :200] + np.array([[0, 0, 1], [0, 1, 0]])[:, :, None])
    _, real, imag = np.tensordot(solver_of(design_matrix(bench)), levels, 1)
    phase = np.arctan2(imag, real)
    here = np.exp(1j * phase[0, np.isfinite(phase[0])])
    if abs(np.sum(np.square(np.square(here)))) <= _ON_FOUR_VALUES * phase.shape[1]:
        return False
    level = (np.cos(phase[1:] - phase[0]) > np.cos(np.pi / 8)).all(axis=0)
    all_four = max(abs(np.mean(here)), abs(np.mean(here**2))) < 0.4  # a flat or a stepped part has only one or two
    return bool(all_four and level.mean() > 0.5)


def _is_settled(fit: Fit, noise: Noise, declared: np.ndarray | None) -> bool:
    """Over a short arc, of the steps or of the phases in view, one fault passes for another."""
    bench = fit.bench
    spreads = np.ptp([bench.gains, bench.offsets / noise.swing, bench.contrasts], axis=1)
    confounded = np.count_nonzero(spreads > _SIZEABLE) > 1
    if declared is None and fit.nulled and (len(bench.steps) < _SELF_SUFFICIENT or confounded):
        return False
    if not spans_the_cycle(bench.steps) and confounded:
        return False
    if fit.few_fringes and np.count_nonzero(spreads > _WILD) > 1:
        return False
    untouched = declared is not None and (bench.steps == declared).all() and not spreads.any()
    largest_gain = _LARGEST_GAIN if untouched else LARGEST_FITTED_GAIN
    return fit.doubt < LARGEST_DOUBT and noise_gain(bench.steps) < largest_gain


def _steps_meet(sampler: Sampler, bench: Bench) -> bool:
    """Whether the frames hold only two positions in part of the view. The phase changes sign across such a band.

    As a fringe passes through a patch, its pixels' levels less their means trace an ellipse, as round as the steps are
    well spread. Where two steps meet, it collapses to a line through the origin.
    """
    if len(bench.steps) >= _SELF_SUFFICIENT:  # their tilts are fitted, and what else varies shows in the residual
        return False
    places = design_matrix(bench)[:, 1:]
    places -= places.mean(axis=0)
    minor, major = np.linalg.eigvalsh(places.T @ places)
    if minor > _CLOSE_STEPS * major:
        return False
    levels = np.concatenate([sampler.patches(_PATCHES, reach, _PATCH_PIXELS) for reach in _PATCH_REACHES], axis=1)
    swings = np.nan_to_num(levels - levels.mean(axis=0)).swapaxes(0, 1)
    power, axes = np.linalg.eigh(swings @ swings.swapaxes(1, 2))
    along = np.einsum("pn,pnm->pm", axes[:, :, -1], swings)
    mean, square, fourth = (np.mean(along**order, axis=1) for order in (1, 2, 4))
    # A whole fringe has no mean and a kurtosis of 1.5. A cliff has 1, and a speck more than noise's 3.
    fringed = (mean**2 < 0.15 * square) & (fourth > 1.25 * square**2) & (fourth < 2.2 * square**2)
    collapsed = power[:, -2] * major < _COLLAPSED * minor * power[:, -1]
    return bool(np.count_nonzero(fringed & collapsed) >= _FEWEST_COLLAPSED)
