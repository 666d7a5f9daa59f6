"""index.html: a batch's captures on one page."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from clearfringe.report.markup import render
from clearfringe.results import Outcome, Verdict
from clearfringe.results.summary import MEASURED

_LISTED = 1000  # captures of each verdict
_WORST_FIRST = (*reversed(Verdict), MEASURED)


@dataclass(frozen=True)
class Entry:
    """What the page tells of one capture."""

    name: str  # of its folder, too
    verdict: str
    run: str
    message: str = ""
    checks: Sequence[Outcome] = ()
    valid_share: float | None = None
    has_report: bool = False

    @property
    def link(self) -> str:
        return f"./{quote(os.fsencode(self.name))}/report.html"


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
        return render("index.html", title=title, table=table, counts=counts, entries=entries, most=_LISTED)
