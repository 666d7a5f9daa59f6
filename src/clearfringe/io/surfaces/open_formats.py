"""The formats that `export` writes, read back. A reader gives None for another kind of file with its suffix."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from clearfringe.io.exports import FACET, VERTEX
from clearfringe.io.folder import SIGNATURE
from clearfringe.io.stored import read_stored
from clearfringe.io.surfaces.building import of_grid, of_maps, of_points
from clearfringe.io.surfaces.scale import Scale
from clearfringe.results import CaptureError, Cause, Surface

_NO_DATA = 42113  # GDAL's tag for the value of a missing point
_PARK_SYSTEMS = 50432  # the tag of a TIFF file that is an atomic force microscope's


def _read_x3p(file: Path, scale: Scale) -> Surface:
    """In metres, with rows toward +Y. A rotation that places the map on the instrument's stage is left out."""
    import x3pio

    # Some writers get the MD5 sums wrong, and the ZIP archive's own sums still catch damage.
    layer = x3pio.read(file, verify=False).layers[0]
    left, bottom, level = (1e3 * layer.placement.offset).tolist()
    if isinstance(layer, x3pio.SurfaceLayer) and layer.is_regular_grid:
        across, up = layer.spacing
        heights = layer.z[:: -1 if up > 0 else 1, :: 1 if across > 0 else -1]  # an axis may run backward
        corner = left + 1e3 * float(layer.x_values.min()), bottom + 1e3 * float(layer.y_values.min())
        return of_grid(1e3 * heights + level, (1e3 * abs(across), 1e3 * abs(up)), corner)
    points = 1e3 * layer.points(coordinate_system=x3pio.CoordinateSystem.VIEW)
    if points.ndim == 2:
        return of_points(*points[layer.valid].T)
    return of_maps(*np.moveaxis(points[::-1], 2, 0))


def _read_gsf(file: Path, scale: Scale) -> Surface:
    import gsffile

    heights, header = gsffile.read_gsf(file)
    heights = heights * scale.millimetres(header.get("ZUnits"))
    if not all(header.get(name) for name in ("XYUnits", "XReal", "YReal")):
        return of_grid(heights, scale.pitch_mm())
    lateral = scale.millimetres(header["XYUnits"])
    width, height, left, top = (lateral * header.get(name, 0) for name in ("XReal", "YReal", "XOffset", "YOffset"))
    across, down = width / heights.shape[1], height / len(heights)
    return of_grid(heights, (across, down), (left + across / 2, down / 2 - top - height))


def _read_tiff(file: Path, scale: Scale) -> Surface | None:
    """ImageJ's unit is that of the pixels. Only in a file like ours is it that of the heights too."""
    with tifffile.TiffFile(file) as tiff:
        page, lateral = tiff.pages.first, (tiff.imagej_metadata or {}).get("unit")
        if _PARK_SYSTEMS in page.tags:
            return None
        missing = page.nodata if _NO_DATA in page.tags else np.nan
        if lateral != "mm":
            return _read_matrix(file, scale, missing)
        unit = "mm" if page.software == SIGNATURE else scale.unit or ("mm" if page.software == "tifffile.py" else None)
        across, down = page.resolution
        return of_grid(_without(page.asarray(), missing) * scale.millimetres(unit), (1 / across, 1 / down))


def _read_npz(file: Path, scale: Scale) -> Surface:
    with np.load(file) as arrays:
        if "z_mm" not in arrays:
            return _read_matrix(file, scale)
        surface = of_maps(arrays["x_mm"], arrays["y_mm"], arrays["z_mm"], arrays.get("sigma_mm"))
        surface = replace(surface, brightness=arrays.get("brightness", surface.brightness))
    y_runs_down = np.nanmedian(np.diff(surface.y_mm, axis=0)) > 0
    return replace(surface, facing=-1) if y_runs_down else surface


def _read_csv(file: Path, scale: Scale) -> Surface:
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        names = text.readline().strip().split(",")
        if names[:3] != ["x_mm", "y_mm", "z_mm"]:
            return _read_matrix(file, scale)
        table = dict(zip(names, np.loadtxt(text, delimiter=",", ndmin=2).T, strict=True))
    pixels = np.array([table["row"], table["column"]], int) if "row" in table else None
    return of_points(table["x_mm"], table["y_mm"], table["z_mm"], table.get("sigma_mm"), pixels)


def _read_xyz(file: Path, scale: Scale) -> Surface | None:
    """Three bare numbers a line. Makers' files have a header."""
    with file.open("rb") as stream:
        if not re.fullmatch(rb"\s*([-+.\deE]+\s+){3}", stream.readline(200)):
            return None
    millimetres = scale.millimetres()
    return of_points(*(millimetres * np.loadtxt(file, ndmin=2).T))


def _read_ply(file: Path, scale: Scale) -> Surface:
    header, _, body = file.read_bytes().partition(b"end_header\n")
    _require_ours(header)
    points = np.frombuffer(body, VERTEX, int(re.findall(rb"element vertex (\d+)", header)[0]))
    left, top = next(iter(re.findall(rb"first pixel (\d+) (\d+)", header)), (0, 0))
    sigma = None if np.isnan(points["sigma"]).all() else points["sigma"]
    return of_points(points["x"], points["y"], points["z"], sigma, first=(int(left), int(top)))


def _read_stl(file: Path, scale: Scale) -> Surface:
    content = file.read_bytes()
    _require_ours(content[:80])
    return of_points(*np.frombuffer(content, FACET, offset=84)["corners"].reshape(-1, 3).T)


def _require_ours(header: bytes) -> None:
    if SIGNATURE.encode() not in header:
        raise CaptureError("Another program's mesh or cloud is no map of heights. Save it as X3P.", Cause.NO_HEIGHTS)


def _read_matrix(file: Path, scale: Scale, missing: float = np.nan) -> Surface:
    """Bare numbers, with the top row first."""
    maps = read_stored(file)
    if maps.ndim != 3 or len(maps) != 1:
        raise CaptureError("It holds several maps or colours, and not one map of heights.", Cause.NO_HEIGHTS)
    heights = _without(maps[0], missing)
    if min(heights.shape) > 3 and _starts_with_an_axis(heights) and _starts_with_an_axis(heights.T):
        raise CaptureError(
            "Its first row and column look like X and Y, and not like heights. Save the map without them.",
            Cause.AMBIGUOUS_FILE,
        )
    return of_grid(heights * scale.millimetres(), scale.pitch_mm())


def _without(values: np.ndarray, missing: float) -> np.ndarray:
    return np.where(values == missing, np.nan, values.astype(float))


def _starts_with_an_axis(table: np.ndarray) -> bool:
    """Whether the first row rises evenly, as far as rounding lets it, and the rows below do not continue it."""
    first, second, third = table[:3, 1:]
    steps = np.diff(first)
    apart = abs(first - second).mean() > 10 * abs(second - third).mean()
    return bool(np.ptp(steps) < 0.5 * abs(steps.mean()) and (apart or np.isnan(second).any()))


READERS: dict[str, Callable[[Path, Scale], Surface | None]] = {
    ".x3p": _read_x3p,
    ".gsf": _read_gsf,
    ".tif": _read_tiff,
    ".tiff": _read_tiff,
    ".npz": _read_npz,
    ".csv": _read_csv,
    ".xyz": _read_xyz,
    ".ply": _read_ply,
    ".stl": _read_stl,
    ".npy": _read_matrix,
    ".mat": _read_matrix,
}
