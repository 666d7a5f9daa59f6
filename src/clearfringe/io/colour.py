"""From colour frames to one level a pixel."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.demodulation.pixels.ceiling import FEWEST, clipping_level
from clearfringe.numerics.kernels import side_by_side
from clearfringe.results.capture import LoneClipping

CHANNELS = ("red", "green", "blue")
MOSAICS = ("RGGB", "BGGR", "GRBG", "GBRG")

_GLANCE = 32  # rows between those that are looked at first
_OPPOSED = -0.25  # halfway between unrelated colours and steps of 120°
_LOWERED, _BLOCK = 0.9, 8  # of the ceiling, and pixels: how far compression lowers and spreads a clipped colour
_CLIPS_MORE = 2  # times the samples of another colour. A white glint clips them all about alike.


class Mix(NamedTuple):
    channels: list[int]  # of which the mean is taken
    clipping: list[int]  # those of them whose clipping clips it
    luma: bool = False  # whether the mean is weighted as compression weights it


class ColourFrame(NamedTuple):
    """A frame that knows where each colour clipped, which no level shows once colours or neighbours are mixed."""

    pixels: np.ndarray  # (H, W, 3)
    clipped: np.ndarray | None = None  # likewise, where a clipped sample has contributed
    ceiling: float = -np.inf  # the camera's if it was stated, or else the highest level of the uncut frame
    counts: tuple[int, ...] = (0, 0, 0)  # of each colour's clipped pixels in the uncut frame
    interpolated: bool = False

    @classmethod
    def of(
        cls, frame: np.ndarray, window: tuple[slice, slice], bayer: str | None, saturation: float | None
    ) -> "ColourFrame":
        """A `window` of an RGB frame or a raw mosaic. All of the frame tells the level at which it clips."""
        ceiling = float(np.fmax.reduce(frame, axis=None)) if saturation is None else saturation
        level = clipping_level(frame, ceiling) if saturation is None else saturation
        pixels = np.ascontiguousarray((demosaic(frame[None], bayer)[0] if bayer else frame)[window])
        if level is None:
            return cls(pixels, ceiling=ceiling)
        clipped = demosaic(frame[None] >= level, bayer)[0] > 0 if bayer else frame >= level
        counts = tuple(int(np.count_nonzero(clipped[..., channel])) for channel in range(3))
        return cls(pixels, clipped[window], ceiling, counts, bool(bayer))

    def grey(self, mix: Mix, ceiling: float) -> np.ndarray:
        """The mean of the colours, but at the capture's `ceiling` where one is clipped, as a grey camera would be.

        A frame whose levels pile up below another frame's is merely even, like a black one.
        """
        levels = _luma(self.pixels) if mix.luma else mean_of_channels(self.pixels, mix.channels)
        if self.clipped is None or self.ceiling < ceiling or not (self.interpolated or len(mix.channels) > 1):
            return levels
        clipped = np.logical_or.reduce([self.clipped[..., channel] for channel in mix.clipping])
        return np.where(clipped, np.float32(ceiling), levels)


def without_false_colour(frames: np.ndarray) -> np.ndarray:
    """Grey that was saved as RGB, as grey."""
    grey = frames.ndim == 4 and _is_grey(frames[:, ::_GLANCE]) and _is_grey(frames)
    return frames[..., 0].copy() if grey else frames


def _is_grey(pixels: np.ndarray) -> bool:
    return all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in (1, 2))


def demosaic(frames: np.ndarray, pattern: str) -> np.ndarray:
    """Raw Bayer frames (N, H, W) as RGB, by bilinear interpolation. `pattern` names the top left 2 × 2 cell."""
    tent = np.array([1, 2, 1], np.float32)
    colours = np.empty((*frames.shape, 3), np.float32)
    y, x = np.ogrid[: frames.shape[1], : frames.shape[2]]
    for channel, letter in enumerate("RGB"):
        sites = np.array([colour == letter for colour in pattern], np.float32).reshape(2, 2)[y % 2, x % 2]
        weight = cv2.sepFilter2D(sites, -1, tent, tent)
        for frame, colour in zip(frames.astype(np.float32), colours, strict=True):
            colour[..., channel] = np.where(sites, frame, cv2.sepFilter2D(frame * sites, -1, tent, tent) / weight)
    return colours


def to_grey(frames: Sequence[ColourFrame], mix: Mix) -> np.ndarray:
    """A stack (N, H, W) of this mix of their colours."""
    first, ceiling = frames[0].pixels, max(frame.ceiling for frame in frames)
    levels = np.empty((len(frames), *first.shape[:2]), np.float32 if len(mix.channels) > 1 else first.dtype)

    def fill(number: int) -> None:
        levels[number] = frames[number].grey(mix, ceiling)

    side_by_side(*(partial(fill, number) for number in range(len(frames))))
    return levels


def lone_clipping(frames: Sequence[ColourFrame], mix: Mix) -> LoneClipping | None:
    """If the mix holds a colour whose clipping does not count."""
    lone = [channel for channel in mix.channels if channel not in mix.clipping]
    if not lone:
        return None
    highest = np.fmax.reduce([frame.pixels[..., channel] for frame in frames for channel in lone])
    clipped = highest >= _LOWERED * max(frame.ceiling for frame in frames)
    near = cv2.dilate(clipped.view(np.uint8), np.ones((_BLOCK + 1,) * 2, np.uint8)).view(bool)
    return LoneClipping(to_grey(frames, best_mix(frames, None, lossy=False)), near)


def best_mix(frames: Sequence[ColourFrame], named: str | None, lossy: bool) -> Mix:
    """The channels in which the fringes are strong, without any that clips far more than another of them.

    That one is left out of the whole view, where a change of colours would make edges in the brightness and the noise.

    `lossy` compression keeps the luma far better than any one colour, so that is taken. Where a colour clips alone, the
    luma lies far below the ceiling, which a fit would bend to reach. So it does not count as clipped there.
    """
    if named:
        return Mix([CHANNELS.index(named)], [CHANNELS.index(named)])
    ceiling, every = max(frame.ceiling for frame in frames), [0, 1, 2]
    clipped = np.sum([frame.counts for frame in frames if not frame.ceiling < ceiling], axis=0)

    def least_clipped(among: list[int]) -> list[int]:
        return [n for n in among if clipped[n] <= _CLIPS_MORE * clipped[among].min() + FEWEST * len(frames)]

    if lossy:
        return Mix(every, least_clipped(every), luma=True)
    sample = np.concatenate([_sparse(frame.pixels[None]) for frame in frames])
    kept = least_clipped(swinging([sample[..., n] for n in every]).tolist())
    return Mix(kept, kept)


def _luma(pixels: np.ndarray) -> np.ndarray:
    """0.299 red + 0.587 green + 0.114 blue, as JPEG stores it. Video's weights may differ a little."""
    return cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)


