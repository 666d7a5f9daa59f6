"""How a result came to be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Live:
    """How a watch ended."""

    met: bool  # whether by its stopping rule
    error: float  # the predicted RMS phase error in radians, before denoising
    gamma: float | None
    left_out: dict[str, int]  # frames, by reason
    unvouched: int = 0  # frames from files that were there before, and that nobody said to be of this part
    gamma_curve: tuple[float | None, ...] = ()  # after each frame that was taken; None while it has no value
    error_curve: tuple[float | None, ...] = ()


@dataclass(frozen=True)
class Move:
    """The pixel p of one map shows what another has at `scale * p + (x, y)`."""

    x: float = 0.0
    y: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Part:
    """How one result went into an average."""

    move: Move
    sign: int
    deviation: float  # RMS from the median of all, in millimetres or, with no rig, in radians
    used: bool


@dataclass(frozen=True)
class Provenance:
    """A result was measured from its `inputs`, unless it was watched or averaged."""

    inputs: tuple[str, ...] = ()  # the names of the frames or of the averaged results, in the order used
    live: Live | None = None
    parts: tuple[Part, ...] | None = None
