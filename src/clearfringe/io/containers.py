"""Arrays on disk: npy, npz, MATLAB and HDF5. Nothing is ever unpickled."""

import fnmatch
import math
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
import scipy

from clearfringe.io.stack import Stack
from clearfringe.numerics.arrays import MAX_SAMPLES, SMALLEST_SIDE
from clearfringe.results import CaptureError, Cause

Shapes = dict[str, tuple[int, ...]]

_MATLAB_NUMBERS = ("double", "single", "int", "uint", "logical")


def open_container(file: Path, kind: str, dataset: str | None, frame_axis: str | None) -> Stack:
    """The one stack in the file, or its numbered images. `dataset` chooses by name or pattern."""
    chosen = _choose(file, _shapes(file, kind), dataset)
    names = list(chosen)
    shape = chosen[names[0]]
    if kind in ("npz", "mat") and math.prod(shape) > MAX_SAMPLES:  # these can only be read whole
        raise CaptureError(
            f"{file}: an array of the shape {shape} is past the limit of {MAX_SAMPLES:,} samples.", Cause.PAST_A_LIMIT
        )

    def read(name: str, index: tuple[Any, ...]) -> np.ndarray:
        with _array(file, kind, name) as array:
            part = array[index[::-1]].T if kind == "mat73" else array[index]  # MATLAB 7.3 stores its axes reversed
            if part.dtype.kind not in "biuf":
                raise CaptureError(f"{file}: {name} holds {part.dtype} values, but frames are real numbers.")
            return np.array(part)

    every = slice(None)
    if len(shape) == 2:
        return Stack(len(names), *shape, lambda frames: np.stack([read(names[n], (every, every)) for n in frames]))
    last = _frames_last(file, shape, frame_axis)

    def load(frames: Sequence[int]) -> np.ndarray:
        index = [every] * len(shape)
        index[-1 if last else 0] = slice(frames[0], frames[-1] + 1, frames[1] - frames[0] if len(frames) > 1 else 1)
        part = np.moveaxis(read(names[0], tuple(index)), -1 if last else 0, 0)
        return part if part.ndim == 3 else part[..., :3] if part.shape[3] >= 3 else part[..., 0]

    return Stack(shape[-1], shape[0], shape[1], load) if last else Stack(shape[0], shape[1], shape[2], load)


def _choose(file: Path, shapes: Shapes, dataset: str | None) -> Shapes:
    images = {
        name: shape for name, shape in shapes.items() if 2 <= len(shape) <= 4 and sorted(shape)[-2] >= SMALLEST_SIDE
    }
    wanted = (dataset or "*").strip("/")
    matches = {name: shape for name, shape in images.items() if name == wanted or fnmatch.fnmatchcase(name, wanted)}
    stacks = {name: shape for name, shape in matches.items() if len(shape) > 2}
    stacks = {name: shape for name, shape in stacks.items() if min(shape[0], shape[2]) >= 3} or stacks
    if len(stacks) == 1:
        return stacks
    series = {re.sub(r"\d+", "#", name) for name in matches}
    if matches and not stacks and len(set(matches.values())) == 1 and (dataset or len(series) == 1):
        return {
            name: matches[name] for name in sorted(matches, key=lambda name: [int(n) for n in re.findall(r"\d+", name)])
        }
    if not images:
        raise CaptureError(
            f"{file} holds no numeric array of images. Save the frames as one array of three dimensions.",
            Cause.NOT_FOUND,
        )
    listing = ", ".join(f"{name} {shape}" for name, shape in list(images.items())[:12])
    problem = "several arrays could be the frames" if matches else f"no array of images is named {dataset}"
    raise CaptureError(
        f"{file}: {problem}. Choose with --dataset (dataset= in Python) from {listing}.", Cause.AMBIGUOUS_FILE
    )


def _frames_last(file: Path, shape: tuple[int, ...], frame_axis: str | None) -> bool:
    """Whether the last axis counts the frames: the end that is clearly shorter than the image's sides does."""
    layouts = {"first": (shape[0], shape[1:3], shape[3:]), "last": (shape[-1], shape[:2], shape[2:-1])}
    possible = {name: parts for name, parts in layouts.items() if max(parts[2], default=1) <= 4}  # colour channels
    likely = [name for name, (count, sides, _) in possible.items() if count < 0.7 * min(sides)]
    if frame_axis in possible or (frame_axis is None and len(likely) == 1):
        return (frame_axis or likely[0]) == "last"
    raise CaptureError(
        f"{file}: in an array of the shape {shape} it is unclear which axis counts the frames. "
        "Say first or last with --frame-axis (frame_axis= in Python).",
        Cause.AMBIGUOUS_FILE,
    )


def _shapes(file: Path, kind: str) -> Shapes:
    """The shapes of the numeric arrays, from the headers alone."""
    if kind == "npy":
        with file.open("rb") as stream:
            return _npy_shape("array", stream)
    if kind == "npz":
        shapes: Shapes = {}
        with zipfile.ZipFile(file) as archive:
            for name in fnmatch.filter(archive.namelist(), "*.npy"):
                with archive.open(name) as member:
                    shapes |= _npy_shape(name.removesuffix(".npy"), member)
        return shapes
    if kind == "mat":
        listing = scipy.io.whosmat(file, appendmat=False)
        return {name: shape for name, shape, holds in listing if holds.startswith(_MATLAB_NUMBERS)}
    with h5py.File(file) as hdf:
        return {
            name: data.shape[:: -1 if kind == "mat73" else 1]
            for name, data in _datasets(hdf)
            if data.dtype.kind in "biuf" and data.shape and not name.startswith("#")
        }


def _datasets(group: h5py.Group, prefix: str = "") -> Iterator[tuple[str, h5py.Dataset]]:
    """Those below the group, and those in other files that it links to."""
    links: dict[str, Any] = {}
    group.visititems_links(links.__setitem__)
    seen = set()
    for name, link in links.items():
        if isinstance(link, h5py.SoftLink) or (item := group.get(name)) in seen:  # another name for the same thing
            continue
        if item is None:
            raise CaptureError(
                f"{group.file.filename} links to {link.filename}, which is missing. Copy it too.", Cause.NOT_FOUND
            )
        seen.add(item)
        if isinstance(item, h5py.Dataset):
            yield prefix + name, item
        elif isinstance(link, h5py.ExternalLink):
            yield from _datasets(item, f"{prefix}{name}/")


def _npy_shape(name: str, stream: IO[bytes]) -> Shapes:
    first_version = np.lib.format.read_magic(stream) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0)(
        stream
    )
    return {} if dtype.hasobject else {name: shape}


@contextmanager
def _array(file: Path, kind: str, name: str) -> Iterator[Any]:
    if kind == "npy":
        yield np.load(file, mmap_mode="r")
    elif kind == "mat":
        # MATLAB stores whole doubles in the smallest integers that hold them, which differ from frame to frame.
        array = scipy.io.loadmat(file, appendmat=False, variable_names=[name])[name]
        declared = {variable: holds for variable, _, holds in scipy.io.whosmat(file, appendmat=False)}[name]
        yield array.astype(declared) if declared in ("double", "single") and array.dtype.kind in "iu" else array
    else:
        with np.load(file) if kind == "npz" else h5py.File(file) as arrays:
            yield arrays[name]
