"""The one way from captures to phasors, to phases, to a surface, and the public calls that enter it."""

from clearfringe.pipeline.calls import average, demodulate, finish, measure
from clearfringe.pipeline.one_frame import OneFrame
from clearfringe.pipeline.options import Options, Patterns, choose_denoiser
from clearfringe.pipeline.phasors import Phasors
from clearfringe.pipeline.stages import Pipeline, Progress

__all__ = [
    "OneFrame",
    "Options",
    "Patterns",
    "Phasors",
    "Pipeline",
    "Progress",
    "average",
    "choose_denoiser",
    "demodulate",
    "finish",
    "measure",
]
