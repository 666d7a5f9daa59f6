"""The content of summary.json, and its few figures that people look at first."""

from contextlib import suppress
from typing import Any

import numpy as np

from clearfringe import __version__, analysis
from clearfringe.analysis import polynomials
from clearfringe.analysis.forms import spread_over
from clearfringe.analysis.tolerances import Judgement
from clearfringe.io.output import record
from clearfringe.report.findings import percent
from clearfringe.results import CaptureError, Measurement, Phasor, Surface


def summarise(
    result: Measurement, inputs: list[str], notes: list[str], settings: dict[str, Any], judgement: Judgement | None
) -> dict[str, Any]:
    """Plain data, with None for NaN."""
    summary = {
        "program": f"clearfringe {__version__}",
        "verdict": judgement.verdict if judgement else "measured",
        "checks": [outcome._asdict() for outcome in judgement.outcomes] if judgement else [],
        "direction_assumed": result.diagnosis.steps_from == "frames",
        "valid_share": np.count_nonzero(result.valid) / result.flags.size,
        "regions": int(result.regions.max()),
        "median_sigma": _median_sigma(result),
        "median_raw_sigma": result.raw and _median_sigma(result.raw),
        "findings": notes,
        **record(result),
        "settings": {
            name: str(value) if value != value or value in (np.inf, -np.inf) else value
            for name, value in settings.items()
        },
        "inputs": inputs,
    }
    if result.surface:
        summary["surface"] |= _figures(result.surface)
    return summary


def _median_sigma(phasor: Phasor) -> float:
    return float(np.median(phasor.sigma.ravel()[spread_over(phasor.valid, 100_000)]))


def _figures(surface: Surface) -> dict[str, Any]:
    """An interferometer's heights are levelled as its rig says. Any others are taken from their plane."""
    figures = analysis.statistics(surface if surface.wavelength_nm else analysis.remove_form(surface))._asdict()
    figures["z_range_mm"] = [float(np.nanmin(surface.z_mm)), float(np.nanmax(surface.z_mm))]
    with suppress(CaptureError):  # there is no pupil, or too little of it
        terms = [term._asdict() for term in analysis.zernike(surface)]
        figures["zernike"] = {"convention": polynomials.CONVENTION, "terms": terms}
    return figures


def headlines(summary: dict[str, Any]) -> dict[str, str]:
    size, sigma = "{width} x {height} pixels".format(**summary["region"]), f"{summary['median_sigma']:.2g} rad"
    if "average" in summary:
        lines = {"Results": f"{len(summary['inputs'])} of {size}"}
    else:
        gaps = np.degrees(np.diff([step for step in summary["steps"] if step is not None]))
        listed = ", ".join(f"{gap:.0f}" for gap in np.rint(gaps[:16]) + 0) + (", ..." if len(gaps) > 16 else "")
        lines = {"Frames": f"{len(summary['inputs'])} of {size}", "Steps": f"{listed} degrees from frame to frame"}
        codings = [part["coding"] for part in (summary, summary.get("rows", {})) if "coding" in part]
        for coding in codings:
            counts = ", ".join(f"{count:.4g}" for count in coding["fringes"])
            code = " and a Gray code" * coding["gray_code"]
            name = coding["direction"].title() if len(codings) > 1 else "Patterns"
            lines[name] = f"{counts} fringes{code}, {'' if coding['absolute'] else 'not '}absolute"
        lines["Noise"] = f"{summary['noise']:.3g} levels a sample"
        sigma += f", from {summary['median_raw_sigma']:.2g} before denoising" if summary["model"] else ""
    lines |= {"Measured": f"{percent(summary['valid_share'])} of pixels", "Median sigma": sigma}
    if "average" in summary and "surface" in summary:
        del lines["Median sigma"]  # it is of the phase, which was not averaged
    return lines | (_surface_lines(summary["surface"]) if "surface" in summary else {})


def _surface_lines(surface: dict[str, Any]) -> dict[str, str]:
    optical = bool(surface["wavelength_nm"])
    unit, scale = ("nm", 1e6) if optical else ("mm", 1)
    low, high = (scale * end for end in surface["z_range_mm"])
    rms, trimmed, pv, sigma = (scale * surface[name] for name in ("rms_mm", "trimmed_pv_mm", "pv_mm", "sigma_mm"))
    lines = {
        "Height" if surface["facing"] > 0 else "Depth": f"{low:.4g} to {high:.4g} {unit}, sigma {sigma:.2g} {unit} RMS",
        "Figure"
        if optical
        else "From a plane": f"RMS {rms:.3g} {unit}, PV {pv:.4g} ({trimmed:.4g} without 0.2 % of outliers)",
    }
    if optical:
        lines["Strehl"] = f"{surface['strehl']:.3f} as a mirror at {surface['wavelength_nm']:g} nm"
    if zernike := surface.get("zernike"):
        largest = sorted(zernike["terms"][1:], key=lambda term: -abs(term["rms_nm"]))[:3]
        lines["Zernike, RMS"] = ", ".join("{name} {rms_nm:.1f} nm".format(**term) for term in largest)
    return lines


def reading(check: dict[str, Any]) -> str:
    """One check's figures in words."""
    if check["value"] is None:
        return f"only {percent(check['valid_share'])} of its region was measured"
    if check["unit"] == "%":
        return f"{check['value']:.1f} % measured, at least {check['limit']:g} % needed"
    figures = "{value:.4g} ± {uncertainty:.2g} {unit}, limit {limit:g} {unit}".format(**check)
    return f"{figures}, {percent(check['valid_share'])} measured"
