"""Cameras, as generators of frames. Exposure, gain and trigger stay as they were set."""

import ctypes
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from clearfringe.io.video import frames_of
from clearfringe.live.arrivals import SPOILT, Frames
from clearfringe.live.pixel_formats import unpack
from clearfringe.results import CaptureError, Cause
from clearfringe.results.errors import needing_extra

_BEYOND_ANY_SENSOR = "16384"  # pixels a side, which a V4L driver answers with its largest size


def opencv_frames(number: int) -> Frames:
    """The camera is opened at once, on the caller's thread: macOS asks for permission only from the main one."""
    for side in ("WIDTH", "HEIGHT"):  # on Linux OpenCV always sets a size, by default 640 x 480
        os.environ.setdefault(f"OPENCV_VIDEOIO_V4L_DEFAULT_{side}", _BEYOND_ANY_SENSOR)
    camera = cv2.VideoCapture(number)
    if not camera.isOpened():
        raise CaptureError(
            f"Camera {number} cannot be opened. Check that it is connected, allowed and not in use.",
            Cause.DEVICE_FAILED,
        )

    def frames() -> Frames:
        try:
            yield from frames_of(camera)
        finally:
            camera.release()

    return frames()


def genicam_frames(producer: Path) -> Frames:
    """From the first stream of the first camera that a GenTL producer finds."""
    with needing_extra("genicam"):
        from genicam import genapi, gentl
        from harvesters.core import Callback, Harvester
    _check_loads(producer)
    incomplete = []

    class Counting(Callback):
        def emit(self, context: object = None) -> None:
            incomplete.append(SPOILT)

    try:
        with Harvester() as harvester:
            harvester.add_file(str(producer))
            harvester.update()
            if not harvester.device_info_list:
                raise CaptureError(
                    f"{producer} finds no camera. Check that it is connected and not in use.", Cause.DEVICE_FAILED
                )
            with harvester.create(0) as camera:
                camera.add_callback(camera.Events.INCOMPLETE_BUFFER, Counting())
                camera.start()
                while True:
                    yield _fetch(camera)
                    while incomplete:
                        yield incomplete.pop()
    except (gentl.GenericException, genapi.GenericException) as error:
        raise CaptureError(f"The GenICam camera failed: {error}", Cause.DEVICE_FAILED) from error


def _check_loads(producer: Path) -> None:
    """Harvesters would only log the fault, and then find no camera."""
    if not producer.is_file():
        raise CaptureError(
            f"{producer}: no such file. Name the .cti file that came with the camera's software.", Cause.NOT_FOUND
        )
    try:
        ctypes.CDLL(str(producer.absolute()), winmode=0)["GCInitLib"]
    except (OSError, AttributeError) as error:
        raise CaptureError(
            f"{producer} cannot be loaded as a GenTL producer ({error}). "
            "Check that the camera's software is installed, and made for this system.",
            Cause.DEVICE_FAILED,
        ) from None


def _fetch(camera: Any) -> np.ndarray | None:
    """The buffers are taken raw, since Harvesters misjudges the size of some packed formats and keeps the padding."""
    from genicam.gentl import GenericException

    fetched = camera.try_fetch(timeout=0.2, is_raw=True)
    buffers = fetched if isinstance(fetched, list) else [fetched]  # one for each stream
    with ExitStack() as returning:
        for buffer in filter(None, buffers):
            returning.callback(buffer.parent.queue_buffer, buffer)
        if not (buffer := buffers[0]):
            return None
        features, layout = camera.remote_device.node_map, {"padding_x": 0, "image_offset": 0}
        for name in layout:
            with suppress(GenericException):  # a producer need not state them
                layout[name] = getattr(buffer, name)
        content = np.frombuffer(buffer.raw_buffer, np.uint8)[layout["image_offset"] :]
        pixel_format, shape = features.PixelFormat, (features.Height.value, features.Width.value)
        return unpack(content, pixel_format.value, pixel_format.get_int_value(), shape, layout["padding_x"])