def mean_of_channels(pixels: np.ndarray, channels: list[int]) -> np.ndarray:
    if len(channels) == 1:
        return pixels[..., channels[0]]
    total = pixels[..., channels[0]].astype(np.float32)
    for channel in channels[1:]:  # many times quicker than a mean along so short an axis
        total += pixels[..., channel]
    return total / np.float32(len(channels))


def swinging(channels: list[np.ndarray]) -> np.ndarray:
    """Which of these stacks (N, H, W) change from frame to frame at least half as much as the strongest."""
    swing = np.array([np.nan_to_num(_sparse(one).astype(float)).std(axis=0).mean() for one in channels])
    return np.flatnonzero(swing >= 0.5 * swing.max())


def _sparse(frames: np.ndarray) -> np.ndarray:
    """At most 128 pixels a side."""
    return frames[:, *(slice(None, None, -(-side // 128)) for side in frames.shape[1:3])]


def holds_steps(picture: np.ndarray) -> bool:
    """Whether this picture (H, W, 3) has a phase step in each colour.

    The slopes of two colours correlate as the cosine of the step between them, which is -0.5 or less for some pair of
    three steps. In any ordinary picture the colours rise and fall together.
    """
    smooth = cv2.blur(np.nan_to_num(picture.astype(np.float32)), (3, 3))
    slopes = np.concatenate(
        [(smooth[3::4] - smooth[:-3:4]).reshape(-1, 3), (smooth[:, 3::4] - smooth[:, :-3:4]).reshape(-1, 3)]
    )
    products = slopes.T @ slopes
    return bool(products.min() < _OPPOSED * products.max())
