"""A rig from OpenCV's YAML or XML, which fixes neither the names of its matrices nor their unit."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from clearfringe.geometry import CameraProjector, Lens, Rig, TwoCameras
from clearfringe.io.descriptions import read_text
from clearfringe.results import CaptureError, Cause
from clearfringe.results.tables import Pixels, Positive, Table

Matrices = dict[str, np.ndarray]


class OpenCV(Table, frozen=True, kw_only=True, tag_field="kind", tag="opencv"):
    """Where a rig's parts are. The camera's partner is either a projector or a second camera."""

    file: str | tuple[str, ...]  # OpenCV's stereo sample writes intrinsics and extrinsics apart
    unit_mm: Positive  # of the translation
    camera: tuple[str, str]  # the names of the matrix and of the distortion
    pose: tuple[str, str]  # of the rotation and of the translation, from the camera to its partner
    camera_px: tuple[Pixels, Pixels]
    projector: tuple[str, str] | None = None
    projector_px: tuple[Pixels, Pixels] | None = None
    second_camera: tuple[str, str] | None = None
    second_camera_px: tuple[Pixels, Pixels] | None = None  # by default, the first's
    depth_range_mm: tuple[Positive, Positive] | None = None
    glossy: bool = False  # as for two cameras

    def check(self) -> None:
        if bool(self.projector) == bool(self.second_camera) or bool(self.projector) != bool(self.projector_px):
            raise CaptureError("give either `projector` and `projector_px`, or `second_camera`", Cause.BAD_DESCRIPTION)
        if self.glossy and self.projector:
            raise CaptureError("`glossy` is only for two cameras", Cause.BAD_DESCRIPTION)

    def read(self, folder: Path) -> Rig:
        files = [self.file] if isinstance(self.file, str) else self.file
        stored = [read_matrices(folder / file) for file in files]
        turn = _take(stored, self.pose[0], 9, 3)
        names = self.projector or self.second_camera
        assert names
        return (CameraProjector if self.projector else partial(TwoCameras, glossy=self.glossy))(
            (turn.reshape(3, 3) if turn.size == 9 else cv2.Rodrigues(turn)[0]).tolist(),
            (self.unit_mm * _take(stored, self.pose[1], 3)).tolist(),
            _lens(stored, *self.camera, self.camera_px),
            _lens(stored, *names, self.projector_px or self.second_camera_px or self.camera_px),
            depth_range_mm=self.depth_range_mm,
        )


def read_matrices(file: Path) -> Matrices:
    try:
        storage = cv2.FileStorage(read_text(file), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        nodes = {name: storage.getNode(name) for name in storage.root().keys()}  # noqa: SIM118
        return {name: node.mat().astype(float) for name, node in nodes.items() if node.isMap() and "dt" in node.keys()}  # noqa: SIM118
    except (cv2.error, SystemError) as error:
        raise CaptureError(
            f"{file} is not YAML or XML as OpenCV's FileStorage writes it", Cause.DAMAGED_FILE
        ) from error


def _take(stored: list[Matrices], name: str, *sizes: int) -> np.ndarray:
    found = [matrices[name].ravel() for matrices in stored if name in matrices]
    if not found or found[0].size not in sizes:
        listed = ", ".join(f"{name} {matrix.shape}" for matrices in stored for name, matrix in matrices.items())
        raise CaptureError(f"`file` has no `{name}` of {sizes[0]} numbers. It holds {listed}", Cause.BAD_DESCRIPTION)
    if not all(np.array_equal(other, found[0]) for other in found[1:]):
        raise CaptureError(f"the files give different values for `{name}`", Cause.AMBIGUOUS_FILE)
    return found[0]


def _lens(stored: list[Matrices], matrix: str, distortion: str, size: tuple[int, int]) -> Lens:
    intrinsics = _take(stored, matrix, 9).reshape(3, 3)
    if intrinsics[2, :2].any() or intrinsics[0, 1] or intrinsics[1, 0]:
        raise CaptureError(f"`{matrix}` is no camera matrix [fx 0 cx; 0 fy cy; 0 0 1]", Cause.BAD_DESCRIPTION)
    return Lens.from_opencv(intrinsics, _take(stored, distortion, 5, 4, 8, 12, 14), size)
