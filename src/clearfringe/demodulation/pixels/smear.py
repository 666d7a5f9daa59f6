"""Clipping that a blur, binning or a resize has mixed into the samples around it.

Such a sample lies below the ceiling, but lacks the light that its clipped part lost. How much is only roughly known, so
the pixels are solved with and without a generous guess at it, and the difference counts as their error.
"""

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.demodulation.pixels.rails import clipping_limits
from clearfringe.demodulation.pixels.solver import PixelSolver
from clearfringe.numerics.cells import blur
from clearfringe.numerics.ranks import median

_GHOST = 0.5  # of the usual swing. Glare brightens the fringes, and what reaches the top with less is stray light
_PASSING = 0.03  # of the modulation, which is more than rounding and a quiet camera's noise
_BY_CHANCE = 3  # times a sample's noise, by which a fitted crest may pass it though only that noise clips
_SAMPLES, _CLIPPED_SAMPLES = 60_000, 1500  # that are looked at
_AT_THE_TOP = 1 - 0.5 / 255  # of the clipped level, as rounding to 8 bits would have it
_STEEP = 1 / 16  # of that level, by which a flank must fall within three pixels for noise not to shape it
_GRAZING = 0.2  # of a flank's slope
_FEWEST_GRAZING, _SHARP, _MOST_GRAZING = 1 / 6, 1 / 4, 1 / 3  # share of the flanks that graze a sharp ceiling
_NARROWEST_PX, _WIDEST_PX = 0.55, 1.8  # binning, at which half of the flanks graze, and a blur at which all do
_MOSAIC_PX = 0.9  # demosaicing reaches two pixels
_FLATTENED = 0.95  # of the ceiling: a blur lowers a small glint that was clipped
_REACH = 4  # widths
_SPREAD = 2.0  # standard deviations of the levels nearby, to which those in one sample reach either way
_GENEROUS = 2.4  # for clipping has flattened that spread too
_WAYS = np.array([[0, 0, 1, -1], [1, -1, 0, 0]])


def in_glare(solver: PixelSolver, suspects: np.ndarray, maps: Maps, swing: float, noise: float) -> np.ndarray:
    """A sample of these flat indices whose fringes pass the ceiling. A crest that only touches it grazes it too."""
    suspects = suspects[:: 1 + len(suspects) * len(solver.frames) // _SAMPLES]
    background, modulation = maps.background.ravel()[suspects], maps.modulation.ravel()[suspects]
    limits = clipping_limits(solver.bench, solver.rails)
    passes = background + limits.crest * modulation > limits.most_light + np.maximum(
        _PASSING * modulation, _BY_CHANCE * noise
    )
    return suspects[passes & (modulation > _GHOST * swing)]


def smear_width(frames: np.ndarray, pixels: np.ndarray, ceiling: float) -> float:
    """How many pixels wide clipping was smeared, or 0, from the flanks that fall away from it at these flat indices.

    A flank meets a sharp ceiling at its full slope, so its first sample lies anywhere within one slope below it. A
    smeared flank grazes the ceiling, with a first sample close under it. A mean of colours jumps there, since it is
    read as clipped once one of them is, and a camera's colours are interpolated from their neighbours.
    """
    levels = frames.reshape(len(frames), -1).take(pixels, axis=1)
    clipped = levels[levels >= _AT_THE_TOP * ceiling]
    if not clipped.size or not 0 < (top := _AT_THE_TOP * median(clipped)) < np.inf:
        return 0.0
    gaps = top - _flanks(frames, pixels, levels >= top, top)
    slopes = np.diff(gaps, axis=0)
    falling = (slopes > 0).all(axis=0) & (gaps[-1] > _STEEP * top)
    count, grazing = int(falling.sum()), int(np.sum(falling & (gaps[0] < _GRAZING * slopes.max(axis=0))))
    if _beyond_chance(grazing, count, _MOST_GRAZING):
        return max(_WIDEST_PX * (grazing / count - _SHARP) / (1 - _SHARP), _NARROWEST_PX)
    return _MOSAIC_PX if _beyond_chance(count - grazing, count, 1 - _FEWEST_GRAZING) else 0.0


def _beyond_chance(hits: int, count: int, share: float) -> bool:
    """Whether these are more than that `share`, by two standard errors. A false alarm only widens sigma at the rim."""
    return bool(hits - 0.5 > share * count + 2 * np.sqrt(share * (1 - share) * count))


def _flanks(frames: np.ndarray, pixels: np.ndarray, clipped: np.ndarray, top: float) -> np.ndarray:
    """The next three levels (3, F) in each direction in which they leave the `top`, from the `clipped` ones (N, M)."""
    places = np.flatnonzero(clipped)
    frame, pixel = np.divmod(places[:: 1 + len(places) // _CLIPPED_SAMPLES], len(pixels))
    y, x = np.divmod(pixels[pixel], frames.shape[2])

    def levels(start: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
        rows, columns = (y[start] + down).clip(0, frames.shape[1] - 1), (x[start] + across).clip(0, frames.shape[2] - 1)
        return frames[frame[start], rows, columns]

    way, start = np.nonzero(levels(np.arange(len(y)), *_WAYS[:, :, None]) < top)
    return levels(start, *(_WAYS[:, None, way] * np.arange(1, 4)[:, None])).astype(f32)


def unsmeared(frames: np.ndarray, ceiling: float, width: float) -> np.ndarray:
    """The frames with the light given back that samples near clipped ones may have lost, up to the ceiling.

    Levels that are spread evenly by ±h about one that lies g below the ceiling exceed it by `(h - g)² / 4h` on average.
    """
    square = np.ones((2 * int(_REACH * width + 1) + 1,) * 2, np.uint8)
    near = cv2.dilate((np.fmax.reduce(frames) >= _FLATTENED * ceiling).view(np.uint8), square)
    left, top, wide, tall = cv2.boundingRect(near)
    window, restored = (slice(top, top + tall), slice(left, left + wide)), frames.copy()
    rows, columns = np.nonzero(near[window])
    is_integer = np.issubdtype(frames.dtype, np.integer)
    rail = np.ceil(ceiling) if is_integer else np.nextafter(f32(ceiling), f32(np.inf))
    for frame in restored[:, *window]:
        gaps = np.fmax(np.subtract(1, frame / f32(ceiling), dtype=f32), 0).clip(max=2)  # finite, whatever is missing
        gap, mean, power = (plane[rows, columns] for plane in (gaps, blur(gaps, width), blur(gaps**2, width)))
        spread = _SPREAD * np.sqrt(np.maximum(power - mean**2, 0))
        doubtful = (gap > 0) & (gap < spread)
        lost = _GENEROUS * ceiling * (spread - gap)[doubtful] ** 2 / (4 * spread[doubtful])
        at = rows[doubtful], columns[doubtful]
        frame[at] = np.minimum(frame[at] + (np.rint(lost) if is_integer else lost), rail)
    return restored
