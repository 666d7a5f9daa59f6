"""Passing or failing a part. A pass must hold with the uncertainty added, and noise alone never fails one."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta, field

from clearfringe.analysis.figures import typical_sigma
from clearfringe.analysis.forms import Shape, remove_form
from clearfringe.analysis.mesh import spacing_mm
from clearfringe.numerics.cells import blur_known
from clearfringe.results import CaptureError, Cause, Flag, Judgement, Measurement, Outcome, Region, Surface, Verdict
from clearfringe.results.tables import Finite, Positive, Table

_CUTOFF = (np.log(2) / 2) ** 0.5 / np.pi  # the sigma of a Gaussian that halves a wave of length 1, as in ISO 16610
_UNITS = {"mm": 1.0, "um": 1e-3, "nm": 1e-6}


class Reading(NamedTuple):
    value: float
    uncertainty: float
    noise: float = 0.0  # what noise alone could add, where that is more


class GoldenPart:
    def __init__(self, surface: Surface) -> None:
        self.surface = surface.upright()


class Check(Table, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    region_px: Region | Literal["all"]  # x, y, width and height on the sensor
    name: str = ""
    least_valid_percent: Annotated[float, Meta(gt=0, le=100)] = 95.0

    @property
    def title(self) -> str:
        return self.name or type(self).__name__.lower()

    def judge(self, result: Measurement) -> Outcome:
        raise NotImplementedError


class Valid(Check, frozen=True, kw_only=True):
    """The share of a region that was measured."""

    def judge(self, result: Measurement) -> Outcome:
        share = _share(result.valid, _area(result, self.region_px))
        verdict = Verdict.PASS if 100 * share >= self.least_valid_percent else Verdict.FAIL
        rule = f"at least this much of {self.region_px} measured"
        return Outcome(self.title, verdict, share, rule, 100 * share, 0.0, self.least_valid_percent, "%")


class Limited(Check, frozen=True, kw_only=True):
    """A length that is read from filtered heights, after a fit and without the outliers."""

    fit: Shape
    filter_mm: Annotated[float, Meta(ge=0, le=1e12)]  # the wavelength that a Gaussian filter halves; 0 for none
    outliers_percent: Annotated[float, Meta(ge=0, le=25)]  # left out at each end
    limit_mm: Positive | None = None
    limit_um: Positive | None = None
    limit_nm: Positive | None = None

    def check(self) -> None:
        if sum(getattr(self, f"limit_{unit}") is not None for unit in _UNITS) != 1:
            raise CaptureError("give one of `limit_mm`, `limit_um` and `limit_nm`")

    def judge(self, result: Measurement) -> Outcome:
        if not result.surface:
            raise CaptureError(f"The check {self.title} is of lengths, so it needs a rig.", Cause.NO_HEIGHTS)
        unit, limit = next((unit, limit) for unit in _UNITS if (limit := getattr(self, f"limit_{unit}")))
        surface, areas = self._surface(result.surface.upright()), [_area(result, at) for at in self._regions()]
        share = min(_share(surface.valid, area) for area in areas)
        rule = (
            f"{self._what()} in {self.region_px}, fit {self.fit}, filter {self.filter_mm:g} mm, "
            f"{self.outliers_percent:g} % of outliers at each end"
        )
        if share < 0.1 * self.least_valid_percent / 100 or min(np.sum(area & surface.valid) for area in areas) < 10:
            return Outcome(self.title, Verdict.UNMEASURED, share, rule, limit=limit, unit=unit)
        value, uncertainty, noise = (x / _UNITS[unit] for x in self._read(surface, *(a & surface.valid for a in areas)))
        verdict = Verdict.FAIL if abs(value) - max(uncertainty, noise) > limit else Verdict.INCONCLUSIVE
        if abs(value) + uncertainty <= limit and 100 * share >= self.least_valid_percent:
            verdict = Verdict.PASS
        return Outcome(self.title, verdict, share, rule, value, uncertainty, limit, unit)

    def _what(self) -> str:
        raise NotImplementedError

    def _read(self, surface: Surface, *areas: np.ndarray) -> Reading:
        raise NotImplementedError

    def _regions(self) -> list[Region | Literal["all"]]:
        return [self.region_px]

    def _surface(self, upright: Surface) -> Surface:
        return upright

    def _heights(self, surface: Surface, area: np.ndarray, datum: np.ndarray) -> np.ndarray:
        """Those in the area, over the form that fits the `datum` once its outliers are out, filtered and trimmed."""
        heights = remove_form(surface, self.fit, datum).z_mm
        if self.outliers_percent:
            low, high = np.percentile(heights[datum], [self.outliers_percent, 100 - self.outliers_percent])
            heights = remove_form(surface, self.fit, datum & (heights >= low) & (heights <= high)).z_mm
        if self.filter_mm:
            width = _CUTOFF * self.filter_mm / float(np.mean(spacing_mm(surface)))
            if width > max(area.any(axis=0).sum(), area.any(axis=1).sum()) / 8:
                raise CaptureError(f"The filter of {self.title} is about as wide as its region, and would hide it all.")
            heights = blur_known(np.where(area, heights, np.float32(np.nan)), width)
        values = heights[area]
        low, high = np.percentile(values, [self.outliers_percent, 100 - self.outliers_percent])
        return values[(values >= low) & (values <= high)].astype(float)

    def _noise_reach(self, area: np.ndarray) -> float:
        """In sigmas, how far noise alone takes the highest pixel that counts."""
        return -NormalDist().inv_cdf(max(self.outliers_percent / 100, 0.02 / area.sum()))


class Flatness(Limited, frozen=True, kw_only=True):
    def _what(self) -> str:
        return "peak to valley"

    def _read(self, surface: Surface, *areas: np.ndarray) -> Reading:
        sigma, heights = typical_sigma(surface, areas[0]), self._heights(surface, areas[0], areas[0])
        return Reading(float(np.ptp(heights)), 2 * 2**0.5 * sigma, 2 * self._noise_reach(areas[0]) * sigma)


class Rms(Limited, frozen=True, kw_only=True):
    def _what(self) -> str:
        return "RMS"

    def _read(self, surface: Surface, *areas: np.ndarray) -> Reading:
        return Reading(float(self._heights(surface, areas[0], areas[0]).std()), 2 * typical_sigma(surface, areas[0]))


class Step(Limited, frozen=True, kw_only=True):
    base_px: Region
    nominal_mm: Finite

    def _what(self) -> str:
        return f"height over {self.base_px} less {self.nominal_mm:g} mm,"

    def _regions(self) -> list[Region | Literal["all"]]:
        return [self.region_px, self.base_px]

    def _read(self, surface: Surface, *areas: np.ndarray) -> Reading:
        top, base = areas
        height = float(self._heights(surface, top, base).mean())
        return Reading(height - self.nominal_mm, 2 * math.hypot(*(typical_sigma(surface, a) for a in areas)))


class Golden(Limited, frozen=True, kw_only=True):
    golden: GoldenPart  # in the file, the folder of its result

    def _what(self) -> str:
        return "largest deviation from the golden part"

    def _surface(self, upright: Surface) -> Surface:
        golden = self.golden.surface
        window = golden.view.window_for(upright.view, "golden part")
        budget = upright.budget + golden.budget.mapped(lambda size: size[window])
        return replace(upright, z_mm=upright.z_mm - golden.z_mm[window], budget=budget)

    def _read(self, surface: Surface, *areas: np.ndarray) -> Reading:
        sigma, heights = typical_sigma(surface, areas[0]), self._heights(surface, areas[0], areas[0])
        return Reading(float(abs(heights).max()), 2 * sigma, self._noise_reach(areas[0]) * sigma)


class Tolerances(Table, frozen=True):
    checks: Annotated[tuple[Flatness | Rms | Step | Golden | Valid, ...], Meta(min_length=1, max_length=200)] = field(
        name="check"
    )

    def check(self) -> None:
        titles = [check.title for check in self.checks]
        if twice := [title for title in titles if titles.count(title) > 1]:
            raise CaptureError(f"two checks are called {twice[0]!r}. Give each its own `name`")

    def judge(self, result: Measurement) -> Judgement:
        """Each check's outcome, and the worst of their verdicts."""
        return Judgement([check.judge(result) for check in self.checks])


def _area(result: Measurement, region: Region | Literal["all"]) -> np.ndarray:
    """The region "all" is what the mask and the pupil leave."""
    if region == "all":
        pupil = result.surface and result.surface.pupil
        return (result.flags != Flag.MASKED) & (pupil.holds(result.view) if pupil else True)
    return result.view.mask(region)


def _share(valid: np.ndarray, area: np.ndarray) -> float:
    return float(valid[area].mean()) if area.any() else 0.0
