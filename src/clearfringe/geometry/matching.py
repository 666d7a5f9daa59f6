"""Finding each pixel of one camera in another, by the absolute phase that both see.

Both views are resampled as one virtual camera would see them, whose X runs along the baseline. There a point lies in
the same row of both, and the phase tells the column. Its depth is `focal * baseline / disparity`.

A match must hold both ways: the phase must occur at one place only in that row of each view, and in the first view
that place must be the pixel itself. The phase must also run straight through the match. At an edge, the lens smears it
through all the values between the two sides, and so offers a match to points that the edge hides.

Fusiello, Trucco and Verri, "A compact algorithm for rectification of stereo pairs".
"""

from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.geometry import _epipolar
from clearfringe.geometry.lens import Lens
from clearfringe.numerics.kernels import in_bands
from clearfringe.results import CaptureError, Cause, Region

_CLIFF = 6.0  # times the phase's usual slope, which a surface reaches at 80 degrees. Beyond, two surfaces meet
_KINK_PX = 0.25  # within two pixels. A lens's blur of one pixel then moves the match by a sixteenth
_KINK_SIGMAS = 6.0  # of the two phases together, which is four of the kink's own
_LEAST_SLOPE = 0.1  # of the usual one: the projector's light only grazes such a surface
_LEAST_ACROSS = 0.3  # of the phase's slope must lie along the baseline
_LEVELS_A_PIXEL = 4  # at most, so that a few stray phases cannot blow the index up
_SURVEY_ROWS = 8  # every so many tell the usual slope
_WIDEST = 3.0  # the tangent of the furthest that a ray may point from the virtual camera's axis


class Eye(NamedTuple):
    """One camera's phase, with how it stands."""

    lens: Lens
    region: Region
    phase: np.ndarray
    sigma: np.ndarray
    noise: np.ndarray  # how rough a smooth surface looks. The rest of sigma is smooth, or grows at an edge
    rotation: np.ndarray  # from the first camera's frame to its own

    def thinned(self, stride: int) -> "Eye":
        """A camera with only every so many of these pixels."""
        phase, sigma, noise = (plane[::stride, ::stride].copy() for plane in (self.phase, self.sigma, self.noise))
        (fx, fy), (cx, cy), (height, width) = self.lens.focal_px, self.lens.centre_px, phase.shape
        centre = (cx - self.region[0]) / stride, (cy - self.region[1]) / stride
        lens = Lens((width, height), (fx / stride, fy / stride), centre, self.lens.distortion)
        return Eye(lens, (0, 0, width, height), phase, sigma, noise, self.rotation)


class Matches(NamedTuple):
    """Maps on the first camera's pixels, NaN where there is no match."""

    points_mm: np.ndarray  # (3, H, W) in the first camera's frame
    mm_a_radian: np.ndarray  # how Z follows either phase
    second_px: np.ndarray  # (H, W, 2): x and y in the second camera's maps


class _Grid(NamedTuple):
    """A camera's view as the virtual one sees it: the direction (x, y, 1) lies at `focal * (x, y) - corner`."""

    corner: np.ndarray
    sources: np.ndarray  # (rows, columns, 2): each cell's place in the camera's maps


def match(first: Eye, second: Eye, second_centre_mm: np.ndarray) -> Matches:
    upright = _rectifying_rotation(second_centre_mm, second.rotation[2])
    focal, baseline = float(np.mean(first.lens.focal_px)), float(np.linalg.norm(second_centre_mm))
    ours, theirs = _grids((first, second), upright, focal)

    x, y = first.lens.rays(first.region)
    across, down, ahead = (axis[0] * x + axis[1] * y + axis[2] for axis in upright.astype(np.float32))
    left, top = ours.corner.tolist()
    column, row = focal * across / ahead - left, focal * down / ahead - top
    matched, radians_a_pixel = _columns_of_equal_phase(first, second, ours, theirs, np.dstack([column, row]))

    disparity = column - matched + (left - float(theirs.corner[0]))
    disparity[~(disparity > 0)] = np.nan
    z = focal * baseline / disparity / ahead
    places = np.dstack([matched, row])
    second_px = np.dstack([resample(theirs.sources[..., axis], places) for axis in (0, 1)])
    return Matches(np.array([x * z, y * z, z]), z / disparity / radians_a_pixel, second_px)


