"""What `analyse` tells of a surface: as lines of text for people, and as JSON for scripts."""

import json
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from clearfringe.analysis.drawing import Drawing
from clearfringe.analysis.figures import Estimate, Profile, Statistics
from clearfringe.analysis.zernike_sets import CONVENTIONS, Basis, Coefficient
from clearfringe.report import drawing
from clearfringe.results import Outcome, Pupil, Surface


@dataclass(frozen=True)
class Sphere:
    radius_mm: float
    centre_mm: np.ndarray


@dataclass(frozen=True)
class Readout:
    """The fields are the JSON's keys. What was not asked for is None."""

    statistics: Statistics
    pupil_px: Pupil | None
    drawing: Drawing | None
    sphere: Sphere | None
    step: Estimate | None
    basis: Basis
    zernike: list[Coefficient] | None
    profile: Profile | None
    verdict: str | None
    checks: list[Outcome] | None

    def to_json(self) -> str:
        return json.dumps(_plain(self), allow_nan=False)

    def lines(self, surface: Surface) -> list[str]:
        """A profile takes the place of the rest, as CSV with empty cells for gaps."""
        if self.profile:
            cells = (["" if np.isnan(mm) else f"{mm:.7g}" for mm in row] for row in zip(*self.profile, strict=True))
            return [",".join(row) for row in (self.profile._fields, *cells)]
        lines = [f"{name:14}{value}" for name, value in self._rows(surface).items()]
        if self.zernike:
            lines.append(f"Zernike terms in nm: {CONVENTIONS[self.basis]}")
            lines += [f"{number:>4} {name:26}{nm:>z10.1f}" for number, name, nm in self.zernike]
        return lines

    def _rows(self, surface: Surface) -> dict[str, str]:
        (*lengths, strehl), (unit, scale) = self.statistics, drawing.length_unit(surface)
        named = zip(("PV", "PV, trimmed", "RMS (Sq)", "Sa", "Sigma"), lengths, strict=True)
        rows = {name: "unknown" if mm is None else f"{scale * mm:.5g} {unit}" for name, mm in named}
        if strehl is not None:
            rows["Strehl"] = f"{strehl:.3f}"
        if self.pupil_px:
            rows["Pupil"] = "at x {:.1f}, y {:.1f}, with a radius of {:.1f} pixels".format(*self.pupil_px)
        if self.sphere:
            centre = ", ".join(f"{at:.6g}" for at in self.sphere.centre_mm)
            rows["Radius"] = f"{self.sphere.radius_mm:.6g} mm, about ({centre})"
        if self.step:
            sigma = "unknown" if self.step.sigma_mm is None else f"{scale * self.step.sigma_mm:.2g}"
            rows["Step"] = f"{scale * self.step.value_mm:.5g} {unit}, sigma {sigma}"
        return rows | (drawing.rows(self.drawing, surface) if self.drawing else {})


def _plain(value: Any) -> Any:
    """Records become objects, and what is not finite becomes null."""
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "_asdict"):
        return {name: _plain(part) for name, part in value._asdict().items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, float | np.ndarray | np.floating):
        return np.where(np.isfinite(value), np.array(value, object), np.array(None)).tolist()
    return value
