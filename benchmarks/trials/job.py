"""A capture as a user would hand it in, and the truth behind it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import clearfringe as cf


@dataclass
class Job:
    folder: Path  # for its files
    frames: np.ndarray
    options: dict[str, Any]  # of `measure`
    z_mm: np.ndarray  # the truth
    due: np.ndarray  # the pixels that an ordinary job must give
    ordinary: bool  # the frames determine the lengths, so a refusal is a fault
    story: list[str]
    free: Sequence[np.ndarray] = ()  # forms that the rig removes, such as an optic's piston and tilt
    x_mm: np.ndarray | None = None  # the truth, where the rig finds its own scale
    reading: dict[str, Any] = field(default_factory=dict)  # options of `read_capture`
    first_number: int = 1  # in the files' names, whose counter wraps after 9999

    def measure(self) -> cf.Measurement:
        options = dict(self.options)
        for role in {"reference", "second"} & options.keys():
            options[role] = self._saved_and_read(role, options[role])
        return cf.measure(self._saved_and_read("part", self.frames), **options)

    def _saved_and_read(self, role: str, frames: np.ndarray) -> Any:
        (self.folder / role).mkdir(exist_ok=True)
        for n, frame in enumerate(frames, self.first_number if role == "part" else 1):
            cv2.imwrite(str(self.folder / role / f"img_{(n - 1) % 9999 + 1:04}.bmp"), frame)
        return cf.read_capture(self.folder / role, **({} if role == "second" else self.reading))


def pick(rng: np.random.Generator, choices: Sequence[Any]) -> Any:
    return choices[rng.integers(len(choices))]


def rig_from(keys: dict[str, Any], folder: Path) -> Any:
    """The rig whose file has these keys. TOML writes numbers, text and lists as JSON does."""
    lines = []
    for key, value in keys.items():
        entries = {f"{key}.{name}": one for name, one in value.items()} if isinstance(value, dict) else {key: value}
        lines += [f"{name} = {json.dumps(one)}\n" for name, one in entries.items()]
    (folder / "rig.toml").write_text("".join(lines))
    return cf.read_rig(folder / "rig.toml")
