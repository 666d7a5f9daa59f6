"""The maps that the page shows, each thinned to a fixed size whatever the capture's."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.analysis import remove_form
from clearfringe.analysis.forms import plane_through
from clearfringe.denoising.pilot import find_pilot
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import Measurement, Phasor
from clearfringe.results.display import Map
from clearfringe.results.flags import REASONS, count_reasons

_MOST_PIXELS, _CLOSE_UP, _MESH_PIXELS = 315_000, 384, 60_000

Window = tuple[slice, slice]


class Picture(NamedTuple):
    section: str  # the page's element that it goes into
    shown: Map
    x: tuple[float, float]  # the first column's coordinate, and the step to the next
    y: tuple[float, float]
    limits: tuple[float, float] | None = None
    classes: tuple[str, ...] = ()
    axes: str = "px"


def pictures(frame: np.ndarray | None, result: Measurement) -> Iterator[Picture]:
    left, top = result.view.region[:2]
    whole, lit = (_thinned(keep, _MOST_PIXELS) for keep in (np.ones_like(result.valid), result.valid))

    def cut(section: str, shown: Map, window: Window = lit, classes: tuple[str, ...] = ()) -> Picture:
        rows, columns = window
        place = (left + columns.start, columns.step), (top + rows.start, rows.step)
        return Picture(section, shown._replace(values=shown.values[window]), *place, None, classes)

    relief = _relief(result)
    maps = result.maps() if not result.parts or not result.surface else result.surface.maps()
    if result.rows:
        maps.insert(-3, Map("Unwrapped phase of the rows", result.rows.phase, "rad"))
    optical = bool(result.surface and result.surface.wavelength_nm)
    for shown in [maps[0], *[relief] * (not optical), *maps[1:]]:
        section = "sigma" if shown.kind == "spread" else "maps"
        yield cut(section, shown, whole if shown.kind == "light" else lit)
    if frame is not None:
        yield cut("maps", Map("One frame", frame, "levels", "light"), whole)
    reasons = list(count_reasons(result.flags))
    kinds = np.searchsorted([reason.value for reason in reasons], result.flags, "right").astype(np.float32)
    names = ("measured", *(REASONS[reason].split(" (")[0] for reason in reasons))
    yield cut("dropped", Map("Why pixels were dropped", kinds, ""), whole, names)
    if result.regions.max() > 1:
        labels = np.where(result.valid, np.minimum(result.regions, 6).astype(np.float32) - 1, NAN)
        yield cut("dropped", Map("Regions, each with an unknown offset", labels, ""), lit, (*"12345", "smaller"))
    if result.raw and result.phasor.model:
        yield from _denoising(result.raw, result)

    mesh, surface = _thinned(result.valid, _MESH_PIXELS), result.surface and result.surface.upright()
    across, down = np.broadcast_arrays(*result.view.pixels)
    x, y = (surface.x_mm, surface.y_mm) if surface else (across, -down)
    for shown in (Map("x", x, "mm" if surface else "px"), Map("y", y, ""), relief):
        yield cut("mesh", shown, mesh)


def _relief(result: Measurement) -> Map:
    """A tilt, or the ramp of projected fringes, hides the shape."""
    if surface := result.surface:
        unit, scale = surface.unit
        if surface.wavelength_nm:
            return Map("Height", surface.z_mm * scale, unit)
        return Map("Height over the best plane", remove_form(surface).z_mm * scale, unit)
    return Map("Unwrapped phase less a plane", result.phase - plane_through(result.phase, result.regions == 1), "rad")


def _thinned(keep: np.ndarray, most: int) -> Window:
    """Every so many pixels of the box around `keep`, so that at most this many are left."""
    left, top, width, height = cv2.boundingRect(keep.view(np.uint8))
    stride = 1 + max(width, height) // 4000  # a canvas cannot be much longer
    while -(-width // stride) * -(-height // stride) > most:
        stride += 1
    return slice(top, top + height, stride), slice(left, left + width, stride)


def _denoising(raw: Phasor, result: Measurement) -> Iterator[Picture]:
    """The best-measured part at full resolution, less its smooth form, which would hide both noise and detail."""
    coarse = cv2.resize(result.valid.view(np.uint8) * 255, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    centre = np.unravel_index(cv2.GaussianBlur(coarse, (0, 0), 5, borderType=cv2.BORDER_CONSTANT).argmax(), (32, 32))
    top, left = (
        int(np.clip((at + 0.5) * size / 32 - _CLOSE_UP / 2, 0, max(size - _CLOSE_UP, 0)))
        for at, size in zip(centre, result.flags.shape, strict=True)
    )
    window = np.s_[top : top + _CLOSE_UP, left : left + _CLOSE_UP]
    if not result.valid[window].any():
        return
    noisy = np.where(result.valid[window], raw.wrapped[window], NAN)
    form = find_pilot(noisy, raw.modulation[window].copy(), raw.noise[window].copy()).phase
    before, after = wrap(noisy - form), wrap(result.wrapped[window] - form)
    reach = 1.2 * float(np.nanquantile(abs(before), 0.97)) + 1e-6
    place = (result.view.region[0] + left, 1), (result.view.region[1] + top, 1)
    for title, detail in {"Before": before, "After": after}.items():
        yield Picture("denoising", Map(title, detail, "rad", "signed"), *place, (-reach, reach))
    yield Picture("denoising", Map("Removed", wrap(before - after), "rad", "signed"), *place)

    spectra = [_spectrum(np.clip(np.nan_to_num(detail), -3 * reach, 3 * reach)) for detail in (before, after)]
    limits = float(np.median(spectra[0])) - 30, float(np.quantile(spectra[0], 0.998))
    y, x = ((-(size // 2) / size, 1 / size) for size in before.shape)
    for title, power in zip(("Spectrum before", "Spectrum after"), spectra, strict=True):
        yield Picture("spectra", Map(title, power, "dB", "spread"), x, y, limits, axes="cycles a pixel")


def _spectrum(detail: np.ndarray) -> np.ndarray:
    """In decibels of square radians a pixel, so that white noise lies at its variance."""
    taper = np.outer(*(np.hanning(size + 2)[1:-1] for size in detail.shape))
    power = np.fft.fftshift(abs(np.fft.fft2(detail * taper)) ** 2) / np.sum(taper**2)
    return 10 * np.log10(cv2.blur(power, (3, 3)).clip(1e-14)).astype(np.float32)
