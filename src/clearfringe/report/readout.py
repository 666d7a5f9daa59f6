"""A surface's figures as lines of text."""

import numpy as np

from clearfringe import analysis
from clearfringe.analysis.polynomials import CONVENTION, USUAL_TERMS
from clearfringe.results import Surface


def statistics(surface: Surface, mask: np.ndarray | None) -> list[str]:
    (*lengths, strehl), (unit, scale) = analysis.statistics(surface, mask), surface.unit
    names = "PV", "PV, trimmed", "RMS (Sq)", "Sa", "Sigma"
    lines = [f"{name:14}{scale * mm:.5g} {unit}" for name, mm in zip(names, np.array(lengths), strict=True)]
    return lines if strehl is None else [*lines, f"{'Strehl':14}{strehl:.3f}"]


def sphere(surface: Surface, mask: np.ndarray | None) -> list[str]:
    form = analysis.fit_form(surface, "sphere", mask)
    return [f"{'Radius':14}{form.radius_mm:.6g} mm, about ({', '.join(f'{at:.6g}' for at in form.centre_mm)})"]


def step(surface: Surface, top: np.ndarray, base: np.ndarray) -> list[str]:
    (height, sigma), (unit, scale) = analysis.step_height(surface, top, base), surface.unit
    return [f"{'Step':14}{scale * height:.5g} {unit}, sigma {scale * sigma:.2g}"]


def zernike(surface: Surface, count: int, mask: np.ndarray | None) -> list[str]:
    terms = analysis.zernike(surface, max(count, USUAL_TERMS), mask)[:count]
    return [f"Zernike terms in nm: {CONVENTION}", *(f"{noll:>4} {name:26}{nm:>z10.1f}" for noll, name, nm in terms)]


def profile(surface: Surface, start: tuple[float, float], end: tuple[float, float]) -> list[str]:
    """As CSV, with empty cells for gaps."""
    line = analysis.profile(surface, start, end)
    rows = (",".join("" if np.isnan(value) else f"{value:.7g}" for value in row) for row in zip(*line, strict=True))
    return [",".join(line._fields), *rows]
