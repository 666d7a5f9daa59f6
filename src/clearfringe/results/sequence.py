"""What was projected: as people describe it, block by block, and sorted by the direction that it codes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta, field

from clearfringe.results.causes import Cause
from clearfringe.results.errors import CaptureError
from clearfringe.results.tables import Finite, Pixels, Positive, Table

Direction = Literal["columns", "rows"]

MAX_GROUPS, MAX_FRINGES = 16, 5000


def check_fringes(counts: tuple[float, ...], name: str) -> None:
    if not (0 < len(counts) <= MAX_GROUPS and all(0.01 <= count <= MAX_FRINGES for count in counts)):
        raise CaptureError(
            f"The {name} need 1 to {MAX_GROUPS} frequencies of 0.01 to {MAX_FRINGES} fringes each, not {counts}."
        )


class Group(NamedTuple):
    """The frames of one frequency."""

    frames: range
    fringes: float  # across the whole pattern
    steps: Any  # as `demodulate` takes them


class Code(NamedTuple):
    """The frames of a Gray code, coarsest first."""

    frames: range
    cell: float  # the finest pattern's, as a share of the whole
    inverse: bool  # each pattern is followed by its inverse
    white_and_black: tuple[int, int] | None = None


@dataclass(frozen=True)
class Coding:
    """All that codes one direction. Phase is 0 at the middle of the projector's first pixel."""

    direction: Direction
    groups: tuple[Group, ...]
    code: Code | None = None
    pixels: int | None = None  # of the projector along this direction

    def __post_init__(self) -> None:
        if self.code and not self.groups:
            self._check_code_alone(self.code)
        else:
            check_fringes(self.fringes, self.direction)

    def _check_code_alone(self, code: Code) -> None:
        if len(code.frames) < 4 * (1 + code.inverse) or not (code.inverse or code.white_and_black):
            raise CaptureError(
                f"With no fringes, the {self.direction} need a Gray code of 4 bits or more, with either `inverse` or a "
                "white and a black frame",
                Cause.BAD_DESCRIPTION,
            )

    @classmethod
    def of_equal_groups(cls, count: int, fringes: Iterable[float], steps: Any) -> "Coding":
        """What `fringes=` is short for."""
        counts = np.ravel(np.array(fringes, float)).tolist()
        size, spare = divmod(count, len(counts) or 1)
        if spare or size < 3:
            raise CaptureError(
                f"{count} frames do not divide into {len(counts)} equal groups of at least 3, one for each frequency. "
                "Look for a missing or a stray file.",
                Cause.SEQUENCE_CONTRADICTED,
            )
        return cls("columns", tuple(Group(range(n * size, (n + 1) * size), f, steps) for n, f in enumerate(counts)))

    @property
    def fringes(self) -> tuple[float, ...]:
        return tuple(group.fringes for group in self.groups)

    @property
    def finest(self) -> int:
        return int(np.argmax(self.fringes))

    @property
    def start(self) -> float:
        """Where the light begins, as a share of the pattern."""
        return -0.5 / self.pixels if self.pixels else 0.0


class Block(Table, frozen=True, tag_field="show", tag=str.lower):
    """Frames that follow each other."""


class Fringes(Block, frozen=True):
    codes: Direction = "columns"
    fringes: Positive | tuple[Positive, ...] = ()
    period_px: Positive | tuple[Positive, ...] = ()
    steps: Annotated[int, Meta(ge=3, le=500)] | tuple[Finite, ...] = ()  # a count of equal ones, or radians
    steps_deg: tuple[Finite, ...] = ()
    offset_deg: Finite = 0

    def check(self) -> None:
        for one, other in (("fringes", "period_px"), ("steps", "steps_deg")):
            if bool(getattr(self, one)) == bool(getattr(self, other)):
                raise CaptureError(f"fringes need either `{one}` or `{other}`")

    @property
    def angles(self) -> np.ndarray:
        steps = 2 * np.pi * np.arange(self.steps) / self.steps if isinstance(self.steps, int) else self.steps
        return np.append(steps, np.radians(self.steps_deg)) + np.radians(self.offset_deg)

    @property
    def frames(self) -> int:
        return np.size(self.fringes or self.period_px) * len(self.angles)


class Gray(Block, frozen=True):
    bits: Annotated[int, Meta(ge=1, le=14)]
    codes: Direction = "columns"
    cell_px: Positive | None = None  # by default the cells fill the pattern
    inverse: bool = False
    complementary: bool = False  # one more pattern, whose edges lie in the middle of the cells

    @property
    def frames(self) -> int:
        return (self.bits + self.complementary) * (1 + self.inverse)


class Skip(Block, frozen=True):
    frames: Annotated[int, Meta(ge=1, le=500)] = 1


class White(Skip, frozen=True):
    pass


class Black(Skip, frozen=True):
    pass


class Sequence(Table, frozen=True):
    blocks: tuple[Fringes | Gray | White | Black | Skip, ...] = field(name="block")
    projector_px: tuple[Pixels, Pixels] | None = None  # width and height

    def check(self) -> None:
        if not (codings := self.codings()):
            raise CaptureError("no block shows fringes or a Gray code")
        if len({bool(coding.groups) for coding in codings}) > 1:
            raise CaptureError("either both directions have fringes, or neither has")

    @property
    def frames(self) -> int:
        return sum(block.frames for block in self.blocks)

    def placed(self) -> Iterator[tuple[Fringes | Gray | Skip, range]]:
        start = 0
        for block in self.blocks:
            yield block, range(start, start := start + block.frames)

    def codings(self) -> list[Coding]:
        """One for each coded direction, columns first."""
        coded = {block.codes for block in self.blocks if isinstance(block, Fringes | Gray)}
        return [self._coding(direction) for direction in sorted(coded)]

    def _coding(self, direction: Direction) -> Coding:
        pixels = self.projector_px and self.projector_px[direction == "rows"]
        plain = {type(block): frames[0] for block, frames in self.placed() if isinstance(block, Skip)}
        groups, codes = [], []
        for block, frames in self.placed():
            if isinstance(block, Skip) or block.codes != direction:
                continue
            if not pixels and (block.cell_px if isinstance(block, Gray) else block.period_px):
                raise CaptureError("sizes in pixels need `projector_px = [width, height]` at the top")
            if isinstance(block, Gray):
                cell = block.cell_px / pixels if block.cell_px and pixels else 0.5**block.bits
                if cell * 2**block.bits < 0.999:
                    raise CaptureError(
                        f"{block.bits} bits of Gray code in cells of `cell_px` do not span the projector"
                    )
                levels = (plain[White], plain[Black]) if {White, Black} <= plain.keys() else None
                codes.append(Code(frames, cell / (1 + block.complementary), block.inverse, levels))
            else:
                counts, size = np.ravel(block.fringes or np.divide(pixels or 0, block.period_px)), len(block.angles)
                groups += [Group(frames[n * size :][:size], float(f), block.angles) for n, f in enumerate(counts)]
        if len(codes) > 1:
            raise CaptureError(f"the {direction} have {len(codes)} Gray codes, and one is the most")
        return Coding(direction, tuple(groups), codes[0] if codes else None, pixels)
