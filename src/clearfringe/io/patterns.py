"""A folder of images to project, with the sequence file that describes them."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin

from clearfringe.io.descriptions import SEQUENCE_NAME, as_toml
from clearfringe.io.folder import SIGNATURE, Writer, replace_files
from clearfringe.numerics.arrays import MAX_FRAMES
from clearfringe.results import Sequence

_NAMES = [f"pattern-{number:03}.png" for number in range(1, MAX_FRAMES + 1)]


def write_patterns(folder: Path, sequence: Sequence, images: Iterator[np.ndarray]) -> None:
    note = PngImagePlugin.PngInfo()
    note.add_text("Comment", SIGNATURE)

    def write_next(stream: BinaryIO) -> None:
        Image.fromarray(np.ascontiguousarray(next(images))).save(stream, "png", pnginfo=note)

    writers: dict[str, Writer] = dict.fromkeys(_NAMES[: sequence.frames], write_next)
    replace_files(folder, writers | {SEQUENCE_NAME: lambda stream: stream.write(as_toml(sequence))}, _NAMES)
