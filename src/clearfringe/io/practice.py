"""Writing a simulated bench's files, as a camera and its user would have left them."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tomlkit
from PIL import Image

from clearfringe.io.descriptions import SEQUENCE_NAME, as_toml
from clearfringe.io.folder import check_free
from clearfringe.simulation.practice import Practice


def write_practice(folder: Path, practice: Practice) -> list[str]:
    """Returns the names that are new in the folder. None is replaced, since users go on to edit these files."""
    texts = {"rig.toml": tomlkit.dumps(practice.rig), "limits.toml": tomlkit.dumps({"check": practice.checks})}
    if practice.sequence:
        texts[SEQUENCE_NAME] = as_toml(practice.sequence).decode()
    names = sorted({Path(path).parts[0] for path in (*practice.captures, *texts)})
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise FileExistsError(f"{folder} already holds {', '.join(taken)}. Choose another folder with -o.")
    check_free(folder, [])
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".clearfringe-", dir=folder) as aside:
        for name, text in texts.items():
            Path(aside, name).write_text(text, "utf-8")
        for path, frames in practice.captures.items():
            _write_pictures(Path(aside, path), frames)
        for name in names:
            Path(aside, name).rename(folder / name)
    return names


def _write_pictures(path: Path, frames: np.ndarray) -> None:
    """One picture is a file, and several are a folder."""
    pictures = {path: frames} if frames.ndim == 2 else {path / f"{n:02}.png": one for n, one in enumerate(frames, 1)}
    for file, picture in pictures.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(file, compress_level=1)  # noise does not compress
