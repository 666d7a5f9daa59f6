"""Rig files, with the calibration maps or the OpenCV file that they name."""

import hashlib
import io
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np

from clearfringe.geometry import RIGS, Rig
from clearfringe.io.descriptions import as_toml, convert, explaining, read_table
from clearfringe.io.folder import write_whole
from clearfringe.io.formats import blaming
from clearfringe.io.inputs import note_inputs
from clearfringe.io.opencv import OpenCV, read_matrices
from clearfringe.results import CaptureError
from clearfringe.results.tables import Table

_DESCRIBED: tuple[type[Table], ...] = (*RIGS, OpenCV)
_KINDS = {kind.__struct_config__.tag: kind for kind in _DESCRIBED}


def read_rig(file: str | PathLike[str]) -> Rig:
    """Read a rig file, with which `measure` turns phase into millimetres. The file's keys are the rig's attributes.

    Examples:
        >>> cf.read_rig("rig.toml").wavelength_nm
        632.8
    """
    path = Path(file)
    with explaining(path):
        if path.suffix.lower() in (".yml", ".yaml", ".xml"):
            raise CaptureError(
                "an OpenCV file states neither its unit nor which matrix is which. Name it in a TOML rig with "
                f'kind = "opencv", as docs/rigs.md shows. It holds {", ".join(read_matrices(path))}'
            )
        table = read_table(path)
        name = table.setdefault("kind", "interferometer" if "wavelength_nm" in table else "crossed-axes")
        if str(name) not in _KINDS:
            raise CaptureError(f"`kind` must be one of {', '.join(map(str, _KINDS))}, not {name!r}")
        rig = convert(table, _KINDS[name], lambda _, maps: _read_maps(path.parent / maps))
        return rig.read(path.parent) if isinstance(rig, OpenCV) else rig


def write_rig(file: str | PathLike[str], rig: Rig) -> None:
    """Write a rig file, in place of any that is there.

    A per-pixel rig's maps go beside it. They are named after their content, so the two files always belong together.

    Examples:
        >>> cf.write_rig("copy.toml", cf.read_rig("rig.toml"))
    """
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
