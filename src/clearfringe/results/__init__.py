"""What the stages hand to each other and to the user."""

from clearfringe.results.bench import Artefacts, Bench, Diagnosis
from clearfringe.results.budget import Budget, ErrorTerm, Source
from clearfringe.results.capture import Capture, Region, View
from clearfringe.results.causes import Cause
from clearfringe.results.errors import CaptureError
from clearfringe.results.findings import Finding
from clearfringe.results.flags import Flag
from clearfringe.results.measurement import Captures, Measurement
from clearfringe.results.phase_map import Datum, Frequencies, Pattern, PhaseMap, Phases, Unwrapped
from clearfringe.results.phasor import UNKNOWN_SIGMA, Phasor, Sign
from clearfringe.results.provenance import Provenance
from clearfringe.results.sequence import Coding, Sequence
from clearfringe.results.summary import Summary
from clearfringe.results.surface import Pupil, Surface
from clearfringe.results.verdicts import Judgement, Outcome, Verdict

__all__ = [
    "UNKNOWN_SIGMA",
    "Artefacts",
    "Bench",
    "Budget",
    "Capture",
    "CaptureError",
    "Captures",
    "Cause",
    "Coding",
    "Datum",
    "Diagnosis",
    "ErrorTerm",
    "Finding",
    "Flag",
    "Frequencies",
    "Judgement",
    "Measurement",
    "Outcome",
    "Pattern",
    "PhaseMap",
    "Phases",
    "Phasor",
    "Provenance",
    "Pupil",
    "Region",
    "Sequence",
    "Sign",
    "Source",
    "Summary",
    "Surface",
    "Unwrapped",
    "Verdict",
    "View",
]
