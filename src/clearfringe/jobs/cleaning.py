"""Single images and wrapped maps, denoised from files to files."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clearfringe.denoising import denoise, denoise_phase
from clearfringe.denoising.wrapped_maps import untouched_share
from clearfringe.io import stored
from clearfringe.io.folder import check_new
from clearfringe.io.formats import IMAGE_SUFFIXES
from clearfringe.io.inputs import note_inputs
from clearfringe.io.listing import every_file
from clearfringe.io.turns import turn_of
from clearfringe.results import CaptureError
from clearfringe.results.errors import located


class Written(NamedTuple):
    file: Path
    untouched_share: float  # of a wrapped map


def denoise_files(
    inputs: Sequence[str],
    out: Path,
    wrapped: bool,
    levels_a_turn: float | None,
    models: Sequence[Path],
    ensemble: bool,
    guard: bool,
    overwrite: bool,
    device: str,
    progress: Callable[[str], None],
) -> list[Written]:
    files = every_file(inputs)
    note_inputs(*files, *models)
    progress("Reading")
    targets = _targets(files, out, overwrite)  # reads every file, so that a bad one stops the run before any is written
    turns = [turn_of(_read(file), file, levels_a_turn) if wrapped else None for file in files]
    clean = partial(denoise_phase if wrapped else denoise, model=models, ensemble=ensemble, guard=guard, device=device)
    written = []
    for number, (file, target, turn) in enumerate(zip(files, targets, turns, strict=True), 1):
        progress(f"Denoising {number} of {len(files)}")
        frames = _read(file)
        with located(file):
            noisy = turn.radians(frames) if turn else frames
            levels = _by_channel(noisy, clean)
        written.append(Written(target, untouched_share(noisy, levels) if turn else 0.0))
        levels = turn.stored(levels, whole=frames.dtype.kind != "f") if turn else levels
        stored.write_stored(target, stored.in_type_of(frames, levels))
    return written


def _read(file: Path) -> np.ndarray:
    return stored.read_stored(file, dataset="*")  # every channel of a hyperstack


def _targets(files: list[Path], out: Path, overwrite: bool) -> list[Path]:
    """In a folder, each file keeps its name, and its format too unless that would lose something."""
    one_file = out.suffix.lower() in IMAGE_SUFFIXES | set(stored.SUFFIXES) and not out.is_dir()
    if one_file and len(files) > 1:
        raise CaptureError(f"There are {len(files)} inputs, so the output must be a folder, not {out}.")
    targets = []
    for file in files:
        frames, target = _read(file), out if one_file else out / file.name
        if not stored.holds(target.suffix, frames):
            if one_file:
                raise CaptureError(
                    f"{out} cannot hold {file}'s {frames.dtype.name} frames without loss. Name a .tif file."
                )
            stem = file.stem if file.suffix[1:2].isalpha() else file.name
            target = out / f"{stem}{'.png' if stored.holds('.png', frames) else '.tif'}"
        check_new(target, overwrite)
        targets.append(target)
    name, count = Counter(target.name.casefold() for target in targets).most_common(1)[0]
    if count > 1:
        raise CaptureError(f"{count} inputs would all be written to {out / name}. Denoise them into separate folders.")
    return targets


def _by_channel(frames: np.ndarray, clean: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    if frames.ndim == 4:
        return np.stack([_by_channel(frames[..., channel], clean) for channel in range(3)], axis=-1)
    return np.stack([clean(frame) for frame in frames])
