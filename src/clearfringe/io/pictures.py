"""PNG, JPEG, BMP and their kin. Pillow reads the header alone; OpenCV decodes, because it keeps 16-bit colour."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import cv2
import imagecodecs
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from tifffile.tifffile import jpeg_shape

from clearfringe.io.stack import UPRIGHT, Stack
from clearfringe.results import CaptureError

_PILLOW_LIMIT = Lock()
_LOSSY = ("JPEG", "MPO", "JPEG2000", "WEBP")
_END_OF_JPEG = b"\xff\xd9"


def open_picture(file: Path) -> Stack:
    with _opened(file) as image:
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise CaptureError(f"{file} is an animation. Save its frames as separate files or as a TIFF stack.")
        (width, height), transparent = image.size, image.has_transparency_data
        orientation, lossy = _orientation(image), image.format in _LOSSY

    def load(_: Sequence[int]) -> np.ndarray:
        pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise ValueError("its pixels cannot be decoded")
        return (cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels)[None]

    def opaque() -> np.ndarray:
        with _opened(file) as image:
            return np.asarray(image.convert("RGBA").getchannel("A")) > 127

    return Stack(1, height, width, load, orientation, opaque if transparent else None, lossy)


def open_jpeg(file: Path) -> Stack:
    """Pillow and OpenCV know only JPEG of 8 bits, so a deeper one goes to imagecodecs."""
    try:
        return open_picture(file)
    except UnidentifiedImageError:
        _, height, width, _ = jpeg_shape(file.read_bytes())

    def load(_: Sequence[int]) -> np.ndarray:
        content = file.read_bytes()
        if not content.rstrip(b"\0").endswith(_END_OF_JPEG):  # the decoder would fill the rest with grey
            raise ValueError("its end is missing")
        return imagecodecs.jpeg_decode(content)[None]

    return Stack(1, height, width, load, UPRIGHT, lossy=True)


def _orientation(image: Image.Image) -> int:
    # A PNG's own getexif decodes all the pixels, to look for tags behind them, which viewers ignore.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation) or UPRIGHT


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    with _PILLOW_LIMIT:  # Pillow's own limit on pixels is below what cameras deliver, and ours is checked next
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            with Image.open(file) as image:
                yield image
        finally:
            Image.MAX_IMAGE_PIXELS = limit
