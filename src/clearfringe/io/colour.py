"""From colour frames to one level a pixel."""

import cv2
import numpy as np

CHANNELS = ("red", "green", "blue")
MOSAICS = ("RGGB", "BGGR", "GRBG", "GBRG")

_OPPOSED = -0.25  # halfway between unrelated colours and steps of 120°


def without_false_colour(frames: np.ndarray) -> np.ndarray:
    """Grey that was saved as RGB, as grey."""
    grey = frames.ndim == 4 and all(np.array_equal(frames[..., 0], frames[..., c]) for c in (1, 2))
    return frames[..., 0].copy() if grey else frames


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


def to_grey(frames: np.ndarray, channel: str | None) -> np.ndarray:
    """The named channel of (N, H, W, 3), or else the mean of those in which the fringes are strong."""
    return mean_of_channels(frames, channels_with_fringes(frames, channel))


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
    rows, columns = (slice(None, None, 1 + side // 128) for side in channels[0].shape[1:3])
    swing = np.array([np.nan_to_num(one[:, rows, columns].astype(float)).std(axis=0).mean() for one in channels])
    return np.flatnonzero(swing >= 0.5 * swing.max())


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
