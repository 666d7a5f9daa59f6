"""What a measurement found, corrected or assumed: data for programs, and one table of words for people."""

from dataclasses import dataclass, field
from string import Formatter
from typing import Any

from clearfringe.results.causes import Cause
from clearfringe.results.flags import REASONS, Flag
from clearfringe.results.wording import FOR_AN_INTERFEROMETER, WORDING, percent


@dataclass(frozen=True)
class Finding:
    """`str()` gives it as a sentence, with what to change at the bench. Frames count from 1, in the order used."""

    cause: Cause
    facts: dict[str, Any] = field(default_factory=dict)  # numbers, names and lists of them
    for_interferometer: bool = False  # whether the advice is for that bench

    def __str__(self) -> str:
        wording = FOR_AN_INTERFEROMETER if self.for_interferometer else WORDING
        return _Facts().format(wording[self.cause], **self.facts)


class _Facts(Formatter):
    """Knows the formats `share`, `flag` and `one|many`, and lists."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if "|" in format_spec:
            one, many = format_spec.split("|")
            return one if len(value) == 1 else many
        if isinstance(value, list | tuple):
            return ", ".join(self.format_field(entry, format_spec) for entry in value)
        if format_spec == "flag":
            return REASONS[Flag(value)]
        return percent(value) if format_spec == "share" else format(value, format_spec)
