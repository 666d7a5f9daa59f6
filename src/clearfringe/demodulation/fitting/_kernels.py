"""The kernels of the sampler and of the adjustment."""

import numpy as np

from clearfringe.numerics.kernels import kernel

_RIDGE = 1 + 1e-9  # keeps a singular matrix's inverse huge but finite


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
    levels = np.full((count, points.shape[1]), np.nan)
    for n in range(count):
        for m in range(points.shape[1]):
            y, x = points[0, m] + down, points[1, m] + across
            if 0 <= y < height and 0 <= x < width and (not mask.size or mask[y, x]) and abs(frames[n, y, x]) < np.inf:
                levels[n, m] = frames[n, y, x]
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
    for n in range(count):
        for m in range(len(inside)):
            total, hits = 0.0, 0
            for y in range(points[0, m], points[0, m] + tall * inside[m]):
                for x in range(points[1, m], points[1, m] + wide):
                    level = float(frames[n, y, x])
                    total += level
                    hits += (level <= floor) | (level >= ceiling)
            means[n, m] = total / (tall * wide) if inside[m] and abs(total) < np.inf else np.nan
            clipped[n, m] = hits / (tall * wide)
    return means, clipped


@kernel
def inverse_roots(matrices: np.ndarray) -> np.ndarray:
    """For symmetric matrices (3, 3, M), the upper triangular U with U Uᵀ their inverse. LAPACK is far slower here."""
    roots = np.zeros(matrices.shape)
    for m in range(matrices.shape[2]):
        a = 1 / np.sqrt(matrices[0, 0, m] * _RIDGE + 1e-30)
        b, c = matrices[0, 1, m] * a, matrices[0, 2, m] * a
        d = 1 / np.sqrt(abs(matrices[1, 1, m] * _RIDGE - b * b) + 1e-30)
        e = (matrices[1, 2, m] - b * c) * d
        f = 1 / np.sqrt(abs(matrices[2, 2, m] * _RIDGE - c * c - e * e) + 1e-30)
        roots[0, 0, m], roots[1, 1, m], roots[2, 2, m] = a, d, f
        roots[0, 1, m], roots[1, 2, m], roots[0, 2, m] = -a * b * d, -d * e * f, a * (b * d * e - c) * f
    return roots
