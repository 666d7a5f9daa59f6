"""Why a pixel was dropped."""

from enum import IntFlag

import numpy as np

FLAGS = np.uint16  # the type of a map of flags


class Flag(IntFlag):
    """A measured pixel has no flag, and a dropped one has that of the first stage which dropped it.

    Beside a map of flags, use a flag's `value`. NumPy widens the whole map to 64 bits for the flag itself.
    """

    MASKED = 1
    NO_FRINGES = 2
    SATURATED = 4
    MISSING = 8
    ORDER_IN_DOUBT = 16
    NO_HEIGHT = 32
    # Each of these says why there is no height, and stands beside NO_HEIGHT.
    TURNS_UNKNOWN = 64
    SHADOW_RIM = 128
    OUT_OF_RANGE = 256
    OUTSIDE_PUPIL = 512
    UNCALIBRATED = 1024
    OFF_THE_RIG = 2048
    UNMATCHED = 4096


REASONS = {
    Flag.MASKED: "outside the mask",
    Flag.NO_FRINGES: "no fringes (shadow or background)",
    Flag.SATURATED: "saturated (glare)",
    Flag.MISSING: "too few samples",
    Flag.ORDER_IN_DOUBT: "fringe order in doubt",
    Flag.NO_HEIGHT: "no height",
    Flag.TURNS_UNKNOWN: "whole turns unknown",
    Flag.SHADOW_RIM: "a shadow's rim",
    Flag.OUT_OF_RANGE: "outside the rig's range",
    Flag.OUTSIDE_PUPIL: "outside the pupil",
    Flag.UNCALIBRATED: "no reference or calibration there",
    Flag.OFF_THE_RIG: "a point that the rig cannot have seen",
    Flag.UNMATCHED: "not found in the second camera",
}


def flags_of_mask(keep: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    flags = np.zeros(shape, FLAGS)
    return flags if keep is None else flagged(flags, ~keep, Flag.MASKED)


def flagged(flags: np.ndarray, where: np.ndarray, reason: Flag) -> np.ndarray:
    """The flags with this reason at those of the pixels `where` that had none."""
    if not where.any():
        return flags.copy()
    bits = reason | Flag.NO_HEIGHT if reason > Flag.NO_HEIGHT else reason
    return flags | (where & (flags == 0)) * FLAGS(bits)


def count_reasons(flags: np.ndarray) -> dict[Flag, int]:
    """How many pixels were dropped for each reason that occurs. A pixel counts under its highest flag."""
    present = Flag(int(np.bitwise_or.reduce(flags, axis=None)))
    this_or_higher = [np.count_nonzero(flags >= reason.value) for reason in present]
    counts = -np.diff(this_or_higher, append=0)
    return {reason: int(count) for reason, count in zip(present, counts, strict=True) if count}


def blanked(values: np.ndarray, flags: np.ndarray, blank: float = np.nan) -> np.ndarray:
    """The map with no value at its flagged pixels."""
    return np.where(flags == 0, values, values.dtype.type(blank)) if flags.any() else values
