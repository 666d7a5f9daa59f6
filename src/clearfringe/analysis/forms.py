"""Planes and spheres, fitted by least squares."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.numerics.arrays import as_mask
from clearfringe.results import CaptureError, Cause, Surface
from clearfringe.results.sharing import unshared

Shape = Literal["level", "plane", "sphere"]

LEAST_PIXELS = 10
_EDGE_ON = np.radians(5)  # perspective alone turns the fit of a wide region by a fraction of a degree
_STRIP = 0.1  # width over length: the arc that such a region shows lies on many spheres
_AS_GOOD_AS_LEVEL = 1e-3  # radians of tilt, which shorten X and Y by under a part in a million
_TERMS = {"level": 1, "plane": 3, "sphere": 4}


@dataclass(frozen=True)
class Form:
    """The points at which `z = d + bx + cy + a(x² + y² + z²)`, counted from `origin_mm`. A plane has a = 0."""

    origin_mm: tuple[float, ...]
    terms: tuple[float, ...]  # d, b, c, a

    @property
    def normal(self) -> np.ndarray:
        """A plane's unit normal, on the side of +Z."""
        return np.array([-self.terms[1], -self.terms[2], 1]) / self._steepness

    @property
    def radius_mm(self) -> float:
        return self._steepness / abs(2 * self.terms[3]) if self.terms[3] else np.inf

    @property
    def centre_mm(self) -> np.ndarray:
        """A sphere's centre."""
        return self.origin_mm + np.array([-self.terms[1], -self.terms[2], 1]) / (2 * self.terms[3])

    @property
    def _steepness(self) -> float:
        d, b, c, a = self.terms
        return abs(1 + b * b + c * c - 4 * a * d) ** 0.5

    def distance(self, *point: np.ndarray) -> np.ndarray:
        """Of the points x, y, z from the form, along its normal and positive toward +Z."""
        (x, y, z), (d, b, c, a) = (axis - at for axis, at in zip(point, self.origin_mm, strict=True)), self.terms
        gap = (z - d - b * x - c * y - (a and a * (x * x + y * y + z * z))) / self._steepness
        # This way of writing radius less distance stays exact as a sphere flattens into a plane.
        return 2 * gap / (1 + np.sqrt(abs(1 - 4 * a / self._steepness * gap))) if a else gap


def chosen(surface: Surface, mask: ArrayLike | None) -> np.ndarray:
    """The measured pixels that the mask keeps."""
    keep = surface.valid if mask is None else surface.valid & as_mask(mask, surface.z_mm.shape)
    if np.count_nonzero(keep) < LEAST_PIXELS:
        raise CaptureError(
            f"Fewer than {LEAST_PIXELS} pixels of that region were measured. Choose another one.", Cause.TOO_FEW_PIXELS
        )
    return keep


def spread_over(keep: np.ndarray, most: int) -> np.ndarray:
    """Flat indices of the kept pixels, or of a repeatable draw of them that no pattern in the map can alias."""
    pixels = np.flatnonzero(keep)
    return pixels if len(pixels) <= most else pixels[np.sort(np.random.default_rng(0).integers(len(pixels), size=most))]


def fit_form(surface: Surface, shape: Shape = "plane", mask: ArrayLike | None = None) -> Form:
    """Fit a form to the surface by least squares, in the surface's own axes.

    Args:
        shape: "level", "plane" or "sphere".
        mask: (H, W), True for the pixels to use. By default, all that were measured.

    Returns:
        A plane has a unit `normal` (3,). A sphere has a `radius_mm` and a `centre_mm` (3,).

    Examples:
        >>> ball = cf.read_capture("parts/1", sequence=cf.read_sequence("sequence.toml"), region=(110, 140, 80, 80))
        >>> surface = cf.measure(ball, rig=cf.read_rig("rig.toml"), denoise=False).surface
        >>> round(cf.fit_form(surface, "sphere").radius_mm)
        50
    """
    if shape not in _TERMS:
        raise ValueError(f"The shape must be one of {', '.join(_TERMS)}, not {shape!r}.")
    pixels = spread_over(chosen(surface, mask), 100_000)
    points = _points(surface, pixels)
    origin = tuple(points.mean(axis=1).tolist())
    x, y, z = points - np.array(origin)[:, None]
    design = np.array([np.ones_like(x), x, y, x * x + y * y + z * z])[: _TERMS[shape]]
    lateral = lateral_places(surface, pixels)
    weights = np.array([design[0], *lateral]) if shape == "plane" else design
    terms = np.linalg.lstsq(weights @ design.T, weights @ z)[0]
    if shape == "sphere":  # the linear fit makes a noisy cap too small
        width, length = np.sqrt(abs(np.linalg.eigvalsh(lateral @ lateral.T)))
        if width < _STRIP * length and not np.allclose(lateral, design[1:3]):
            raise CaptureError("The region is too narrow to fix a sphere. Widen it.", Cause.TOO_FEW_PIXELS)
        from scipy.optimize import least_squares

        scale = z.std() + 1e-12
        terms = least_squares(lambda t: Form(origin, tuple(t)).distance(*points) / scale, terms, method="lm").x
    return Form(origin, (*terms.tolist(), 0.0, 0.0, 0.0)[:4])


