"""What tolerances say of a part."""

from dataclasses import dataclass, field
from enum import StrEnum

from clearfringe.results.capture import Region
from clearfringe.results.causes import Cause
from clearfringe.results.surface import Surface


class Verdict(StrEnum):
    """From best to worst."""

    PASS = "pass"
    INCONCLUSIVE = "inconclusive"
    UNMEASURED = "could not measure"
    FAIL = "fail"


@dataclass(frozen=True)
class Outcome:
    """Of one check."""

    name: str
    verdict: Verdict
    valid_share: float
    rule: str
    value: float | None = None  # in `unit`, like the next two
    uncertainty: float | None = None
    limit: float | None = None
    unit: str = ""
    region_px: Region | None = None  # x, y, width and height on the sensor; None for the whole view
    base_px: Region | None = None
    worst_px: tuple[int, int] | None = None
    gap_mm: float = 0.0  # the longest patch in its regions that was not measured
    cause: Cause | None = None  # why it neither passed nor failed
    allowed: tuple[float, float] | None = None  # the limit as a band of deviations, in `unit`, where it is one
    shift_mm: tuple[float, ...] | None = None  # of an aligned part from the golden one: X right, Y up, Z toward us
    turn_deg: tuple[float, ...] | None = None  # about those axes, through the region's middle


@dataclass(frozen=True)
class Judgement:
    outcomes: list[Outcome]
    deviations: dict[str, Surface] = field(default_factory=dict)  # by the checks' names: what each one judged

    @property
    def verdict(self) -> Verdict:
        """The worst of the checks'."""
        return max((outcome.verdict for outcome in self.outcomes), key=list(Verdict).index)
