"""Rig files, with the calibration maps or the OpenCV file that they name."""

import hashlib
import io
from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np

from clearfringe.geometry import RIGS, CameraProjector, Lens, Rig
from clearfringe.io.descriptions import as_toml, convert, explaining, read_table, read_text
from clearfringe.io.folder import write_whole
from clearfringe.io.formats import blaming
from clearfringe.io.inputs import note_inputs
from clearfringe.results import CaptureError
from clearfringe.results.tables import Pixels, Positive, Table


class OpenCV(Table, frozen=True, tag_field="kind", tag="opencv"):
    """Where a camera-projector rig's parts are in OpenCV's YAML or XML, which fixes neither names nor unit."""

    file: str
    unit_mm: Positive  # of the translation
    camera: tuple[str, str]  # the names of the matrix and of the distortion
    projector: tuple[str, str]
    pose: tuple[str, str]  # of the rotation and of the translation, from camera to projector
    camera_px: tuple[Pixels, Pixels]
    projector_px: tuple[Pixels, Pixels]
    depth_range_mm: tuple[Positive, Positive] | None = None


_DESCRIBED: tuple[type[Table], ...] = (*RIGS, OpenCV)
_KINDS = {kind.__struct_config__.tag: kind for kind in _DESCRIBED}


def read_rig(file: str | PathLike[str]) -> Rig:
    """A rig file, which turns phase into millimetres."""
    path = Path(file)
    with explaining(path):
        if path.suffix.lower() in (".yml", ".yaml", ".xml"):
            raise CaptureError(
                "an OpenCV file states neither its unit nor which matrix is which. Name it in a TOML rig with "
                f'kind = "opencv", as docs/rigs.md shows. It holds {", ".join(_matrices(path))}'
            )
        table = read_table(path)
        name = table.setdefault("kind", "interferometer" if "wavelength_nm" in table else "crossed-axes")
        if str(name) not in _KINDS:
            raise CaptureError(f"`kind` must be one of {', '.join(map(str, _KINDS))}, not {name!r}")
        rig = convert(table, _KINDS[name], lambda _, maps: _read_maps(path.parent / maps))
        return _from_opencv(rig, path.parent) if isinstance(rig, OpenCV) else rig


def write_rig(file: str | PathLike[str], rig: Rig) -> None:
    """Save a rig. Its maps go beside it under a name from their content, so the two files always belong together."""
    path, changes = Path(file), {}
    for key, value in msgspec.structs.asdict(rig).items():
        if isinstance(value, np.ndarray):
            np.save(stream := io.BytesIO(), value)
            changes[key] = f"{path.stem}-{hashlib.sha256(stream.getbuffer()).hexdigest()[:8]}.npy"
            write_whole(path.with_name(changes[key]), stream.getvalue())
    write_whole(path, as_toml(rig, **changes))


def _read_maps(file: Path) -> np.ndarray:
    note_inputs(file)
    with blaming(file):
        return np.array(np.load(file, mmap_mode="r"))


def _matrices(file: Path) -> dict[str, np.ndarray]:
    try:
        storage = cv2.FileStorage(read_text(file), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        nodes = {name: storage.getNode(name) for name in storage.root().keys()}  # noqa: SIM118
        return {name: node.mat().astype(float) for name, node in nodes.items() if node.isMap() and "dt" in node.keys()}  # noqa: SIM118
    except (cv2.error, SystemError) as error:
        raise CaptureError(f"{file} is not YAML or XML as OpenCV's FileStorage writes it") from error


def _from_opencv(names: OpenCV, folder: Path) -> CameraProjector:
    matrices = _matrices(folder / names.file)

    def take(name: str, *sizes: int) -> np.ndarray:
        if name not in matrices or matrices[name].size not in sizes:
            listed = ", ".join(f"{name} {matrix.shape}" for name, matrix in matrices.items())
            raise CaptureError(f"{names.file} has no `{name}` of {sizes[0]} numbers. It holds {listed}")
        return matrices[name].ravel()

    def lens(matrix: str, distortion: str, size: tuple[int, int]) -> dict[str, Any]:
        intrinsics = take(matrix, 9).reshape(3, 3)
        if intrinsics[2, :2].any() or intrinsics[0, 1] or intrinsics[1, 0]:
            raise CaptureError(f"`{matrix}` is no camera matrix [fx 0 cx; 0 fy cy; 0 0 1]")
        return msgspec.to_builtins(Lens.from_opencv(intrinsics, take(distortion, 5, 4, 8, 12, 14), size))

    turn = take(names.pose[0], 9, 3)
    table = {
        "rotation": (turn.reshape(3, 3) if turn.size == 9 else cv2.Rodrigues(turn)[0]).tolist(),
        "translation_mm": (names.unit_mm * take(names.pose[1], 3)).tolist(),
        "camera": lens(*names.camera, names.camera_px),
        "projector": lens(*names.projector, names.projector_px),
        "depth_range_mm": names.depth_range_mm,
    }
    return convert(table, CameraProjector)
