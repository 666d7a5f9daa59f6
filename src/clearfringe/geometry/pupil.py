"""Finding a round optic in its interferograms. Its radius sets the scale of X and Y, and so of a null."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.geometry.rim import edges_near
from clearfringe.results import CaptureError, Cause, Flag, Measurement, Phasor, Pupil, Surface

_LEAST_POINTS, _LEAST_RIM = 30, 1 / 3  # of the outline, that must be the optic's own
_ON_THE_CIRCLE = 0.6  # the share of those points that is fitted, for clips and specks may bend the rest
_EDGE_PX = 3  # how far a lens's blur reaches on each side of an edge
_FILLED = 0.85  # of the circle around an outline that counts as round. A hexagon fills 0.83.
_AS_BRIGHT, _DARK = 0.85, 0.6  # shares of the brightness within an edge
_UNLIT = 0.25  # of a neighbour's modulation. The rim itself lies at half height
_LEAST_SECTORS = 5  # of which the share that is fitted still fixes a circle
_ALIKE = 0.005  # of the radius, which changes a null by 2 %
_ERROR_PX = 0.2  # about the error of a radius that is taken from whole pixels
_ERROR_OF_ONE_FRAME_PX = 1.0  # in one frame, a dark fringe at the rim looks like the surround
_BLUR_ERROR = 0.25  # of an edge's width. A blur weakens dense fringes less at the rim than within it.


class Found(NamedTuple):
    pupil: Pupil
    error_px: float  # one standard deviation of its radius, and of its centre


def find_pupil(result: Measurement, needed: bool, sets_null: bool) -> Found | None:
    """From all the fringes, so that a mask changes nothing. Where stray ones spoil that, from what the mask leaves."""
    why = "The fringes show no round pupil, or a mask or a region hides its rim."
    for phasor in (result.unmasked, result.phasor_for("An interferometer")):
        if not (phasor and (outline := _rim_of(phasor))):
            continue
        found = _at_half_height(outline, phasor if phasor is result.unmasked else result.raw or phasor)
        pupil = found.pupil if found else outline
        if (wider := _with_plain_rim(pupil, phasor)) != pupil:
            if sets_null:
                choices = (f"[{one.x:.1f}, {one.y:.1f}, {one.radius:.1f}]" for one in (wider, pupil))
                raise CaptureError(
                    "A bright ring without fringes surrounds the fringes, and the null depends on whether it is part "
                    "of the mirror. If so, give pupil_px = {} in the rig, and otherwise {}.".format(*choices),
                    Cause.NO_PUPIL,
                )
            return Found(wider, _ERROR_OF_ONE_FRAME_PX)
        if found:
            return found
        why = (
            f"The fringes fade out about {outline.radius:.0f} pixels from their centre and show no clear rim, so the "
            "optic's size is unknown. Does the beam fill it, and is it in focus?"
        )
    if needed:
        raise CaptureError(f"{why} Give pupil_px = [x, y, radius] in the rig.", Cause.NO_PUPIL)
    return None


def beyond_the_rim(pupil: Pupil, result: Measurement) -> np.ndarray:
    """The circle's outermost pixels that lie off the optic. Their noise may pass for faint fringes of any phase."""
    outermost = np.hypot(*pupil.coordinates(result.view)) > 1 - 1 / pupil.radius
    modulation = np.nan_to_num(result.modulation)
    return outermost & (modulation < _UNLIT * cv2.dilate(modulation, np.ones((3, 3))))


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
    cut_off = cv2.dilate((phasor.flags == Flag.MASKED.value).view(np.uint8), np.ones((3, 3)), borderValue=(1,))
    points = outline[cut_off[outline[:, 1], outline[:, 0]] == 0].astype(float)
    if len(points) < max(_LEAST_POINTS, _LEAST_RIM * len(outline)):
        return None
    circle = _circle_through(points)
    if circle is None or circle.radius > max(cut_off.shape):
        return None
    left, top, *_ = phasor.view.region
    return Pupil(circle.x + left, circle.y + top, circle.radius + 0.5)


def _at_half_height(outline: Pupil, phasor: Phasor) -> Found | None:
    """An outline is only where the fringes drown: outside a blurred rim, and inside one that a narrow beam leaves dim.

    It stands where the edge bears it out, for it has far more points, and holds all that was measured.
    """
    if phasor.steps is None and phasor.frame is None:  # a wrapped map shows nothing of the light
        return Found(outline, _ERROR_OF_ONE_FRAME_PX)
    circle, least = outline, _ERROR_PX if phasor.frame is None else _ERROR_OF_ONE_FRAME_PX
    for _ in range(3):  # sectors about a wrong centre blur the edge, so a new circle must be borne out as well
        points, blur_px, in_view = edges_near(circle, phasor)
        if len(points) < max(_LEAST_RIM * in_view, _LEAST_SECTORS) or not (edge := _circle_through(points)):
            return None
        if (apart := math.dist(circle, edge)) <= max(_ALIKE * circle.radius, 2 * least):
            error_px = math.hypot(apart, _BLUR_ERROR * blur_px, _error_of_fit(edge, points))
            return Found(outline if circle is outline else edge, max(error_px, least))
        circle = edge
    return None


def _error_of_fit(circle: Pupil, points: np.ndarray) -> float:
    """It is large on a short arc, where the centre and the radius can trade."""
    radii = np.hypot(*(points - circle[:2]).T)
    design = np.column_stack([(points - circle[:2]) / radii[:, None], np.ones(len(points))])
    scatter = np.quantile(abs(radii - circle.radius), 0.75)  # about sigma, whatever a few strays do
    return float(scatter * np.sqrt(np.trace(np.linalg.inv(design.T @ design))))


def _circle_through(points: np.ndarray) -> Pupil | None:
    """Through most of the points (M, 2), or None if they lie on none."""
    near = np.ones(len(points), bool)
    for _ in range(8):  # |p|² = 2 c·p + r² - |c|² is linear in the centre c and in the rest
        design = np.column_stack([2 * points[near], np.ones(near.sum())])
        *centre, rest = np.linalg.lstsq(design, np.sum(points[near] ** 2, axis=1))[0].tolist()
        radius = float(np.sqrt(rest + np.sum(np.square(centre))))
        stray = abs(np.hypot(*(points - centre).T) - radius)
        near = stray <= np.quantile(stray, _ON_THE_CIRCLE)
    return Pupil(centre[0], centre[1], radius) if stray[near].max() <= 0.6 + 0.01 * radius else None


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
    seen = (phasor.flags != Flag.MASKED.value) & np.isfinite(phasor.background)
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
