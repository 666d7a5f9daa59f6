"""Fitting a part to a golden one that lay elsewhere.

The move is rigid, and takes a golden point p to `rotation @ p + shift` on the part. It minimises a robust sum of the
distances along the golden part's normals (Chen and Medioni, "Object modelling by registration of multiple range
images"), on height maps from coarse to fine. The fit starts where the part lies. If that leaves any of the relief
unexplained, the whole view is searched, through a full turn.
"""

from typing import NamedTuple

import cv2
import numpy as np
import scipy

from clearfringe.analysis.forms import spread_over
from clearfringe.numerics.cells import blur_known
from clearfringe.results import Budget, Surface
from clearfringe.results.budget import OF_A_TRIANGULATION

_COARSEST_CELLS = 64  # across the golden region
_POINTS = 6000  # of a level: ample for six unknowns
_SEARCH_STEP_DEG = 6  # moves the region's rim by three of the coarsest cells
_SEARCH_STARTS = 4
_SETTLED = 0.9995  # of the relief explained: no other placing could do much better
_LEAST_EXPLAINED = 0.5  # with less, this is another part, or the fit has missed


class Placing(NamedTuple):
    """A golden point p is `turn.apply(p - centre_mm) + centre_mm + shift_mm` on the part."""

    centre_mm: np.ndarray
    turn: "scipy.spatial.transform.Rotation"
    shift_mm: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.turn.apply(points - self.centre_mm) + self.centre_mm + self.shift_mm

    def undone_after(self, other: "Placing") -> "Placing":
        """The other placing about the same centre, followed by the inverse of this one."""
        back = self.turn.inv()
        return Placing(self.centre_mm, back * other.turn, back.apply(other.shift_mm - self.shift_mm))


class Alignment(NamedTuple):
    placing: Placing
    explained: float  # the share of the golden relief's variance that the part has too; 1 if there is no relief

    @property
    def poor(self) -> bool:
        return self.explained < _LEAST_EXPLAINED


