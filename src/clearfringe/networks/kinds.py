"""The two kinds of model, and the planes that each takes."""

from enum import Enum

FORMAT = 1  # of a model file
METADATA_KEY = "clearfringe"


class Kind(Enum):
    """A model's input is its `signals` planes, then their noise level, then whatever else it is told."""

    IMAGE = "image"
    PHASOR = "phasor"

    @property
    def signals(self) -> int:
        return 2 if self is Kind.PHASOR else 1

    @property
    def inputs(self) -> int:
        return 5 if self is Kind.PHASOR else 2
