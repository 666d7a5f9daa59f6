"""Reading the folder of a result back."""

import json
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import tifffile

from clearfringe.io import migration
from clearfringe.io.folder import is_ours
from clearfringe.io.formats import blaming
from clearfringe.io.inputs import note_inputs
from clearfringe.io.output import PHASE_MAPS, SURFACE_MAPS
from clearfringe.numerics.kernels import thread_count
from clearfringe.results import (
    Budget,
    CaptureError,
    Cause,
    ErrorTerm,
    Measurement,
    PhaseMap,
    Phasor,
    Provenance,
    Summary,
    Surface,
    View,
)
from clearfringe.results.budget import WHOLE_VIEW
from clearfringe.results.flags import FLAGS
from clearfringe.results.stripes import Stripes
from clearfringe.results.summary import FORMAT, PhaseRecord, TermRecord


def read_summary(folder: Path) -> Summary:
    if not is_ours(file := folder / "summary.json"):
        raise CaptureError(
            f"{folder} holds no result. Name a folder that clearfringe wrote, with a summary.json.", Cause.NOT_FOUND
        )
    with blaming(file):
        data = json.loads(file.read_bytes())
        if data["format"] > FORMAT:
            raise CaptureError(f"{folder} was written by a newer clearfringe. Upgrade to read it.", Cause.NEWER_FORMAT)
        return Summary.from_data(migration.upgraded(data))


def earlier_result(folder: Path) -> str | None:
    """What to tell where a run has failed, so that the result in its folder is not taken for this part's."""
    try:
        verdict = read_summary(folder).verdict
    except (CaptureError, OSError):
        return None
    return f'The output folder still holds the result of an earlier run, with the verdict "{verdict}".'


def load(folder: str | PathLike[str]) -> Measurement:
    """Open the result that a command wrote to this folder. Its `summary` holds summary.json.

    Examples:
        >>> result = cf.load("out")
        >>> result.phase.shape, result.summary["verdict"]
        ((240, 320), 'measured')
    """
    stored = _Folder(Path(folder))
    summary, surface = stored.summary, stored.surface()
    return replace(
        Measurement.of_heights(surface) if surface and surface.from_a_file else stored.phase("", summary.phase),
        surface=surface,
        rows=stored.phase("rows-", summary.rows) if summary.rows else None,
        findings=tuple(summary.causes),
        provenance=Provenance(tuple(summary.inputs), summary.live, summary.average),
        stored=summary,
    )


def load_surface(folder: Path) -> Surface | None:
    """A result's heights alone, which are under half of what its folder holds."""
    return _Folder(folder).surface()


def _view(record: PhaseRecord) -> View:
    sensor, region = record.sensor, record.region
    return View((sensor.width, sensor.height), (region.x, region.y, region.width, region.height))


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path, self.summary = path, read_summary(path)
        self._budget_name = migration.budget_name(self.summary.format)
        note_inputs(*(path / name for name in (*self.summary.files, "summary.json")))

    def phase(self, prefix: str, record: PhaseRecord) -> Measurement:
        maps = {name: self._map(prefix + name) for name in PHASE_MAPS if name not in ("wrapped", "sigma")}
        flags, budget = maps["flags"].astype(FLAGS), self._budget(prefix, record.budget, maps["flags"].shape)
        view = _view(record)
        phase_map = PhaseMap(maps["phase"], maps["regions"], flags, budget, view, record.coding)
        if record.coding and not record.coding.fringes:
            return Measurement(Stripes(maps["modulation"], maps["background"], flags, view), phase_map)
        polar = self._map(f"{prefix}wrapped"), maps["modulation"], maps["background"]
        phasor = Phasor(*polar, flags, budget, record.sign, view, record.diagnosis, record.model)
        raw = None if record.model else phasor
        if record.model and record.raw_budget is not None:
            raw_budget = self._budget(f"{prefix}raw-", record.raw_budget, flags.shape)
            wrapped, modulation = (self._map(f"{prefix}raw-{name}") for name in ("wrapped", "modulation"))
            raw = replace(phasor, wrapped=wrapped, modulation=modulation, budget=raw_budget, model=None)
        return Measurement(phasor, phase_map, raw=raw)

    def surface(self) -> Surface | None:
        if not (record := self.summary.surface):
            return None
        view = _view(self.summary.phase)
        x, y, z = (self._map(name) for name in SURFACE_MAPS if name != "height-sigma")
        budget = self._budget("height-", record.budget, z.shape)
        rate = self._map("height-a-radian") if record.mm_a_radian == "mapped" else record.mm_a_radian
        about = record.facing, record.pupil, record.wavelength_nm, tuple(record.causes), rate
        return Surface(x, y, z, self._map("flags").astype(FLAGS), budget, self._map("background"), view, *about)

    def _budget(self, prefix: str, records: list[TermRecord], shape: tuple[int, ...]) -> Budget:
        mapped = any(record.mapped for record in records)
        pages = iter(self._map(prefix + self._budget_name).reshape(-1, *shape) if mapped else ())
        terms = []
        for record in records:
            size = next(pages) if record.mapped else record.rms or 0.0
            correlation = WHOLE_VIEW if record.correlation_px is None else record.correlation_px
            terms.append(ErrorTerm(record.source, size, correlation, record.shared))
        return Budget.of(*terms)

    def _map(self, name: str) -> np.ndarray:
        with blaming(file := self._path / f"{name}.tif"):
            return tifffile.imread(file, maxworkers=thread_count())