class _Heights(NamedTuple):
    """A smoothed height map whose cell (row, column) lies at `corner_mm + pitch_mm * (column, row)`."""

    z_mm: np.ndarray
    pitch_mm: float
    corner_mm: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, pitch_mm: float) -> "_Heights":
        corner = points[:, :2].min(axis=0)
        column, row = np.rint((points[:, :2] - corner) / pitch_mm).astype(int).T
        shape = row.max() + 1, column.max() + 1
        cell = np.ravel_multi_index((row, column), shape)
        total, count = (
            cv2.GaussianBlur(np.bincount(cell, values, np.prod(shape)).reshape(shape), (0, 0), 1.2)
            for values in (points[:, 2], np.ones(len(points)))
        )
        known = count > 0.5 * np.median(count[row, column])
        return cls(np.divide(total, count, out=np.full(shape, np.nan), where=known), pitch_mm, corner)

    def at(self, points: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        cells = ((points[:, :2] - self.corner_mm) / self.pitch_mm).T[::-1]
        return scipy.ndimage.map_coordinates(self.z_mm if values is None else values, cells, order=1, cval=np.nan)

    def samples(self, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The map's points and unit normals under these points."""
        down, across = (self.at(near, slope) for slope in np.gradient(self.z_mm, self.pitch_mm))
        normals = np.column_stack([-across, -down, np.ones(len(near))])
        known = np.isfinite(across + down + (heights := self.at(near)))
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return np.column_stack([near[:, :2], heights])[known], normals[known]

    def relief(self) -> np.ndarray:
        """Without the tilt and the broad form, and 0 where unknown."""
        heights = self.z_mm.astype(np.float32)
        return np.nan_to_num(heights - blur_known(heights, _COARSEST_CELLS / 12))


def align(part: Surface, golden: Surface, area: np.ndarray) -> Alignment:
    """Where the `area` of the golden part lies on the part. Both are upright."""
    ours, theirs = points_of(golden)[golden.valid], points_of(part)[part.valid]
    sample = points_of(golden).reshape(-1, 3)[spread_over(area & golden.valid, _POINTS)]
    noise_mm = float(np.hypot(_noise_mm(part), _noise_mm(golden)))
    # A few far points must not blow the maps up, nor can the part lie far outside the golden one's view.
    low, high = np.quantile(ours[:: 1 + len(ours) // _POINTS, :2], [0.01, 0.99], axis=0)
    low, high = np.minimum(low, sample[:, :2].min(axis=0)), np.maximum(high, sample[:, :2].max(axis=0))
    ours, theirs = (one[(abs(one[:, :2] - (low + high) / 2) < high - low).all(axis=1)] for one in (ours, theirs))
    start = Placing(sample.mean(axis=0), scipy.spatial.transform.Rotation.identity(), np.zeros(3))
    if not len(theirs):
        return Alignment(start, 0.0)

    finest = max(*golden.spacing_mm(), float(np.sqrt(np.prod(high - low) / golden.z_mm.size)))
    coarsest = max(finest, float(np.ptp(sample[:, :2], axis=0).max()) / _COARSEST_CELLS)
    pitches = np.geomspace(coarsest, finest, 1 + int(np.ceil(np.log2(coarsest / finest))))
    levels = [(_Heights.of(ours, pitch), _Heights.of(theirs, pitch)) for pitch in pitches]

    def fitted(placing: Placing) -> Alignment:
        for golden_map, part_map in levels:
            placing = _refined(placing, *golden_map.samples(sample), part_map, noise_mm)
        return Alignment(placing, _explained(placing, sample, *levels[-1], noise_mm))

    best = fitted(start)
    if best.explained < _SETTLED:
        for found in map(fitted, _searched(start, _Heights.of(sample, coarsest), *levels[0])):
            gain = found.explained - best.explained
            # The golden part itself must tell the two placings apart, or all the gain is from leaving a defect out.
            between, itself = best.placing.undone_after(found.placing), levels[-1][0]
            unlike = 1 - _explained(between, sample, itself, itself, noise_mm)
            if gain > (1 - best.explained) / 2 and unlike > gain / 2:
                best = found
    return best


def points_of(surface: Surface) -> np.ndarray:
    """(H, W, 3)."""
    return np.dstack([surface.x_mm, surface.y_mm, surface.z_mm]).astype(float)


def _noise_mm(surface: Surface) -> float:
    """The typical sigma, without the rig's own smooth errors."""
    local = Budget(tuple(term for term in surface.budget if term.source not in OF_A_TRIANGULATION))
    return float(np.nanmedian(local.sigma(surface.flags)))


def _refined(placing: Placing, points: np.ndarray, normals: np.ndarray, part: _Heights, noise_mm: float) -> Placing:
    """Gauss-Newton steps with Cauchy's weights, whose scale shrinks so that a defect ends with little say."""
    radius = float(np.linalg.norm(points - placing.centre_mm, axis=1).max(initial=part.pitch_mm))
    scale = np.inf
    for _ in range(25):
        places, facing = placing(points), placing.turn.apply(normals)
        gaps = (part.at(places) - places[:, 2]) * facing[:, 2]
        if (known := np.isfinite(gaps)).sum() < 6:
            break
        gaps, arms, facing = gaps[known], places[known] - placing.centre_mm - placing.shift_mm, facing[known]
        scale = max(min(0.75 * scale, 3 * gaps.std() + abs(gaps.mean())), 3 * np.median(abs(gaps)), noise_mm, 1e-9)
        weights = 1 / (1 + (gaps / scale) ** 2)
        design = np.hstack([np.cross(arms, facing) / radius, facing])
        # Noise tilts the normals, and so pretends to fix a move that the shape leaves free. This outweighs it.
        damping = weights.sum() * ((noise_mm / part.pitch_mm / 4) ** 2 + 1e-12) * np.eye(6)
        step = np.linalg.solve((weights * design.T) @ design + damping, (weights * gaps) @ design)
        turn = scipy.spatial.transform.Rotation.from_rotvec(step[:3] / radius) * placing.turn
        placing = placing._replace(turn=turn, shift_mm=placing.shift_mm + step[3:])
    return placing


def _explained(placing: Placing, sample: np.ndarray, golden: _Heights, part: _Heights, noise_mm: float) -> float:
    points = golden.samples(sample)[0]
    plane = np.column_stack([points[:, :2] - placing.centre_mm[:2], np.ones(len(points))])
    relief = points[:, 2] - plane @ np.linalg.lstsq(plane, points[:, 2])[0]
    relief = np.maximum(abs(relief) - 3 * noise_mm, 0)
    if np.sum(relief**2) <= len(relief) * noise_mm**2:
        return 1.0
    places = placing(points)
    gaps = abs(part.at(places) - places[:, 2])
    if (known := np.isfinite(gaps)).mean() < 0.5:
        return 0.0
    return float(1 - np.sum(np.minimum(gaps, relief)[known] ** 2) / max(np.sum(relief[known] ** 2), 1e-30))


def _searched(start: Placing, region: _Heights, golden: _Heights, part: _Heights) -> list[Placing]:
    """The turns about Z and the shifts at which the two reliefs correlate best, by rising turn."""
    reach = int(np.hypot(*region.z_mm.shape) / 2) + 1
    cells = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)[::-1].T
    around = np.pad(cells * part.pitch_mm, ((0, 0), (0, 1)))
    ours, theirs, peaks = golden.relief(), np.pad(part.relief(), reach), []
    for angle in np.radians(np.arange(-180, 180, _SEARCH_STEP_DEG)):
        turn = scipy.spatial.transform.Rotation.from_rotvec([0, 0, angle])
        places = turn.inv().apply(around) + start.centre_mm
        pattern = np.nan_to_num(golden.at(places, ours) + 0 * region.at(places)).reshape(2 * reach + 1, -1)
        _, height, _, cell = cv2.minMaxLoc(cv2.matchTemplate(theirs, pattern.astype(np.float32), cv2.TM_CCORR))
        shift = np.append(part.corner_mm + part.pitch_mm * np.array(cell) - start.centre_mm[:2], 0)
        peaks.append((height, start._replace(turn=turn, shift_mm=shift)))
    likeness = np.array([peak[0] for peak in peaks])
    summits = np.flatnonzero(likeness == scipy.ndimage.maximum_filter1d(likeness, 3, mode="wrap"))
    best = summits[np.argsort(-likeness[summits])[:_SEARCH_STARTS]]
    return sorted((peaks[number][1] for number in best), key=lambda placing: placing.turn.magnitude())
