"""Where the fringes end in an edge, sector by sector around a circle that lies near it.

At the distance d outside the circle, the modulation of a sector is fitted by

    floor + beam(d) · (a + b·d + c·d²) · step((place - d) / width)

The beam is the exponential by which it falls further in, and the step is that of a Gaussian blur. So `place` is at half
height, where a blur leaves an optic's rim, whether it acts on the light's amplitude or on its intensity.
"""

from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.results import Flag, Phasor, Pupil

_SECTORS = 24
_RAYS, _RINGS, _SAMPLES = 20, 100, 3  # in a sector, across the band, and across a ring
# In radii of the circle
_BAND = -0.3, 0.2
_PLACES = np.linspace(-0.15, 0.15, 121)
_WIDTHS = 0.002 * 1.45 ** np.arange(11)
_SOFTEST = 0.033  # a beam that falls like exp(-rⁿ) has a width of about 1.1 / n, and a lens's blur far less

_BLUR_PX = 1.5  # which any picture may have, however small
_CLEAR = 3  # times the misfit of a ring: among so many tries, noise alone makes falls of about two
_LEAST_FALL = 0.25  # of the modulation. Noise alone gives a modulation, so faint fringes do not fall to zero.


class Edges(NamedTuple):
    points: np.ndarray  # (M, 2) on the sensor, one for each sector that has an edge
    blur_px: float  # their typical width
    in_view: int  # the sectors that could have had one


def edges_near(circle: Pupil, phasor: Phasor) -> Edges:
    distances, modulation, seen = _profiles(circle, phasor)
    place, width, inside, floor, misfit = _best_steps(distances, modulation)
    pixel = 1 / circle.radius
    foot = place + 3 * width + pixel
    in_view = seen[np.searchsorted(distances, 0)]
    is_edge = (
        (abs(place) < _PLACES[-1])
        & (np.maximum(floor, 0) < (1 - _LEAST_FALL) * inside)
        & (inside - floor > _CLEAR * misfit)
        & (foot > -pixel)  # or the fringes go on past it, as beyond a coating
        & seen[np.searchsorted(distances[:-1], place + width + pixel), np.arange(_SECTORS)]  # or it is a mask's
    )
    blur = float(np.median(width[is_edge])) if is_edge.any() else np.inf
    is_edge &= blur <= max(_SOFTEST, _BLUR_PX * pixel)
    angles = 2 * np.pi * (np.flatnonzero(is_edge) + 0.5) / _SECTORS
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + place[is_edge, None]) / pixel + circle[:2]
    return Edges(points, blur / pixel, int(in_view.sum()))


def _profiles(circle: Pupil, phasor: Phasor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rings' distances, their mean modulation (rings, sectors), and where no mask or frame hides that."""
    distances = np.linspace(*_BAND, _RINGS * _SAMPLES)
    rays = np.exp(2j * np.pi * (np.arange(_SECTORS * _RAYS) + 0.5) / (_SECTORS * _RAYS))
    left, top, *_ = phasor.view.region
    points = np.outer(circle.radius * (1 + distances), rays) + complex(circle.x - left, circle.y - top)
    where = points.real.astype(np.float32), points.imag.astype(np.float32)
    light = phasor.modulation if phasor.frame is None else phasor.frame
    modulation = cv2.remap(light, *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    if phasor.frame is not None:  # its modulation is blurred over a fringe, but an arc crosses many at one radius
        modulation = modulation.reshape(-1, _SECTORS, _RAYS).std(axis=2)
    seen = cv2.remap((phasor.flags != Flag.MASKED.value).view(np.uint8), *where, cv2.INTER_NEAREST)

    def means(samples: np.ndarray) -> np.ndarray:
        return cv2.resize(samples.astype(np.float32), (_SECTORS, _RINGS), interpolation=cv2.INTER_AREA).astype(float)

    return distances.reshape(_RINGS, -1).mean(axis=1), means(np.nan_to_num(modulation)), means(seen) > 0.5


def _best_steps(distances: np.ndarray, modulation: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each sector's place and width, its modulation on either side, and its misfit. All else is linear."""
    inner = distances < _PLACES[0]
    typical = np.log(np.median(modulation[inner], axis=1) + 1e-9 * modulation.max())
    beam = np.exp(np.minimum(np.polyfit(distances[inner], typical, 1)[0], 0) * distances)
    weight = 1 / np.maximum(beam, 1)  # mottle grows with the light, and must not outweigh a dim rim
    places, widths = (grid.ravel() for grid in np.meshgrid(_PLACES, _WIDTHS))
    lit = weight * beam * (1 + np.tanh(0.85 * (places[:, None] - distances) / widths[:, None])) / 2
    design = np.stack([np.broadcast_to(weight, lit.shape), lit, lit * distances, lit * distances**2], axis=1)
    overlaps = design @ (weight[:, None] * modulation)
    terms = np.linalg.inv(design @ design.mT) @ overlaps
    squares = np.sum((weight[:, None] * modulation) ** 2, axis=0) - np.sum(terms * overlaps, axis=1)
    best, misfit = squares.argmin(axis=0), np.sqrt(abs(squares.min(axis=0)) / _RINGS)
    floor, *shape = terms[best, :, np.arange(_SECTORS)].T
    place = places[best]
    inside = floor + np.interp(place, distances, beam) * np.polyval(shape[::-1], place)
    return place, widths[best], inside, floor, misfit
