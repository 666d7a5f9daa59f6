"""The content of summary.json: a result's figures, and all but the maps that is needed to load it.

A new field needs a default, which is then what older results have.
"""

import json
from typing import Any, Literal

import msgspec
import numpy as np

from clearfringe.results.bench import Diagnosis
from clearfringe.results.budget import Source
from clearfringe.results.findings import Finding
from clearfringe.results.phase_map import Pattern
from clearfringe.results.phasor import Sign
from clearfringe.results.provenance import Live, Part
from clearfringe.results.surface import Pupil
from clearfringe.results.verdicts import Outcome

FORMAT = 2
MEASURED = "measured"  # the verdict on a result that no tolerances judged


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """A JSON object. A field that has its default is left out."""


class TermRecord(Record, frozen=True):
    source: Source
    rms: float | None  # over the measured pixels
    correlation_px: float | None  # None for the whole view
    shared: bool
    mapped: bool  # whether the size is a page of the budget's TIFF file, and not `rms` everywhere


class Sensor(Record, frozen=True):
    width: int
    height: int


class Rectangle(Record, frozen=True):
    x: int
    y: int
    width: int
    height: int


class PhaseRecord(Record, frozen=True):
    """Of one coded direction."""

    model: str | None
    sign: Sign
    budget: list[TermRecord]
    sensor: Sensor
    region: Rectangle
    diagnosis: Diagnosis | None = None
    coding: Pattern | None = None
    raw_budget: list[TermRecord] | None = None  # where the phasor before denoising is stored too


class ZernikeTerm(Record, frozen=True):
    noll: int
    name: str
    rms_nm: float


class Zernike(Record, frozen=True):
    convention: str
    terms: list[ZernikeTerm]


class SurfaceRecord(Record, frozen=True):
    """The figures are about the best plane, or of an interferometer's heights as they are."""

    facing: Literal[1, -1]
    pupil: Pupil | None
    wavelength_nm: float | None
    notes: list[str]
    causes: list[Finding]  # the notes as data
    budget: list[TermRecord]
    z_range_mm: tuple[float, float]
    pv_mm: float
    trimmed_pv_mm: float
    rms_mm: float
    sa_mm: float
    sigma_mm: float | None
    strehl: float | None
    zernike: Zernike | None = None
    mm_a_radian: float | Literal["mapped"] | None = None


class Stamp(Record, frozen=True):
    """By which a batch knows a result that is up to date."""

    source: str
    fingerprint: str


class Summary(Record, frozen=True):
    format: int
    origin: str
    program: str
    verdict: str  # a `Verdict`, or MEASURED
    checks: list[Outcome]
    direction_assumed: bool
    valid_share: float
    regions: int
    median_sigma: float | None  # None for heights that came without their phase
    median_raw_sigma: float | None
    findings: list[str]
    causes: list[Finding]  # the findings as data
    phase: PhaseRecord
    settings: dict[str, Any]
    inputs: list[str]
    files: list[str]  # the result's others
    rows: PhaseRecord | None = None
    surface: SurfaceRecord | None = None
    live: Live | None = None
    average: tuple[Part, ...] | None = None
    batch: Stamp | None = None

    def to_json(self) -> str:
        """In the file, the fields of `phase` and of each diagnosis stand among their owner's."""
        data = msgspec.to_builtins(self, enc_hook=lambda values: np.ma.masked_invalid(values).tolist())
        data |= _flattened(data.pop("phase"))
        if self.rows:
            data["rows"] = _flattened(data["rows"])
        return json.dumps(data, indent=1, allow_nan=False)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Summary":
        nested = data | {"phase": _nested(data), "rows": _nested(data["rows"]) if "rows" in data else None}
        return msgspec.convert(nested, cls, str_keys=True, dec_hook=lambda _, values: np.array(values, float))


def _flattened(phase: dict[str, Any]) -> dict[str, Any]:
    if diagnosis := phase.pop("diagnosis", None):
        return phase | {"steps": diagnosis["bench"].pop("steps")} | diagnosis
    return phase


def _nested(flat: dict[str, Any]) -> dict[str, Any]:
    if "bench" in flat:
        return flat | {"diagnosis": flat | {"bench": flat["bench"] | {"steps": flat["steps"]}}}
    return flat
