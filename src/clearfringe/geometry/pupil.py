"""Finding a round optic in its interferograms. Its radius sets the scale of X and Y, and so of a null."""

import cv2
import numpy as np

from clearfringe.results import CaptureError, Cause, Flag, Measurement, Phasor, Pupil, Surface

_LEAST_POINTS, _LEAST_RIM = 30, 1 / 3  # of the outline, that must be the optic's own
_ON_THE_CIRCLE = 0.6  # the share of those points that is fitted, for clips and specks may bend the rest
_EDGE_PX = 3  # how far a lens's blur reaches on each side of an edge
_FILLED = 0.85  # of the circle around an outline that counts as round. A hexagon fills 0.83.
_AS_BRIGHT, _DARK = 0.85, 0.6  # shares of the brightness within an edge


def find_pupil(result: Measurement, sets_null: bool) -> Pupil | None:
    """From all the fringes, so that a mask changes nothing. Where stray ones spoil that, from what the mask leaves."""
    for phasor in (result.unmasked, result.phasor_for("An interferometer")):
        if phasor and (pupil := _rim_of(phasor)):
            wider = _with_plain_rim(pupil, phasor)
            if sets_null and wider != pupil:
                choices = (f"[{one.x:.1f}, {one.y:.1f}, {one.radius:.1f}]" for one in (wider, pupil))
                raise CaptureError(
                    "A bright ring without fringes surrounds the fringes, and the null depends on whether it is part "
                    "of the mirror. If so, give pupil_px = {} in the rig, and otherwise {}.".format(*choices),
                    Cause.NO_PUPIL,
                )
            return wider
    return None


def pupil_of_map(surface: Surface) -> Pupil | None:
    """The circle that a map's outline follows, or else the least one around a ragged outline that nearly fills it."""
    if not surface.has_square_pixels():
        return None
    contours = cv2.findContours(surface.valid.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    (x, y), radius = cv2.minEnclosingCircle(np.concatenate(contours))
    if sum(map(cv2.contourArea, contours)) < _FILLED * np.pi * radius**2:
        return None
    left, top, *_ = surface.view.region
    pupil = _outline(surface) or Pupil(x + left, y + top, radius)
    radii = np.hypot(*pupil.coordinates(surface.view))[surface.valid]
    hole = float(radii.min())
    return pupil._replace(obstruction=hole) if hole * pupil.radius > _EDGE_PX else pupil


def _rim_of(phasor: Phasor) -> Pupil | None:
    if not phasor.rim:
        return _outline(phasor)
    left, top, *_ = phasor.view.region
    return Pupil(phasor.rim.x + left, phasor.rim.y + top, phasor.rim.radius)


def _outline(phasor: Phasor | Surface) -> Pupil | None:
    """The circle that the fringes' outline follows, except where it runs along a mask or the frame, or into a bay."""
    contours = cv2.findContours(phasor.valid.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    outline = max(contours, key=cv2.contourArea)[:, 0].astype(int)
    if isinstance(phasor, Phasor):  # a stored map's ragged outline was drawn on purpose, and all of it counts
        outline = outline[_on_the_hull(outline, phasor.valid.shape)]
    cut_off = cv2.dilate((phasor.flags == Flag.MASKED).view(np.uint8), np.ones((3, 3)), borderValue=(1,))
    points = outline[cut_off[outline[:, 1], outline[:, 0]] == 0].astype(float)
    if len(points) < max(_LEAST_POINTS, _LEAST_RIM * len(outline)):
        return None
    near = np.ones(len(points), bool)
    for _ in range(8):  # |p|² = 2 c·p + r² - |c|² is linear in the centre c and in the rest
        design = np.column_stack([2 * points[near], np.ones(near.sum())])
        *centre, rest = np.linalg.lstsq(design, np.sum(points[near] ** 2, axis=1))[0].tolist()
        radius = float(np.sqrt(rest + np.sum(np.square(centre))))
        stray = abs(np.hypot(*(points - centre).T) - radius)
        near = stray <= np.quantile(stray, _ON_THE_CIRCLE)
    if stray[near].max() > 0.6 + 0.01 * radius or radius > max(cut_off.shape):
        return None
    left, top, *_ = phasor.view.region
    return Pupil(centre[0] + left, centre[1] + top, radius + 0.5)


def _on_the_hull(outline: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which of its points lie on its convex hull, as all of a circle's do. Dark paint or a clip makes a bay."""
    hull = np.zeros(shape, np.uint8)
    cv2.polylines(hull, [cv2.convexHull(outline.astype(np.int32))], isClosed=True, color=(1,), thickness=_EDGE_PX)
    return hull[outline[:, 1], outline[:, 0]] > 0


def _with_plain_rim(fringes: Pupil, phasor: Phasor) -> Pupil:
    """A rim that is too steep to show fringes is as bright as the rest, and ends in a round edge of its own.

    A beam that is wider than the optic is no such rim, for the brightness falls where the optic's light ends.
    """
    x, y = phasor.view.pixels
    seen = (phasor.flags != Flag.MASKED) & np.isfinite(phasor.background)
    rings = np.rint(np.hypot(x - fringes.x, y - fringes.y)).astype(int)[seen]
    counts = np.bincount(rings)
    with np.errstate(invalid="ignore"):
        brightness = np.bincount(rings, phasor.background[seen]) / counts
    first = round(fringes.radius) - _EDGE_PX
    last = np.flatnonzero(counts >= _LEAST_RIM * 2 * np.pi * np.arange(len(counts)))[-1]
    within, beyond = brightness[first : last + 1][: -2 * _EDGE_PX], brightness[first + 2 * _EDGE_PX : last + 1]
    falls = np.flatnonzero(beyond < _DARK * within)
    if first < 0 or not len(falls) or not beyond[0] > _AS_BRIGHT * within[0]:
        return fringes
    start = falls[np.argmin((beyond - within)[falls])]
    edge = brightness[first + start :][: 2 * _EDGE_PX + 1]
    lit_rings = float(np.sum((edge - edge[-1]) / (edge[0] - edge[-1])))
    return fringes._replace(radius=float(first + start) + lit_rings - 0.5)
