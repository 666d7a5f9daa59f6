"""From the captures of a plate or a board to a rig file."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from clearfringe import calibration, geometry, io
from clearfringe.calibration import Calibration, Sighting, Target
from clearfringe.io.folder import SIGNATURE, check_free, write_whole
from clearfringe.io.listing import every_file
from clearfringe.io.many import list_captures
from clearfringe.io.pairs import pair_by_name
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.report.calibration import render_calibration
from clearfringe.report.privacy import shortened
from clearfringe.results import CaptureError, Cause, Measurement
from clearfringe.results.errors import located


def calibrate_from_planes(
    inputs: Sequence[str],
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
    inputs: Sequence[str], out: Path, settings: Settings, progress: Callable[..., None], board: Target
) -> Calibration:
    """A camera and a projector, from a capture of each pose."""
    job, sources, sightings = Job(settings), list_captures(inputs), []
    for done, (source, name) in enumerate(zip(sources, _names(sources), strict=True)):
        progress("Measuring", done, len(sources))
        try:
            pose = job.pipeline.phases_of(job.read(source))
        except CaptureError as error:
            sightings.append(Sighting(name, fault=shortened(str(error), [str(source)])))
        else:
            sightings.append(calibration.sight_lit(board, pose, name))
    progress("Fitting")
    return _deliver(calibration.calibrate(sightings, board, geometry.CameraProjector), out)


def calibrate_from_pairs(
    first: str, second: str, out: Path, settings: Settings, progress: Callable[..., None], board: Target
) -> Calibration:
    """Two cameras, from each one's plain picture of each pose."""
    files, sightings = every_file([first]), []
    partners = pair_by_name(files, every_file([second]))
    for done, (file, name) in enumerate(zip(files, _names(files), strict=True)):
        progress("Finding the board", done, len(files))
        try:
            if file not in partners:
                raise CaptureError("The second camera has no picture with this number.", Cause.NOT_FOUND)
            ours, theirs = (io.read_frames(one, **settings.reading()).mean(axis=0) for one in (file, partners[file]))
        except CaptureError as error:
            paths = map(str, (file, partners.get(file, file)))
            sightings.append(Sighting(name, fault=shortened(str(error), paths)))
        else:
            sightings.append(calibration.sight_pair(board, ours, theirs, name))
    progress("Fitting")
    return _deliver(calibration.calibrate(sightings, board, geometry.TwoCameras), out)


def page_beside(rig: Path) -> Path:
    """Refuses a name that another program's file has taken."""
    page = rig.with_name(f"{rig.name.removesuffix('.toml')}.html")
    check_free(page.parent, [page.name])
    return page


def _deliver(found: Calibration, out: Path) -> Calibration:
    """The page is written first, since a refusal needs it most."""
    page = page_beside(out)
    write_whole(page, f"<!-- {SIGNATURE} -->\n{render_calibration(out.name, found)}".encode())
    try:
        io.write_rig(out, found.accepted())
    except CaptureError as error:
        raise CaptureError(f"{error} {page} shows each pose.", error.cause) from None
    return found


def _names(sources: list[Path]) -> list[str]:
    """As short as tells them apart."""
    common = os.path.commonpath([source.absolute().parent for source in sources])
    return [str(source.absolute().relative_to(common)) for source in sources]


def _phases(sources: list[Path], settings: Settings, progress: Callable[..., None]) -> Iterator[Measurement]:
    job = Job(settings)
    for done, source in enumerate(sources):
        progress("Measuring", done, len(sources))
        with located(source):
            yield job.pipeline.phases_of(job.read(source))
