"""The folder of a result: writing it, and reading it back."""

import json
from dataclasses import fields, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile

from clearfringe.io.exports import write_ply
from clearfringe.io.folder import SIGNATURE, Writer, check_free, is_ours, replace_files
from clearfringe.io.formats import blaming
from clearfringe.io.listing import matching, natural_order
from clearfringe.results import Bench, CaptureError, Coding, Diagnosis, Measurement, Pupil, Surface, View
from clearfringe.results.sequence import Group

FORMAT = 1

_PHASE_MAPS = ("wrapped", "phase", "sigma", "modulation", "background", "flags", "regions")
_SURFACE_MAPS = {"x": "x_mm", "y": "y_mm", "height": "z_mm", "height-sigma": "sigma_mm"}
_ALWAYS = [*(f"{name}.tif" for name in _PHASE_MAPS), "summary.json"]
_SOMETIMES = [
    *(f"{name}.tif" for name in (*_SURFACE_MAPS, "projector-columns", "projector-rows")),
    *(f"rows-{name}.tif" for name in _PHASE_MAPS),
    *("cloud.ply", "report.html"),
]


def check_destination(folder: Path) -> None:
    check_free(folder, _ALWAYS)


def write_result(folder: Path, result: Measurement, summary: dict[str, Any], page: str | None) -> dict[str, Any]:
    """Write the maps, the page and the summary: all of them, or none. Returns the summary as it is stored."""
    maps: dict[str, np.ndarray] = {}
    for prefix, one in (("", result), ("rows-", result.rows)):
        maps |= {prefix + name: getattr(one, name) for name in _PHASE_MAPS if one}
        if one and one.coding and (pixels := one.projector_px) is not None:
            maps[f"projector-{one.coding.direction}"] = pixels
    maps |= {name: getattr(result.surface, field) for name, field in _SURFACE_MAPS.items() if result.surface}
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


def read_summary(folder: Path) -> dict[str, Any]:
    if not is_ours(folder / "summary.json"):
        raise CaptureError(f"{folder} holds no result. Name a folder that clearfringe wrote, with a summary.json.")
    with blaming(folder / "summary.json"):
        summary = json.loads((folder / "summary.json").read_bytes())
    if summary["format"] > FORMAT:
        raise CaptureError(f"{folder} was written by a newer clearfringe. Upgrade to read it.")
    return summary


def list_results(sources: list[str], out: Path) -> list[Path]:
    """The result folders that these folders, patterns, or folders of results name. `out` is never one."""
    found = []
    for path in (path for source in sources for path in matching(Path(source).expanduser())):
        inner = (
            []
            if is_ours(path / "summary.json")
            else natural_order([file.parent for file in path.glob("*/summary.json")])
        )
        found += inner or [path]
    if any(path.resolve() == out.resolve() and "average" not in read_summary(path) for path in found):
        raise CaptureError(f"{out} is one of the results, and would be lost. Choose another folder.")
    return list({path.resolve(): path for path in found if path.resolve() != out.resolve()}.values())


def load(folder: str | PathLike[str]) -> Measurement:
    """The result in this folder, with its `summary`. The phasor before denoising is not stored."""
    summary = read_summary(path := Path(folder))
    with blaming(path / "summary.json"):
        return _restore_all(path, summary)


def _restore_all(path: Path, summary: dict[str, Any]) -> Measurement:
    result = _restore(path, "", summary)
    surface = None
    if about := summary.get("surface"):
        maps = {field: _read_map(path / f"{name}.tif") for name, field in _SURFACE_MAPS.items()}
        pupil, notes = about["pupil"] and Pupil(*about["pupil"]), tuple(about["notes"])
        surface = Surface(
            **maps,
            brightness=result.background,
            view=result.view,
            facing=about["facing"],
            pupil=pupil,
            wavelength_nm=about["wavelength_nm"],
            notes=notes,
        )
    rows = _restore(path, "rows-", summary["rows"]) if "rows" in summary else None
    return replace(result, rows=rows, surface=surface, summary=summary)


def _restore(folder: Path, prefix: str, data: dict[str, Any]) -> Measurement:
    maps: dict[str, Any] = {name: _read_map(folder / f"{prefix}{name}.tif") for name in _PHASE_MAPS}
    terms = {name: np.array(values, float) for name, values in (data["bench"] | {"steps": data["steps"]}).items()}
    bench = Bench(**terms | {"harmonics": terms["harmonics"].reshape(-1, 2)})
    diagnosis = Diagnosis(bench, **{field.name: data[field.name] for field in fields(Diagnosis)[1:]})
    sensor, region = data["sensor"], data["region"]
    view = View((sensor["width"], sensor["height"]), (region["x"], region["y"], region["width"], region["height"]))
    if about := data.get("coding"):
        groups = tuple(Group(range(0), fringes, bench.steps) for fringes in about["fringes"])
        maps |= {"coding": Coding(about["direction"], groups, None, about["pixels"]), "absolute": about["absolute"]}
    return Measurement(
        **maps, noise=maps["sigma"] * maps["modulation"], diagnosis=diagnosis, view=view, model=data["model"]
    )


def _write_map(values: np.ndarray, stream: BinaryIO) -> None:
    tifffile.imwrite(stream, values, photometric="minisblack", description=SIGNATURE, metadata=None)


def _read_map(file: Path) -> np.ndarray:
    with blaming(file):
        return tifffile.imread(file)
