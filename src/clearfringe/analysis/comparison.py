"""A part less a golden one, as a surface of deviations on the golden part's pixels. Both are upright, with one view."""

from dataclasses import replace

import cv2
import numpy as np
import scipy

from clearfringe.analysis.alignment import Placing, points_of
from clearfringe.numerics.cells import blur_known
from clearfringe.results import Budget, Cause, Flag, Source, Surface
from clearfringe.results.budget import OF_A_TRIANGULATION, Size
from clearfringe.results.flags import flagged

_EDGE_TO_BEND = 3  # a step over its largest second difference, through a lens that blurs by about a pixel
_EDGE_REACH = np.ones((5, 5))


def pixel_by_pixel(part: Surface, golden: Surface) -> Surface:
    difference = replace(part, z_mm=part.z_mm - golden.z_mm, budget=_of_both(part, golden, part.budget, 0.0))
    return difference.within(golden.valid, Flag.UNCALIBRATED)


def along_normals(part: Surface, golden: Surface, placing: Placing, needed: np.ndarray) -> Surface:
    """How far the part stands out of the golden one, once that is placed on it.

    A sharp edge is located only to a pixel or two, so up to its height is allowed beside it. What has moved out of the
    view counts as masked, unless it is `needed`.
    """
    points = points_of(golden)
    across, down = _steps(points, axis=1), _steps(points, axis=0)
    normals = np.cross(down, across)
    known = np.isfinite(normals).all(axis=2) & golden.valid
    places, normals = placing(points[known]), placing.turn.apply(normals[known])
    theirs = points_of(part)[part.valid]
    apart, nearest = scipy.spatial.KDTree(theirs[:, :2], balanced_tree=False).query(places[:, :2])
    gaps = np.sum((theirs[nearest] - places) * normals, axis=1) / np.linalg.norm(normals, axis=1)
    reach = np.linalg.norm(np.hstack([across[known][:, :2], down[known][:, :2]]), axis=1)  # a pixel's diagonal

    heights, pixels = np.full(known.shape, np.nan, np.float32), np.arange(known.size).reshape(known.shape)
    heights[known] = np.where(apart <= np.maximum(reach, max(golden.spacing_mm())), gaps, np.nan)
    pixels[known] = np.flatnonzero(part.valid)[nearest]
    allowed = _edge_heights(golden)
    heights -= heights.clip(-allowed, allowed)

    left_the_view = np.isnan(heights) & known & _rim(part).ravel()[pixels] & ~needed
    flags = flagged(golden.flags, left_the_view, Flag.MASKED)
    moved_px = np.linalg.norm(np.divmod(pixels, known.shape[1]) - np.indices(known.shape), axis=0).astype(np.float32)
    budget = _of_both(part, golden, part.budget.mapped(lambda size: size.ravel()[pixels]), moved_px)
    return replace(golden, z_mm=heights, flags=flags, budget=budget).within(np.isfinite(heights), Flag.MISSING)


def _of_both(part: Surface, golden: Surface, of_the_part: Budget, moved_px: Size) -> Budget:
    """One rig errs alike on both, but for what its warp changes over the distance that the part has moved."""
    if part.finding(Cause.PARTNER_STANDS) != golden.finding(Cause.PARTNER_STANDS):
        return of_the_part + golden.budget
    own = [term for term in of_the_part + golden.budget if term.source not in OF_A_TRIANGULATION]
    warps = [
        replace(term, size=term.size * np.minimum(moved_px / term.correlation_px, np.float32(np.sqrt(2))))
        for term in of_the_part
        if term.source is Source.WARP
    ]
    return Budget.of(*own, *warps)


def _steps(points: np.ndarray, axis: int) -> np.ndarray:
    """From pixel to pixel: the mean of the steps ahead and behind, or the one that is known."""
    ahead, behind = np.diff(points, axis=axis, append=np.nan), np.diff(points, axis=axis, prepend=np.nan)
    return (np.fmin(ahead, behind) + np.fmax(ahead, behind)) / 2


def _edge_heights(surface: Surface) -> np.ndarray:
    """Of any sharp edge nearby, from second differences that stand out of their neighbours' and of the noise."""
    bends = [np.diff(surface.z_mm, 2, axis, prepend=np.nan, append=np.nan).astype(np.float32) for axis in (0, 1)]
    sharpest = np.fmax(*(abs(bend - blur_known(bend, 2)) for bend in bends))
    noise = np.sqrt(6) * surface.budget.size_of(Source.NOISE)
    usual = np.nanmedian(sharpest) / 0.67  # where the budget does not know the noise
    beyond = np.fmax(sharpest - 5 * np.fmax(noise, usual), 0)
    return cv2.dilate(_EDGE_TO_BEND * beyond.astype(np.float32), _EDGE_REACH)


def _rim(surface: Surface) -> np.ndarray:
    """The pixels at the edge of the view, the mask or the pupil."""
    outside = (surface.flags & (Flag.MASKED | Flag.OUTSIDE_PUPIL).value > 0).view(np.uint8)
    return cv2.dilate(outside, _EDGE_REACH, borderType=cv2.BORDER_CONSTANT, borderValue=(1,)) > 0
