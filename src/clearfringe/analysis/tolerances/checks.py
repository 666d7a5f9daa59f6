"""The kinds of check, as a tolerance file describes them."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from msgspec import Meta, structs

from clearfringe.analysis import comparison
from clearfringe.analysis.alignment import align
from clearfringe.analysis.bases import beside, require_one_level
from clearfringe.analysis.deviation import Deviation, Fit, deviation, filter_reach_px
from clearfringe.analysis.forms import LEAST_PIXELS
from clearfringe.analysis.overlay import laid_on
from clearfringe.analysis.rounding import REACH_PX
from clearfringe.analysis.tolerances import readings
from clearfringe.analysis.tolerances.gaps import find_gaps
from clearfringe.analysis.tolerances.readings import Reading
from clearfringe.results import CaptureError, Cause, Flag, Measurement, Outcome, Region, Surface, Verdict
from clearfringe.results.errors import located
from clearfringe.results.tables import Finite, Positive, Table

Where = Region | Literal["all"]  # x, y, width and height on the sensor, or whatever the mask and the pupil leave

_UNITS = {"mm": 1.0, "um": 1e-3, "nm": 1e-6}
_NEXT_TO_NOTHING = 0.1  # of the least share that must be measured


class GoldenPart:
    def __init__(self, surface: Surface) -> None:
        self.surface = surface.upright()


class Check(Table, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    region_px: Where
    name: str = ""
    least_valid_percent: Annotated[float, Meta(gt=0, le=100)] = 95.0

    def check(self) -> None:
        if self.least_valid_percent <= 1:
            raise CaptureError(f"`least_valid_percent` is in percent, so write {100 * self.least_valid_percent:g}")

    @property
    def title(self) -> str:
        return self.name or type(self).__name__.lower()

    def judge(self, result: Measurement | Surface) -> tuple[Outcome, Surface | None]:
        """Also the deviations that it judged."""
        raise NotImplementedError


class Valid(Check, frozen=True, kw_only=True):
    """The share of a region that was measured."""

    def judge(self, result: Measurement | Surface) -> tuple[Outcome, None]:
        least, share = self.least_valid_percent, _share(result.valid, _area(result, self.region_px))
        verdict = Verdict.PASS if 100 * share >= least else Verdict.FAIL
        rule = f"at least this much of {_named(self.region_px)} measured"
        return Outcome(self.title, verdict, share, rule, 100 * share, 0.0, least, "%", _box(self.region_px)), None


class Limited(Check, frozen=True, kw_only=True):
    """A length that is read from filtered heights, after a fit and without the outliers."""

    fit: Literal["none", "level", "plane", "sphere", "minimum-zone"]
    filter_mm: Annotated[float, Meta(ge=0, le=1e12)]  # the wavelength that a Gaussian filter halves; 0 for none
    outliers_percent: Annotated[float, Meta(ge=0, le=25)]  # left out at each end
    base_px: Where | None = None  # where the form is fitted; by default, in the region itself
    largest_gap_mm: Annotated[float, Meta(ge=0, le=1e12)] = 0.0
    limit_mm: Positive | None = None
    limit_um: Positive | None = None
    limit_nm: Positive | None = None

    def check(self) -> None:
        super().check()
        if sum(getattr(self, f"limit_{unit}") is not None for unit in _UNITS) != 1:
            raise CaptureError("give one of `limit_mm`, `limit_um` and `limit_nm`")
        if self.fit == "minimum-zone" and (self.base_px or not isinstance(self, Flatness)):
            raise CaptureError('the fit "minimum-zone" is for flatness, with no `base_px`')
        if self.fit == "none" and self.base_px:
            raise CaptureError('`base_px` is where a form is fitted, so the fit cannot be "none"')

    def judge(self, result: Measurement | Surface) -> tuple[Outcome, Surface | None]:
        whole = result if isinstance(result, Surface) else result.surface
        if whole is None:
            raise CaptureError(f"The check {self.title} is of lengths, so it needs a rig.", Cause.NO_HEIGHTS)
        with located(f"the check {self.title}"):
            outcome, deviations = self._judge_upright(whole.upright())
        if not whole.budget.terms:  # simple acceptance: the reading alone decides, and the outcome says so
            outcome = replace(outcome, uncertainty=None)
        return outcome, deviations

    def _judge_upright(self, part: Surface) -> tuple[Outcome, Surface | None]:
        return self._judge(part, self.base_px)

    def _judge(self, whole: Surface, base: Where | None) -> tuple[Outcome, Surface | None]:
        unit, limit = next((unit, limit) for unit in _UNITS if (limit := getattr(self, f"limit_{unit}")))
        area, datum = _area(whole, self.region_px), _area(whole, base or self.region_px)
        surface, area, datum = _cropped(whole, area, beside(area, datum) if self.base_px else datum)
        needed = [area, datum] if self.base_px else [area]
        share, boxes = min(_share(surface.valid, one) for one in needed), (_box(self.region_px), _box(self.base_px))
        outcome = Outcome(self.title, Verdict.UNMEASURED, share, self._rule(), None, None, limit, unit, *boxes)
        pixels = min(np.count_nonzero(one & surface.valid) for one in needed)
        if 100 * share < _NEXT_TO_NOTHING * self.least_valid_percent or pixels < LEAST_PIXELS:
            return replace(outcome, cause=Cause.TOO_FEW_PIXELS), None

        if isinstance(self, Step):
            require_one_level(surface, area, datum, self.outliers_percent)
        fit: Fit = "plane" if self.fit == "minimum-zone" else self.fit
        found = deviation(surface, area, datum, fit, self.filter_mm, self.outliers_percent)
        gaps = [find_gaps(surface, one) for one in needed]
        reading, gap, scale = self._read(found), max(one.longest_mm for one in gaps), _UNITS[unit]
        doubts = {
            Cause.GAP: gap > self.largest_gap_mm,
            Cause.TOO_FEW_PIXELS: 100 * share < self.least_valid_percent,
            Cause.NEAR_THE_LIMIT: not reading.most <= limit * scale,
        }
        cause = next((cause for cause, holds in doubts.items() if holds), None)
        verdict = Verdict.INCONCLUSIVE if cause else Verdict.PASS
        least = self._least(reading, share)
        if least > limit * scale:  # only a failure needs the search for edges
            found = deviation(surface, area, datum, fit, self.filter_mm, self.outliers_percent, edges=True)
            least = self._least(self._read(found), share)
        if doubts[Cause.GAP] and least > limit * scale:
            least = self._least_beside(gaps[0].pixels, found)
        if least > limit * scale:
            verdict, cause = Verdict.FAIL, None
        value, uncertainty = reading.value / scale, (reading.most - abs(reading.value)) / scale
        outcome = replace(outcome, verdict=verdict, value=value, uncertainty=uncertainty, gap_mm=gap, cause=cause)
        band = self._band(found, limit * scale)
        allowed = band and (band[0] / scale, band[1] / scale)
        return replace(outcome, worst_px=_place(found.surface, reading.worst), allowed=allowed), found.surface

    def _rule(self) -> str:
        fit = f"fit {self.fit} in {_named(self.base_px)}" if self.base_px else f"fit {self.fit}"
        return (
            f"{self._what()} in {_named(self.region_px)}; {fit}; filter {self.filter_mm:g} mm; "
            f"{self.outliers_percent:g} % of outliers at each end"
        )

    def _what(self) -> str:
        raise NotImplementedError

    def _read(self, found: Deviation) -> Reading:
        raise NotImplementedError

    def _least(self, reading: Reading, share: float) -> float:
        """If the reading is of this share of the region. The other pixels cannot take a peak away."""
        return reading.least

    def _least_beside(self, gaps: np.ndarray, found: Deviation) -> float:
        """Whatever the gaps hold. The filter would mix it into the heights near them, and they need hold no outlier."""
        distances = cv2.distanceTransform((~gaps).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        sure = found.within(distances > filter_reach_px(found.surface, self.filter_mm))
        share = _share(sure.surface.valid, found.surface.valid | gaps)
        if len(sure.values) < LEAST_PIXELS or self.outliers_percent >= 50 * share:
            return 0.0
        lenient = structs.replace(self._with_any_plane(), outliers_percent=self.outliers_percent / share)
        return self._least(lenient._read(sure), share)

    def _with_any_plane(self) -> Self:
        """The check that fails only if this one does however a gap tilts its fit."""
        return self

    def _band(self, found: Deviation, limit_mm: float) -> tuple[float, float] | None:
        """The lowest and the highest deviation that the limit allows, if it can be drawn so."""
        return None


class Flatness(Limited, frozen=True, kw_only=True):
    def _what(self) -> str:
        return "peak to valley"

    def _read(self, found: Deviation) -> Reading:
        return readings.peak_to_valley(found, self.outliers_percent, zone=self.fit == "minimum-zone")

    def _with_any_plane(self) -> Self:
        return structs.replace(self, fit="minimum-zone") if self.fit == "plane" and not self.base_px else self

    def _band(self, found: Deviation, limit_mm: float) -> tuple[float, float] | None:
        """It holds all heights if it can. Otherwise it keeps to the bulk of them, so that a dent lies outside."""
        if self.fit == "minimum-zone":  # that zone is tilted against the deviations
            return None
        low, median, high = np.percentile(found.values, [self.outliers_percent, 50, 100 - self.outliers_percent])
        middle = float(np.median([low + limit_mm / 2, median, high - limit_mm / 2]))
        return middle - limit_mm / 2, middle + limit_mm / 2


class Rms(Limited, frozen=True, kw_only=True):
    def _what(self) -> str:
        return "RMS"

    def _read(self, found: Deviation) -> Reading:
        return readings.rms(found, self.outliers_percent)

    def _least(self, reading: Reading, share: float) -> float:
        return reading.least * share**0.5


class Step(Limited, frozen=True, kw_only=True):
    base_px: Region
    nominal_mm: Finite

    def _what(self) -> str:
        return f"mean height less {self.nominal_mm:g} mm"

    def _read(self, found: Deviation) -> Reading:
        return readings.mean(found, self.outliers_percent, self.nominal_mm)

    def _least_beside(self, gaps: np.ndarray, found: Deviation) -> float:
        return 0.0  # a gap could move either mean any way

    def _band(self, found: Deviation, limit_mm: float) -> tuple[float, float]:
        return self.nominal_mm - limit_mm, self.nominal_mm + limit_mm


class Golden(Limited, frozen=True, kw_only=True):
    golden: GoldenPart  # in the file, the folder of its result or a file of heights
    align: Literal["none", "rigid"] = "none"  # with "rigid", the regions are where they lie on the golden part

    def _judge_upright(self, part: Surface) -> tuple[Outcome, Surface | None]:
        golden = self.golden.surface
        if bool(golden.wavelength_nm) != bool(part.wavelength_nm) and not (golden.from_a_file or part.from_a_file):
            raise CaptureError("The golden part was measured with another kind of rig.", Cause.UNLIKE_CAPTURES)
        golden = laid_on(golden, part, "golden part")
        area = _area(golden, self.region_px) | _area(golden, self.base_px or self.region_px)
        if self.align == "none" or not ((area & golden.valid).any() and part.valid.any()):
            return self._judge(comparison.pixel_by_pixel(part, golden), self.base_px)

        found = align(part, golden, area)
        needed = area & (self.region_px != "all")
        outcome, deviations = self._judge(comparison.along_normals(part, golden, found.placing, needed), self.base_px)
        if found.poor and outcome.verdict is not Verdict.PASS:
            outcome = replace(outcome, verdict=Verdict.INCONCLUSIVE, cause=Cause.POORLY_ALIGNED)
        shift, turn = found.placing.shift_mm, found.placing.turn.as_rotvec(degrees=True)
        return replace(outcome, shift_mm=tuple(shift.tolist()), turn_deg=tuple(turn.tolist())), deviations

    def _judge(self, whole: Surface, base: Where | None) -> tuple[Outcome, Surface | None]:
        """A fit in the region alone would take up a missing boss. So a pass must also hold with the whole view's."""
        outcome, deviations = super()._judge(whole, base)
        if outcome.verdict is Verdict.PASS and not (base or self.region_px == "all" or self.fit == "none"):
            in_context, deviations_there = super()._judge(whole, "all")
            if in_context.verdict is not Verdict.PASS:
                return replace(in_context, verdict=Verdict.INCONCLUSIVE, cause=Cause.FIT_DECIDES), deviations_there
        return outcome, deviations

    def _what(self) -> str:
        caveat = "" if self.golden.surface.budget.terms else ", taken as exact,"
        return f"largest deviation from the {'aligned ' if self.align == 'rigid' else ''}golden part{caveat}"

    def _read(self, found: Deviation) -> Reading:
        return readings.largest(found, self.outliers_percent)

    def _band(self, found: Deviation, limit_mm: float) -> tuple[float, float]:
        return -limit_mm, limit_mm


