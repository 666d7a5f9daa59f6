"""The few figures of a summary that people look at first, in words."""

import numpy as np

from clearfringe.report.digits import held, significant
from clearfringe.results import Cause, Diagnosis, Outcome, Summary
from clearfringe.results.summary import SurfaceRecord
from clearfringe.results.surface import unit_of_heights
from clearfringe.results.wording import percent

_LISTED_STEPS = 16
_DOUBTS = {
    Cause.NEAR_THE_LIMIT: "The limit is within the uncertainty",
    Cause.TOO_FEW_PIXELS: "That is less than least_valid_percent",
    Cause.GAP: "A gap of {gap_mm:.2g} mm could hide a defect: measure it, mask it, or accept it with largest_gap_mm",
    Cause.FIT_DECIDES: "It passes only if the fit is within the region: say where to fit with base_px",
    Cause.POORLY_ALIGNED: "The part could not be aligned: it has under half of the golden part's relief",
}


def headlines(summary: Summary) -> dict[str, str]:
    region, found = summary.phase.region, summary.phase.diagnosis
    inputs = "Results" if summary.average else "Frames"
    lines = {inputs: f"{len(summary.inputs)} of {region.width} x {region.height} pixels"}
    if found and not summary.average:
        lines["Steps"] = _steps(found)
    lines |= _patterns(summary)
    if found and not summary.average:
        lines["Noise"] = f"{significant(found.noise, 2)} levels a sample"
    lines["Measured"] = f"{percent(summary.valid_share)} of pixels"
    if summary.median_sigma is not None and not (summary.average and summary.surface):  # that has no phase of its own
        lines["Median sigma"] = f"{significant(summary.median_sigma, 2)} rad"
        if summary.phase.model and summary.median_raw_sigma:
            lines["Median sigma"] += f", from {significant(summary.median_raw_sigma, 2)} rad before denoising"
    return lines | (_surface(summary.surface) if summary.surface else {})


def reading(check: Outcome) -> str:
    """One check's figures."""
    measured = percent(check.valid_share)
    if check.value is None:
        return f"only {measured} of its region was measured"
    if check.unit == "%":
        return f"{check.value:.1f} % measured, at least {check.limit:g} % needed"
    value = f"{held(check.value, None)} {check.unit} (uncertainty unknown)"
    if check.uncertainty is not None:
        value = f"{held(check.value, check.uncertainty)} ± {significant(check.uncertainty, 2)} {check.unit}"
    figures = f"{value}, limit {check.limit:g} {check.unit}, {measured} measured"
    if check.shift_mm and check.turn_deg:
        shift, turn = (", ".join(f"{part:z.2f}" for part in move) for move in (check.shift_mm, check.turn_deg))
        figures += f", moved by ({shift}) mm and turned by ({turn}) degrees"
    return f"{figures}. {_DOUBTS[check.cause].format(gap_mm=check.gap_mm)}" if check.cause else figures


def _steps(found: Diagnosis) -> str:
    steps = found.bench.steps
    gaps = [f"{gap:z.0f}" for gap in np.degrees(np.diff(steps[np.isfinite(steps)]))]
    if len(gaps) > _LISTED_STEPS:
        gaps[_LISTED_STEPS:] = ["..."]
    return f"{', '.join(gaps)} degrees from frame to frame"


def _patterns(summary: Summary) -> dict[str, str]:
    patterns, lines = [record.coding for record in (summary.phase, summary.rows) if record and record.coding], {}
    for pattern in patterns:
        counts = ", ".join(f"{count:.4g}" for count in pattern.fringes)
        parts = {f"{counts} fringes": pattern.fringes, "a Gray code": pattern.gray_code}
        shown = " and ".join(words for words, present in parts.items() if present)
        name = pattern.direction.title() if len(patterns) > 1 else "Patterns"
        lines[name] = f"{shown}, {'absolute' if pattern.absolute else 'not absolute'}"
    return lines


def _surface(surface: SurfaceRecord) -> dict[str, str]:
    unit, scale = unit_of_heights(surface.wavelength_nm)
    low, high = (scale * end for end in surface.z_range_mm)
    rms, pv, trimmed, sigma = (
        scale * length for length in (surface.rms_mm, surface.pv_mm, surface.trimmed_pv_mm, surface.sigma_mm or 0)
    )
    heights, figure = "Height" if surface.facing > 0 else "Depth", "Figure" if surface.wavelength_nm else "From a plane"

    def length(value: float) -> str:
        return f"{held(value, sigma)} {unit}"

    spread = f"sigma {significant(sigma, 2)} {unit} RMS" if sigma else "sigma unknown"
    lines = {
        heights: f"{held(low, sigma)} to {length(high)}, {spread}",
        figure: f"RMS {length(rms)}, PV {length(pv)} ({length(trimmed)} without 0.2 % of outliers)",
    }
    if surface.strehl is not None:
        transmitted = any(finding.cause is Cause.TRANSMITTED for finding in surface.causes)
        use = "in transmission" if transmitted else "as a mirror"
        lines["Strehl"] = f"{surface.strehl:.3f} {use} at {surface.wavelength_nm:g} nm"
    if surface.zernike:
        largest = sorted(surface.zernike.terms[1:], key=lambda term: -abs(term.rms_nm))[:3]
        lines["Zernike, RMS"] = ", ".join(f"{term.name} {term.rms_nm:.1f} nm" for term in largest)
    return lines
