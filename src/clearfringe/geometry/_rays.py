"""The kernels that meet a camera's rays with a projector's columns or rows, and that see the points as it does.

OpenCV can only undo the distortion of a point whose two coordinates are known. Here one is, so the model is repeated.
"""

import numpy as np

from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import NAN


@subroutine
def _distort(terms: np.ndarray, x: float, y: float) -> tuple[float, float]:
    k1, k2, p1, p2, k3, k4 = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    k5, k6, s1, s2, s3, s4 = terms[6], terms[7], terms[8], terms[9], terms[10], terms[11]
    r2 = x * x + y * y
    gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    return (
        x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
        y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4),
    )


@kernel
def meet_projector(
    top: int,
    bottom: int,
    ray_x: np.ndarray,
    ray_y: np.ndarray,
    projector_px: np.ndarray,
    axis: int,
    matrix: np.ndarray,
    distortion: np.ndarray,
    pose: np.ndarray,
    maps: np.ndarray,
) -> None:
    along, across, ahead = pose[axis], pose[1 - axis], pose[2]
    for row in range(top, bottom):
        maps[:, row] = NAN
        for column in range(projector_px.shape[1]):
            x, y = ray_x[row, column], ray_y[row, column]
            if np.isnan(projector_px[row, column] + x):
                continue
            r_along, r_across = along[0] * x + along[1] * y + along[2], across[0] * x + across[1] * y + across[2]
            r_ahead = ahead[0] * x + ahead[1] * y + ahead[2]
            u = seen = (projector_px[row, column] - matrix[axis, 2]) / matrix[axis, axis]
            for _ in range(60):
                z = (u * ahead[3] - along[3]) / (r_along - u * r_ahead)
                distance = z * r_ahead + ahead[3]
                v = (z * r_across + across[3]) / distance
                bent = _distort(distortion, v, u) if axis else _distort(distortion, u, v)
                u += seen - bent[axis]
                if abs(seen - bent[axis]) < 1e-8:
                    if distance > 0:
                        maps[0, row, column] = z
                        maps[1, row, column] = distance / (r_along - u * r_ahead) / matrix[axis, axis]
                        maps[2, row, column] = bent[1 - axis] * matrix[1 - axis, 1 - axis] + matrix[1 - axis, 2]
                    break


@kernel
def note_brightest(maps: np.ndarray, modulation: np.ndarray, cell_px: float, cells: np.ndarray) -> None:
    """The modulation and the depth of the brightest point in each cell. `maps` are two projector coordinates and Z."""
    for row in range(modulation.shape[0]):
        for column in range(modulation.shape[1]):
            u, v = maps[0, row, column] / cell_px, maps[1, row, column] / cell_px
            inside = 0 <= u < cells.shape[1] and 0 <= v < cells.shape[2]
            if inside and modulation[row, column] > cells[0, int(u), int(v)]:
                cells[0, int(u), int(v)], cells[1, int(u), int(v)] = modulation[row, column], maps[2, row, column]


@kernel
def find_outshone(
    top: int, bottom: int, maps: np.ndarray, modulation: np.ndarray, cell_px: float, limits: np.ndarray, out: np.ndarray
) -> None:
    """The points that are fainter than their cell's first limit, and whose depth is not between the other two."""
    for row in range(top, bottom):
        for column in range(modulation.shape[1]):
            u, v, z = maps[0, row, column] / cell_px, maps[1, row, column] / cell_px, maps[2, row, column]
            if 0 <= u < limits.shape[1] and 0 <= v < limits.shape[2]:
                faint, near, far = limits[0, int(u), int(v)], limits[1, int(u), int(v)], limits[2, int(u), int(v)]
                out[row, column] = modulation[row, column] < faint and not near <= z <= far
