"""Passing or failing a part. A pass must hold with the uncertainty added, and noise alone never fails one."""

from typing import Annotated

from msgspec import Meta, field

from clearfringe.analysis.tolerances.checks import Flatness, Golden, GoldenPart, Rms, Step, Valid
from clearfringe.results import CaptureError, Judgement, Measurement, Surface
from clearfringe.results.tables import Table

__all__ = ["GoldenPart", "Tolerances"]


class Tolerances(Table, frozen=True):
    checks: Annotated[tuple[Flatness | Rms | Step | Golden | Valid, ...], Meta(min_length=1, max_length=200)] = field(
        name="check"
    )

    def check(self) -> None:
        titles = [check.title for check in self.checks]
        if twice := [title for title in titles if titles.count(title) > 1]:
            raise CaptureError(f"two checks are called {twice[0]!r}. Give each its own `name`")

    def judge(self, result: Measurement | Surface) -> Judgement:
        """Each check's outcome, and the worst of their verdicts."""
        judged = [check.judge(result) for check in self.checks]
        deviations = {outcome.name: deviation for outcome, deviation in judged if deviation}
        return Judgement([outcome for outcome, _ in judged], deviations)
