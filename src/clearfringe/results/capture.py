"""Frames, with where they came from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from clearfringe.results.causes import Cause
from clearfringe.results.errors import CaptureError
from clearfringe.results.sequence import Sequence

Region = tuple[int, int, int, int]  # x, y, width, height


class View(NamedTuple):
    """Which part of the sensor a map shows."""

    sensor: tuple[int, int]  # width and height
    region: Region

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> "View":
        height, width = shape[-2:]
        return cls((width, height), (0, 0, width, height))

    @property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The sensor's x (1, W) and y (H, 1) at each pixel."""
        x, y, width, height = self.region
        return np.arange(x, x + width, dtype=np.float32)[None], np.arange(y, y + height, dtype=np.float32)[:, None]

    def window(self, region: Region) -> tuple[slice, slice]:
        """Where a rectangle of the sensor lies in the map."""
        (x, y, width, height), (left, top, wide, tall) = region, self.region
        if not (left <= x < x + width <= left + wide and top <= y < y + height <= top + tall):
            raise CaptureError(
                f"The region {tuple(region)} (x, y, width, height) is not within the {wide} x {tall} pixels "
                f"from ({left}, {top})."
            )
        return slice(y - top, y - top + height), slice(x - left, x - left + width)

    def mask(self, region: Region) -> np.ndarray:
        """True within a rectangle of the sensor."""
        inside = np.zeros(self.region[:1:-1], bool)
        inside[self.window(region)] = True
        return inside

    def window_for(self, other: "View", name: str) -> tuple[slice, slice]:
        """Where the `other` view lies in this one, which belongs to what `name` says."""
        if self.sensor != other.sensor:
            theirs, ours = ("{} x {}".format(*view.sensor) for view in (self, other))
            raise CaptureError(
                f"The {name} is for frames of {theirs} pixels, but these are {ours}.", Cause.UNLIKE_CAPTURES
            )
        try:
            return self.window(other.region)
        except CaptureError as error:
            raise CaptureError(f"The {name} does not cover these frames. {error}", Cause.UNLIKE_CAPTURES) from None

    def cut(self, image: np.ndarray, name: str) -> np.ndarray:
        """This view's part of an image that has either its size or the sensor's."""
        if image.shape[::-1] == self.region[2:]:
            return image
        return image[View.whole(image.shape).window_for(self, name)]


class LoneClipping(NamedTuple):
    """A colour that clips alone stays in the luma of lossy frames, where no level shows that it clipped."""

    rival: np.ndarray  # the frames from the other strong colours, or else from that one, whose clipping then shows
    near: np.ndarray  # (H, W), True where it may have spoilt a frame


@dataclass(frozen=True)
class Capture:
    frames: np.ndarray  # (N, H, W)
    names: list[str]  # each frame's file, with its number there if the file holds several
    view: View
    sequence: Sequence | None = None  # what was projected
    passed_over: list[str] = field(default_factory=list)  # other pictures in the folder
    orientation: int | None = None  # the tag by which viewers turn the frames, as EXIF numbers it
    read_uncut: "Callable[[], Capture] | None" = None  # where a region was cut from its files
    lone_clipping: LoneClipping | None = None

    def uncut(self) -> "Capture":
        """With all that its files show, unless these frames are no longer a cut from them."""
        if not self.read_uncut:
            return self
        whole = self.read_uncut()
        is_cut = np.array_equal(whole.frames[:, *whole.view.window_for(self.view, "file")], self.frames, equal_nan=True)
        return replace(whole, sequence=self.sequence) if is_cut else self
