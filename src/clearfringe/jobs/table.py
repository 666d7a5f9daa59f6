"""A batch's table and index page, written row by row."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clearfringe.io.folder import SIGNATURE, drafting, write_whole
from clearfringe.io.many import TABLE_NAME
from clearfringe.report.headlines import reading
from clearfringe.report.index import Entry, Index
from clearfringe.report.privacy import shortened
from clearfringe.results import Cause, Summary, Verdict

Row = dict[str, Any]

FILES = (TABLE_NAME, "index.html")

_COLUMNS = ("capture", "verdict", "run", "valid_share", "median_sigma_rad", "rms_mm", "trimmed_pv_mm", "sigma_mm")
_OF_A_CHECK = ("verdict", "value", "uncertainty", "unit", "limit")
_FORMULA = ("=", "+", "-", "@")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # with those that reverse the text


def row_of(name: str, summary: Summary, run: str) -> Row:
    assert summary.batch
    row: Row = {"capture": name, "verdict": str(summary.verdict), "run": run, "source": summary.batch.source}
    row |= {"valid_share": summary.valid_share, "median_sigma_rad": summary.median_sigma}
    if surface := summary.surface:
        row |= {"rms_mm": surface.rms_mm, "trimmed_pv_mm": surface.trimmed_pv_mm, "sigma_mm": surface.sigma_mm}
    row |= {f"{check.name}: {key}": getattr(check, key) for check in summary.checks for key in _OF_A_CHECK}
    missed = [f"{check.name}: {reading(check)}" for check in summary.checks if check.verdict != Verdict.PASS]
    return row | {"message": "; ".join(missed), "checks": summary.checks, "has_report": "report.html" in summary.files}


def earlier_row(name: str, summary: Summary, alike: bool) -> Row:
    """Unless it was made `alike`, its checks may have no columns, or mean something else under the same names."""
    row = row_of(name, summary, "earlier batch")
    if not alike:
        readings = "; ".join(f"{check.name}: {reading(check)}" for check in summary.checks)
        row["remark"] = "Made with other settings or tolerances."
        row["message"] = f"{row['remark']} {readings}".strip()
    return row


def failed_row(name: str, source: str, message: str, cause: Cause | None) -> Row:
    row = {"capture": name, "verdict": str(Verdict.UNMEASURED), "run": "failed", "source": source}
    return row | {"message": message, "remark": message, "cause": cause}


def write_table(out: Path, rows: Iterable[Row], checks: Iterable[str]) -> None:
    """Both files take their places only once the last row is in."""
    columns = [*_COLUMNS, *(f"{name}: {key}" for name in checks for key in _OF_A_CHECK), "message", "source", "cause"]
    index = Index()
    with drafting(out / FILES[0]) as draft:
        # The byte order mark tells Excel the encoding.
        with draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(map(_as_text, [f"capture ({SIGNATURE})", *columns[1:]]))
            for row in rows:
                writer.writerow(_as_text(row.get(column)) for column in columns)
                index.add(_entry(row, out))
        write_whole(out / FILES[1], f"<!-- {SIGNATURE} -->\n{index.render(out.absolute().name, FILES[0])}".encode())


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, also after a semicolon where that separates cells."""
    if not isinstance(cell, str):
        return f"{cell:.6g}" if isinstance(cell, float) else cell
    line = " ".join(cell.replace("\t", " ").splitlines())
    plain = _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], line)
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA) else part for part in plain.split(";"))


def _entry(row: Row, out: Path) -> Entry:
    told = {name: row[name] for name in ("checks", "valid_share", "median_sigma_rad", "has_report") if name in row}
    remark = shortened(row.get("remark", ""), [row["source"], str(out.absolute())])
    return Entry(row["capture"], row["verdict"], row["run"], remark=remark, **told)
