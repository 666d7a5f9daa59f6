"""Numbers with no more digits than are held, and never with an exponent."""

import math

_MOST_DIGITS = 6  # that a float32 map holds


def significant(value: float, digits: int) -> str:
    return _to_decimals(value, _decimals(value, digits))


def held(value: float, uncertainty: float | None) -> str:
    """Down to the second digit of its uncertainty, or to four digits where that is unknown."""
    if not uncertainty:
        return significant(value, 4)
    finest = _decimals(value, _MOST_DIGITS) if value else math.inf
    return _to_decimals(value, int(min(_decimals(uncertainty, 2), finest)))


def _decimals(value: float, digits: int) -> int:
    """The place of the last of these digits: 1 for tenths, -1 for tens."""
    if not value or not math.isfinite(value):
        return 0
    return digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2])


def _to_decimals(value: float, decimals: int) -> str:
    return f"{round(value, decimals):z.{max(decimals, 0)}f}"
