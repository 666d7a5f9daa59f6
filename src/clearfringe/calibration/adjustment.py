"""Fitting both lenses, their placing, the board's shape and all its poses at once.

The fit minimises `Σ w |W (seen - predicted)|² + Σ (term / its usual size)²` over the marks. W whitens a mark's four
coordinates together. Their errors are far from independent: a misprinted mark is off in both views, and a projector's
coordinates are read where the camera found the mark. The weights w are those of Student's t, so that a smudged mark
has little say. Both are estimated along with the rest.

Triggs and others, "Bundle Adjustment: A Modern Synthesis".
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from clearfringe.calibration import model
from clearfringe.calibration.model import BOW, LENSES, SHIFT, STRETCH, TURN, UNKNOWNS, WARP, WAVES
from clearfringe.calibration.sightings import Sighting, Size

_FINEST_PX = 0.002  # no mark is found better, so perfect data cannot make a weight infinite
_FREEDOM = 6  # of Student's t
_PATCHES = 3  # a side of the board, within each of which errors may be alike

# Usual sizes, which matter only where the poses leave a term open.
_RADIAL = (0.3, 0.03, 0.005)  # what k1, k2 and k3 add at the picture's corner, as shares of its radius
_TANGENTIAL = 0.003  # p1 and p2
_BOW, _WAVES, _STRETCH, _WARP = 0.01, 0.001, 0.005, 0.0005  # as shares of the board's half width
_OPEN = 1e5  # pixels, radians or millimetres: nothing is assumed


class Equations(NamedTuple):
    """One pose's whitened equations `design @ step = misfit` for the shared unknowns, with its own six eliminated."""

    design: np.ndarray
    misfit: np.ndarray
    follow: np.ndarray  # the pose's own step is `follow @ [-step, 1]`

    @classmethod
    def of(cls, seen: model.Projection, misses: np.ndarray, whitening: np.ndarray) -> "Equations":
        shared = (whitening @ np.dstack([seen.by_shared, misses])).reshape(-1, UNKNOWNS + 1)
        own = (whitening @ seen.by_place).reshape(-1, 6)
        follow = np.linalg.solve(own.T @ own, own.T @ shared)
        rest = shared - own @ follow
        return cls(rest[:, :-1], rest[:, -1], follow)

    @property
    def information(self) -> np.ndarray:
        return self.design.T @ self.design

    @property
    def pull(self) -> np.ndarray:
        return self.design.T @ self.misfit


@dataclass(frozen=True)
class Bundle:
    """An estimate of all the unknowns, with the sightings that it is to explain."""

    sightings: tuple[Sighting, ...]
    sizes: tuple[Size, Size]
    half_mm: np.ndarray  # of the board's marks, across and down
    shared: np.ndarray
    poses: np.ndarray  # (P, 6)
    usual: np.ndarray  # each shared unknown's size before any data; 0 for one that is left out
    whitening: np.ndarray  # (4, 4)

    @cached_property
    def modes(self) -> list[np.ndarray]:
        return [model.shape_modes(one.board_mm, self.half_mm) for one in self.sightings]

    @cached_property
    def projections(self) -> list[model.Projection]:
        parts = zip(self.poses, self.sightings, self.modes, strict=True)
        return [model.project_board(self.shared, pose, one.board_mm, modes) for pose, one, modes in parts]

    @cached_property
    def points(self) -> list[np.ndarray]:
        parts = zip(self.poses, self.sightings, self.modes, strict=True)
        return [model.placed(self.shared, pose, one.board_mm, modes) for pose, one, modes in parts]

    @cached_property
    def misses(self) -> list[np.ndarray]:
        """Seen less predicted, (M, 4) for each pose."""
        return [one.px - seen.px for one, seen in zip(self.sightings, self.projections, strict=True)]

    @cached_property
    def weights(self) -> list[np.ndarray]:
        return [(_FREEDOM + 4) / (_FREEDOM + np.sum((miss @ self.whitening.T) ** 2, axis=1)) for miss in self.misses]

    @cached_property
    def equations(self) -> list[Equations]:
        parts = zip(self.projections, self.misses, self.weights, strict=True)
        return [Equations.of(seen, miss, np.sqrt(w)[:, None, None] * self.whitening) for seen, miss, w in parts]

    @cached_property
    def patches(self) -> list[np.ndarray]:
        """For each pose, (patches, M): True where a mark lies in that part of the board."""
        cells = [np.floor(_PATCHES * (0.5 + 0.499 * one.board_mm / self.half_mm)) @ [1, 1j] for one in self.sightings]
        return [np.unique(cell)[:, None] == cell for cell in cells]

    @cached_property
    def redundancy(self) -> float:
        """How many marks count as one. Where neighbours miss alike, a patch's sum grows faster than its root."""
        whitened = [one.misfit.reshape(-1, 4) for one in self.equations]
        sums = sum(np.sum((patch @ miss) ** 2) for patch, miss in zip(self.patches, whitened, strict=True))
        fitted_away = 6 / (4 * _PATCHES**2)  # by the pose's own unknowns
        return max(1.0, sums / (1 - fitted_away) / max(sum(np.sum(miss**2) for miss in whitened), 1e-12))

    @cached_property
    def information(self) -> np.ndarray:
        return np.sum([one.information for one in self.equations], axis=0)

    def covariance(self, information: np.ndarray) -> np.ndarray:
        """Of the shared unknowns, given this information from marks."""
        scale = np.outer(self.usual, self.usual)
        return scale * np.linalg.inv(scale * information / self.redundancy + np.eye(UNKNOWNS))

    def step(self, equations: list[Equations]) -> np.ndarray:
        """The Gauss-Newton step of the shared unknowns."""
        covariance = self.covariance(np.sum([one.information for one in equations], axis=0))
        return covariance @ (sum(one.pull for one in equations) / self.redundancy - self._strain)

    @property
    def _strain(self) -> np.ndarray:
        """How hard the usual sizes pull the terms back to 0."""
        held = (self.usual > 0) & (self.usual < _OPEN)
        return np.divide(self.shared, self.usual**2, out=np.zeros(UNKNOWNS), where=held)

    def cost(self, redundancy: float) -> float:
        """Twice the negative logarithm of the posterior, apart from a constant."""
        marks = -(_FREEDOM + 4) * np.log(np.concatenate(self.weights)).sum()
        return marks / redundancy + self.shared @ self._strain

    def of_poses(self, numbers: list[int]) -> "Bundle":
        return replace(self, sightings=tuple(self.sightings[n] for n in numbers), poses=self.poses[numbers])


