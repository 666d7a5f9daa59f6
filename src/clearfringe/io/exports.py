"""A surface in the formats of other programs."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import numpy as np
import tifffile

from clearfringe.analysis.mesh import on_grid, on_whole_sensor, triangles
from clearfringe.io.folder import SIGNATURE, drafting
from clearfringe.io.surfaces.zygo import write_zygo
from clearfringe.results import CaptureError, Surface

VERTEX = np.dtype(
    [(name, "<f4") for name in "xyz"] + [(name, "u1") for name in ("red", "green", "blue")] + [("sigma", "<f4")]
)
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_AT_ONCE = 10_000  # lines of text or triangles, which then stay in the processor's cache
_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3)])


def export(surface: Surface, file: str | PathLike[str], *, mesh: bool = False) -> None:
    """Write a surface for another program, in place of any file that is there.

    Args:
        file: Its suffix chooses the format. Lengths are millimetres in .ply, .stl, .xyz, .csv, .tif and .npz, metres in
            .x3p and .gsf, and waves in Zygo's .dat.
        mesh: Join a PLY's points into triangles.

    Examples:
        >>> surface = cf.load("out").surface
        >>> cf.export(surface, "mirror.x3p")
    """
    path = Path(file)
    suffix = format_of(path, mesh)
    with drafting(path, suffix) as draft:
        (partial(_write_cloud, mesh=True) if mesh and suffix == ".ply" else _WRITERS[suffix])(surface, draft)


def format_of(path: Path, mesh: bool) -> str:
    """The suffix that chooses its writer."""
    suffix = path.suffix.lower().replace(".tiff", ".tif")
    if suffix not in _WRITERS or (mesh and suffix not in (".ply", ".stl")):
        raise CaptureError(f"Cannot write {path}: name a {', '.join(_WRITERS)} file, and .ply or .stl for a mesh.")
    return suffix


def write_ply(surface: Surface, stream: BinaryIO, mesh: bool = False) -> None:
    valid = surface.valid
    vertices, light = np.empty(np.count_nonzero(valid), VERTEX), np.nan_to_num(surface.brightness[valid])
    for name in "xyz":
        vertices[name] = getattr(surface, f"{name}_mm")[valid]
    vertices["sigma"] = np.nan if surface.sigma_mm is None else surface.sigma_mm[valid]
    white = np.quantile(light[:: 1 + len(light) // 10_000], 0.99) or 1
    vertices["red"] = vertices["green"] = vertices["blue"] = np.clip(light * (240 / white), 0, 255).astype(np.uint8)
    header = ["ply", "format binary_little_endian 1.0", f"comment {SIGNATURE}", "comment millimetres"]
    top, left = (int(valid.any(axis=axis).argmax()) for axis in (1, 0))
    header += [f"comment first pixel {left + surface.view.region[0]} {top + surface.view.region[1]}"]
    header += [f"element vertex {len(vertices)}"]
    header += [f"property {'float' if kind == '<f4' else 'uchar'} {name}" for name, kind, *_ in VERTEX.descr]
    faces = np.empty(0, _FACE)
    if mesh:
        corners = (np.cumsum(valid, dtype=np.int32) - 1)[triangles(surface)]
        faces = np.empty(len(corners), _FACE)
        faces["count"], faces["corners"] = 3, corners
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    stream.writelines(["\n".join([*header, "end_header\n"]).encode(), vertices.view(np.uint8).data, faces.tobytes()])


def _write_stl(surface: Surface, file: Path) -> None:
    """Binary, in millimetres: the mesh of a PLY, with each triangle's own corners."""
    points, faces = np.dstack([surface.x_mm, surface.y_mm, surface.z_mm]).reshape(-1, 3), triangles(surface)
    with file.open("wb") as stream:
        stream.writelines([f"{SIGNATURE}, millimetres".ljust(80).encode(), len(faces).to_bytes(4, "little")])
        for start in range(0, len(faces), _AT_ONCE):
            stream.write(_facets(points.take(faces[start : start + _AT_ONCE], axis=0)).view(np.uint8).data)


