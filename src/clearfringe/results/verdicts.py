"""What tolerances say of a part."""

from dataclasses import dataclass
from enum import StrEnum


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


@dataclass(frozen=True)
class Judgement:
    outcomes: list[Outcome]

    @property
    def verdict(self) -> Verdict:
        """The worst of the checks'."""
        return max((outcome.verdict for outcome in self.outcomes), key=list(Verdict).index)
