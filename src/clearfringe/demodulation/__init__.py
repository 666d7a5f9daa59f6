"""From frames to a phasor with its error budget and flags."""

from clearfringe.demodulation.groups import demodulate_groups
from clearfringe.demodulation.options import DemodulationOptions, Steps
from clearfringe.demodulation.pixels.pca import PrincipalComponents, batch_pca
from clearfringe.demodulation.stage import demodulate_steps
from clearfringe.demodulation.streaming.incremental import IncrementalPCA

__all__ = [
    "DemodulationOptions",
    "IncrementalPCA",
    "PrincipalComponents",
    "Steps",
    "batch_pca",
    "demodulate_groups",
    "demodulate_steps",
]
