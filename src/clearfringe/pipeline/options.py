"""All that decides how captures are measured, gathered once. Whatever can be refused here is, before any work."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike

from clearfringe.demodulation import DemodulationOptions, Steps
from clearfringe.denoising import Kind, Model, load_model
from clearfringe.denoising.model import ModelFile
from clearfringe.geometry import Priors, Rig
from clearfringe.results import Capture, CaptureError, Cause, Coding, Measurement, Sequence


@dataclass(frozen=True)
class Patterns:
    """What the frames show, as far as the user says."""

    steps: Steps = "auto"
    fringes: Iterable[float] | None = None
    sequence: Sequence | None = None  # in place of the one that a capture brings

    def __post_init__(self) -> None:
        _require_read(self.sequence, "read_sequence")
        if self.fringes is not None:
            object.__setattr__(self, "fringes", tuple(self.fringes))  # a reference needs them a second time

    def codings(self, capture: Capture) -> list[Coding]:
        """One for each coded direction, and none for plain steps of a single pattern."""
        count, sequence = len(capture.frames), self.sequence or capture.sequence
        if sequence is None:
            return [] if self.fringes is None else [Coding.of_equal_groups(count, self.fringes, self.steps)]
        if self.fringes is not None or not (isinstance(self.steps, str) and self.steps == "auto"):
            raise CaptureError("The sequence file already gives the fringes and the steps. Leave those options out.")
        if sequence.frames != count:
            raise CaptureError(
                f"The sequence describes {sequence.frames} frames, but there are {count}.", Cause.SEQUENCE_CONTRADICTED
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

    def __post_init__(self) -> None:
        _require_read(self.rig, "read_rig")
        _require_read(self.system_error, "load")

    @property
    def priors(self) -> Priors:
        return self.rig.priors if self.rig else Priors()

    def check_reference(self, given: bool) -> None:
        if given and not self.priors.needs_reference:
            raise CaptureError("Only a crossed-axes rig takes a reference. Give that rig, or leave the reference out.")
        if self.priors.needs_reference and not given:
            raise CaptureError(
                "This rig needs a capture of the bare reference plane: give --reference (reference= in Python)."
            )


def choose_denoiser(choice: bool | ModelFile, device: str = "cpu") -> Model | None:
    """The shipped model for True, none for False, and otherwise the one in this file."""
    if not choice:
        return None
    return load_model(Kind.PHASOR, choice if isinstance(choice, str | PathLike) else None, device)


def _require_read(value: object, reader: str) -> None:
    if isinstance(value, str | PathLike):
        raise CaptureError(f"{value} is a path. Read it with {reader}() first.")
