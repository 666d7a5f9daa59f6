"""How far a calibrated rig may be off, in millimetres over its working volume.

The working volume is what both camera and partner see, from the nearest mark to the farthest. A change δ of the
shared unknowns moves the point that is triangulated there by `G δ`. A rigid move of all points changes no length, so it
is taken out of G. The mean square error is then `trace(C · mean(Gᵀ G))` for a covariance C.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.calibration import model
from clearfringe.calibration.adjustment import Bundle, Equations, adjust
from clearfringe.calibration.model import LENSES, UNKNOWNS

_LEAST_DEPTH = 0.2  # of the distance: poses at one distance do not make the volume flat
_MOST_FOLDS = 10  # more poses than this are left out in groups, so that time grows only in step with them
_TILT_DEG = 30
_TILTS = {"left": (0, -1), "right": (0, 1), "top": (1, 0), "bottom": (-1, 0)}  # which edge comes toward the camera
_PLACES = {
    "centre": (0, 0),
    "top left": (-1, -1),
    "top right": (1, -1),
    "bottom left": (-1, 1),
    "bottom right": (1, 1),
}


class Accuracy(NamedTuple):
    """RMS errors of a point in the working volume."""

    covariance_mm: float  # as the fit predicts it, with every term of lenses and board left free
    left_out_mm: float  # from the scatter of the rigs that leave one pose out each
    misfit_mm: float  # what the model could not follow, in patches of the board

    @property
    def error_mm(self) -> float:
        return float(np.hypot(max(self.covariance_mm, self.left_out_mm), self.misfit_mm))


class Advice(NamedTuple):
    """A pose to add."""

    place: str  # in the camera's view
    distance_mm: float
    nearer_edge: str  # of the board

    def __str__(self) -> str:
        return (
            f"at the view's {self.place}, {self.distance_mm:.0f} mm away, tilted by {_TILT_DEG} degrees with its "
            f"{self.nearer_edge} edge toward the camera"
        )


@dataclass(frozen=True)
class Volume:
    points: np.ndarray  # (M, 3), spread evenly over the view and in depth
    depth_mm: tuple[float, float]
    metric: np.ndarray  # mean(Gᵀ G)

    @classmethod
    def of(cls, bundle: Bundle) -> "Volume":
        marks = np.concatenate(bundle.points)
        middle = (marks[:, 2].min() + marks[:, 2].max()) / 2
        half = max(np.ptp(marks[:, 2]), _LEAST_DEPTH * middle) / 2
        lens, (width, height) = bundle.shared[LENSES[0]], bundle.sizes[0]
        centres = (np.arange(12) + 0.5) / 12
        px = np.array(list(product(centres * width, centres * height)))
        ideal = cv2.undistortPoints(px[:, None], model.camera_matrix(lens), lens[4:])[:, 0]
        rays = np.column_stack([ideal, np.ones(len(px))])
        points = np.concatenate([rays * depth for depth in middle + half * np.linspace(-1, 1, 5)])
        points = points[model.in_view(model.project(bundle.shared, points).px, bundle.sizes)]
        points = points if len(points) >= len(px) / 4 else marks  # a narrow beam falls between the samples

        seen = model.project(bundle.shared, points)
        moves = (_triangulation(seen) @ seen.by_shared).reshape(-1, UNKNOWNS)
        rigid = model.rigid_modes(points - points.mean(axis=0)).reshape(-1, 6)
        moves -= rigid @ np.linalg.lstsq(rigid, moves)[0]
        return cls(points, (float(middle - half), float(middle + half)), moves.T @ moves / len(points))

    @property
    def diagonal_mm(self) -> float:
        return float(np.linalg.norm(np.ptp(self.points, axis=0)))

    def error_mm(self, covariance: np.ndarray) -> float:
        return float(np.sqrt(abs(np.sum(self.metric * covariance))))


def assess(fitted: Bundle, free: Bundle, volume: Volume) -> Accuracy:
    """`free` is the fit with all terms, of which `fitted` may have dropped some: unproven is not the same as absent."""
    numbers = np.arange(len(fitted.sightings))
    folds = min(len(numbers), _MOST_FOLDS)
    rigs = [adjust(fitted.of_poses(numbers[numbers % folds != fold].tolist())).shared for fold in range(folds)]
    jackknife = (folds - 1) * np.cov(np.transpose(rigs), bias=True)
    misfit = np.sqrt(np.mean(np.square(misfits_mm(fitted))))
    dropped = fitted.shared - free.shared
    expected = free.covariance(free.information) + np.outer(dropped, dropped)
    return Accuracy(volume.error_mm(expected), volume.error_mm(jackknife), float(misfit))


def misfits_mm(bundle: Bundle) -> list[float]:
    """For each pose, the RMS distance of its triangulated patches from the board. A patch averages the noise away."""
    misfits = []
    for points, misses, weights, patches in zip(
        bundle.points, bundle.misses, bundle.weights, bundle.patches, strict=True
    ):
        strays = (_triangulation(model.project(bundle.shared, points)) @ misses[..., None])[..., 0]
        shares = patches * weights
        means = shares @ strays / shares.sum(axis=1, keepdims=True)
        misfits.append(float(np.sqrt(np.average(np.sum(means**2, axis=1), weights=shares.sum(axis=1)))))
    return misfits


def poses_to_add(bundle: Bundle, volume: Volume, count: int = 3) -> list[Advice]:
    """Those that would lower the predicted error most, chosen one after the other."""
    board = max((one.board_mm for one in bundle.sightings), key=len)
    modes, candidates = model.shape_modes(board, bundle.half_mm), {}
    slopes = volume.points[:, :2] / volume.points[:, 2:]
    middle, half = (slopes.max(axis=0) + slopes.min(axis=0)) / 2, np.ptp(slopes, axis=0) / 2
    for (place, toward), depth, (edge, axis) in product(_PLACES.items(), volume.depth_mm, _TILTS.items()):
        room = np.maximum(half * depth - bundle.half_mm, 0)
        if place == "centre" or room.any():
            pose = np.array([*np.radians(_TILT_DEG) * np.array(axis), 0, *(middle * depth + toward * room), depth])
            seen = model.project_board(bundle.shared, pose, board, modes)
            candidates[Advice(place, depth, edge)] = Equations.of(seen, 0 * seen.px, bundle.whitening).information

    known, chosen = bundle.information, []
    for _ in range(count):
        errors = {advice: volume.error_mm(bundle.covariance(known + more)) for advice, more in candidates.items()}
        chosen.append(min(errors, key=errors.__getitem__))
        known = known + candidates.pop(chosen[-1])
    return chosen


def _triangulation(seen: model.Projection) -> np.ndarray:
    """How a point moves with its four coordinates, (M, 3, 4). It keeps to the camera's ray, as in a measurement."""
    trust = np.array([1e3, 1e3, 1, 1])
    return np.linalg.pinv(trust[:, None] * seen.by_place) * trust
