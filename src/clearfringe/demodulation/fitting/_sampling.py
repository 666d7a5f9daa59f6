"""The kernels of the sampler."""

import numpy as np

from clearfringe.numerics.kernels import kernel


@kernel
def centred(levels: np.ndarray) -> np.ndarray:
    """Each pixel's levels (N, M) less their mean, with zero for those that are missing."""
    count, pixels = levels.shape
    total, known, result = np.zeros(pixels), np.zeros(pixels), np.empty((count, pixels))
    for n in range(count):
        for m in range(pixels):
            total[m] += levels[n, m] if levels[n, m] == levels[n, m] else 0.0
            known[m] += levels[n, m] == levels[n, m]
    for n in range(count):
        for m in range(pixels):
            result[n, m] = levels[n, m] - total[m] / known[m] if levels[n, m] == levels[n, m] else 0.0
    return result


@kernel
def levels_at(frames: np.ndarray, mask: np.ndarray, points: np.ndarray, down: int, across: int) -> np.ndarray:
    """Levels (N, M) at these points (2, M) displaced. They are NaN if infinite, or off the image or the mask."""
    count, height, width = frames.shape
    levels, planes = np.empty((count, points.shape[1])), frames.reshape(count, -1)
    places, blanks = np.empty(points.shape[1], np.uint64), np.empty(points.shape[1])
    for m in range(len(places)):
        y, x = points[0, m] + down, points[1, m] + across
        inside = 0 <= y < height and 0 <= x < width and (not mask.size or mask[y, x])
        places[m], blanks[m] = (y * width + x, 0.0) if inside else (0, np.nan)
    for n in range(count):  # with no branch, so that many reads from far apart are under way at once
        plane, row = planes[n], levels[n]
        for m in range(len(places)):
            level = np.float64(plane[places[m]])
            row[m] = level + blanks[m] if abs(level) < np.inf else np.nan
    return levels


@kernel
def bin_means(
    frames: np.ndarray, mask: np.ndarray, points: np.ndarray, tall: int, wide: int, floor: float, ceiling: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mean level and share of clipped samples in the bin below and right of each point."""
    count, height, width = frames.shape
    means, clipped = np.empty((count, points.shape[1])), np.zeros((count, points.shape[1]))
    inside = np.empty(points.shape[1], np.bool_)
    for m in range(len(inside)):
        top, left = points[0, m], points[1, m]
        inside[m] = 0 <= top <= height - tall and 0 <= left <= width - wide
        for y in range(top, top + tall if inside[m] and mask.size else top):
            for x in range(left, left + wide):
                inside[m] &= mask[y, x]
    offsets = np.array([y * width + x for y in range(tall) for x in range(wide)])
    for n in range(count):
        plane = frames[n].ravel()
        for m in range(len(inside)):
            total, hits, corner = 0.0, 0, points[0, m] * width + points[1, m]
            for k in range(len(offsets) * inside[m]):
                level = np.float64(plane[np.uint64(corner + offsets[k])])
                total += level
                hits += int((level <= floor) | (level >= ceiling))
            means[n, m] = total / (tall * wide) if inside[m] and abs(total) < np.inf else np.nan
            clipped[n, m] = hits / (tall * wide)
    return means, clipped
