"""Writing the folder of a result."""

import json
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile

from clearfringe.io.exports import write_ply
from clearfringe.io.folder import SIGNATURE, Writer, check_free, replace_files
from clearfringe.results import CaptureError, Measurement

FORMAT = 1

PHASE_MAPS = ("wrapped", "phase", "sigma", "modulation", "background", "flags", "regions")
SURFACE_MAPS = {"x": "x_mm", "y": "y_mm", "height": "z_mm", "height-sigma": "sigma_mm"}
_ALWAYS = [*(f"{name}.tif" for name in PHASE_MAPS), "summary.json"]
_SOMETIMES = [
    *(f"{name}.tif" for name in (*SURFACE_MAPS, "projector-columns", "projector-rows")),
    *(f"rows-{name}.tif" for name in PHASE_MAPS),
    *("cloud.ply", "report.html"),
]


def check_destination(folder: Path) -> None:
    check_free(folder, _ALWAYS)


def write_result(folder: Path, result: Measurement, summary: dict[str, Any], page: str | None) -> dict[str, Any]:
    """Write the maps, the page and the summary: all of them, or none. Returns the summary as it is stored."""
    maps: dict[str, np.ndarray] = {}
    for prefix, one in (("", result), ("rows-", result.rows)):
        maps |= {prefix + name: getattr(one, name) for name in PHASE_MAPS if one}
        if one and one.coding and (pixels := one.projector_px) is not None:
            maps[f"projector-{one.coding.direction}"] = pixels
    maps |= {name: getattr(result.surface, field) for name, field in SURFACE_MAPS.items() if result.surface}
    writers: dict[str, Writer] = {f"{name}.tif": partial(_write_map, values) for name, values in maps.items()}
    if result.surface:
        writers["cloud.ply"] = partial(write_ply, result.surface)
    if page:
        writers["report.html"] = lambda stream: stream.write(f"<!-- {SIGNATURE} -->\n{page}".encode())
    summary = {"format": FORMAT, "origin": SIGNATURE, **summary, "files": list(writers)}
    text = json.dumps(summary, indent=1, allow_nan=False)
    writers["summary.json"] = lambda stream: stream.write(text.encode())
    try:
        replace_files(folder, writers, _SOMETIMES)
    except OSError as error:
        raise CaptureError(
            f"Cannot write to {folder}: {error.strerror or error}. Nothing there was changed."
        ) from error
    return summary


def record(result: Measurement) -> dict[str, Any]:
    """All but the maps that `load` needs, as plain data with None for NaN."""
    found, (sensor, region) = dict(vars(result.diagnosis)), result.view
    bench = {name: np.ma.masked_invalid(values).tolist() for name, values in vars(found.pop("bench")).items()}
    data = {"model": result.model, "steps": bench.pop("steps"), **found, "bench": bench}
    data["sensor"] = dict(zip(("width", "height"), sensor, strict=True))
    data["region"] = dict(zip(("x", "y", "width", "height"), region, strict=True))
    if coding := result.coding:
        data["coding"] = {"direction": coding.direction, "fringes": coding.fringes, "pixels": coding.pixels}
        data["coding"] |= {"absolute": result.absolute, "gray_code": bool(coding.code)}
    if surface := result.surface:
        data["surface"] = {name: getattr(surface, name) for name in ("facing", "pupil", "wavelength_nm", "notes")}
    return data | ({"rows": record(result.rows)} if result.rows else {})


def _write_map(values: np.ndarray, stream: BinaryIO) -> None:
    tifffile.imwrite(stream, values, photometric="minisblack", description=SIGNATURE, metadata=None)
