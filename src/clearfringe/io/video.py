"""Video files, through the FFmpeg inside OpenCV, which gives eight bits a colour."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from clearfringe.io.colour import without_false_colour
from clearfringe.io.stack import UPRIGHT, Stack
from clearfringe.numerics.arrays import MAX_FRAMES, check_size

_BY_ROTATION = {0: UPRIGHT, 90: 6, 180: 3, 270: 8}  # degrees clockwise, and EXIF's orientation
_MP4_BOXES = (b"ftyp", b"moov", b"moof", b"mdat", b"free", b"skip", b"wide", b"uuid")
_EBML, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"  # Matroska's elements
_BROKEN = "a part of it cannot be played"


def open_video(file: Path) -> Stack:
    _check_whole(file)
    with _opened(file) as video:
        properties = cv2.CAP_PROP_FRAME_COUNT, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH
        estimate, height, width = (int(video.get(name)) for name in properties)
        check_size(1, (height, width), str(file))
        # Dropped frames, edit lists and a longer sound track all falsify the container's count.
        count = sum(1 for _ in islice(iter(video.grab, False), MAX_FRAMES + 1))
        if count <= MAX_FRAMES:
            _check_ended(video)
    if not count:
        raise ValueError("it holds no frame that can be played")

    def load(chosen: Sequence[int]) -> np.ndarray:
        frames = [frame for n, frame in enumerate(islice(play(file), chosen[-1] + 1)) if n in chosen]
        if len(frames) < len(chosen):
            raise ValueError(f"it ends before frame {chosen[-1] + 1}")
        colour = any(frame.ndim == 3 for frame in frames)
        return np.stack([np.dstack([frame] * 3) if colour and frame.ndim == 2 else frame for frame in frames])

    count = count if count <= MAX_FRAMES else max(count, estimate)
    return Stack(count, height, width, load, orientation_of(file), lossy=True)


def orientation_of(file: Path) -> int:
    with _opened(file) as video:
        return _BY_ROTATION.get(int(video.get(cv2.CAP_PROP_ORIENTATION_META)) % 360, UPRIGHT)


def play(file: Path) -> Iterator[np.ndarray]:
    with _opened(file) as video:
        yield from frames_of(video)
        _check_ended(video)


def frames_of(video: cv2.VideoCapture) -> Iterator[np.ndarray]:
    """Each frame as grey (H, W) or RGB (H, W, 3), until there are no more."""
    while (answer := video.read())[0]:
        frame = answer[1]
        yield without_false_colour(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)[None])[0] if frame.ndim == 3 else frame


def _check_ended(video: cv2.VideoCapture) -> None:
    """OpenCV gives the same answer for a damaged frame as for the end, but after the end no other follows."""
    if any(video.grab() for _ in range(MAX_FRAMES)):
        raise ValueError(_BROKEN)


def _check_whole(file: Path) -> None:
    """FFmpeg plays what there is of a cut file and OpenCV hides its warning, but the outer chunks state their sizes."""
    size, end = file.stat().st_size, 0
    with file.open("rb") as stream:
        while length := _chunk_length(header := stream.read(16)):
            if header.startswith(_SEGMENT) and end + length <= size:
                _check_elements(stream, end, end + length)
            end = stream.seek(end + length)
    if end > size:
        raise ValueError(f"it has {size:,} of its {end:,} bytes")


def _chunk_length(header: bytes) -> int:
    """That of an outer chunk of AVI, MP4 or Matroska. It is 0 for anything else, and for a chunk that was left open."""
    if header.startswith(b"RIFF"):
        length = int.from_bytes(header[4:8], "little")
        return 0 if length == 0xFFFFFFFF else 8 + length
    if header[4:8] in _MP4_BOXES:
        length = int.from_bytes(header[:4])
        return int.from_bytes(header[8:]) if length == 1 else length
    if header.startswith((_EBML, _SEGMENT)):
        head, body = _element(header)
        return 0 if body is None else head + body
    return 0


def _check_elements(stream: BinaryIO, at: int, end: int) -> None:
    """Matroska's must follow each other down to the frames, since FFmpeg skips seconds after a broken one."""
    while at < end:
        stream.seek(at)
        head, body = _element(header := stream.read(16))
        at += head if header.startswith((_SEGMENT, _CLUSTER)) else head + (body or 0)
    if at > end:
        raise ValueError(_BROKEN)


def _element(header: bytes) -> tuple[int, int | None]:
    """The lengths of a Matroska element's name and size together, and of its body unless that was left open."""
    named = 9 - header[0].bit_length()  # the first set bit of each tells how many bytes it has
    digits = 9 - int.from_bytes(header[named : named + 1]).bit_length()
    if named > 4 or digits > 8:
        raise ValueError(_BROKEN)
    unknown = 2 ** (7 * digits) - 1
    body = int.from_bytes(header[named : named + digits]) & unknown
    return named + digits, None if body == unknown else body


@contextmanager
def _opened(file: Path) -> Iterator[cv2.VideoCapture]:
    video = cv2.VideoCapture(str(file.resolve()), cv2.CAP_FFMPEG)
    try:
        if not video.isOpened():
            raise ValueError("it cannot be played")
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # a rig belongs to the sensor, however that was held
        yield video
    finally:
        video.release()
