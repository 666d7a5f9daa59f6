"""An optic's figures as rows of words, and as the report's pictures."""

import base64
from typing import Any, NamedTuple

import cv2
import numpy as np

from clearfringe.analysis.drawing import Drawing, drawing_figures
from clearfringe.analysis.drawing.imaging import Psf
from clearfringe.report.digits import significant
from clearfringe.results import CaptureError, Surface

_DECADES = 4  # of the PSF that its picture shows


class Chart(NamedTuple):
    """Lines in a square of 100, with Y down, and the ends of its axes in words."""

    title: str
    lines: list[str]
    x_ends: tuple[str, str]
    y_ends: tuple[str, str]


def length_unit(surface: Surface) -> tuple[str, float]:
    """A file with no wavelength mostly holds a microscope's heights."""
    return ("um", 1e3) if surface.from_a_file and not surface.wavelength_nm else surface.unit


def rows(figures: Drawing, surface: Surface) -> dict[str, str]:
    unit, scale = length_unit(surface)
    light, form, heights, lines = figures.light, figures.form, figures.heights, {}

    def length(mm: float) -> str:
        return f"{significant(scale * mm, 3)} {unit}"

    def listed(**lengths: float | None) -> str:
        return ", ".join(f"{name} {length(mm)}" for name, mm in lengths.items() if mm is not None)

    if light:
        of, at = "wavefront" if surface.transmitted else "surface", f"at {light.wavelength_nm:g} nm"
        lines["In waves"] = f"PV {light.pv_waves:.3f}, RMS {light.rms_waves:.4f} of the {of}, {at}"
        lines["Strehl"] = f"{light.strehl:.3f} {at}"
        middle = len(light.mtf.measured) // 2
        frequency, measured, perfect = (curve[middle] for curve in light.mtf)
        lines["MTF"] = f"{measured:.3f} at {significant(frequency, 3)} cycles/mrad, of a possible {perfect:.3f}"
    if figures.conic is not None:
        lines["Best conic"] = f"{figures.conic:z.3f}"
    peaks = {"Power": form.power_mm, "Irregularity": form.irregularity_mm, "Round part": form.rotational_mm}
    for name, mm in peaks.items():
        if mm is not None:
            fringes = f", {2e6 * mm / light.wavelength_nm:z.2f} fringes" if light and not surface.transmitted else ""
            lines[name] = f"{length(mm)} PV{fringes}"
    lines["Form, RMS"] = listed(RMSt=form.rms_total_mm, RMSi=form.rms_irregularity_mm, RMSa=form.rms_asymmetry_mm)
    cutoffs = {"S": figures.s_filter_mm, "L": figures.l_filter_mm}
    filters = [f"Gaussian {name}-filter {mm:g} mm" if mm else f"no {name}-filter" for name, mm in cutoffs.items()]
    lines["Texture after"] = ", ".join(["a plane", *filters])
    lines["Heights"] = listed(Sa=heights.sa_mm, Sq=heights.sq_mm, Sp=heights.sp_mm, Sv=heights.sv_mm, Sz=heights.sz_mm)
    if heights.sku is not None:
        lines["Heights"] += f", Ssk {heights.ssk:z.2f}, Sku {heights.sku:.2f}"
    rms, largest = (significant(urad, 3) for urad in figures.slope)
    lines["Slope"] = f"{rms} urad RMS, {largest} urad at most"
    return lines


def section(surface: Surface | None) -> dict[str, Any] | None:
    """For the page of an interferometer's result, where enough of it was measured."""
    if not (surface and surface.wavelength_nm):
        return None
    try:
        figures = drawing_figures(surface)
    except CaptureError:
        return None
    assert figures.light
    psf, mtf, psd = figures.light.psf, figures.light.mtf, figures.psd
    cutoff = f"{significant(mtf.cycles_a_mrad[-1], 3)} cycles/mrad"
    curves = [_line(mtf.cycles_a_mrad, curve) for curve in (mtf.measured, mtf.perfect)]
    charts = [Chart("MTF, and a perfect optic's", curves, ("0", cutoff), ("0", "1"))]
    if min(psd.nm2_mm2) > 0:
        frequencies = f"{psd.cycles_a_mm[0]:.2g}", f"{psd.cycles_a_mm[-1]:.2g} cycles/mm"
        densities = f"{min(psd.nm2_mm2):.2g}", f"{max(psd.nm2_mm2):.2g} nm² mm²"
        line = _line(np.log(psd.cycles_a_mm), np.log(psd.nm2_mm2))
        charts.append(Chart("PSD, on logarithmic axes", [line], frequencies, densities))
    caption = f"PSF over {_DECADES} decades, {significant(len(psf.intensity) * psf.pitch_urad, 2)} µrad across"
    return {"rows": rows(figures, surface), "psf": _picture(psf), "caption": caption, "charts": charts}


def _line(x: Any, y: Any) -> str:
    """Each coordinate fills the square."""
    across, up = (100 * (np.array(axis) - min(axis)) / (np.ptp(axis) or 1) for axis in (x, y))
    return " ".join(f"{right:.1f},{100 - high:.1f}" for right, high in zip(across, up, strict=True))


def _picture(psf: Psf) -> str:
    share = np.maximum(psf.intensity / psf.intensity.max(), 10.0**-_DECADES)
    grey = np.rint(255 * (1 + np.log10(share) / _DECADES)).astype(np.uint8)
    return base64.b64encode(cv2.imencode(".png", grey)[1].tobytes()).decode()
