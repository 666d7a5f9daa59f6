"""A calibrated camera and projector. Points are in the camera's frame, as OpenCV has it: X right, Y down, Z away."""

import numpy as np

from clearfringe.analysis.forms import spread_over
from clearfringe.geometry.projection import carrier, shadow_rim
from clearfringe.geometry.rig import Priors, Rig
from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.trig import NAN
from clearfringe.results import CaptureError, Cause, Finding, Flag, Measurement, Surface
from clearfringe.results.flags import flagged
from clearfringe.results.tables import Finite, Pixels, Positive, Table

Vector = tuple[Finite, Finite, Finite]

_LARGEST_MISMATCH = 2.0  # projector pixels between the two directions, in the median


class Lens(Table, frozen=True):
    """A pinhole with OpenCV's distortion: k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, or the first few."""

    size_px: tuple[Pixels, Pixels]
    focal_px: tuple[Positive, Positive]
    centre_px: tuple[Finite, Finite]
    distortion: tuple[Finite, ...] = ()

    def check(self) -> None:
        if any(self.distortion[12:]):
            raise CaptureError("`distortion` can have 12 terms at most, so a tilted sensor cannot be described")

    @classmethod
    def from_opencv(cls, matrix: np.ndarray, distortion: np.ndarray, size: tuple[int, int]) -> "Lens":
        (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
        return cls(size, (fx, fy), (cx, cy), tuple(distortion.ravel().tolist()))

    @property
    def terms(self) -> np.ndarray:
        return np.array([*self.focal_px, *self.centre_px, *self.distortion, *[0] * 12][:16], float)


class CameraProjector(Rig, frozen=True, tag="camera-projector"):
    """A point p of the camera's frame is `rotation @ p + translation_mm` in the projector's."""

    rotation: tuple[Vector, Vector, Vector]
    translation_mm: Vector
    camera: Lens
    projector: Lens
    depth_range_mm: tuple[Positive, Positive] | None = None  # by default, around the bulk of the points

    def check(self) -> None:
        matrix = np.array(self.rotation)
        if abs(matrix @ matrix.T - np.eye(3)).max() > 1e-3 or np.linalg.det(matrix) < 0:
            raise CaptureError("`rotation` is no rotation matrix")

    @property
    def priors(self) -> Priors:
        return Priors(self.camera.size_px)

    def surface(self, result: Measurement) -> Surface:
        coded = {self._axis(one): one for one in (result, result.rows) if one}
        sweep = np.abs(self.translation_mm[:2])  # depth moves a point along the baseline, as the projector sees it
        axis = max(coded, key=lambda axis: sweep[axis] / self._pixels_a_radian(coded[axis], axis))
        if sweep[axis] <= 0.3 * sweep.max():
            raise CaptureError(
                f"The projector's {('columns', 'rows')[axis]} run along the baseline, so they do not move with depth. "
                f"Code its {('rows', 'columns')[axis]}.",
                Cause.RIG_CONTRADICTED,
            )
        scale = self._pixels_a_radian(coded[axis], axis)
        maps = np.empty((5, *result.phase.shape), np.float32)
        pose = np.column_stack([self.rotation, self.translation_mm]).astype(float)
        lenses, origin = (self.camera.terms, self.projector.terms), result.view.region[:2]
        in_bands(_triangulate, maps.shape[1:], coded[axis].phase * scale, axis, *origin, *lenses, pose, maps)
        x, y, z, rate, across = maps

        near, far = self.depth_range_mm or (0, np.inf)
        in_the_beam = (across > -10) & (across < self.projector.size_px[1 - axis] + 10)
        flags = flagged(np.where(result.flags, result.flags, coded[axis].flags), ~in_the_beam, Flag.OFF_THE_RIG)
        flags = flagged(flags, ~((z > near) & (z < far)), Flag.OUT_OF_RANGE)
        flags = flagged(flags, shadow_rim(result.phasor), Flag.SHADOW_RIM)
        findings = []
        if other := coded.get(1 - axis):
            other_scale = self._pixels_a_radian(other, 1 - axis)
            mismatch = abs(other.phase * other_scale - across)
            typical = float(np.median(mismatch[both])) if (both := np.isfinite(mismatch)).any() else 0.0
            if typical > _LARGEST_MISMATCH:
                raise CaptureError(
                    f"The columns and the rows disagree by {typical:.1f} projector pixels, so the rig has moved or "
                    "is another one. Calibrate it again.",
                    Cause.RIG_CONTRADICTED,
                )
            flags = flagged(flags, mismatch > 2 * _LARGEST_MISMATCH + 5 * other.sigma * other_scale, Flag.OFF_THE_RIG)
            findings.append(Finding(Cause.DIRECTIONS_AGREE, {"pixels": typical}))
        keep = flags == 0
        if np.count_nonzero(keep) < max(0.05 * np.count_nonzero(result.valid), 1):
            raise CaptureError(
                "Hardly a point lies in the projector's beam and the rig's depth range. Check the rig.",
                Cause.RIG_CONTRADICTED,
            )
        if not self.depth_range_mm and (strays := keep & _far_from_the_bulk(z, keep)).any():
            keep &= ~strays
            facts = {"count": int(strays.sum()), "near_mm": float(z[strays].min()), "far_mm": float(z[strays].max())}
            findings.append(Finding(Cause.FAR_POINTS, facts))
        budget = coded[axis].phase_map.budget_in_mm(scale * rate)
        surface = Surface(x, y, z, flags, budget, result.background, result.view, facing=-1)
        return surface.within(keep, Flag.OUT_OF_RANGE).noting(*findings)

    def _axis(self, result: Measurement) -> int:
        """The projector's axis that this phase codes, once it is seen to fit the rig."""
        pattern = result.phase_map.pattern
        if not (pattern and pattern.absolute):
            raise CaptureError(
                "A camera-projector rig needs absolute phase. Describe the frames in a sequence file or with "
                "--fringes, with a Gray code or a frequency that spans the projector.",
                Cause.NOT_ABSOLUTE,
            )
        axis = int(pattern.direction == "rows")
        if pattern.pixels not in (None, self.projector.size_px[axis]):
            raise CaptureError(
                f"The sequence has {pattern.pixels} {pattern.direction}, but the rig's projector has "
                f"{self.projector.size_px[axis]}.",
                Cause.RIG_CONTRADICTED,
            )
        seen, expected = carrier(result.wrapped), np.array(self.rotation[axis][:2])
        if seen @ expected < 0.4 * np.linalg.norm(seen) * np.linalg.norm(expected):
            raise CaptureError(
                f"The phase does not rise along the projector's {pattern.direction} as the rig has them. "
                "The steps may run the other way, or the fringes code the other direction: correct the sequence.",
                Cause.RIG_CONTRADICTED,
            )
        return axis

    def _pixels_a_radian(self, result: Measurement, axis: int) -> float:
        assert result.phase_map.pattern
        return self.projector.size_px[axis] / (2 * np.pi * result.phase_map.pattern.finest)


def _far_from_the_bulk(z: np.ndarray, keep: np.ndarray) -> np.ndarray:
    near, far = np.quantile(z.ravel()[spread_over(keep, 20_000)], [0.02, 0.98]).tolist()
    room = max(far - near, 0.25 * near)
    return (z < near - room) | (z > far + room)


@kernel
def _distort(lens: np.ndarray, x: float, y: float) -> tuple[float, float]:
    r2 = x * x + y * y
    gain = (1 + r2 * (lens[4] + r2 * (lens[5] + r2 * lens[8]))) / (1 + r2 * (lens[9] + r2 * (lens[10] + r2 * lens[11])))
    return (
        x * gain + 2 * lens[6] * x * y + lens[7] * (r2 + 2 * x * x) + r2 * (lens[12] + r2 * lens[13]),
        y * gain + 2 * lens[7] * x * y + lens[6] * (r2 + 2 * y * y) + r2 * (lens[14] + r2 * lens[15]),
    )


@kernel
def _undistort(lens: np.ndarray, column: float, row: float) -> tuple[float, float]:
    x, y = seen = (column - lens[2]) / lens[0], (row - lens[3]) / lens[1]
    for _ in range(60):
        bent = _distort(lens, x, y)
        x, y = x + seen[0] - bent[0], y + seen[1] - bent[1]
        if abs(seen[0] - bent[0]) + abs(seen[1] - bent[1]) < 1e-7:
            return x, y
    return np.nan, np.nan


@kernel
def _triangulate(
    top: int,
    bottom: int,
    coordinate: np.ndarray,
    axis: int,
    left: int,
    upper: int,
    camera: np.ndarray,
    projector: np.ndarray,
    pose: np.ndarray,
    maps: np.ndarray,
) -> None:
    """Where each pixel's ray meets its projector column or row: x, y, z, depth a projector pixel, the other axis."""
    along, across = pose[axis], pose[1 - axis]
    for row in range(top, bottom):
        maps[:, row] = NAN
        for column in range(coordinate.shape[1]):
            if np.isnan(coordinate[row, column]):
                continue
            x, y = _undistort(camera, float(column + left), float(row + upper))
            a, b = along[0] * x + along[1] * y + along[2], across[0] * x + across[1] * y + across[2]
            c = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2]
            ideal = seen = (coordinate[row, column] - projector[2 + axis]) / projector[axis]
            for _ in range(60):
                z = (ideal * pose[2, 3] - along[3]) / (a - ideal * c)
                other = (z * b + across[3]) / (z * c + pose[2, 3])
                bent = _distort(projector, other, ideal) if axis else _distort(projector, ideal, other)
                ideal += seen - bent[axis]
                if abs(seen - bent[axis]) < 1e-8:
                    maps[0, row, column], maps[1, row, column], maps[2, row, column] = x * z, y * z, z
                    maps[3, row, column] = abs((pose[2, 3] + z * c) / (a - ideal * c)) / projector[axis]
                    maps[4, row, column] = bent[1 - axis] * projector[1 - axis] + projector[3 - axis]
                    break
