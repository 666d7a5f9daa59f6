"""Telling formats apart by their content, since extensions lie."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clearfringe.io.inputs import note_inputs
from clearfringe.io.pictures import open_jpeg, open_picture
from clearfringe.io.stack import Stack
from clearfringe.io.text import open_matrix, starts_a_matrix
from clearfringe.io.tiff import open_tiff
from clearfringe.io.video import open_video
from clearfringe.results import CaptureError, Cause

IMAGE_SUFFIXES = {".bmp", ".dng", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
FORMATS = "PNG, TIFF, JPEG, BMP, PGM, DNG, CSV, npy, npz, MATLAB, HDF5 or video"

_START = 16_384  # bytes, enough to get past the titles of a text file
_HDF5 = b"\x89HDF"
_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "picture": rb"\x89PNG|BM.{4}\0{4}|P[1-6]\s+[#\d]|RIFF.{4}WEBP|\0\0\0\x0cjP",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "npy": rb"\x93NUMPY",
    "npz": rb"PK\x03\x04.{26}[^\0]*\.npy",
    "mat73": rb"MATLAB 7\.3",
    "mat": rb"MATLAB 5\.0",
    "video": rb"RIFF.{4}AVI |.{4}(ftyp(?!hei|avif|mif1)|moov|mdat|wide)|\x1a\x45\xdf\xa3",
}
_PLAIN_READERS = {"jpeg": open_jpeg, "picture": open_picture, "text": open_matrix, "video": open_video}


def recognise(file: Path) -> str | None:
    with blaming(file), file.open("rb") as stream:
        start = stream.read(_START)
        if signed := [name for name, signature in _SIGNATURES.items() if re.match(signature, start[:256], re.DOTALL)]:
            return signed[0]
        if _HDF5 in start or len(start) == _START:  # its signature may stand behind a user block of any size
            import h5py  # here and below, so that pictures and the notes beside them do not wait for it

            if h5py.is_hdf5(file):
                return "hdf5"
    return "text" if starts_a_matrix(start) else None


def is_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES or recognise(file) in ("picture", "jpeg", "tiff")


def open_file(file: Path, alone: bool, dataset: str | None = None, frame_axis: str | None = None) -> Stack:
    """The file's frames. `alone` says that it is the whole capture."""
    note_inputs(file)
    kind = recognise(file)
    with blaming(file):
        if kind is None:
            raise CaptureError(
                f"{file} is empty, damaged or in an unknown format. Frames can be {FORMATS} files.", Cause.DAMAGED_FILE
            )
        if kind in _PLAIN_READERS:
            return _PLAIN_READERS[kind](file)
        if kind == "tiff":
            return open_tiff(file, alone, dataset)
        from clearfringe.io.containers import open_container

        return open_container(file, kind, dataset, frame_axis)


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Turn whatever a format's library raises, and each has errors of its own, into one that names the file."""
    try:
        yield
    except (CaptureError, MemoryError):
        raise
    except (PermissionError, FileNotFoundError) as error:
        raise CaptureError(f"Cannot open {file}: {error.strerror}.", Cause.NOT_FOUND) from error
    except Exception as error:
        raise CaptureError(
            f"{file} is damaged or cut short ({error}). Save or copy it again.", Cause.DAMAGED_FILE
        ) from error
