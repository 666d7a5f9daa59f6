"""All that decides how captures are measured, gathered once. Whatever can be refused here is, before any work."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral
from os import PathLike
from pathlib import Path

from clearfringe.demodulation import DemodulationOptions, Steps
from clearfringe.denoising import Kind, Model, load_model
from clearfringe.denoising.model import ModelFile, read_model
from clearfringe.geometry import Priors, Rig
from clearfringe.pipeline.one_frame import OneFrame
from clearfringe.results import Capture, CaptureError, Cause, Coding, Measurement, Sequence
from clearfringe.results.choices import check_device

MAX_EXPOSURES = 16


@dataclass(frozen=True)
class Patterns:
    """What the frames show, as far as the user says."""

    steps: Steps = "auto"
    fringes: Iterable[float] | None = None
    sequence: Sequence | None = None  # in place of the one that a capture brings
    exposures: int = 1  # how often all of that was taken, one time after the other

    def __post_init__(self) -> None:
        _require_read(self.sequence, "read_sequence")
        if not (isinstance(self.exposures, Integral) and 1 <= self.exposures <= MAX_EXPOSURES):
            raise CaptureError(f"`exposures` is a count from 1 to {MAX_EXPOSURES}, and not {self.exposures!r}.")
        if self.fringes is not None:
            object.__setattr__(self, "fringes", tuple(self.fringes))  # a reference needs them a second time

    @property
    def is_plain(self) -> bool:
        """Whether nothing is said, of steps or of patterns."""
        return isinstance(self.steps, str) and self == Patterns()

    def codings(self, capture: Capture) -> list[Coding]:
        """One for each coded direction, and none for plain steps of a single pattern."""
        count, spare = divmod(len(capture.frames), self.exposures)
        sequence = self.sequence or capture.sequence
        if spare:
            raise CaptureError(
                f"{len(capture.frames)} frames do not divide into {self.exposures} exposures. Look for a missing file.",
                Cause.SEQUENCE_CONTRADICTED,
            )
        if sequence is None:
            return [] if self.fringes is None else [Coding.of_equal_groups(count, self.fringes, self.steps)]
        if self.fringes is not None or not (isinstance(self.steps, str) and self.steps == "auto"):
            raise CaptureError("The sequence file already gives the fringes and the steps. Leave those options out.")
        if sequence.frames != count:
            times, spare = divmod(len(capture.frames), sequence.frames)
            hint = "" if spare else f" If it was taken at several exposures, give --exposures {times}."
            raise CaptureError(
                f"The sequence describes {sequence.frames} frames, but there are {count}.{hint}",
                Cause.SEQUENCE_CONTRADICTED,
            )
        return sequence.codings()


@dataclass(frozen=True)
class Options:
    """Each stage gets only its own field."""

    patterns: Patterns = field(default_factory=Patterns)
    demodulation: DemodulationOptions = field(default_factory=DemodulationOptions)
    flip: bool = False
    denoiser: Model | None = None
    rig: Rig | None = None
    system_error: Measurement | None = None
    one_frame: OneFrame | None = None  # without it, a lone frame is a capture that was cut short
    wrapped: bool = False  # whether the one frame is a wrapped phase in radians

    def __post_init__(self) -> None:
        if self.wrapped and not self.patterns.is_plain:
            raise CaptureError("A wrapped map has no steps, fringes, sequence or exposures. Leave those options out.")
        _require_read(self.rig, "read_rig")
        _require_read(self.system_error, "load")

    @property
    def priors(self) -> Priors:
        return self.rig.priors if self.rig else Priors()

    def check_reference(self, given: bool) -> None:
        if given and self.rig and not self.priors.needs_reference:
            raise CaptureError(
                "Only a crossed-axes rig takes a reference. Leave it out, or leave the rig out for a change of phase."
            )
        if self.priors.needs_reference and not given:
            raise CaptureError(
                "This rig needs a capture of the bare reference plane: give --reference (reference= in Python)."
            )

    def check_second(self, given: bool) -> None:
        if given and not self.priors.second_frame_px:
            raise CaptureError('A second camera\'s frames need a rig of the kind "two-cameras".')
        if self.priors.second_frame_px and not given:
            raise CaptureError("This rig needs the second camera's frames too: give --second (second= in Python).")

    def of_second_camera(self) -> "Options":
        """For its phases alone. The mask is of the first camera's pixels."""
        return replace(self.without_mask(), rig=None, system_error=None)

    def without_mask(self) -> "Options":
        return replace(self, demodulation=replace(self.demodulation, mask=None))


def choose_denoiser(choice: bool | ModelFile, device: str = "cpu") -> Model | None:
    """The shipped model for True, none for False, and otherwise the one in this file."""
    check_device(device)
    if not choice:
        return None
    if not isinstance(choice, str | PathLike):
        return load_model(Kind.PHASOR, None, device)
    model = read_model(Path(choice), device)
    return model if model.kind is Kind.CARRIER else model.of_kind(Kind.PHASOR)


def _require_read(value: object, reader: str) -> None:
    if isinstance(value, str | PathLike):
        raise CaptureError(f"{value} is a path. Read it with {reader}() first.")
