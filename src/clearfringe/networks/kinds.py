"""The kinds of model, and the planes that each takes."""

from enum import Enum
from typing import Any

FORMAT = 2  # of a model file. In format 1, every image network takes two planes
METADATA_KEY = "clearfringe"


class Kind(Enum):
    """A model's input is its `signals` planes, then their noise level if it is known, then whatever else."""

    IMAGE = "image"
    PHASOR = "phasor"
    CARRIER = "carrier"

    @property
    def signals(self) -> int:
        return 1 if self is Kind.IMAGE else 2

    @property
    def inputs(self) -> int:
        return {Kind.IMAGE: 4, Kind.PHASOR: 5, Kind.CARRIER: 9}[self]

    def inputs_of(self, architecture: dict[str, Any]) -> int:
        """How many planes a network reads. One for images takes a single level of noise, unless told otherwise."""
        return architecture.get("inputs", 2 if self is Kind.IMAGE else self.inputs)
