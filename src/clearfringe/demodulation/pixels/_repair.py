"""The kernels of repair: finding the pixels that need it, and asking their neighbours."""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.numerics.kernels import kernel


@kernel
def mark_suspects(
    top: int, bottom: int, maps: Maps, flags: np.ndarray, limit: f32, unlit: f32, marks: np.ndarray
) -> None:
    """Mark the unflagged pixels whose misfit is not below `limit`, nor their crest below `unlit`. NaN is neither."""
    for y in range(top, bottom):
        misfit, background, modulation = maps.misfit[y], maps.background[y], maps.modulation[y]
        dropped, row = flags[y], marks[y]
        misfits = False
        for x in range(len(row)):
            row[x] = not misfit[x] < limit
            misfits |= row[x]
        for x in range(len(row) if misfits else 0):
            row[x] = ~((misfit[x] < limit) | (background[x] + modulation[x] < unlit) | (dropped[x] > 0))


@kernel
def clipped_with_neighbours(
    frames: np.ndarray, points: np.ndarray, floor: float, ceiling: float, shares: tuple[float, float]
) -> np.ndarray:
    """Which samples (N, M) lie at a rail along with over that rail's share of their 3 × 3 pixels."""
    count, height, width = frames.shape
    clipped = np.zeros((count, points.shape[1]), np.bool_)
    for n in range(count):
        for m in range(points.shape[1]):
            top, left = points[0, m], points[1, m]
            if 0 <= top < height and 0 <= left < width and not floor < frames[n, top, left] < ceiling:
                votes, share = 0.0, shares[int(frames[n, top, left] >= ceiling)]
                for y in range(max(top - 1, 0), min(top + 2, height)):
                    for x in range(max(left - 1, 0), min(left + 2, width)):
                        votes += -share if floor < frames[n, y, x] < ceiling else 1 - share
                clipped[n, m] = votes > 0
    return clipped


@kernel
def look_around(
    start: int,
    stop: int,
    background: np.ndarray,
    modulation: np.ndarray,
    flags: np.ndarray,
    pixels: np.ndarray,
    needy: np.ndarray,
    found: np.ndarray,
) -> None:
    """Mean and variance of the backgrounds, then the contrasts, around each pixel, on wider grids until enough."""
    height, width = background.shape
    for m in range(start, stop):
        row, column = divmod(pixels[m], width)
        count, levels, level_squares, contrasts, contrast_squares = 0, 0.0, 0.0, 0.0, 0.0
        if not needy[m]:
            continue
        for spacing in (1, 2, 4, 8, 16, 32):
            for y in range(row - 2 * spacing, row + 3 * spacing, spacing):
                for x in range(column - 2 * spacing, column + 3 * spacing, spacing):
                    if 0 <= y < height and 0 <= x < width and (y != row or x != column) and not flags[y, x]:
                        level = np.float64(background[y, x])
                        if abs(level) < np.inf:
                            contrast = modulation[y, x] / max(level, modulation[y, x] / 2, 1e-30)
                            count, levels, level_squares = count + 1, levels + level, level_squares + level**2
                            contrasts, contrast_squares = contrasts + contrast, contrast_squares + contrast**2
            if count >= 8:
                found[0, m], found[1, m] = levels / count, max(level_squares / count - (levels / count) ** 2, 0.0)
                found[2, m] = contrasts / count
                found[3, m] = max(contrast_squares / count - (contrasts / count) ** 2, 0.0)
                break
