"""From colour frames to one level a pixel."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from clearfringe.numerics.kernels import side_by_side

CHANNELS = ("red", "green", "blue")
MOSAICS = ("RGGB", "BGGR", "GRBG", "GBRG")

_GLANCE = 32  # rows between those that are looked at first
_OPPOSED = -0.25  # halfway between unrelated colours and steps of 120°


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


def to_grey(parts: Sequence[np.ndarray], channel: str | None) -> np.ndarray:
    """Stacks (N, H, W, 3) as one: their named channel, or else the mean of those in which the fringes are strong."""
    channels = channels_with_fringes(np.concatenate([_sparse(part) for part in parts]), channel)
    frames = [frame for part in parts for frame in part]
    levels = np.empty((len(frames), *frames[0].shape[:2]), np.float32 if len(channels) > 1 else frames[0].dtype)

    def fill(number: int) -> None:
        levels[number] = mean_of_channels(frames[number], channels)

    side_by_side(*(partial(fill, number) for number in range(len(frames))))
    return levels


def channels_with_fringes(frames: np.ndarray, named: str | None) -> list[int]:
    return [CHANNELS.index(named)] if named else swinging([frames[..., n] for n in range(3)]).tolist()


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


def holds_steps(frames: np.ndarray) -> bool:
    """Whether this is a single colour picture with a phase step in each colour.

    The slopes of two colours correlate as the cosine of the step between them, which is -0.5 or less for some pair of
    three steps. In any ordinary picture the colours rise and fall together.
    """
    if frames.ndim != 4 or len(frames) != 1:
        return False
    smooth = cv2.blur(np.nan_to_num(frames[0].astype(np.float32)), (3, 3))
    slopes = np.concatenate(
        [(smooth[3::4] - smooth[:-3:4]).reshape(-1, 3), (smooth[:, 3::4] - smooth[:, :-3:4]).reshape(-1, 3)]
    )
    products = slopes.T @ slopes
    return bool(products.min() < _OPPOSED * products.max())
