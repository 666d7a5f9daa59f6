"""A measurement's summary."""

from contextlib import suppress
from typing import Any

import numpy as np

from clearfringe import __version__, analysis
from clearfringe.analysis import polynomials
from clearfringe.analysis.forms import spread_over
from clearfringe.io.folder import SIGNATURE
from clearfringe.results import Budget, CaptureError, Cause, Judgement, Measurement, Sign, Summary, Surface, Verdict
from clearfringe.results.budget import WHOLE_VIEW
from clearfringe.results.summary import (
    FORMAT,
    MEASURED,
    PhaseRecord,
    Rectangle,
    Sensor,
    Stamp,
    SurfaceRecord,
    TermRecord,
    Zernike,
    ZernikeTerm,
)

_SAMPLE = 100_000  # pixels that give a median or an RMS to three digits


def summarise(
    result: Measurement, settings: dict[str, Any], judgement: Judgement | None = None, stamp: Stamp | None = None
) -> Summary:
    """Its `files` are filled in when they are written."""
    raw, origin, pixels = result.raw, result.provenance, _sample_of_phase(result)
    return Summary(
        format=FORMAT,
        origin=SIGNATURE,
        program=f"clearfringe {__version__}",
        verdict=_verdict(result, judgement),
        checks=judgement.outcomes if judgement else [],
        direction_assumed=result.phasor.sign is not Sign.DECLARED and not result.finding(Cause.SIGN_STATED),
        valid_share=float(result.valid.mean()),
        regions=int(result.regions.max()),
        median_sigma=None if result.heights_only else _median(result.sigma, pixels),
        median_raw_sigma=_median(raw.sigma, spread_over(raw.valid, _SAMPLE)) if raw else None,
        findings=[str(finding) for finding in result.findings],
        causes=list(result.findings),
        phase=_phase_record(result, pixels),
        settings={name: str(value) if value in (np.inf, -np.inf) else value for name, value in settings.items()},
        inputs=list(origin.inputs),
        files=[],
        rows=_phase_record(result.rows, _sample_of_phase(result.rows)) if result.rows else None,
        surface=_surface_record(result.surface) if result.surface else None,
        live=origin.live,
        average=origin.parts,
        batch=stamp,
    )


def _verdict(result: Measurement, judgement: Judgement | None) -> str:
    """A watch that ended before its goal is at best inconclusive, and no part passes on another's frames."""
    verdict, live = judgement.verdict if judgement else MEASURED, result.provenance.live
    if live and live.unvouched and verdict == Verdict.PASS:
        return Verdict.INCONCLUSIVE
    return Verdict.INCONCLUSIVE if live and not live.met and verdict in (MEASURED, Verdict.PASS) else verdict


def _sample_of_phase(result: Measurement) -> np.ndarray:
    """An average can have heights where the result whose phase it keeps has none."""
    return spread_over(result.valid & result.phase_map.valid, _SAMPLE)


def _median(values: np.ndarray, pixels: np.ndarray) -> float:
    return float(np.median(values.take(pixels)))


def _phase_record(result: Measurement, pixels: np.ndarray) -> PhaseRecord:
    phasor, phase_map, (sensor, region) = result.phasor, result.phase_map, result.view
    budget = _term_records(phase_map.budget, pixels, at_most=np.pi)
    raw = _term_records(result.raw.budget, pixels, at_most=np.pi) if result.raw else None
    place = Sensor(*sensor), Rectangle(*region)
    return PhaseRecord(phasor.model, phasor.sign, budget, *place, phasor.diagnosis, phase_map.pattern, raw)


def _term_records(budget: Budget, pixels: np.ndarray, at_most: float = np.inf) -> list[TermRecord]:
    records = []
    for term in budget:
        sizes = term.size.take(pixels) if isinstance(term.size, np.ndarray) else term.size
        rms = float(np.sqrt(np.mean(np.minimum(sizes, at_most, dtype=float) ** 2)))
        correlation = None if term.correlation_px == WHOLE_VIEW else term.correlation_px
        records.append(TermRecord(term.source, rms, correlation, term.shared, isinstance(term.size, np.ndarray)))
    return records


def _surface_record(surface: Surface) -> SurfaceRecord:
    figures, zernike = analysis.statistics(surface if surface.wavelength_nm else analysis.less_form(surface)), None
    with suppress(CaptureError):  # there is no pupil, or too little of it
        zernike = Zernike(polynomials.CONVENTION, [ZernikeTerm(*term) for term in analysis.zernike(surface)])
    return SurfaceRecord(
        facing=surface.facing,
        pupil=surface.pupil,
        wavelength_nm=surface.wavelength_nm,
        notes=[str(finding) for finding in surface.findings],
        causes=list(surface.findings),
        budget=_term_records(surface.budget, spread_over(surface.valid, _SAMPLE)),
        z_range_mm=(float(np.nanmin(surface.z_mm)), float(np.nanmax(surface.z_mm))),
        zernike=zernike,
        mm_a_radian="mapped" if isinstance(surface.mm_a_radian, np.ndarray) else surface.mm_a_radian,
        **figures._asdict(),
    )
