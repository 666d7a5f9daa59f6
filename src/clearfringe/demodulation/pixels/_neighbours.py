"""The kernels that ask a pixel's neighbours."""

import numpy as np

from clearfringe.numerics.kernels import kernel


@kernel
def clipped_with_neighbours(frames: np.ndarray, points: np.ndarray, floor: float, ceiling: float) -> np.ndarray:
    """Which samples (N, M) lie at a rail along with over three fifths of their 3 × 3 pixels."""
    count, height, width = frames.shape
    clipped = np.zeros((count, points.shape[1]), np.bool_)
    for n in range(count):
        for m in range(points.shape[1]):
            top, left = points[0, m], points[1, m]
            if 0 <= top < height and 0 <= left < width and not floor < frames[n, top, left] < ceiling:
                votes = 0
                for y in range(max(top - 1, 0), min(top + 2, height)):
                    for x in range(max(left - 1, 0), min(left + 2, width)):
                        votes += -3 if floor < frames[n, y, x] < ceiling else 2
                clipped[n, m] = votes > 0
    return clipped


@kernel
def look_around(
    start: int,
    stop: int,
    background: np.ndarray,
    flags: np.ndarray,
    pixels: np.ndarray,
    needy: np.ndarray,
    found: np.ndarray,
) -> None:
    """Mean and variance (2, M) of the backgrounds around each pixel, on ever wider grids until there are enough."""
    height, width = background.shape
    for m in range(start, stop):
        row, column = divmod(pixels[m], width)
        count, total, squares = 0, 0.0, 0.0
        if not needy[m]:
            continue
        for spacing in (1, 2, 4, 8, 16, 32):
            for y in range(row - 2 * spacing, row + 3 * spacing, spacing):
                for x in range(column - 2 * spacing, column + 3 * spacing, spacing):
                    if 0 <= y < height and 0 <= x < width and (y != row or x != column) and not flags[y, x]:
                        level = np.float64(background[y, x])
                        if abs(level) < np.inf:
                            count, total, squares = count + 1, total + level, squares + level * level
            if count >= 8:
                found[0, m], found[1, m] = total / count, max(squares / count - (total / count) ** 2, 0.0)
                break
