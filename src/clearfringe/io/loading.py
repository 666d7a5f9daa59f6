"""Reading the folder of a result back."""

import json
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from clearfringe.io.folder import is_ours
from clearfringe.io.formats import blaming
from clearfringe.io.output import FORMAT, PHASE_MAPS, SURFACE_MAPS
from clearfringe.results import Bench, CaptureError, Coding, Diagnosis, Measurement, Pupil, Surface, View
from clearfringe.results.sequence import Group


def read_summary(folder: Path) -> dict[str, Any]:
    if not is_ours(folder / "summary.json"):
        raise CaptureError(f"{folder} holds no result. Name a folder that clearfringe wrote, with a summary.json.")
    with blaming(folder / "summary.json"):
        summary = json.loads((folder / "summary.json").read_bytes())
    if summary["format"] > FORMAT:
        raise CaptureError(f"{folder} was written by a newer clearfringe. Upgrade to read it.")
    return summary


def load(folder: str | PathLike[str]) -> Measurement:
    """The result in this folder, with its `summary`. The phasor before denoising is not stored."""
    summary = read_summary(path := Path(folder))
    with blaming(path / "summary.json"):
        result = _restore(path, "", summary)
        rows = _restore(path, "rows-", summary["rows"]) if "rows" in summary else None
        surface = _restore_surface(path, result, summary["surface"]) if "surface" in summary else None
    return replace(result, rows=rows, surface=surface, summary=summary)


def load_with_heights(folder: Path) -> tuple[Measurement, Surface]:
    stored = load(folder)
    if not stored.surface:
        raise CaptureError(f"{folder} holds phase but no heights. Measure again with --rig.")
    return stored, stored.surface


def _restore_surface(folder: Path, result: Measurement, about: dict[str, Any]) -> Surface:
    x, y, z, sigma = (_read_map(folder / f"{name}.tif") for name in SURFACE_MAPS)
    pupil, notes = about["pupil"] and Pupil(*about["pupil"]), tuple(about["notes"])
    return Surface(
        x, y, z, sigma, result.background, result.view, about["facing"], pupil, about["wavelength_nm"], notes
    )


def _restore(folder: Path, prefix: str, data: dict[str, Any]) -> Measurement:
    maps: dict[str, Any] = {name: _read_map(folder / f"{prefix}{name}.tif") for name in PHASE_MAPS}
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


def _read_map(file: Path) -> np.ndarray:
    with blaming(file):
        return tifffile.imread(file)