def _columns_of_equal_phase(
    first: Eye, second: Eye, ours: _Grid, theirs: _Grid, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each first pixel, at these `places` of our grid: the column of their grid, and the phase's slope there."""
    surveys = [resample(eye.phase, grid.sources[::_SURVEY_ROWS]) for eye, grid in ((first, ours), (second, theirs))]
    usual = _slope_along_rows(surveys, first)

    # Rows are indexed by levels of phase, which are about a pixel apart.
    lowest, highest = float(np.nanmin(first.phase)), float(np.nanmax(first.phase))
    count = min(int((highest - lowest) / usual) + 1, _LEVELS_A_PIXEL * ours.sources.shape[1])
    radians = max(usual, (highest - lowest) / (count - 0.5))
    cliff = _CLIFF * usual / radians
    wanted, offered = ((eye.phase - np.float32(lowest)) / np.float32(radians) for eye in (first, second))
    own_levels, levels = resample(wanted, ours.sources, 2 * cliff), resample(offered, theirs.sources, 2 * cliff)
    own_spans = _spans(own_levels, resample(first.sigma, ours.sources), count, cliff)
    spans = _spans(levels, resample(second.sigma, theirs.sources), count, cliff)

    column, rise, kink = found = np.empty((3, *wanted.shape), np.float32)
    in_bands(_epipolar.find_level, wanted.shape, wanted, places, own_spans, spans, levels, 2 * cliff, found)
    slope = abs(rise) * radians
    dropped = ~(slope > _LEAST_SLOPE * usual)
    excess = (kink * radians - _KINK_PX * usual) / _KINK_SIGMAS
    here = np.nonzero(excess > first.noise)  # few, so only these look up the second camera's noise
    cells = np.rint([places[..., 1][here], column[here]]).astype(int)
    their_noise = resample(second.noise, theirs.sources[*cells][None])[0]
    dropped[here] |= ~(excess[here] < np.hypot(first.noise[here], their_noise))
    column[dropped] = slope[dropped] = np.nan
    return column, slope


def resample(values: np.ndarray, places: np.ndarray, cliff: float = np.inf) -> np.ndarray:
    """A map at these x and y, without blending across a cliff. OpenCV 4 would round the places to 1/32 pixel."""
    out = np.empty(places.shape[:2], np.float32)
    values, places = (np.ascontiguousarray(array, np.float32) for array in (values, places))
    in_bands(_epipolar.resample, out.shape, values, places, cliff, out)
    return out


def usual_slopes(phase: np.ndarray) -> np.ndarray:
    """Across and down, in radians a pixel."""
    return np.array([_mean_step(phase[::_SURVEY_ROWS]), _mean_step(phase.T[::_SURVEY_ROWS])])


def _rectifying_rotation(baseline: np.ndarray, second_axis: np.ndarray) -> np.ndarray:
    """Its rows are the virtual camera's axes: along the baseline, down, and between the two cameras' own."""
    down = np.cross(second_axis + np.array([0, 0, 1]), baseline)
    axes = np.array([baseline, down, np.cross(baseline, down)])
    return axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-12)


def _grids(eyes: tuple[Eye, Eye], upright: np.ndarray, focal: float) -> list[_Grid]:
    """With the rows that both cameras see, and the columns that each does."""
    bounds = []
    for eye in eyes:
        x, y = eye.lens.rays(eye.region)[:, ::4, ::4].reshape(2, -1)
        turned = (upright @ eye.rotation.T @ [x, y, np.ones_like(x)])[:, np.isfinite(x)]
        if not (len(turned.T) and (abs(turned[:2]) < _WIDEST * turned[2]).all()):
            raise CaptureError("One camera looks along the line to the other. Check the rig.", Cause.RIG_CONTRADICTED)
        seen = focal * turned[:2] / turned[2]
        bounds.append([np.floor(seen.min(axis=1)) - 6, np.ceil(seen.max(axis=1)) + 6])
    limits = np.array(bounds)  # camera, lower or upper, x or y
    limits[:, 0, 1], limits[:, 1, 1] = limits[:, 0, 1].max(), limits[:, 1, 1].min()
    if limits[0, 1, 1] - limits[0, 0, 1] < 16:
        raise CaptureError("By this rig, the two cameras' views do not overlap.", Cause.RIG_CONTRADICTED)

    grids = []
    for eye, (low, high) in zip(eyes, limits, strict=True):
        virtual = np.array([[focal, 0, -low[0]], [0, focal, -low[1]], [0, 0, 1]])
        size, turn = (high - low).astype(int).tolist(), upright @ eye.rotation.T
        sources = cv2.initUndistortRectifyMap(eye.lens.matrix, eye.lens.coefficients, turn, virtual, size, cv2.CV_32FC2)
        grids.append(_Grid(low, sources[0] - np.array(eye.region[:2], np.float32)))
    return grids


def _slope_along_rows(rows: list[np.ndarray], first: Eye) -> float:
    """The usual one of the phase, in the rectified views, in radians a pixel. Refuses phases that cannot be matched."""
    ours, theirs = (_mean_step(view) for view in rows)
    whole = np.hypot(*usual_slopes(first.phase))
    if not np.isfinite(ours + theirs + whole):
        raise CaptureError("By this rig, the two cameras see no fringes in common.", Cause.RIG_CONTRADICTED)
    if abs(ours) <= _LEAST_ACROSS * whole:
        raise CaptureError(
            "The fringes run along the line between the cameras, so they do not tell where a point lies on it. "
            "Code the projector's other direction.",
            Cause.RIG_CONTRADICTED,
        )
    if ours * theirs <= 0:
        raise CaptureError(
            "The phase rises one way in the first camera and the other way in the second. Check that both captures "
            "have the same patterns in the same order, and that the rig is theirs.",
            Cause.RIG_CONTRADICTED,
        )
    return max(abs(ours), abs(theirs))


def _mean_step(rows: np.ndarray) -> float:
    """Without the steepest, which are cliffs. A median would be 0 for a Gray code's wide cells."""
    steps = np.diff(rows)
    steps = steps[np.isfinite(steps)]
    return float(steps[abs(steps) <= 3 * np.quantile(abs(steps), 0.97)].mean()) if len(steps) else np.nan


def _spans(level: np.ndarray, sigma: np.ndarray, count: int, cliff: float) -> np.ndarray:
    spans = np.empty((len(level), count, 2), np.int32)
    in_bands(_epipolar.index_rows, level.shape, level, sigma, cliff, spans)
    return spans
