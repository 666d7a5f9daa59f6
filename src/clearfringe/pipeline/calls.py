"""The public calls. Each gathers its arguments into `Options`, and enters the pipeline by its own door."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Literal

from numpy.typing import ArrayLike

from clearfringe import results
from clearfringe.demodulation import DemodulationOptions, Steps
from clearfringe.denoising.model import ModelFile
from clearfringe.geometry import Rig
from clearfringe.numerics.arrays import as_levels
from clearfringe.pipeline.one_frame import OneFrame
from clearfringe.pipeline.options import Options, Patterns, choose_denoiser
from clearfringe.pipeline.stages import Pipeline, Progress
from clearfringe.results import Capture, Captures, Cause, Finding, Measurement, Phasor, Surface, View
from clearfringe.results.sharing import unshared


def measure(
    frames: ArrayLike | Capture,
    *,
    steps: Steps = "auto",
    fringes: Iterable[float] | None = None,
    sequence: results.Sequence | None = None,
    exposures: int = 1,
    mask: ArrayLike | None = None,
    denoise: bool | ModelFile = True,
    flip: bool = False,
    saturation: float | None = None,
    rig: Rig | None = None,
    reference: ArrayLike | Capture | Measurement | None = None,
    second: ArrayLike | Capture | None = None,
    subtract: Measurement | Surface | None = None,
    wrapped: bool = False,
    device: str = "cpu",
    progress: Progress = lambda stage: None,
) -> Measurement:
    """Demodulate, denoise and unwrap phase-shifted frames (N, H, W), and with a rig turn them into a surface.

    One frame (H, W) is measured too, if it has open carrier fringes. Its phase is taken to rise to the right, or
    downward where the fringes lie nearer the horizontal.

    Args:
        denoise: True for the shipped model, False for none, or the path of a model.
        rig: From `read_rig` or a calibration.
        reference: The reference plane's frames or measurement, where the rig needs one. With no rig, an earlier state:
            `wrapped` and `phase` are then the change from it.
        second: The same patterns as the second camera saw them, where the rig has two.
        subtract: A result that holds the system's own error, or a surface from `read_surface`.
        wrapped: `frames` is one wrapped phase map (H, W) in radians, and so is any reference.
        device: "cpu", or "cuda" to run the network on a GPU.
        progress: Called with the name of each stage as it starts.

    The other arguments are those of `demodulate`.

    Raises:
        CaptureError: The frames do not determine a phase, or the phase no length.

    Examples:
        >>> result = cf.measure(cf.read_frames("shots/1"), rig=cf.read_rig("rig.toml"))
        >>> result.phase.shape, result.surface.z_mm.shape
        ((240, 320), (240, 320))
    """
    patterns, demodulation = Patterns(steps, fringes, sequence, exposures), DemodulationOptions(mask, saturation)
    denoiser, error = choose_denoiser(denoise, device), _as_result(subtract) if subtract else None
    options = Options(patterns, demodulation, flip, denoiser, rig, error, None if wrapped else OneFrame(), wrapped)
    if not isinstance(reference, Measurement | None):
        reference = _as_capture(reference)
    captures = Captures(_as_capture(frames), reference, None if second is None else _as_capture(second))
    return unshared(Pipeline(options, progress).measure(captures), reference, subtract)


def demodulate(
    frames: ArrayLike | Capture,
    *,
    steps: Steps = "auto",
    fringes: Iterable[float] | None = None,
    sequence: results.Sequence | None = None,
    exposures: int = 1,
    method: Literal["auto", "pca"] = "auto",
    mask: ArrayLike | None = None,
    flip: bool = False,
    saturation: float | None = None,
) -> Phasor:
    """The wrapped phase of each pixel from its own samples, with no spatial filtering.

    Of several patterns it is that of the finest, in the first coded direction.

    Args:
        frames: (N, H, W) levels of any real type, where NaN is a missing sample, or what `read_capture` returns.
        steps: "auto" finds them. "equal" (2πn/N) or N angles in radians are checked against the frames.
        fringes: For frames in equal groups, each group's count of fringes across the projected pattern.
        sequence: What was projected, from `read_sequence`. A capture from `read_capture` brings its own.
        exposures: How often all the patterns were taken, one time after the other and each at its own exposure.
        method: "auto" fits the bench's faults along with the steps. "pca" is the textbook algorithm, uncorrected.
        mask: (H, W), True where a pixel is to be measured.
        flip: Reverse the direction of the steps, and so the sign of the phase.
        saturation: The level at which the camera clips, if the histogram does not show it.

    Raises:
        CaptureError: The frames do not determine a phase.

    Examples:
        >>> phase = np.tile(np.linspace(0, 30, 100), (80, 1))
        >>> frames = [100 + 50 * np.cos(phase + step) for step in (0, 1.5, 2.5, 4, 5)]
        >>> cf.demodulate(frames).steps.round(2)
        array([0. , 1.5, 2.5, 4. , 5. ])

    References:
        Wang and Han, "Advanced iterative algorithm for phase extraction of randomly phase-shifted interferograms".
    """
    patterns = Patterns(steps, fringes, sequence, exposures)
    options = Options(patterns, DemodulationOptions(mask, saturation, method), flip)
    return Pipeline(options).phasors(_as_capture(frames))[0].finest


def finish(
    raw: Phasor,
    *,
    denoise: bool | ModelFile = True,
    flip: bool = False,
    rig: Rig | None = None,
    reference: Measurement | None = None,
    subtract: Measurement | Surface | None = None,
    device: str = "cpu",
    progress: Progress = lambda stage: None,
) -> Measurement:
    """Take a phasor the rest of the way, as `measure` does: correct, denoise, unwrap, and apply any rig.

    Args:
        raw: From `demodulate`, or from `IncrementalPCA.result`.
        reference: The measured reference plane or earlier state.

    The other arguments are those of `measure`.

    Examples:
        >>> cf.finish(cf.demodulate(cf.read_frames("shots/1")))
        <Measurement of 320 x 240 pixels, 45...% valid>
    """
    error = _as_result(subtract) if subtract else None
    options = Options(flip=flip, denoiser=choose_denoiser(denoise, device), rig=rig, system_error=error)
    return unshared(Pipeline(options, progress).finish(raw, reference), raw, reference, subtract)


def average(
    results: Iterable[Measurement | Surface],
    *,
    register: bool = True,
    denoise: bool | ModelFile = True,
    device: str = "cpu",
) -> Measurement:
    """The mean of these results' heights, or else of their phase. Its `parts` tell how each went in.

    An interferometer's heights, and phase that is not absolute, lose their piston and tilt. The other maps are those of
    the most typical result.

    Args:
        register: Follow a part that has moved in the view. Turn it off to average an error that is fixed there.
        denoise: Denoised results are averaged as they were before, and this model denoises the mean. See `measure`.

    Examples:
        >>> mean = cf.average(cf.load(f"runs/{n}") for n in (1, 2, 3))
        >>> [part.used for part in mean.parts]
        [True, True, True]
    """
    mean = Pipeline(Options(denoiser=choose_denoiser(denoise, device))).average(map(_as_result, results), register)
    return deepcopy(mean)  # it shares maps with one of the results, which are not all held in memory to compare


def _as_result(source: Measurement | Surface) -> Measurement:
    if not isinstance(source, Surface):
        return source
    return Measurement.of_heights(source if source.from_a_file else source.noting(Finding(Cause.FROM_A_FILE)))


def _as_capture(source: ArrayLike | Capture) -> Capture:
    if isinstance(source, Capture):
        return replace(source, frames=as_levels(source.frames, "frames", "N, H, W"))
    frames = as_levels(source, "frames", "N, H, W", first_optional=True)
    return Capture(frames, [], View.whole(frames.shape))
