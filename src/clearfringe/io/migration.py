"""Summaries of earlier formats, brought up to the present one."""

import re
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
    shared = summary["model"] is not None  # what a denoiser takes from the surface, it takes from every repeat
    budget = [{"source": Source.UNSPECIFIED, "rms": None, "correlation_px": None, "shared": shared, "mapped": True}]

    def causes(sentences: list[str]) -> list[dict[str, Any]]:
        return [{"cause": Cause.NOTE, "facts": {"text": text}} for text in sentences]

    def phase(record: dict[str, Any]) -> dict[str, Any]:
        sign = Sign.of_steps(np.array(record["steps"], float), record["steps_from"])
        return record | {"sign": sign, "budget": budget}

    newer = {"verdict": MEASURED, "checks": [], "files": []} | phase(summary) | {"causes": causes(summary["findings"])}
    if "rows" in summary:
        newer["rows"] = phase(summary["rows"])
    if surface := summary.get("surface"):
        newer["surface"] = surface | {"causes": list(map(_surface_finding, surface["notes"])), "budget": budget}
    return newer


def _surface_finding(note: str) -> dict[str, Any]:
    """Checks and averages depend on what was taken out of the heights, so those notes become data."""
    if removed := re.fullmatch(r"Removed from the heights: (.*)\.", note):
        return {"cause": Cause.TERMS_REMOVED, "facts": {"terms": removed[1].split(", ")}}
    if null := re.fullmatch(r"The heights are departures from a conic of (.*) and radius (.*) mm\.", note):
        return {"cause": Cause.NULLED, "facts": {"conic": float(null[1]), "radius_mm": float(null[2])}}
    if sign := re.fullmatch(r"The heights' sign makes (.*) (\w+), as stated\.", note):
        return {"cause": Cause.SIGN_STATED, "facts": {"term": sign[1], "sign": sign[2]}}
    if note == "A stored system error was subtracted.":
        return {"cause": Cause.ERROR_SUBTRACTED}
    return {"cause": Cause.NOTE, "facts": {"text": note}}
