"""A surface as triangles, and on a regular grid."""

from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.numerics.kernels import kernel
from clearfringe.results import Surface, View

_STEEPEST = 8.0  # rise over run, past which two neighbours lie on different sides of a cliff


class Grid(NamedTuple):
    """Heights toward the camera. The first row is the top one, at the largest Y."""

    z_mm: np.ndarray
    pitch_mm: tuple[float, float]
    corner_mm: tuple[float, float]  # X and Y of the bottom left point
    view: View | None = None  # where its points are the sensor's pixels


def triangles(surface: Surface) -> np.ndarray:
    """Flat pixel indices (M, 3), anticlockwise as the camera sees them. None spans a hole or a cliff."""
    index = np.arange(surface.z_mm.size, dtype=np.int32).reshape(surface.z_mm.shape)
    rise, faces = _STEEPEST * max(surface.spacing_mm()), []
    sigma = surface.budget.sigma(surface.flags)
    first, last = slice(None, -1), slice(1, None)
    for corners in (((first, first), (last, first), (first, last)), ((first, last), (last, first), (last, last))):
        heights = np.array([surface.z_mm[corner] for corner in corners])
        joined = np.ptp(heights, axis=0) <= rise + 6 * sigma[corners[1]]
        faces.append(np.column_stack([index[corner][joined] for corner in corners]))
    return np.concatenate(faces)


def on_grid(surface: Surface) -> Grid:
    """The surface as seen from straight above, sampled about as finely as it was measured."""
    surface = surface.upright()
    x, y, z = surface.x_mm, surface.y_mm, surface.z_mm
    (left, right), (bottom, top) = ((float(np.nanmin(axis)), float(np.nanmax(axis))) for axis in (x, y))
    if all(np.nanmax(np.fmax.reduce(a, n) - np.fmin.reduce(a, n)) == 0 for n, a in enumerate((x, y))):  # it is one
        rows, columns = (np.flatnonzero(surface.valid.any(axis=n)) for n in (1, 0))
        z = z[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        steps = (right - left) / max(z.shape[1] - 1, 1), (top - bottom) / max(len(z) - 1, 1)
        sensor, (first_column, first_row, _, _) = surface.view
        view = View(sensor, (first_column + int(columns[0]), first_row + int(rows[0]), z.shape[1], len(z)))
        return Grid(z, steps, (left, bottom), view)
    # A deep scene's far points must not blow the grid up.
    pitch = max(min(surface.spacing_mm()), ((right - left) * (top - bottom) / (4 * z.size)) ** 0.5)
    grid = np.full((int((top - bottom) / pitch) + 1, int((right - left) / pitch) + 1), np.nan, np.float32)
    _rasterise(((x - left) / pitch).ravel(), ((y - bottom) / pitch).ravel(), z.ravel(), triangles(surface), grid)
    return Grid(grid[::-1], (pitch, pitch), (left, bottom))


def on_whole_sensor(grid: Grid) -> Grid:
    """With its empty margins, so that a region names the same pixels in a file as in the result."""
    if grid.view is None:
        return grid
    (width, height), (left, top, columns, rows) = grid.view
    below, (across, down), (x, y) = height - top - rows, grid.pitch_mm, grid.corner_mm
    z = np.pad(grid.z_mm, ((top, below), (left, width - left - columns)), constant_values=np.nan)
    return Grid(z, grid.pitch_mm, (x - left * across, y - below * down), View.whole(z.shape))


def with_square_pixels(grid: Grid) -> Grid:
    """Oblong ones are resampled linearly to their shorter side."""
    pitch = min(grid.pitch_mm)
    across, down = np.divide(grid.pitch_mm, pitch)
    if max(across, down) < 1 + 1e-5:
        return grid
    rows, columns = grid.z_mm.shape
    size = int((columns - 1) * across) + 1, int((rows - 1) * down) + 1
    from_the_bottom = cv2.warpAffine(grid.z_mm[::-1], np.array([[across, 0, 0], [0, down, 0]]), size)
    return Grid(from_the_bottom[::-1], (pitch, pitch), grid.corner_mm)


@kernel
def _rasterise(x: np.ndarray, y: np.ndarray, z: np.ndarray, faces: np.ndarray, grid: np.ndarray) -> None:
    for face in faces:
        a, b, c = face[0], face[1], face[2]
        area = (x[b] - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (y[b] - y[a])
        for v in range(int(np.ceil(min(y[a], y[b], y[c]))), min(int(max(y[a], y[b], y[c])) + 1, len(grid))):
            for u in range(int(np.ceil(min(x[a], x[b], x[c]))), min(int(max(x[a], x[b], x[c])) + 1, grid.shape[1])):
                s = ((u - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (v - y[a])) / area
                t = ((x[b] - x[a]) * (v - y[a]) - (u - x[a]) * (y[b] - y[a])) / area
                height = z[a] + s * (z[b] - z[a]) + t * (z[c] - z[a])
                if s > -1e-4 and t > -1e-4 and s + t < 1 + 1e-4 and not grid[v, u] > height:
                    grid[v, u] = height
