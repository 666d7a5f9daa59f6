"""Single images and wrapped maps, denoised from files to files."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from clearfringe.denoising import denoise, denoise_phase
from clearfringe.io import stored
from clearfringe.io.folder import check_new
from clearfringe.io.formats import IMAGE_SUFFIXES
from clearfringe.io.listing import every_file
from clearfringe.results import CaptureError


def denoise_files(
    inputs: list[str],
    out: Path,
    wrapped: bool,
    models: list[Path] | None,
    ensemble: bool,
    overwrite: bool,
    device: str,
    progress: Callable[[str], None],
) -> list[Path]:
    files = every_file(inputs)
    progress("Reading")
    targets = _targets(files, out, overwrite)  # reads every file, so that a bad one stops the run before any is written
    for number, (file, target) in enumerate(zip(files, targets, strict=True), 1):
        progress(f"Denoising {number} of {len(files)}")
        frames = stored.read_stored(file)
        clean = partial(denoise_phase if wrapped else denoise, model=models, ensemble=ensemble, device=device)
        try:
            levels = (
                _as_phase(frames, stored.levels_a_turn(frames, file), clean) if wrapped else _by_channel(frames, clean)
            )
        except CaptureError as error:
            raise CaptureError(f"{file}: {error}") from error
        stored.write_stored(target, stored.in_type_of(frames, levels))
    return targets


def _targets(files: list[Path], out: Path, overwrite: bool) -> list[Path]:
    """In a folder, each file keeps its name, and its format too unless that would lose something."""
    one_file = out.suffix.lower() in IMAGE_SUFFIXES | set(stored.SUFFIXES) and not out.is_dir()
    if one_file and len(files) > 1:
        raise CaptureError(f"There are {len(files)} inputs, so the output must be a folder, not {out}.")
    targets = []
    for file in files:
        frames, target = stored.read_stored(file), out if one_file else out / file.name
        if not stored.holds(target.suffix, frames):
            if one_file:
                raise CaptureError(
                    f"{out} cannot hold {file}'s {frames.dtype.name} frames without loss. Name a .tif file."
                )
            stem = file.stem if file.suffix[1:2].isalpha() else file.name
            target = out / f"{stem}{'.png' if stored.holds('.png', frames) else '.tif'}"
        if target.exists() and any(map(target.samefile, files)):
            raise CaptureError(f"{target} is an input, and originals are never replaced. Choose another output.")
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


def _as_phase(frames: np.ndarray, turn: float, clean: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Denoise wrapped maps, and wrap them into the range that they had: from zero, or about it."""
    levels = _by_channel(frames * np.float32(2 * np.pi / turn), clean) * (turn / (2 * np.pi))
    start = -turn / 2 if (frames < 0).any() else 0
    return ((levels if frames.dtype.kind == "f" else np.rint(levels)) - start) % turn + start
