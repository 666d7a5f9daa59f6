"""From the captures of a plate or a board to a rig file."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from clearfringe import geometry, io
from clearfringe.geometry.board_calibration import PoseError
from clearfringe.io.many import list_captures
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.results import CaptureError, Measurement
from clearfringe.results.errors import located


def calibrate_from_planes(
    inputs: list[str],
    out: Path,
    settings: Settings,
    progress: Callable[..., None],
    heights_mm: Sequence[float],
    pixel_mm: float,
    distance_mm: float,
) -> list[tuple[str, float]]:
    """Returns each plane's name and its error in millimetres."""
    sources = list_captures(inputs)
    if len(sources) != len(heights_mm):
        raise CaptureError(f"There are {len(sources)} planes but {len(heights_mm)} heights. Give one for each.")
    planes = _phases(sources, settings, progress)
    rig, errors = geometry.calibrate_planes(planes, heights_mm, pixel_mm=pixel_mm, distance_mm=distance_mm)
    io.write_rig(out, rig)
    return [(source.name, error) for source, error in zip(sources, errors, strict=True)]


def calibrate_from_boards(
    inputs: list[str], out: Path, settings: Settings, progress: Callable[..., None], board: geometry.Board
) -> list[tuple[str, PoseError]]:
    """Returns each pose's name and its errors."""
    sources = list_captures(inputs)
    names = [source.name for source in sources]
    rig, errors = geometry.calibrate_boards(_phases(sources, settings, progress), board, names)
    io.write_rig(out, rig)
    return list(zip(names, errors, strict=True))


def _phases(sources: list[Path], settings: Settings, progress: Callable[..., None]) -> Iterator[Measurement]:
    job = Job(settings)
    for done, source in enumerate(sources):
        progress("Measuring", done, len(sources))
        with located(source):
            yield job.pipeline.phases_of(job.read(source))
