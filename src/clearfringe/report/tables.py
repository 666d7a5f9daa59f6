"""The report's tables and its dial, as values for the template."""

from typing import NamedTuple

import numpy as np

from clearfringe.report.digits import significant
from clearfringe.report.headlines import reading
from clearfringe.results import Outcome, Summary, Verdict
from clearfringe.results.budget import Source
from clearfringe.results.summary import TermRecord
from clearfringe.results.surface import unit_of_heights

_SOURCES = {
    Source.NOISE: "Camera noise",
    Source.MISFIT: "Misfit of the frames",
    Source.STEPS: "Uncertain steps",
    Source.ARTEFACTS: "Ripple and stray light",
    Source.RIPPLE: "Ripple hidden by relief",
    Source.MOVEMENT: "Local movement",
    Source.ROUNDING: "Rounding to whole levels",
    Source.PRINT: "Edges in the brightness",
    Source.SLOW_NOISE: "Slow noise, which looks like form",
    Source.SMOOTHING: "Fine relief smoothed away",
    Source.LOST_RELIEF: "Faint roughness and doubtful defects",
    Source.STREAKS: "Banding",
    Source.CELLS: "Width of a Gray code's cell",
    Source.ONE_FRAME: "Noise and blur of one frame",
    Source.WARP: "Warp of the rig",
    Source.DEPTH_SCALE: "Depth scale of the rig",
    Source.SCATTER: "Scatter between results",
    Source.UNSPECIFIED: "Not itemised",
}
_LISTED_TERMS = 22  # Noll's numbers up to secondary spherical aberration
_NEXT_TURN = 2 * np.pi - 0.15  # radians: a step this far round lies on one of the first, so its number goes further out


class CheckRow(NamedTuple):
    number: int  # in the tolerances' order
    check: Outcome
    reading: str


class BudgetRow(NamedTuple):
    source: str
    size: str
    share: float  # of the variance
    reach: str
    shared: bool


class ZernikeRow(NamedTuple):
    noll: int
    name: str
    size: str
    share: float  # of the largest term, with its sign


class StepMark(NamedTuple):
    frame: int
    degrees: float
    x: float  # on a unit circle, anticlockwise from the right, with Y down
    y: float
    further_out: bool


def check_rows(summary: Summary) -> list[CheckRow]:
    """The worst first."""
    rows = [CheckRow(number, check, reading(check)) for number, check in enumerate(summary.checks)]
    return sorted(rows, key=lambda row: -list(Verdict).index(row.check.verdict))


def budget_rows(summary: Summary) -> list[BudgetRow]:
    """Of the heights or else of the phase, with the largest term first."""
    terms, unit, scale = summary.phase.budget, "rad", 1.0
    if surface := summary.surface:
        terms, (unit, scale) = surface.budget, unit_of_heights(surface.wavelength_nm)
    sized = sorted(((scale * term.rms, term) for term in terms if term.rms), key=lambda pair: -pair[0])
    variance = sum(size**2 for size, _ in sized)
    return [
        BudgetRow(_source(term), f"{significant(size, 2)} {unit}", size**2 / variance, _reach(term), term.shared)
        for size, term in sized
    ]


def zernike_rows(summary: Summary) -> list[ZernikeRow]:
    """Without piston."""
    if not (summary.surface and summary.surface.zernike):
        return []
    terms = summary.surface.zernike.terms[1:_LISTED_TERMS]
    largest = max(abs(term.rms_nm) for term in terms) or 1.0
    return [ZernikeRow(term.noll, term.name, f"{term.rms_nm:z.1f} nm", term.rms_nm / largest) for term in terms]


def step_marks(steps: np.ndarray) -> list[StepMark]:
    """Of the frames that were used."""
    least = np.nanmin(steps)
    return [
        StepMark(frame, round(np.degrees(step), 1), np.cos(step), -np.sin(step), step - least > _NEXT_TURN)
        for frame, step in enumerate(steps.tolist(), 1)
        if np.isfinite(step)
    ]


def _source(term: TermRecord) -> str:
    return _SOURCES.get(term.source, term.source.replace("_", " ").capitalize())


def _reach(term: TermRecord) -> str:
    """The correlation's full width at half its height."""
    if term.correlation_px is None:
        return "the whole view"
    width = round(2.355 * term.correlation_px)
    return f"{width} pixels" if width > 1 else "one pixel"
