"""Cameras' pixel formats and failures, with stand-ins for the hardware."""

import os
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import clearfringe as cf
from clearfringe.live import open_source
from clearfringe.live.arrivals import SPOILT, newest
from clearfringe.live.pixel_formats import unpack


def lowest_bit_first(bits):
    def pack(line):
        number = sum(int(level) << bits * n for n, level in enumerate(line))
        return number.to_bytes(-(-len(line) * bits // 8), "little")

    return pack


def in_pairs(bits):
    """GigE Vision's packing: each pixel's high byte, with the low bits of both between them."""
    low, rest = bits - 8, 2 ** (bits - 8)
    return lambda line: b"".join(
        bytes([a >> low, a % rest | b % rest << 4, b >> low]) for a, b in line.reshape(-1, 2).tolist()
    )


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("name", "code", "bits", "pack"),
    [
        ("Mono8", 0x01080001, 8, lowest_bit_first(8)),
        ("Mono12", 0x01100005, 12, lowest_bit_first(16)),
        ("Mono10p", 0x010A0046, 10, lowest_bit_first(10)),
        ("Mono14p", 0x010E0104, 14, lowest_bit_first(14)),
        ("Mono10Packed", 0x010C0004, 10, in_pairs(10)),
        ("BayerRG12Packed", 0x010C002B, 12, in_pairs(12)),
        ("BGR8Packed", 0x02180015, 8, lowest_bit_first(8)),
        ("RGB12_Planar", 0x02300023, 12, lowest_bit_first(16)),
    ],
)
def test_genicam_pixel_formats_are_unpacked(name, code, bits, pack, padding, rng):
    pytest.importorskip("harvesters")
    image = rng.integers(0, 2**bits, (5, 14, 3) if name.startswith(("RGB", "BGR")) else (5, 14))
    lines = image[..., ::-1].reshape(5, -1) if name.startswith("BGR") else image
    lines = np.moveaxis(image, -1, 0).reshape(-1, 14) if name.endswith("Planar") else lines
    content = b"".join(pack(line) + b"\xff" * padding for line in lines) if padding else pack(lines.ravel())
    np.testing.assert_array_equal(unpack(np.frombuffer(content, np.uint8), name, code, (5, 14), padding), image)


def frames_from(name, count):
    with closing(open_source(name)) as source:
        return [next(arrival for arrival in source if arrival) for _ in range(count)]


def test_genicams_failures_and_streams(monkeypatch):
    genicam = pytest.importorskip("genicam")
    from genicam.genapi import AccessException
    from harvesters.core import ImageAcquirer

    with pytest.raises(cf.CaptureError, match="cannot be loaded"):
        frames_from(f"genicam:{__file__}", 1)
    virtual = next(Path(genicam.__file__).parent.glob("*.cti"), None) or pytest.skip("no producer")
    fetch = ImageAcquirer.try_fetch

    def two_streams_and_a_loss(camera, **options):
        camera._emit_callbacks(camera.Events.INCOMPLETE_BUFFER)
        return [fetch(camera, **options), None]

    monkeypatch.setattr(ImageAcquirer, "try_fetch", two_streams_and_a_loss)
    with closing(open_source(f"genicam:{virtual}")) as source:
        assert any(arrival and arrival.unreadable for arrival in source)
        assert any(arrival and arrival.pixels is not None for arrival in source)

    def locked(camera):
        raise AccessException("The node is not writable")

    monkeypatch.setattr(ImageAcquirer, "start", locked)
    with pytest.raises(cf.CaptureError, match="not writable"):
        frames_from(f"genicam:{virtual}", 1)


def test_incomplete_frames_are_counted():
    arrivals = filter(None, newest((frame for frame in (SPOILT, np.ones((8, 8)), SPOILT)), "camera"))
    assert sum(arrival.unreadable for arrival in arrivals) == 2


def test_opencv_opens_a_camera_on_the_main_thread_and_at_its_full_size(monkeypatch):
    def camera(number):
        assert threading.current_thread() is threading.main_thread()
        frame = np.zeros((8, min(int(os.environ.get("OPENCV_VIDEOIO_V4L_DEFAULT_WIDTH", 640)), 1920)), np.uint8)
        return SimpleNamespace(isOpened=lambda: True, read=lambda: (True, frame), release=lambda: None)

    monkeypatch.setattr(cv2, "VideoCapture", camera)
    assert frames_from("camera:0", 1)[0].pixels.shape == (8, 1920)
