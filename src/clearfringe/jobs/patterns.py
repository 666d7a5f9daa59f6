"""A sequence made to order, and its images."""

import math
from pathlib import Path

from clearfringe.io.descriptions import explaining
from clearfringe.io.patterns import write_patterns
from clearfringe.numerics.arrays import check_size
from clearfringe.results import CaptureError, Sequence
from clearfringe.results.sequence import Direction, Fringes, Gray
from clearfringe.simulation import draw_patterns

_SHORTEST_PERIOD_PX = 4


def plan_patterns(
    projector_px: tuple[int, int], fringes: tuple[float, ...], steps: int, codes: str, gray: str | None
) -> Sequence:
    """`codes` is "columns", "rows" or "both", and `gray` is "plain", "inverse" or "complementary"."""
    directions: tuple[Direction, ...] = ("columns", "rows")
    with explaining("These patterns"):
        blocks: list[Fringes | Gray] = []
        for direction, pixels in zip(directions, projector_px, strict=True):
            if codes in (direction, "both"):
                blocks += _blocks(direction, pixels, fringes, steps, gray)
        sequence = Sequence(tuple(blocks), projector_px)
    check_size(sequence.frames, projector_px[::-1], "These patterns")
    return sequence


def make_patterns(out: Path, sequence: Sequence) -> None:
    write_patterns(out, sequence, draw_patterns(sequence))


def _blocks(
    direction: Direction, pixels: int, fringes: tuple[float, ...], steps: int, gray: str | None
) -> list[Fringes | Gray]:
    most, coarsest = pixels // _SHORTEST_PERIOD_PX, min(fringes)
    if coarsest <= 0 or max(fringes) > most:
        raise CaptureError(f"{pixels} {direction} can show up to {most} fringes, and more than 0")
    blocks: list[Fringes | Gray] = [Fringes(direction, fringes, steps=steps)]
    if gray:  # one cell for each of the coarsest fringes
        bits = max(1, math.ceil(math.log2(coarsest)))
        blocks.append(Gray(bits, direction, pixels / coarsest, gray == "inverse", gray == "complementary"))
    return blocks
