"""A surface from what a file holds: a grid of heights, a point for each pixel, or a list of points."""

import numpy as np

from clearfringe.numerics.arrays import check_size
from clearfringe.results import Budget, CaptureError, Cause, ErrorTerm, Flag, Source, Surface, View
from clearfringe.results.budget import WHOLE_VIEW
from clearfringe.results.flags import FLAGS

_FAR = 100  # widths of a map: further from the origin, float32 no longer resolves its pixels well
_ROUNDING = 1e-4  # of the heights' range, which float32 may lose
_OFF_THE_GRID = 0.05  # of a pixel, which the rounding of a text file stays within
_SPARSEST = 100  # cells a point: with more, the points only seem to lie on a very fine grid


def of_maps(x: np.ndarray, y: np.ndarray, z: np.ndarray, sigma: np.ndarray | None = None) -> Surface:
    """From millimetres at each pixel. A sigma comes without its terms, so no mean may lower it."""
    if z.ndim != 2 or min(z.shape) < 2:
        raise CaptureError("It holds a profile or a list, and no map of heights.", Cause.NO_HEIGHTS)
    x, y, z = (np.broadcast_to(axis, z.shape).astype(np.float32) for axis in (x, y, _near_zero(z)))
    known = np.isfinite(x + y + z)
    if not known.any():
        raise CaptureError("None of its points was measured.", Cause.TOO_FEW_PIXELS)
    terms = () if sigma is None else (ErrorTerm(Source.UNSPECIFIED, sigma.astype(np.float32), WHOLE_VIEW, shared=True),)
    grey = np.ones(z.shape, np.float32)
    return Surface(x, y, z, np.zeros(z.shape, FLAGS), Budget(terms), grey, View.whole(z.shape)).within(
        known, Flag.MISSING
    )


def _near_zero(z: np.ndarray) -> np.ndarray:
    """Without an offset, such as the stage's height, beside which float32 would lose the texture."""
    known = z[np.isfinite(z)]
    if known.size and abs(known - known.astype(np.float32)).max() > _ROUNDING * np.ptp(known) > 0:
        return z - known.mean()
    return z


def of_grid(z_mm: np.ndarray, pitch_mm: tuple[float, float], corner_mm: tuple[float, float] | None = None) -> Surface:
    """The top row comes first. Without the place of its bottom left point, X and Y count from its middle."""
    check_size(1, z_mm.shape, "The map")
    if not min(pitch_mm) > 0:
        raise CaptureError(f"Its pixels measure {pitch_mm} mm, which cannot be.", Cause.DAMAGED_FILE)
    x, y = (np.arange(count) * pitch for count, pitch in zip(z_mm.shape[::-1], pitch_mm, strict=True))
    if corner_mm is None or max(map(abs, corner_mm)) > _FAR * max(x[-1], y[-1]):
        corner_mm = -x[-1] / 2, -y[-1] / 2
    return of_maps(x + corner_mm[0], y[::-1, None] + corner_mm[1], z_mm)


def of_points(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    sigma: np.ndarray | None = None,
    pixels: np.ndarray | None = None,
    first: tuple[int, int] = (0, 0),
) -> Surface:
    """From lists of millimetres. Without their rows and columns (2, M), the points must lie on a regular grid.

    Its top left point is then at the column and row `first`.
    """
    rows, columns = (_places(-y), _places(x)) if pixels is None else pixels
    shape = int(rows.max()) + 1, int(columns.max()) + 1
    if pixels is None and shape[0] * shape[1] > _SPARSEST * len(z):
        raise _scattered()
    rows, columns, shape = rows + first[1], columns + first[0], (shape[0] + first[1], shape[1] + first[0])
    check_size(1, shape, "The map")

    def mapped(values: np.ndarray) -> np.ndarray:
        plane = np.full(shape, np.nan)
        plane[rows, columns] = values
        return plane

    return of_maps(mapped(x), mapped(y), mapped(z), None if sigma is None else mapped(sigma))


def _places(coordinate: np.ndarray) -> np.ndarray:
    """Each point's place along one axis of the grid."""
    gaps = np.diff(np.unique(coordinate))
    if not len(gaps):
        return np.zeros(len(coordinate), int)
    count = np.rint(gaps / np.median(gaps)).sum()
    places = (coordinate - coordinate.min()) * (count / gaps.sum())
    if abs(places - np.rint(places)).max() > _OFF_THE_GRID:
        raise _scattered()
    return np.rint(places).astype(int)


def _scattered() -> CaptureError:
    return CaptureError(
        "Its points do not lie on a regular grid. Save the surface as a grid, or export it as .npz or .csv.",
        Cause.NO_HEIGHTS,
    )
