"""How captures are to be read, measured and judged, as plain data that can go to another machine."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Settings:
    frames: tuple[int, int | None] | None = None  # the first and the last, counted from 1
    region: tuple[int, int, int, int] | None = None
    dataset: str | None = None
    frame_axis: str | None = None
    channel: str | None = None
    bayer: str | None = None
    steps: str | tuple[float, ...] = "auto"
    fringes: tuple[float, ...] | None = None
    sequence: Path | None = None
    exposures: int = 1
    saturation: float | None = None
    one_frame: bool = False  # whether a lone frame is measured, and not refused as a capture that was cut short
    wrapped: bool = False  # whether the input is a wrapped phase map
    turn: float | None = None  # in that map's levels
    rising_deg: float | None = None  # where the phase of each lone frame must rise, so that a series has one sign
    flip: bool = False
    mask: Path | None = None
    denoise: bool | Path = True
    device: str = "cpu"
    rig: Path | None = None
    reference: Path | None = None
    second: Path | None = None
    subtract: Path | None = None
    tolerances: Path | None = None
    report: bool = True

    def reading(self) -> dict[str, Any]:
        """The choices that `read_capture` takes."""
        first, last = self.frames or (1, None)
        names = ("region", "dataset", "frame_axis", "channel", "bayer", "saturation")
        return {name: getattr(self, name) for name in names} | {"frames": slice(first - 1 or None, last)}

    def from_anywhere(self) -> "Settings":
        """With absolute paths, for a worker that has another working folder."""
        return replace(self, **{name: path.absolute() for name, path in vars(self).items() if isinstance(path, Path)})  # type: ignore[arg-type]

    def plain(self) -> dict[str, Any]:
        return {name: str(value) if isinstance(value, Path) else value for name, value in vars(self).items()}
