"""A round edge to the fringes, found to under a pixel.

A window must span a fringe, so it blurs the edge by as much, and a dark surround passes for one more dark fringe. But
a circle runs through many fringes without leaving its radius. Along each circle, let h be the frame and c the fringes
that the pilot predicts, both less their running mean. The evidence

    c (h - f c)

is positive where the fringes have more than the share f of their strength, and negative outside. The pupil is the
circle that encloses the most of it.

That may be off by a pixel or two. The pilot goes astray where the fringes bend at the rim, and there is no evidence
where they run along it. So the circle is moved last onto the edge in the frame itself: along each ray, the level
departs from that of the surround, whatever the fringes' phase.
"""

import cv2
import numpy as np
import scipy
from numpy import float32 as f32

from clearfringe.carrier.sideband import LEVEL_WIDTH, SideBand
from clearfringe.results import Pupil

_RAYS, _SECTORS = 720, 24
_REACH = 2.5  # periods to either side of a circle, within which a better one is sought
_ROUNDS = 3
_EDGE_PX = 3  # to either side of the fringes' circle, within which the frame's own edge is sought
_FAINTEST = 0.25  # f. Phase steps too keep the dim side of a blurred edge, and both should find one pupil.
_INTERPOLATED_PX = 0.5 - _FAINTEST  # sampling spreads an edge over a pixel, and f lies this far outside its middle
_FULL_VIEW = 0.9  # the share of regular cells beyond which no rim is sought
_STRAYS = 0.1  # of the largest piece of fringes: smaller ones may lie outside the pupil
_RIM = 0.04  # of the radius: the width to either side over which the edge is checked
_LEAST_ROUND = 0.75  # the share of the sectors in view that must have fringes just inside, and none just outside


def find_pupil(frame: np.ndarray, band: SideBand, regular: np.ndarray) -> Pupil | None:
    """In the frame's pixels, or None unless the `regular` cells lie in one disc that is mostly in view."""
    if regular.mean() > _FULL_VIEW:
        return None
    outlines = cv2.findContours(regular.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    least = _STRAYS * max(map(cv2.contourArea, outlines))
    hull = cv2.moments(cv2.convexHull(np.vstack([piece for piece in outlines if cv2.contourArea(piece) >= least])))
    if not hull["m00"]:
        return None
    centre = (np.array([hull["m10"], hull["m01"]]) / hull["m00"] + 0.5) * band.cell - 0.5
    circle = np.append(centre, band.cell * np.sqrt(hull["m00"] / np.pi))
    pilot, period = band.fringes_on_pixels(band.pilot * band.swing), band.cell * band.carrier.period
    for _ in range(_ROUNDS):
        offsets, evidence, _ = _evidence(frame, pilot, circle, period)
        circle += (move := _best_move(offsets, evidence))
        if not period < circle[2] < max(frame.shape):
            return None
        if abs(move).max() < 1:
            break

    offsets, evidence, seen = _evidence(frame, pilot, circle, period)
    rim = abs(offsets) < max(_RIM * circle[2], 3)
    inside, outside, in_view = (
        values[:, rim & side].reshape(_SECTORS, -1).mean(axis=1)
        for values, side in ((evidence, offsets < 0), (evidence, offsets > 0), (seen, offsets > 0))
    )
    edged = ((inside > 0) & (outside < 0))[in_view > 0.5]
    if len(edged) < _SECTORS / 2 or edged.mean() < _LEAST_ROUND:
        return None
    circle += _best_move(*_departures(frame, circle))
    circle[2] -= _INTERPOLATED_PX
    return Pupil(*circle.tolist())


def _evidence(frame: np.ndarray, pilot: np.ndarray, circle: np.ndarray, period: float) -> tuple[np.ndarray, ...]:
    """Offsets from the circle, the evidence (rays, offsets), and where the frame has a value."""
    radius = circle[2]
    offsets = np.arange(-int(min(_REACH * period, radius / 2)), int(_REACH * period)) + 0.5
    levels, real, imag = _on_rays(circle, offsets, frame, pilot.real, pilot.imag)
    seen = np.isfinite(levels) & np.isfinite(real)
    width = LEVEL_WIDTH * period * _RAYS / (2 * np.pi * radius)

    def varying(values: np.ndarray) -> np.ndarray:
        total, weight = (
            scipy.ndimage.gaussian_filter1d(np.where(seen, v, 0), width, 0, mode="wrap") for v in (values, 1.0)
        )
        return np.where(seen, values - total / (weight + 1e-9), 0)

    # The pilot fades toward the edge. The fringes are taken to stay as strong as they are a period within it.
    length = np.nan_to_num(np.hypot(real, imag)) + 1e-9
    strength = length[:, np.searchsorted(offsets, -period), None]
    found, predicted = varying(levels / strength), varying(real / length)
    return offsets, predicted * (found.clip(-2, 2) - _FAINTEST * predicted), seen


def _departures(frame: np.ndarray, circle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Offsets from a circle that lies near the edge, and the evidence (rays, offsets) of the frame alone."""
    offsets = np.arange(-_EDGE_PX, 3 * _EDGE_PX) + 0.5
    (levels,) = _on_rays(circle, offsets, frame)
    surround = levels[:, abs(offsets - _EDGE_PX) < 1].mean(axis=1, keepdims=True)
    inward, outward = np.split(abs(levels - surround), 2, axis=1)
    excess = inward - outward[:, ::-1]  # a mottled surround departs as much in both directions
    offsets = offsets[: 2 * _EDGE_PX]
    return offsets, np.nan_to_num(excess - _FAINTEST * excess[:, offsets < -1].mean(axis=1, keepdims=True))


def _on_rays(circle: np.ndarray, offsets: np.ndarray, *planes: np.ndarray) -> list[np.ndarray]:
    """Each plane's values (rays, offsets), and NaN beyond its border."""
    x, y, radius = circle
    points = x + 1j * y + np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS)[:, None] * (radius + offsets)
    where = points.real.astype(f32), points.imag.astype(f32)
    return [cv2.remap(plane, *where, cv2.INTER_LINEAR, borderValue=(np.nan,)) for plane in planes]


def _best_move(offsets: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The change of x, y and radius that encloses the most evidence."""
    angles, enclosed = 2 * np.pi * np.arange(_RAYS) / _RAYS, np.cumsum(evidence, axis=1)
    rates = np.stack([np.cos(angles), np.sin(angles), np.ones(_RAYS)], axis=1)

    def loss(move: np.ndarray) -> float:
        places = np.arange(_RAYS), rates @ move - offsets[0] - 0.5
        return -float(scipy.ndimage.map_coordinates(enclosed, places, order=1, mode="nearest").sum())

    simplex = offsets[-1] / 5 * np.eye(4, 3)
    options = {"initial_simplex": simplex, "xatol": 0.05, "fatol": np.inf}
    return scipy.optimize.minimize(loss, np.zeros(3), method="Nelder-Mead", options=options).x
