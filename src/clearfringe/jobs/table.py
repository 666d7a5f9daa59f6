"""A batch's table and index page, written row by row."""

import csv
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from clearfringe.io.folder import SIGNATURE, drafting, write_whole
from clearfringe.report.headlines import reading
from clearfringe.report.markup import document, element, table
from clearfringe.results import Summary, Verdict
from clearfringe.results.wording import percent

Row = dict[str, Any]

FILES = ("results.csv", "index.html")

_COLUMNS = ("capture", "verdict", "run", "valid_share", "median_sigma_rad", "rms_mm", "trimmed_pv_mm", "sigma_mm")
_OF_A_CHECK = ("verdict", "value", "uncertainty", "unit")
_LISTED = 1000  # rows of each verdict on the page


def row_of(name: str, summary: Summary, run: str) -> Row:
    assert summary.batch
    row: Row = {"capture": name, "verdict": str(summary.verdict), "run": run, "source": summary.batch.source}
    row |= {"valid_share": summary.valid_share, "median_sigma_rad": summary.median_sigma}
    if surface := summary.surface:
        row |= {"rms_mm": surface.rms_mm, "trimmed_pv_mm": surface.trimmed_pv_mm, "sigma_mm": surface.sigma_mm}
    row |= {f"{check.name}: {key}": getattr(check, key) for check in summary.checks for key in _OF_A_CHECK}
    missed = [f"{check.name}: {reading(check)}" for check in summary.checks if check.verdict != Verdict.PASS]
    return row | {"message": "; ".join(missed), "page": "report.html" in summary.files}


def failed_row(name: str, source: str, cause: str) -> Row:
    return {"capture": name, "verdict": str(Verdict.UNMEASURED), "run": "failed", "source": source, "message": cause}


def write_table(out: Path, rows: Iterable[Row], checks: Iterable[str]) -> None:
    """Both files take their places only once the last row is in."""
    columns = [*_COLUMNS, *(f"{name}: {key}" for name in checks for key in _OF_A_CHECK), "message", "source"]
    counts: Counter[str] = Counter()
    listed: dict[str, list[Row]] = {verdict: [] for verdict in (*reversed(Verdict), "measured")}
    with drafting(out / FILES[0]) as draft:
        # The byte order mark tells Excel the encoding.
        with draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(map(_as_text, [f"capture ({SIGNATURE})", *columns[1:]]))
            for row in rows:
                writer.writerow(_as_text(row.get(column)) for column in columns)
                counts[row["verdict"]] += 1
                listed[row["verdict"]] += [row] * (counts[row["verdict"]] <= _LISTED)
        write_whole(out / FILES[1], f"<!-- {SIGNATURE} -->\n{_page(out.absolute().name, counts, listed)}".encode())


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, also after a semicolon where that separates cells."""
    if not isinstance(cell, str):
        return f"{cell:.6g}" if isinstance(cell, float) else cell
    parts = " ".join(cell.replace("\t", " ").splitlines()).split(";")
    return ";".join("'" * part.lstrip(' "').startswith(("=", "+", "-", "@")) + part for part in parts)


def _page(title: str, counts: Counter[str], listed: dict[str, list[Row]]) -> str:
    def cells(row: Row) -> list[Any]:
        link = f"./{quote(os.fsencode(row['capture']))}/report.html"
        name = element("a", row["capture"], href=link) if row.get("page") else row["capture"]
        figures = (
            (percent(row["valid_share"]), f"{row['median_sigma_rad']:.2g} rad") if "valid_share" in row else ("", "")
        )
        return [name, element("span", row["verdict"], verdict=row["verdict"]), *figures, row["run"], row["message"]]

    totals = [(element("span", verdict, verdict=verdict), counts[verdict]) for verdict in listed if counts[verdict]]
    rows = [cells(row) for rows in listed.values() for row in rows]
    return document(
        title,
        "index.html",
        counts=table(totals),
        cut=f"The worst come first, and at most {_LISTED:,} of each verdict. {FILES[0]} has every capture and figure.",
        rows=table(rows, ("Capture", "Verdict", "Measured", "Median sigma", "Run", "Cause")),
    )
