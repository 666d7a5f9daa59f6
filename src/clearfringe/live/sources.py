"""Where live frames come from."""

import re
from collections.abc import Generator
from pathlib import Path

from clearfringe.io.formats import blaming, recognise
from clearfringe.io.video import orientation_of, play
from clearfringe.live.arrivals import Arrival, newest
from clearfringe.live.cameras import genicam_frames, opencv_frames
from clearfringe.live.growing_folder import follow
from clearfringe.results import CaptureError

Source = Generator[Arrival | None, None, None]  # None while nothing comes, so that the caller keeps control


def open_source(name: str, **choices: str | None) -> Source:
    """A folder, a video file, `camera:N` for OpenCV's Nth camera, or `genicam:PRODUCER.cti`.

    `choices` are the `dataset` and `frame_axis` for a folder's files.
    """
    path = Path(name).expanduser()
    if path.is_dir():
        return follow(path, **choices)
    if path.is_file() and recognise(path) == "video":
        return _video(path)
    if number := re.fullmatch(r"camera:(\d+)", name):
        return newest(opencv_frames(int(number[1])), name, lossy=True)  # webcams send JPEG, or colour at half size
    if name.startswith("genicam:"):
        return newest(genicam_frames(Path(name.removeprefix("genicam:")).expanduser()), "genicam")
    raise CaptureError(
        f"{name} is no folder, video file, camera:N or genicam:PRODUCER.cti. A folder must exist already."
    )


def _video(file: Path) -> Source:
    """A file waits for us, so no frame is skipped."""
    with blaming(file):
        orientation = orientation_of(file)
        for number, pixels in enumerate(play(file), 1):
            yield Arrival(f"{file}:{number}", pixels, orientation=orientation, lossy=True)