def _facets(corners: np.ndarray) -> np.ndarray:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facets = np.zeros(len(corners), FACET)
    facets["normal"] = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), np.float32(1e-30))
    facets["corners"] = corners
    return facets


def _write_xyz(surface: Surface, file: Path) -> None:
    """A line of millimetres for each point."""
    _write_text(file, "", [axis[surface.valid] for axis in (surface.x_mm, surface.y_mm, surface.z_mm)], " ")


def _write_csv(surface: Surface, file: Path) -> None:
    """A line for each point, as the camera sees it, with its pixel in the map."""
    table = {name: values[surface.valid] for name, values in _lengths(surface.upright()).items()}
    table["row"], table["column"] = np.nonzero(surface.valid)
    _write_text(file, ",".join(table) + "\n", list(table.values()), ",")


def _write_text(file: Path, header: str, columns: list[np.ndarray], separator: str) -> None:
    """Nine digits keep every bit of a float32, and so a mirror's nanometres."""
    line = separator.join("%d" if column.dtype.kind == "i" else "%.9g" for column in columns) + "\n"
    with file.open("w") as stream:
        stream.write(header)
        for start in range(0, len(columns[0]), _AT_ONCE):  # `np.savetxt` takes twice as long, a line at a time
            points = np.column_stack([column[start : start + _AT_ONCE] for column in columns])
            stream.write(line * len(points) % tuple(points.ravel().tolist()))


def _lengths(surface: Surface) -> dict[str, np.ndarray]:
    maps = {name: getattr(surface, name) for name in ("x_mm", "y_mm", "z_mm", "sigma_mm")}
    return {name: values for name, values in maps.items() if values is not None}


def _write_x3p(surface: Surface, file: Path) -> None:
    """In metres. Rows run toward +Y, so the picture's bottom row comes first."""
    import x3pio

    heights, (across, down), corner, _ = on_whole_sensor(on_grid(surface))
    content = x3pio.Surface.from_array(
        heights[::-1].astype(float) / 1e3,
        x_scale=across / 1e3,
        y_scale=down / 1e3,
        placement=x3pio.Placement(offset=np.divide([*corner, 0], 1e3)),
        coordinate_system=x3pio.CoordinateSystem.VIEW,
        revision=x3pio.Revision.ISO5436_2000,
    )
    content.metadata = None  # it would have to name an instrument and the date of its calibration
    content.save(file)


def _write_gsf(surface: Surface, file: Path) -> None:
    """In metres. Gwyddion's y runs down the picture, and its offsets are those of the first pixel's corner."""
    import gsffile

    heights, (across, down), (left, bottom), _ = on_whole_sensor(on_grid(surface))
    rows, columns = heights.shape
    lengths = {"XReal": columns * across, "YReal": rows * down}
    lengths |= {"XOffset": left - across / 2, "YOffset": -bottom - (rows - 0.5) * down}
    header = {name: length / 1e3 for name, length in lengths.items()} | {"XYUnits": "m", "ZUnits": "m"}
    gsffile.write_gsf(file, heights / np.float32(1e3), header | {"Title": "Height"})


def _write_tiff(surface: Surface, file: Path) -> None:
    """Millimetres on the regular grid, with the pitch as ImageJ reads it."""
    heights, (across, down), *_ = on_whole_sensor(on_grid(surface))
    tifffile.imwrite(
        file, heights, imagej=True, resolution=(1 / across, 1 / down), metadata={"unit": "mm"}, software=SIGNATURE
    )


def _write_npz(surface: Surface, file: Path) -> None:
    np.savez(file, brightness=surface.brightness, **_lengths(surface))  # type: ignore[arg-type]


def _write_cloud(surface: Surface, file: Path, mesh: bool = False) -> None:
    with file.open("wb") as stream:
        write_ply(surface, stream, mesh)


_WRITERS: dict[str, Callable[..., None]] = {
    ".ply": _write_cloud,
    ".stl": _write_stl,
    ".xyz": _write_xyz,
    ".csv": _write_csv,
    ".dat": write_zygo,
    ".x3p": _write_x3p,
    ".gsf": _write_gsf,
    ".tif": _write_tiff,
    ".npz": _write_npz,
}
