"""A page is made to be sent on, so it names files without the folders that they lie in on the sender's machine."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from clearfringe.results import Summary
from clearfringe.results.summary import Stamp


def without_folders(summary: Summary) -> Summary:
    paths = [*summary.inputs, *(value for value in summary.settings.values() if isinstance(value, str))]
    folders = _folders_of(paths)
    settings = {
        name: folders.sub("", value) if isinstance(value, str) else value for name, value in summary.settings.items()
    }
    findings = [folders.sub("", finding) for finding in summary.findings]
    inputs = [folders.sub("", name) for name in summary.inputs]
    stamp = summary.batch and Stamp("", "")  # the page needs only that there is an index to link to
    return msgspec.structs.replace(summary, settings=settings, findings=findings, inputs=inputs, batch=stamp)


def shortened(text: str, paths: Iterable[str]) -> str:
    """The text without the folders that hold these paths."""
    return _folders_of(paths).sub("", text)


def _folders_of(paths: Iterable[str]) -> re.Pattern[str]:
    """Matches the folders of those that start at a root, the longest first. Other paths tell nothing of the machine."""
    rooted = (Path(path.removeprefix("genicam:")) for path in paths)
    folders = {f"{path.parent}{os.sep}" for path in rooted if path.root}
    return re.compile("|".join(map(re.escape, sorted(folders, key=len, reverse=True))) or "$^")
