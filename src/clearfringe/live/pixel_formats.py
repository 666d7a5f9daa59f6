"""The bytes of a GenICam camera as pixels, by the Pixel Format Naming Convention (PFNC)."""

import math
import re

import numpy as np

from clearfringe.results import CaptureError, Cause

_NAME = re.compile(r"(?P<colours>Mono|Bayer[RGB]{2}|RGBa?|BGRa?)\d+(?P<layout>|s|p|Packed|_Planar)")
_WHOLE_GROUPS = math.lcm(2, 3, 5)  # bytes; Harvesters unpacks only whole groups of pixels


def unpack(content: np.ndarray, name: str, code: int, shape: tuple[int, int], padding: int) -> np.ndarray:
    """A new array, grey (H, W) or RGB (H, W, 3). `padding` counts the bytes after each line.

    A raw Bayer frame passes as grey, since each of its pixels has a phase of its own.
    """
    from harvesters.util.pfnc import Dictionary, dict_by_ints

    name = dict_by_ints.get(code, name)  # older cameras have other names for the same codes
    parts = _NAME.fullmatch(name)
    known = Dictionary.get_proxy(name.removesuffix("_Planar"))
    if not (parts and known):
        raise CaptureError(
            f"The camera sends {name}. Set its pixel format to Mono, Bayer, RGB or BGR, such as Mono8.",
            Cause.DEVICE_FAILED,
        )
    channels = len(parts["colours"]) if name.startswith(("RGB", "BGR")) else 1
    planar, (height, width) = parts["layout"] == "_Planar", shape
    stored_bits = (code >> 16 & 0xFF) // channels  # the code's third byte is the size of a pixel

    # Without padding, a line may end within a byte, and the frame is one long line.
    count = (height * channels if planar else height) if padding else 1
    samples = height * width * channels // count
    length = math.ceil(samples * stored_bits / 8)
    if len(content) < count * (length + padding) - padding:
        raise CaptureError(
            f"The camera sends too few bytes for {width} x {height} pixels of {name}.", Cause.DEVICE_FAILED
        )
    lines = np.zeros((count, length + -length % _WHOLE_GROUPS), np.uint8)
    lines[:, :length] = np.lib.stride_tricks.sliding_window_view(content, length)[:: length + padding][:count]

    if stored_bits == 14:  # Harvesters loses their high bits. They follow each other without a gap, the lowest first
        bits = np.unpackbits(lines, axis=1, count=samples * stored_bits, bitorder="little")
        levels = bits.reshape(-1, stored_bits) @ 2 ** np.arange(stored_bits, dtype=np.uint16)
    else:
        levels = known.expand(lines.ravel()).reshape(count, -1)[:, :samples]
    pixels = np.moveaxis(levels.reshape(channels, *shape), 0, -1) if planar else levels.reshape(*shape, channels)
    if channels == 1:
        return pixels[..., 0].copy()
    return (pixels[..., 2::-1] if name.startswith("BGR") else pixels[..., :3]).copy()
