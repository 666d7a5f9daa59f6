"""A folder of images to project, with the sequence file that describes them."""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin

from clearfringe.io.descriptions import SEQUENCE_NAME, as_toml
from clearfringe.io.folder import SIGNATURE, Writer, replace_files
from clearfringe.numerics.arrays import MAX_FRAMES
from clearfringe.results import CaptureError, Cause, Sequence

_SEAL = b"\n# By this checksum `clearfringe patterns` knows an edited file, and keeps it: "
_NAMES = [f"pattern-{number:03}.png" for number in range(1, MAX_FRAMES + 1)]


def write_patterns(folder: Path, sequence: Sequence, images: Iterator[np.ndarray]) -> None:
    text, file = as_toml(sequence), folder / SEQUENCE_NAME
    if file.is_file() and not _untouched(file.read_bytes(), text):
        raise CaptureError(
            f"{file} may have been edited, and would be lost. Move it, or choose another folder.", Cause.CANNOT_WRITE
        )
    note = PngImagePlugin.PngInfo()
    note.add_text("Comment", SIGNATURE)

    def write(image: np.ndarray, stream: BinaryIO) -> None:
        Image.fromarray(np.ascontiguousarray(image)).save(stream, "png", pnginfo=note)

    writers: dict[str, Writer] = {name: partial(write, image) for name, image in zip(_NAMES, images, strict=False)}
    replace_files(folder, writers | {SEQUENCE_NAME: lambda stream: stream.write(_sealed(text))}, _NAMES)


def _sealed(text: bytes) -> bytes:
    return text + _SEAL + b"%08x\n" % zlib.crc32(text)


def _untouched(content: bytes, new: bytes) -> bool:
    """Whether a sequence file is as it was written, or says nothing but what the new one will."""
    return content in (_sealed(content.partition(_SEAL)[0]), new)
