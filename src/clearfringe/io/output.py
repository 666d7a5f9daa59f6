"""Writing the folder of a result."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
import tifffile

from clearfringe.io.exports import write_ply
from clearfringe.io.folder import SIGNATURE, Writer, check_free, replace_files
from clearfringe.numerics.kernels import thread_count
from clearfringe.results import Budget, CaptureError, Cause, Measurement, Summary

Pages = np.ndarray | list[np.ndarray]  # of a TIFF file

PHASE_MAPS = ("wrapped", "phase", "sigma", "modulation", "background", "flags", "regions")
SURFACE_MAPS = {"x": "x_mm", "y": "y_mm", "height": "z_mm", "height-sigma": "sigma_mm"}
_USUAL = [*(f"{name}.tif" for name in PHASE_MAPS), "summary.json"]
_OF_A_DIRECTION = (*PHASE_MAPS, "budget", "raw-wrapped", "raw-modulation", "raw-budget")
_POSSIBLE = [
    *(f"{prefix}{name}.tif" for prefix in ("", "rows-") for name in _OF_A_DIRECTION),
    *(f"{name}.tif" for name in (*SURFACE_MAPS, "height-budget", "height-a-radian")),
    *("projector-columns.tif", "projector-rows.tif", "cloud.ply", "report.html"),
]


def check_destination(folder: Path) -> None:
    check_free(folder, _USUAL)


def write_result(folder: Path, result: Measurement, summary: Summary, page: Callable[[], str] | None) -> Summary:
    """Write the maps, the page and the summary: all of them, or none. Returns the summary as it is stored."""
    maps = _phase_maps("", result) | (_phase_maps("rows-", result.rows) if result.rows else {})
    if result.heights_only:
        maps = {name: maps[name] for name in ("flags", "background")}
    if surface := result.surface:
        maps |= {
            name: getattr(surface, field) for name, field in SURFACE_MAPS.items() if getattr(surface, field) is not None
        }
        maps |= _budget_maps("height-", surface.budget)
        if isinstance(surface.mm_a_radian, np.ndarray):
            maps["height-a-radian"] = surface.mm_a_radian
    writers: dict[str, Writer] = {}
    if page:  # first, since it takes as long as all the maps
        writers["report.html"] = lambda stream: stream.write(f"<!-- {SIGNATURE} -->\n{page()}".encode())
    writers |= {f"{name}.tif": partial(_write_map, values, _packing(name)) for name, values in maps.items()}
    if result.surface:
        writers["cloud.ply"] = partial(write_ply, result.surface)
    summary = msgspec.structs.replace(summary, files=list(writers))
    text = summary.to_json()
    writers["summary.json"] = lambda stream: stream.write(text.encode())
    try:
        replace_files(folder, writers, _POSSIBLE)
    except OSError as error:
        raise CaptureError(
            f"Cannot write to {folder}: {error.strerror or error}. Nothing there was changed.", Cause.CANNOT_WRITE
        ) from error
    return summary


def _phase_maps(prefix: str, result: Measurement) -> dict[str, Pages]:
    maps: dict[str, Pages] = {
        prefix + name: getattr(result, name) for name in PHASE_MAPS if getattr(result, name) is not None
    }
    pattern, pixels = result.phase_map.pattern, result.projector_px
    if pattern and pixels is not None:
        maps[f"projector-{pattern.direction}"] = pixels
    if result.raw and result.phasor.model:  # for averages, which denoise once
        maps |= {f"{prefix}raw-{name}": getattr(result.raw, name) for name in ("wrapped", "modulation")}
        maps |= _budget_maps(f"{prefix}raw-", result.raw.budget)
    return maps | _budget_maps(prefix, result.phase_map.budget)


def _budget_maps(prefix: str, budget: Budget) -> dict[str, Pages]:
    """A page for each term that varies over the view, in the budget's order."""
    pages = [term.size for term in budget if isinstance(term.size, np.ndarray)]
    return {f"{prefix}budget": pages} if pages else {}


def _packing(name: str) -> dict[str, Any]:
    """Without loss. The measured maps stay plain for any viewer, and noise leaves little to gain in them."""
    if name.endswith(("flags", "regions")):
        return {"compression": "zlib"}  # which every TIFF library reads
    if name.endswith("budget") or "raw-" in name:
        return {"compression": "zstd", "predictor": True}  # twice as quick, and smaller
    return {}


def _write_map(pages: Pages, packing: dict[str, Any], stream: BinaryIO) -> None:
    values = np.stack(pages, dtype=np.float32) if isinstance(pages, list) else pages
    quick: dict[str, Any] = {"compressionargs": {"level": 1}, "maxworkers": thread_count()}
    tifffile.imwrite(stream, values, photometric="minisblack", description=SIGNATURE, metadata=None, **packing, **quick)