def _area(result: Measurement | Surface, region: Where) -> np.ndarray:
    if region != "all":
        return result.view.mask(region)
    surface = result if isinstance(result, Surface) else result.surface
    unmasked = result.flags != Flag.MASKED.value
    return unmasked & surface.pupil.holds(result.view) if surface and surface.pupil else unmasked


def _cropped(surface: Surface, area: np.ndarray, datum: np.ndarray) -> tuple[Surface, np.ndarray, np.ndarray]:
    """To the box around both, with a margin that shows the peaks on its border, and even a single row's spacing."""
    left, top, width, height = cv2.boundingRect((area | datum).view(np.uint8))
    rows, columns = (slice(max(at - REACH_PX, 0), at + size + REACH_PX) for at, size in ((top, height), (left, width)))
    window = rows, columns
    return surface.cropped(window), area[window], datum[window]


def _place(surface: Surface, index: int | None) -> tuple[int, int] | None:
    """On the sensor, of this one of the measured pixels."""
    if index is None:
        return None
    row, column = divmod(int(np.flatnonzero(surface.valid)[index]), surface.z_mm.shape[1])
    return surface.view.region[0] + column, surface.view.region[1] + row


def _share(valid: np.ndarray, area: np.ndarray) -> float:
    return float(valid[area].mean()) if area.any() else 0.0


def _box(region: Where | None) -> Region | None:
    return None if region == "all" else region


def _named(region: Where) -> str:
    return "the whole view" if region == "all" else "{2} x {3} pixels from x {0}, y {1}".format(*region)
