"""Lengths that a file may leave unsaid."""

import math
from dataclasses import dataclass

from clearfringe.results import CaptureError, Cause

MILLIMETRES = {"m": 1e3, "cm": 10.0, "mm": 1.0, "um": 1e-3, "µm": 1e-3, "μm": 1e-3, "nm": 1e-6}


@dataclass(frozen=True)
class Scale:
    """What the user says of a file. It counts only where the file itself is silent."""

    unit: str | None = None
    pixel_mm: tuple[float, ...] | None = None  # one size, or across and down

    def __post_init__(self) -> None:
        if self.unit is not None and self.unit not in MILLIMETRES:
            raise CaptureError(f"The unit must be m, cm, mm, um or nm, and not {self.unit!r}.")
        sizes = self.pixel_mm
        if sizes is not None and not (len(sizes) in (1, 2) and all(0 < size < math.inf for size in sizes)):
            raise CaptureError(f"A pixel has one positive size, or two for across and down, and not {sizes}.")

    def millimetres(self, stated: str | None = None) -> float:
        """In one of the file's units."""
        if not (unit := stated or self.unit):
            raise CaptureError(
                "The file states no unit. Give it with --unit (unit= in Python), such as nm.", Cause.AMBIGUOUS_FILE
            )
        if unit not in MILLIMETRES:
            raise CaptureError(f"Its values are in {unit}, so they are no heights.", Cause.NO_HEIGHTS)
        return MILLIMETRES[unit]

    def pitch_mm(self) -> tuple[float, float]:
        if not self.pixel_mm:
            raise CaptureError(
                "The file states no size of its pixels. Give it with --pixel-mm (pixel_mm= in Python).",
                Cause.AMBIGUOUS_FILE,
            )
        return self.pixel_mm[0], self.pixel_mm[-1]
