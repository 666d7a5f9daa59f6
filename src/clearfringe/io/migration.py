"""Summaries of earlier formats, brought up to the present one."""

from typing import Any

import numpy as np

from clearfringe.results import Cause, Sign, Source
from clearfringe.results.summary import MEASURED


def upgraded(summary: dict[str, Any]) -> dict[str, Any]:
    return _from_format_1(summary) if summary["format"] == 1 else summary


def budget_name(format: int) -> str:
    """What the files of a result's error budgets are called. Format 1 has only their sums."""
    return "sigma" if format == 1 else "budget"


def _from_format_1(summary: dict[str, Any]) -> dict[str, Any]:
    """It has findings as sentences only, and a sigma whose terms are unknown."""
    budget = [{"source": Source.UNSPECIFIED, "rms": None, "correlation_px": None, "shared": False, "mapped": True}]

    def causes(sentences: list[str]) -> list[dict[str, Any]]:
        return [{"cause": Cause.NOTE, "facts": {"text": text}} for text in sentences]

    def phase(record: dict[str, Any]) -> dict[str, Any]:
        sign = Sign.of_steps(np.array(record["steps"], float), record["steps_from"])
        return record | {"sign": sign, "budget": budget}

    newer = {"verdict": MEASURED, "checks": [], "files": []} | phase(summary) | {"causes": causes(summary["findings"])}
    if "rows" in summary:
        newer["rows"] = phase(summary["rows"])
    if surface := summary.get("surface"):
        newer["surface"] = surface | {"causes": causes(surface["notes"]), "budget": budget}
    return newer