def lateral_places(surface: Surface, pixels: np.ndarray) -> np.ndarray:
    """The places (2, M) about their mean against which to fit these pixels' heights: X and Y, unless those mislead.

    Under perspective, a narrow strip's points lie in a plane through the camera whatever their heights, and a fit to X
    and Y finds that. The pixels' places on the sensor do not depend on the heights, so those then take over.
    """
    points = _points(surface, pixels)
    points -= points.mean(axis=1, keepdims=True)
    on_sensor = np.array(np.divmod(pixels, surface.z_mm.shape[1]), float)
    on_sensor -= on_sensor.mean(axis=1, keepdims=True)
    normals = []
    for places in (points[:2], on_sensor):
        normal = np.append(-np.linalg.lstsq(places @ points[:2].T, places @ points[2])[0], 1)
        normals.append(normal / np.linalg.norm(normal))
    return points[:2] if normals[0] @ normals[1] > np.cos(_EDGE_ON) else on_sensor


def _points(surface: Surface, pixels: np.ndarray) -> np.ndarray:
    return np.array([axis.ravel()[pixels] for axis in (surface.x_mm, surface.y_mm, surface.z_mm)], float)


def remove_form(surface: Surface, shape: Shape = "plane", mask: ArrayLike | None = None) -> Surface:
    """Each point's distance from the form that fits best within the mask, positive toward the camera.

    For a plane, the points are turned about their centre until it is level, so all distances stay as they were.

    Args:
        shape: "level", "plane" or "sphere".
        mask: (H, W), True where the form is fitted. It is removed everywhere.

    Examples:
        >>> surface = cf.load("out").surface
        >>> cf.remove_form(surface, "sphere").z_mm.shape
        (240, 320)
    """
    return unshared(less_form(surface, shape, mask), surface)


def less_form(surface: Surface, shape: Shape = "plane", mask: ArrayLike | None = None) -> Surface:
    """As `remove_form`, for those who only read the result, since it shares its other maps with the `surface`."""
    upright = surface.upright()
    form, points = fit_form(upright, shape, mask), (upright.x_mm, upright.y_mm, upright.z_mm)
    heights, (across, up, out) = form.distance(*points), form.normal.tolist()
    if shape != "plane" or np.hypot(across, up) < _AS_GOOD_AS_LEVEL:
        return replace(upright, z_mm=heights)
    # The least turn that takes the normal n to Z moves X by -n_x · (height + z) / (1 + n_z), and Y likewise.
    lift = (heights + upright.z_mm - form.origin_mm[2]) / (1 + out)
    return replace(upright, x_mm=upright.x_mm - across * lift, y_mm=upright.y_mm - up * lift, z_mm=heights)


def plane_through(values: np.ndarray, keep: np.ndarray | None = None) -> np.ndarray:
    """The plane in pixel coordinates that fits a map best."""
    y, x = np.divmod(spread_over(np.isfinite(values) if keep is None else keep, 20_000), values.shape[1])
    offset, down, across = np.linalg.lstsq(np.column_stack([np.ones(len(x)), y, x]), values[y, x])[0].tolist()
    rows, columns = (np.arange(size, dtype=np.float32) for size in values.shape)
    return (offset + down * rows)[:, None] + across * columns
