"""The camera-projector rig, from a board in several poses."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from clearfringe.geometry.boards import Board, Sighting
from clearfringe.geometry.triangulation import CameraProjector, Lens
from clearfringe.results import CaptureError, Measurement, View
from clearfringe.results.errors import located

_LEAST_POSES = 5
_LARGEST_ERROR_PX = 0.6
_LEAST_TILT_DEG, _LEAST_COVER = 15, 0.4
_CONVERGED = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, 200, 1e-10)

Size = tuple[int, int]


class PoseError(NamedTuple):
    """RMS distances between the corners as seen and as the rig would put them."""

    corners: int
    camera_px: float
    projector_px: float


def calibrate_boards(
    poses: Iterable[Measurement], board: Board, names: Sequence[str] = ()
) -> tuple[CameraProjector, list[PoseError]]:
    """The rig, and each pose's error. Poses code columns and rows, and are taken one at a time.

    Args:
        names: What messages call the poses. By default, their numbers.
    """
    sightings, labels, sizes = [], [], set()
    for number, pose in enumerate(poses):
        labels.append(names[number] if names else f"pose {number + 1}")
        with located(labels[-1]):
            sightings.append(board.sight(pose))
        sizes.add(
            (
                pose.view.sensor,
                tuple(one.phase_map.pattern.pixels for one in (pose, pose.rows) if one and one.phase_map.pattern),
            )
        )
        if len(sizes) > 1 or pose.view != View.whole(pose.phase.shape):
            raise CaptureError(f"The frames of {labels[-1]} are cropped, or differ from the first pose's in size.")
    if len(sightings) < _LEAST_POSES:
        raise CaptureError(f"A calibration needs the board in {_LEAST_POSES} poses or more, and 10 are better.")
    size: Any = sizes.pop()  # of the camera and of the projector
    try:
        rig, errors, normals = _adjust(sightings, *size)
        worst = int(np.argmax([max(error[1:]) for error in errors]))
        # A bad pose drags the rig along and so hides among the others, until they are fitted without it.
        rest = _adjust(sightings[:worst] + sightings[worst + 1 :], *size)[1]
    except cv2.error as error:
        raise CaptureError("The poses do not determine a rig. Tilt the board another way in each.") from error
    _check_poses(sightings, normals, size[0])
    misses = [max(error[1:]) for error in errors]
    if misses[worst] > min(_LARGEST_ERROR_PX, 0.05 + 4 * np.median([max(error[1:]) for error in rest])):
        listed = ", ".join(f"{label} {miss:.2f}" for label, miss in zip(labels, misses, strict=True))
        raise CaptureError(
            f"The poses fit poorly, and {labels[worst]} worst. Errors in pixels: {listed}. Repeat a pose that stands "
            "out. Otherwise use a flatter board, hold it still, and lock focus, zoom and keystone."
        )
    return rig, errors


def _adjust(sightings: list[Sighting], *sizes: Size) -> tuple[CameraProjector, list[PoseError], np.ndarray]:
    """Each lens alone, then all together. Also returns the board's normals."""
    board, *images = (list(points) for points in zip(*sightings, strict=True))
    lenses: list[Any] = []
    for points, size in zip(images, sizes, strict=True):
        lenses += cv2.calibrateCamera(board, points, size, None, None, flags=cv2.CALIB_FIX_K3, criteria=_CONVERGED)[1:3]  # type: ignore[call-overload]
    fits = [
        cv2.stereoCalibrateExtended(
            board, *images, *(part.copy() for part in lenses), sizes[0], None, None, flags=flags, criteria=_CONVERGED
        )  # type: ignore[call-overload]
        for flags in (cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_FIX_K3, cv2.CALIB_USE_INTRINSIC_GUESS)
    ]
    # A sixth-order term runs wild outside the corners, so it must earn its place.
    _, *lenses, rotation, translation, _, _, turns, _, misses = fits[fits[1][0] < 0.9 * fits[0][0]]
    camera, projector = (Lens.from_opencv(lenses[2 * n], lenses[2 * n + 1], sizes[n]) for n in (0, 1))
    rows: Any = tuple(map(tuple, rotation.tolist()))
    rig = CameraProjector(rows, tuple(translation.ravel().tolist()), camera, projector)
    errors = [PoseError(len(points), *miss) for points, miss in zip(board, misses.tolist(), strict=True)]
    return rig, errors, np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])


def _check_poses(sightings: list[Sighting], normals: np.ndarray, size: Size) -> None:
    """A small error alone proves little: boards that are parallel or huddled fit a wrong rig just as well."""
    normals = normals * np.sign(normals[:, 2:])
    spread = np.linalg.svd(normals - normals.mean(axis=0))[2][:2]
    if (tilt := float(np.degrees(np.ptp(normals @ spread.T, axis=0).min()))) < _LEAST_TILT_DEG:
        raise CaptureError(
            f"The poses' tilts differ by only {tilt:.0f} degrees one way, which leaves the focal lengths open. "
            "Add poses tilted by about 20 degrees left, right, up and down."
        )
    hull = cv2.convexHull(np.concatenate([sighting.camera_px for sighting in sightings]))
    if (cover := cv2.contourArea(hull) / (size[0] * size[1])) < _LEAST_COVER:
        raise CaptureError(
            f"The corners cover only {100 * cover:.0f} % of the view, so the distortion elsewhere is unknown. "
            "Add poses toward its edges, or use a larger board."
        )
