"""From frames to a phasor with its noise and flags."""

from clearfringe.demodulation.groups import demodulate_groups
from clearfringe.demodulation.halves import interleaved_halves
from clearfringe.demodulation.incremental import IncrementalPCA
from clearfringe.demodulation.stage import Steps, demodulate

__all__ = ["IncrementalPCA", "Steps", "demodulate", "demodulate_groups", "interleaved_halves"]
