"""What the stages hand to each other and to the user."""

from clearfringe.results.capture import Capture, Region, View
from clearfringe.results.errors import CaptureError
from clearfringe.results.measurement import Measurement, Unwrapped
from clearfringe.results.phasor import UNKNOWN_SIGMA, Bench, Diagnosis, Flag, Phasor
from clearfringe.results.sequence import Coding, Sequence
from clearfringe.results.surface import Pupil, Surface

__all__ = [
    "UNKNOWN_SIGMA",
    "Bench",
    "Capture",
    "CaptureError",
    "Coding",
    "Diagnosis",
    "Flag",
    "Measurement",
    "Phasor",
    "Pupil",
    "Region",
    "Sequence",
    "Surface",
    "Unwrapped",
    "View",
]
