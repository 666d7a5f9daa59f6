"""The captures that could not be measured. They have no result to stand for them in a later batch's table."""

import json
from pathlib import Path

from clearfringe.io.folder import write_whole
from clearfringe.jobs.table import Row

_FOLDER = ".clearfringe-failed"


def remember(out: Path, row: Row) -> None:
    """Keep a failure until its capture is measured."""
    file = out / _FOLDER / row["capture"]
    if row["run"] == "failed":
        write_whole(file, json.dumps(row).encode())
    else:
        file.unlink(missing_ok=True)


def failure(out: Path, name: str) -> Row | None:
    file = out / _FOLDER / name
    return json.loads(file.read_bytes()) if file.is_file() else None


def failed_names(out: Path) -> set[str]:
    return {file.name for file in (out / _FOLDER).glob("[!.]*")}