def first_guess(sightings: list[Sighting], half_mm: np.ndarray) -> Bundle:
    """Each lens alone on a flat board, and the placing that most poses agree with."""
    sizes = sightings[0].sizes
    boards = [np.pad(one.board_mm, ((0, 0), (0, 1))).astype(np.float32) for one in sightings]
    plain = cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3 | cv2.CALIB_ZERO_TANGENT_DIST
    shared, usual, poses = np.zeros(UNKNOWNS), np.full(UNKNOWNS, _OPEN), []
    for lens, size, columns in zip(LENSES, sizes, (slice(0, 2), slice(2, 4)), strict=True):
        px = [one.px[:, columns].astype(np.float32) for one in sightings]
        unknown: Any = None
        _, matrix, distortion, vectors, shifts = cv2.calibrateCamera(boards, px, size, unknown, unknown, flags=plain)
        focal, centre = matrix.diagonal()[:2], matrix[:2, 2]
        shared[lens] = *focal, *centre, *distortion.ravel()
        corner = np.linalg.norm(np.maximum(centre, size - centre) / focal)
        k1, k2, k3 = _RADIAL / corner ** np.array([2, 4, 6])
        usual[lens][4:] = k1, k2, _TANGENTIAL, _TANGENTIAL, k3
        poses.append(np.hstack([np.reshape(vectors, (-1, 3)), np.reshape(shifts, (-1, 3))]))
    usual[BOW], usual[WAVES], usual[STRETCH], usual[WARP] = half_mm.max() * np.array([_BOW, _WAVES, _STRETCH, _WARP])

    turns = np.array(
        [model.rotation(theirs[:3]) @ model.rotation(ours[:3]).T for ours, theirs in zip(*poses, strict=True)]
    )
    typical = turns[np.linalg.norm(turns[:, None] - turns, axis=(2, 3)).sum(axis=1).argmin()]
    shared[TURN] = cv2.Rodrigues(typical)[0].ravel()
    shared[SHIFT] = np.median(poses[1][:, 3:] - poses[0][:, 3:] @ typical.T, axis=0)
    guess = Bundle(tuple(sightings), sizes, half_mm, shared, poses[0], usual, np.eye(4))
    return replace(guess, whitening=np.eye(4) / (np.median(abs(np.concatenate(guess.misses))) + _FINEST_PX))


def adjust(bundle: Bundle) -> Bundle:
    """Gauss-Newton steps, halved until they help, in turn with new estimates of the noise."""
    for _ in range(60):
        step, cost = bundle.step(bundle.equations), bundle.cost(bundle.redundancy)
        follow = [one.follow @ np.append(-step, 1) for one in bundle.equations]
        for share in 0.5 ** np.arange(10):
            poses = np.array([model.moved(pose, share * own) for pose, own in zip(bundle.poses, follow, strict=True)])
            trial = replace(bundle, shared=bundle.shared + share * step, poses=poses)
            if (gain := cost - trial.cost(bundle.redundancy)) > 0:
                break
        else:
            return bundle
        bundle = replace(trial, whitening=_whitening(trial))
        if gain < 0.02:  # a step of a seventh of a standard deviation
            break
    return bundle


def _whitening(bundle: Bundle) -> np.ndarray:
    misses, weights = np.concatenate(bundle.misses), np.concatenate(bundle.weights)
    scatter = (weights * misses.T) @ misses / weights.sum() + _FINEST_PX**2 * np.eye(4)
    return np.linalg.inv(np.linalg.cholesky(scatter))
