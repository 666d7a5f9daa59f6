"""A camera or a projector as OpenCV models it. In its frame X is right, Y down and Z away."""

from functools import lru_cache

import cv2
import numpy as np

from clearfringe.results import CaptureError, Cause, Region
from clearfringe.results.tables import Finite, Pixels, Positive, Table

_CONVERGED_PX = 0.01
_CHECK_EVERY_PX = 8


class Lens(Table, frozen=True):
    """A pinhole with OpenCV's distortion: k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, or the first few."""

    size_px: tuple[Pixels, Pixels]
    focal_px: tuple[Positive, Positive]
    centre_px: tuple[Finite, Finite]
    distortion: tuple[Finite, ...] = ()

    def check(self) -> None:
        if any(self.distortion[12:]):
            raise CaptureError(
                "`distortion` can have 12 terms at most, so a tilted sensor cannot be described", Cause.BAD_DESCRIPTION
            )

    @classmethod
    def from_opencv(cls, matrix: np.ndarray, distortion: np.ndarray, size: tuple[int, int]) -> "Lens":
        (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
        return cls(size, (fx, fy), (cx, cy), tuple(distortion.ravel().tolist()))

    @property
    def matrix(self) -> np.ndarray:
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @property
    def coefficients(self) -> np.ndarray:
        """All twelve of the distortion."""
        return np.pad(np.array(self.distortion, float), (0, 12))[:12]

    def pixels_of(self, points: np.ndarray) -> np.ndarray:
        """Where points (..., 3) of its own frame appear, (..., 2)."""
        still = np.zeros(3)
        seen = cv2.projectPoints(points.reshape(-1, 3).astype(float), still, still, self.matrix, self.coefficients)[0]
        return seen.reshape(*points.shape[:-1], 2)

    def rays(self, region: Region) -> np.ndarray:
        """X and Y at Z = 1 for each pixel of a region, (2, H, W). NaN where the distortion has no inverse."""
        return _rays(self, region)


@lru_cache(maxsize=6)  # a batch asks for the same rays again and again: of two cameras, and four thinned ones
def _rays(lens: Lens, region: Region) -> np.ndarray:
    left, top, width, height = region
    pixels = np.dstack(np.meshgrid(left + np.arange(width, dtype="f4"), top + np.arange(height, dtype="f4")))
    undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # OpenCV 5 merged the two
    exact = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 60, _CONVERGED_PX / 20
    ideal = undistort(pixels.reshape(-1, 1, 2), lens.matrix, lens.coefficients, R=None, P=None, criteria=exact)  # type: ignore[call-overload]
    rays = np.moveaxis(ideal.reshape(pixels.shape), 2, 0).copy()

    # OpenCV does not say where it gave up, as it does in the corners when high orders run wild there.
    checked = np.s_[::_CHECK_EVERY_PX, ::_CHECK_EVERY_PX]
    x, y = rays[0][checked], rays[1][checked]
    back = lens.pixels_of(np.dstack([x, y, np.ones_like(x)]))
    if (failed := ~(np.linalg.norm(back - pixels[checked], axis=2) < _CONVERGED_PX)).any():
        around = cv2.dilate(failed.view(np.uint8), np.ones((5, 5)))
        rays[:, cv2.resize(around, (width, height), interpolation=cv2.INTER_NEAREST) > 0] = np.nan
    rays.flags.writeable = False
    return rays
