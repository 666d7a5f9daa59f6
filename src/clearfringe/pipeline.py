"""The stages in order."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.analysis import subtract_error
from clearfringe.demodulation import Steps, demodulate, demodulate_groups
from clearfringe.denoising import Kind, Model, denoise_phasor, load_model
from clearfringe.denoising.model import ModelFile
from clearfringe.geometry import Rig
from clearfringe.geometry.rig import require_direction
from clearfringe.numerics.arrays import as_levels
from clearfringe.results import Capture, CaptureError, Coding, Flag, Measurement, Phasor, Sequence, View
from clearfringe.results.errors import located
from clearfringe.unwrapping import is_absolute, unwrap, unwrap_coded

Progress = Callable[[str], object]


def measure(
    frames: ArrayLike | Capture,
    *,
    steps: Steps = "auto",
    fringes: Iterable[float] | None = None,
    sequence: Sequence | None = None,
    mask: ArrayLike | None = None,
    denoise: bool | ModelFile = True,
    flip: bool = False,
    saturation: float | None = None,
    rig: Rig | None = None,
    reference: ArrayLike | Capture | Measurement | None = None,
    subtract: Measurement | None = None,
    device: str = "cpu",
    progress: Progress = lambda stage: None,
) -> Measurement:
    """Demodulate, denoise and unwrap phase-shifted frames (N, H, W), and with a rig turn them into a surface.

    Args:
        fringes: For frames in equal groups, each group's count of fringes across the projected pattern.
        sequence: What was projected, from `read_sequence`. A capture from `read_capture` brings its own.
        denoise: True for the shipped model, False for none, or the path of a model.
        rig: From `read_rig` or a calibration.
        reference: The reference plane's frames or measurement, where the rig needs one.
        subtract: A result that holds the system's own error.
        device: "cpu", or "cuda" to run the network on a GPU.
        progress: Called with the name of each stage as it starts.

    The other arguments are those of `demodulate`.

    Raises:
        CaptureError: The frames do not determine a phase, or the phase no length.
    """
    model = denoiser(denoise, device)  # whatever can be refused is refused before any work is done
    for value, reader in ((sequence, "read_sequence"), (rig, "read_rig"), (subtract, "load")):
        if isinstance(value, str | PathLike):
            raise CaptureError(f"{value} is a path. Read it with {reader}() first.")
    check_reference(rig, reference is not None)

    def phase_of(source: ArrayLike | Capture) -> Measurement:
        capture = _as_capture(source, sequence)
        stack, view, codings = capture.frames, capture.view, _codings(capture, steps, fringes)
        if rig:
            rig.check(view)
        progress("Demodulating")
        if not codings:
            raw = demodulate(stack, steps=steps, mask=mask, flip=flip, saturation=saturation)
            return _in_space(raw, view, model, progress)
        groups = partial(demodulate_groups, stack, flip=flip, mask=mask, saturation=saturation)
        first, *rows = (_in_time(stack, coding, groups(coding.groups), view, model, progress) for coding in codings)
        return replace(first, rows=rows[0]) if rows else first

    result = phase_of(frames)
    if not isinstance(reference, Measurement | None):
        with located("the reference"):
            reference = phase_of(reference)
    return _in_millimetres(result, rig, reference, subtract, progress)


def finish(
    raw: Phasor,
    *,
    denoise: bool | ModelFile = True,
    rig: Rig | None = None,
    reference: Measurement | None = None,
    subtract: Measurement | None = None,
    device: str = "cpu",
    progress: Progress = lambda stage: None,
) -> Measurement:
    """Take the result of `demodulate` or of `IncrementalPCA` the rest of the way, as `measure` does."""
    view = View.whole(raw.flags.shape)
    check_reference(rig, reference is not None)
    if rig:
        rig.check(view)
    result = _in_space(raw, view, denoiser(denoise, device), progress)
    return _in_millimetres(result, rig, reference, subtract, progress)


def denoiser(choice: bool | ModelFile, device: str = "cpu") -> Model | None:
    return load_model(Kind.PHASOR, choice if isinstance(choice, str | PathLike) else None, device) if choice else None


def check_reference(rig: Rig | None, given: bool) -> None:
    if given != bool(rig and rig.needs_reference):
        raise CaptureError(
            "Only a crossed-axes rig takes a reference. Give that rig, or leave the reference out."
            if given
            else "This rig needs a capture of the bare reference plane: give --reference (reference= in Python)."
        )


def _as_capture(source: ArrayLike | Capture, sequence: Sequence | None) -> Capture:
    if isinstance(source, Capture):
        frames = as_levels(source.frames, "frames", "N, H, W")
        return replace(source, frames=frames, sequence=sequence or source.sequence)
    frames = as_levels(source, "frames", "N, H, W")
    return Capture(frames, [], View.whole(frames.shape), sequence)


def _codings(capture: Capture, steps: Steps, fringes: Iterable[float] | None) -> list[Coding]:
    count, sequence = len(capture.frames), capture.sequence
    if sequence is None:
        return [] if fringes is None else [Coding.of_equal_groups(count, fringes, steps)]
    if fringes is not None or not (isinstance(steps, str) and steps == "auto"):
        raise CaptureError("The sequence file already gives the fringes and the steps. Leave those options out.")
    if sequence.frames != count:
        raise CaptureError(f"The sequence describes {sequence.frames} frames, but there are {count}.")
    return sequence.codings()


def _denoised(raw: Phasor, model: Model | None, progress: Progress) -> Phasor:
    if not model:
        return raw
    progress("Denoising")
    return denoise_phasor(raw, model)


def _in_space(raw: Phasor, view: View, model: Model | None, progress: Progress) -> Measurement:
    """One frequency, unwrapped from pixel to pixel."""
    phasor = _denoised(raw, model, progress)
    progress("Unwrapping")
    unwrapped = unwrap(phasor.wrapped, sigma=phasor.sigma)
    return Measurement(**vars(phasor), **vars(unwrapped), view=view, raw=raw, model=model.version if model else None)


def _in_time(
    frames: np.ndarray, coding: Coding, raw: list[Phasor], view: View, model: Model | None, progress: Progress
) -> Measurement:
    """The finest frequency, unwrapped by the other patterns."""
    denoised = cache(lambda n: _denoised(raw[n], model, progress))
    unwrapped = unwrap_coded(frames, coding, raw, denoised)
    return Measurement(
        **vars(denoised(coding.finest)),
        **vars(unwrapped),
        view=view,
        raw=raw[coding.finest],
        model=model.version if model else None,
        coding=coding,
        groups=tuple(group.diagnosis for group in raw),
        absolute=is_absolute(coding),
    ).within(unwrapped.regions > 0, Flag.ORDER_IN_DOUBT)


def _in_millimetres(
    result: Measurement, rig: Rig | None, reference: Measurement | None, error: Measurement | None, progress: Progress
) -> Measurement:
    if rig:
        progress("Finding heights")
        surface = rig.surface(result, reference)
        result = replace(result, surface=surface).within(surface.valid, Flag.NO_HEIGHT)
    elif error:
        require_direction(result)
    return subtract_error(result, error) if error else result
