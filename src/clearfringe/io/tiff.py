"""TIFF files, of one page or many, with ImageJ's stacks and DNG among them."""

import fnmatch
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import get_ident

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, FILETYPE, PHOTOMETRIC, TiffFile, TiffPage

from clearfringe.io.colour import swinging
from clearfringe.io.stack import UPRIGHT, Stack
from clearfringe.results import CaptureError, Cause


def open_tiff(file: Path, alone: bool, dataset: str | None) -> Stack:
    """`alone` says that the file is the whole capture. `dataset` chooses a hyperstack's channels, counted from 1."""
    with _opened(file) as tiff:
        pages = _full_pages(tiff)
        first = pages[0]
        if odd := [n for n, page in enumerate(pages, 1) if (page.shape, page.dtype) != (first.shape, first.dtype)]:
            raise CaptureError(
                f"{file}: page {odd[0]} differs from the first in size or bit depth. Save them alike.",
                Cause.UNLIKE_CAPTURES,
            )
        planes = _planes(tiff, pages)
        orientation = int(first.tags.valueof("Orientation") or UPRIGHT)
        table = _level_table(first, tiff.is_imagej)
        stated = (tiff.imagej_metadata or {}).get("images", 1)
        if alone and planes.size * first.samplesperpixel < stated:
            raise ValueError(f"it holds {planes.size} of its {stated} images")
    # Writers store a small stack as the samples of one page unless told otherwise, three or four of them as "colour".
    packed = (
        planes.size == 1
        and alone
        and first.samplesperpixel >= 3
        and (first.axes[0] == "S" or first.photometric == PHOTOMETRIC.MINISBLACK)
    )
    if dataset and planes.shape[1] > 1:
        planes = _named_channels(file, planes, dataset).reshape(-1, 1)

    def stored(numbers: Sequence[int]) -> np.ndarray:
        with _opened(file) as tiff:
            if len(pages) == 1 and any(numbers):  # one directory, with the planes in a row behind it
                shape, dtype = (max(numbers) + 1, *first.shape), np.dtype(first.dtype).newbyteorder(tiff.byteorder)
                return np.memmap(file, dtype, "r", first.dataoffsets[0], shape)[list(numbers)].astype(first.dtype)
            every = _full_pages(tiff)
            return np.stack([every[number].asarray() for number in numbers])

    def load(chosen: Sequence[int]) -> np.ndarray:
        if packed:
            return np.moveaxis(stored([0])[0], first.axes.index("S"), 0)[list(chosen)]
        channels = [_levels(stored(numbers.tolist()), first, table) for numbers in planes[list(chosen)].T]
        return channels[0] if len(channels) == 1 else _with_the_fringes(file, channels)

    def opaque() -> np.ndarray:
        alpha = np.take(stored([0])[0], -1, axis=first.axes.index("S"))
        return alpha > alpha.max() / 2

    transparent = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA} & set(first.extrasamples[-1:])
    count = first.samplesperpixel if packed else len(planes)
    lossy = any(codec in getattr(first.compression, "name", "") for codec in ("JPEG", "WEBP"))
    return Stack(count, first.imagelength, first.imagewidth, load, orientation, opaque if transparent else None, lossy)


def _full_pages(tiff: TiffFile) -> list[TiffPage]:
    """Without thumbnails and masks. A DNG's first page is a thumbnail, and its frame hangs below that."""
    pages = [page.aspage() for page in tiff.pages]
    if pages[0].is_reduced and pages[0].pages:
        pages += [page.aspage() for page in pages[0].pages]
    return [page for page in pages if page.subfiletype in (0, FILETYPE.PAGE)] or pages[:1]


def _planes(tiff: TiffFile, pages: list[TiffPage]) -> np.ndarray:
    """Which plane of the file holds each channel of each frame, as (frames, channels)."""
    if tiff.is_imagej or tiff.is_ome or tiff.is_shaped:
        series = tiff.series[0]
        planes = np.arange(series.size // pages[0].size)
        if series.is_truncated or len(planes) == len(pages):
            sizes = dict(zip(series.axes.partition("Y")[0], series.shape, strict=False))
            # Writers call a plain stack's only axis channels, unless told otherwise.
            if 1 < sizes.get("C", 1) < len(planes) == np.prod(list(sizes.values())):
                by_axis = planes.reshape(list(sizes.values()))
                return np.moveaxis(by_axis, list(sizes).index("C"), -1).reshape(-1, sizes["C"])
            return planes[:, None]
    return np.arange(len(pages))[:, None]


def _named_channels(file: Path, planes: np.ndarray, dataset: str) -> np.ndarray:
    count = planes.shape[1]
    if not (named := [channel for channel in range(count) if fnmatch.fnmatch(str(channel + 1), dataset)]):
        raise CaptureError(
            f"{file} has no channel {dataset}. Give --dataset a number from 1 to {count}.", Cause.NOT_FOUND
        )
    return planes[:, named]


def _with_the_fringes(file: Path, channels: list[np.ndarray]) -> np.ndarray:
    """A hyperstack's channels are separate measurements, so they are never averaged as colours are."""
    strong = swinging(channels)
    if len(strong) > 1:
        raise CaptureError(
            f"{file} has {len(channels)} channels, and more than one could hold the fringes. "
            'Choose one with --dataset 1 (dataset="1" in Python), or take all of them as frames with --dataset "*".',
            Cause.AMBIGUOUS_FILE,
        )
    return channels[strong[0]]


def _level_table(page: TiffPage, in_imagej: bool) -> np.ndarray | None:
    """What each stored number stands for, by a palette or a DNG's curve. ImageJ's palette only colours its display."""
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and not in_imagej:
        return page.colormap.T
    curve = page.tags.valueof("LinearizationTable")
    return None if curve is None else np.asarray(curve, np.uint16)


def _levels(planes: np.ndarray, page: TiffPage, table: np.ndarray | None) -> np.ndarray:
    """Planes that are stored like this page, as brightness (K, H, W), or as RGB (K, H, W, 3)."""
    if "S" in page.axes:
        planes = np.moveaxis(planes, page.axes.index("S") + 1, -1)
        planes = planes[..., :3] if page.samplesperpixel >= 3 else planes[..., 0]
    if table is not None:
        return np.take(table, planes, axis=0, mode="clip")
    if page.photometric != PHOTOMETRIC.MINISWHITE:
        return planes
    if planes.dtype.kind == "f":
        return 1 - planes
    return (2**page.bitspersample - 1) - planes if planes.dtype.kind == "u" else ~planes


@contextmanager
def _opened(file: Path) -> Iterator[TiffFile]:
    """Open a TIFF strictly. Where one is cut short, tifffile only logs an error and carries on with fewer pages."""
    complaints, thread = [], get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.ERROR:
            complaints.append(record.getMessage())
        return record.thread != thread

    tifffile.logger().addFilter(note)
    try:
        with TiffFile(file, _multifile=False) as tiff:  # an OME-TIFF would open the other files that it names
            yield tiff
    finally:
        tifffile.logger().removeFilter(note)
    if broken := [text for text in complaints if "TiffPages" in text]:
        raise ValueError(broken[0].partition("> ")[2])
