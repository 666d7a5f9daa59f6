"""index.html: a batch's captures on one page."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from clearfringe.report.headlines import reading
from clearfringe.report.markup import render
from clearfringe.results import Outcome, Verdict
from clearfringe.results.summary import MEASURED

_LISTED = 1000  # captures of each verdict
_COLUMNS = 8  # checks that get a column and a chart
_WORST_FIRST = (*reversed(Verdict), MEASURED)


@dataclass(frozen=True)
class Entry:
    """What the page tells of one capture."""

    name: str  # of its folder, too
    verdict: str
    run: str
    remark: str = ""  # why it was refused, or what else there is to say beside its checks
    checks: Sequence[Outcome] = ()
    valid_share: float | None = None
    median_sigma_rad: float | None = None
    has_report: bool = False

    @property
    def link(self) -> str:
        return f"./{quote(os.fsencode(self.name))}/report.html"

    @property
    def missed(self) -> list[tuple[Outcome, str]]:
        """The checks that did not pass with their readings, the worst first."""
        missed = [check for check in self.checks if check.verdict != Verdict.PASS]
        return [(check, reading(check)) for check in sorted(missed, key=lambda one: _WORST_FIRST.index(one.verdict))]


class Column(NamedTuple):
    """One check across the parts. An earlier batch's check of the same name is another if its rule or limit differs."""

    name: str
    rule: str
    limit: float | None
    unit: str

    @classmethod
    def of(cls, check: Outcome) -> "Column":
        return cls(check.name, check.rule, check.limit, check.unit)

    def outcome(self, entry: Entry) -> Outcome | None:
        """The entry's, if it has a value."""
        return next((check for check in entry.checks if check.value is not None and Column.of(check) == self), None)

    def chart(self, entries: list[Entry]) -> dict[str, Any]:
        """For scripts/index.js: each part's value, uncertainty and verdict."""
        outcomes = [self.outcome(entry) for entry in entries]
        return {"limit": self.limit, "parts": [one and (one.value, one.uncertainty, one.verdict) for one in outcomes]}


class Index:
    """Takes any number of captures, and keeps only those that it will list."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._listed: dict[str, list[Entry]] = {verdict: [] for verdict in _WORST_FIRST}

    def add(self, entry: Entry) -> None:
        self._counts[entry.verdict] += 1
        if self._counts[entry.verdict] <= _LISTED:
            self._listed[entry.verdict].append(entry)

    def render(self, title: str, table: str) -> str:
        """The page, which stands beside the file `table`."""
        counts = {verdict: self._counts[verdict] for verdict in _WORST_FIRST if self._counts[verdict]}
        entries = [entry for entries in self._listed.values() for entry in entries]
        columns = _columns(entries)
        return render(
            "index.html",
            title=title,
            written=datetime.now().astimezone(),
            table=table,
            counts=counts,
            cut=len(entries) < self._counts.total(),
            most=_LISTED,
            entries=entries,
            columns=columns,
            charts=[column.chart(entries) for column in columns],
        )


def _columns(entries: list[Entry]) -> list[Column]:
    """The checks that were missed most often, and otherwise in their file's order."""
    misses: Counter[Column] = Counter()
    for entry in entries:
        for check in entry.checks:
            misses[Column.of(check)] += check.verdict != Verdict.PASS
    return [column for column, _ in misses.most_common(_COLUMNS)]
