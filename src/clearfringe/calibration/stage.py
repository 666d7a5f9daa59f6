"""Calibrating a scanner from a board in several poses.

1. Find the board's marks in each pose, as the camera and its partner see them.
2. Fit both lenses, their placing and the board's shape to all poses at once.
3. Leave out poses that disagree with the rest, and terms for which there is no evidence.
4. Measure the error that is left, in millimetres, and refuse the rig if that is poor.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from clearfringe.calibration import model
from clearfringe.calibration.accuracy import Accuracy, Advice, Volume, assess, poses_to_add
from clearfringe.calibration.adjustment import Bundle, adjust, first_guess
from clearfringe.calibration.boards import Target
from clearfringe.calibration.selection import LEAST_POSES, with_proven_terms, without_strays
from clearfringe.calibration.sightings import Sighting, sight_lit, sight_pair
from clearfringe.geometry import CameraProjector, Lens, TwoCameras
from clearfringe.geometry.stereo import Calibrated, Stereo
from clearfringe.numerics.kernels import quiet_blas
from clearfringe.results import CaptureError, Cause, Measurement

# Of the working volume's diagonal. Printed boards in a handful of varied poses reach a fifth to a half of this.
POOR_SHARE = 1 / 400

_MOST_POSES = 200
_LEAST_PARALLAX_PX = 1.0  # from the nearest mark to the farthest. Scanners have tens to hundreds


class PoseError(NamedTuple):
    """RMS distances between the marks as seen and as the rig would put them. NaN where the board was not found."""

    corners: int
    camera_px: float
    projector_px: float  # or the second camera's


@dataclass(frozen=True)
class Pose:
    sighting: Sighting  # with a fault if it was skipped
    misses_px: np.ndarray | None = None  # (M, 4): seen less predicted

    @property
    def error(self) -> PoseError:
        if self.misses_px is None:
            return PoseError(0, np.nan, np.nan)
        camera, partner = np.sqrt(np.mean(self.misses_px**2, axis=0).reshape(2, 2).sum(axis=1)).tolist()
        return PoseError(len(self.misses_px), camera, partner)


@dataclass(frozen=True)
class Estimate:
    """The best rig that the poses give, however poor."""

    rig: Stereo
    accuracy: Accuracy
    volume: Volume
    board_pv_mm: float  # how far from flat the board was found to be
    advice: list[Advice]

    @property
    def remarks(self) -> list[str]:
        """What a user should know of it, and check against the bench."""
        (near, far), flatness = self.volume.depth_mm, self.board_pv_mm
        return [
            f"Points from {near:.0f} to {far:.0f} mm away are good to {self.accuracy.error_mm:.2g} mm RMS, apart from "
            "a rigid move of all and from any error in the board's stated size.",
            f"The board is {flatness:.2g} mm from flat, which was fitted." if flatness else "The board seems flat.",
            f"{self.rig.stance}",
            *(f"The next pose that would help most is {advice}." for advice in self.advice[:1]),
        ]


@dataclass(frozen=True)
class Calibration:
    """All that was found, whether or not it is enough."""

    kind: type[Stereo]
    poses: list[Pose]
    estimate: Estimate | None = None

    @property
    def objections(self) -> list[str]:
        """Every reason to refuse the rig."""
        reasons, used = [], sum(not pose.sighting.fault for pose in self.poses)
        if used < LEAST_POSES:
            reasons.append(f"A calibration needs the board in {LEAST_POSES} poses or more, and {used} can be used.")
        elif not self.estimate:
            reasons.append(
                "The poses do not determine a rig. Tilt the board another way in each, by about 30 degrees, and keep "
                "it still until both views of a pose are taken."
            )
        if self.estimate:
            reasons += _weaknesses(self.estimate)
        return reasons

    def accepted(self) -> Stereo:
        """The rig, or a refusal that gives all the reasons, the skipped poses and those to add."""
        if self.estimate and not self.objections:
            return self.estimate.rig
        skipped: dict[str, list[str]] = {}
        for pose in self.poses:
            if pose.sighting.fault:
                skipped.setdefault(pose.sighting.fault, []).append(pose.sighting.name)
        lines = [*self.objections, *(f"In {', '.join(names)}: {fault}" for fault, names in skipped.items())]
        lines += [f"Add a pose {advice}." for advice in self.estimate.advice] if self.estimate else []
        raise CaptureError(" ".join(lines), Cause.POOR_CALIBRATION)


def calibrate_boards(
    poses: Iterable[Measurement], board: Target, names: Sequence[str] = ()
) -> tuple[Stereo, list[PoseError]]:
    """Calibrate a camera and a projector from a board in several poses.

    Args:
        poses: A measurement of each pose, with the absolute phase of columns and rows. They are taken one at a time.
        board: A `Board` or a `DotGrid`.
        names: What messages call the poses. By default, their numbers.

    Returns:
        The rig, and each pose's RMS misses as `camera_px` and `projector_px`. They are NaN where no board was found.

    Raises:
        CaptureError: The poses are too few, or leave too large an error.

    Examples:
        >>> sequence = cf.read_sequence("sequence.toml")
        >>> poses = (cf.measure(cf.read_frames(f"poses/{n}"), sequence=sequence, denoise=False) for n in range(1, 6))
        >>> rig, errors = cf.calibrate_boards(poses, cf.Board((12, 9), square_mm=15))
        >>> round(np.linalg.norm(rig.translation_mm))  # from the camera to the projector
        180

    References:
        Zhang and Huang, "Novel method for structured light system calibration".
    """
    sightings = [sight_lit(board, pose, _name(number, names)) for number, pose in enumerate(poses)]
    found = calibrate(sightings, board, CameraProjector)
    return found.accepted(), [pose.error for pose in found.poses]


def calibrate_cameras(
    pairs: Iterable[tuple[np.ndarray, np.ndarray]], board: Target, names: Sequence[str] = ()
) -> tuple[Stereo, list[PoseError]]:
    """Calibrate two cameras from a board in several poses.

    Args:
        pairs: For each pose, the first and the second camera's grey picture (H, W).

    The other arguments and the results are those of `calibrate_boards`, with `projector_px` for the second camera.

    Examples:
        >>> left = cf.read_frames("data/stereo-bust/boards/Left_*", frames=slice(8))
        >>> right = cf.read_frames("data/stereo-bust/boards/Right_*", frames=slice(8))
        >>> rig, errors = cf.calibrate_cameras(zip(left, right), cf.Board((12, 9), square_mm=19))
        >>> rig.second_camera.size_px
        (1280, 1024)
    """
    sightings = [sight_pair(board, *pair, _name(number, names)) for number, pair in enumerate(pairs)]
    found = calibrate(sightings, board, TwoCameras)
    return found.accepted(), [pose.error for pose in found.poses]


@quiet_blas()
def calibrate(sightings: Sequence[Sighting], board: Target, kind: type[Stereo]) -> Calibration:
    usable = [one for one in sightings if not one.fault]
    if len(usable) > _MOST_POSES:
        raise CaptureError(f"A calibration takes {_MOST_POSES} poses at most, and 20 are plenty.", Cause.PAST_A_LIMIT)
    if odd := [one.name for one in usable if one.sizes != usable[0].sizes]:
        raise CaptureError(
            f"The frames of {odd[0]} differ in size from those of {usable[0].name}.", Cause.UNLIKE_CAPTURES
        )
    poses = {id(one): Pose(one) for one in sightings}
    if len(usable) < LEAST_POSES - 1:
        return Calibration(kind, list(poses.values()))
    try:
        with np.errstate(all="raise", under="ignore"):
            free, strays = without_strays(adjust(first_guess(usable, board.layout_mm.max(axis=0) / 2)))
            fitted = with_proven_terms(free)
            estimate = _estimate(kind, fitted, free)
    except (cv2.error, np.linalg.LinAlgError, FloatingPointError, CaptureError):  # the fit ran away
        return Calibration(kind, list(poses.values()))
    poses |= {id(one): Pose(one, misses) for one, misses in zip(fitted.sightings, fitted.misses, strict=True)}
    for stray in strays:
        fault = "It does not fit the other poses, as when the board or the rig has moved meanwhile."
        poses[id(stray.sightings[0])] = Pose(replace(stray.sightings[0], fault=fault), stray.misses[0])
    return Calibration(kind, list(poses.values()), estimate)


def _estimate(kind: Any, fitted: Bundle, free: Bundle) -> Estimate:
    shared, volume = fitted.shared, Volume.of(fitted)
    accuracy = assess(fitted, free, volume)
    lenses = (
        Lens.from_opencv(model.camera_matrix(shared[terms]), shared[terms][4:], size)
        for terms, size in zip(model.LENSES, fitted.sizes, strict=True)
    )
    calibrated = Calibrated(accuracy.error_mm, volume.depth_mm)
    rig = kind(model.rotation(shared[model.TURN]), shared[model.SHIFT], *lenses, calibrated=calibrated)
    heights = np.concatenate(fitted.modes)[:, 2] @ shared[model.SHAPE]
    return Estimate(rig, accuracy, volume, float(np.ptp(heights)), poses_to_add(free, volume))


def _weaknesses(estimate: Estimate) -> list[str]:
    # One view given twice agrees with itself perfectly, so that none of the errors below would show it.
    rig, (near, far) = estimate.rig, estimate.volume.depth_mm
    baseline = float(np.linalg.norm(rig.translation_mm))
    if max(rig.camera.focal_px) * baseline * (1 / near - 1 / far) < _LEAST_PARALLAX_PX:
        return [
            f"The camera and the {rig.partner} stand only {baseline:.2g} mm apart, which shows no depth. "
            "Were the same pictures given for both?"
        ]
    accuracy, limit = estimate.accuracy, POOR_SHARE * estimate.volume.diagonal_mm
    if accuracy.error_mm <= limit:
        return []
    causes = {
        "The poses leave it open by {:.2g} mm: they are too few, too alike or too noisy.": accuracy.covariance_mm,
        "Leaving a pose out changes it by {:.2g} mm: it rests on too few, or they disagree.": accuracy.left_out_mm,
        "The marks miss it by {:.2g} mm: use a stiff board, and lock focus, zoom and keystone.": accuracy.misfit_mm,
    }
    verdict = f"The rig would err by {accuracy.error_mm:.2g} mm, and over {limit:.2g} mm is poor for its volume."
    return [verdict, *(words.format(size) for words, size in causes.items() if size > limit / np.sqrt(2))]


def _name(number: int, names: Sequence[str]) -> str:
    return names[number] if names else f"pose {number + 1}"
