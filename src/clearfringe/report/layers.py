"""The maps that the viewer offers, at full resolution. A result gives those that it has."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.analysis import less_form
from clearfringe.analysis.forms import plane_through
from clearfringe.numerics.arrays import as_levels
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import Judgement, Measurement, View
from clearfringe.results.display import Map
from clearfringe.results.flags import REASONS, count_reasons

_NUMBERED_REGIONS = 5  # the smaller ones share a colour
_STRAY = 0.01  # of the largest island of measured pixels: a smaller one is shown, but sets no scale
_A_MILLIMETRE = {"mm": 1.0, "um": 1e3, "nm": 1e6}


class Layer(NamedTuple):
    shown: Map
    view: View
    role: str = ""  # by which the page's script finds it
    classes: tuple[str, ...] = ()  # what each whole value stands for
    check: int | None = None  # the number of the check whose deviations these are
    pattern: bool = False  # fringes or noise, which picking extremes would distort
    limits: tuple[float, float] | None = None  # of its colours, if not those of all its values


def without_strays(valid: np.ndarray) -> np.ndarray:
    """The measured pixels without their small islands, such as a glint of the background a metre behind the part."""
    _, islands, sizes, _ = cv2.connectedComponentsWithStats(valid.view(np.uint8))
    areas = sizes[:, cv2.CC_STAT_AREA]
    return valid & (areas >= _STRAY * areas[1:].max(initial=0))[islands]


def layers(frame: np.ndarray | None, result: Measurement, part: np.ndarray, judgement: Judgement | None) -> list[Layer]:
    """The first is the relief, which shows the shape best. The pixels of the mask `part` set the colours."""
    view, relief = result.view, _relief(result, part)
    # An average of surfaces has no phase of its own.
    maps = result.surface.maps() if result.parts and result.surface else result.maps()
    if result.rows:
        of_rows = result.rows.maps()[0]
        maps.append(of_rows._replace(title=f"{of_rows.title} of the rows"))
    if frame is not None:
        maps.append(Map("One frame", as_levels(frame, "frame", "H, W"), "levels", "light"))
    found = [_plain(relief, view, part)._replace(role="relief"), *(_deviations(judgement) if judgement else [])]
    found += [_plain(shown, view, part) for shown in maps if shown.title != relief.title and _is_known(shown)]
    if result.raw and result.phasor.model and result.wrapped is not None and not result.parts:
        removed = Map("Removed by denoising", wrap(result.raw.wrapped - result.wrapped), "rad", "signed")
        found.append(Layer(removed, view, "removed", pattern=True))
    return [*found, _reasons(result), *_regions(result)]


def mesh(result: Measurement, part: np.ndarray, relief: Layer) -> list[Layer]:
    """The x, y and z of the 3-D view, with Y up."""
    if result.surface:
        upright = result.surface.upright()
        x, y, unit = upright.x_mm, upright.y_mm, "mm"
    else:
        across, down = result.view.pixels
        x, y, unit = across, -down, "pixels"
    lateral = [Layer(Map("", np.where(part, axis, NAN), unit), result.view, pattern=True) for axis in (x, y)]
    return [*lateral, relief._replace(shown=relief.shown._replace(values=np.where(part, relief.shown.values, NAN)))]


def _is_known(shown: Map) -> bool:
    """An empty error budget gives a sigma of zero, which is no claim of perfection."""
    return shown.kind != "spread" or bool((shown.values > 0).any())


def _plain(shown: Map, view: View, part: np.ndarray) -> Layer:
    roles = {"spread": "sigma", "cyclic": "wrapped", "plain": "unwrapped" if shown.unit == "rad" else ""}
    limits = shown._replace(values=shown.values[part]).limits()
    return Layer(shown, view, roles.get(shown.kind, ""), pattern=shown.kind in ("cyclic", "light"), limits=limits)


def _relief(result: Measurement, part: np.ndarray) -> Map:
    """A tilt, or the ramp of projected fringes, hides the shape. An optic's is out already."""
    if surface := result.surface:
        unit, scale = surface.unit
        if surface.wavelength_nm:
            return Map("Height", surface.z_mm * scale, unit)
        return Map("Height over the best plane", less_form(surface, mask=part).z_mm * scale, unit)
    first = result.maps()[0]
    levelled = first.values - plane_through(first.values, result.regions == 1)
    return Map(f"{first.title} less a plane", levelled, first.unit)


def _deviations(judgement: Judgement) -> Iterator[Layer]:
    for number, check in enumerate(judgement.outcomes):
        if surface := judgement.deviations.get(check.name):
            heights = surface.z_mm * _A_MILLIMETRE[check.unit]
            shown = Map(f"Deviation: {check.name}", heights, check.unit, "signed")
            yield Layer(shown, surface.view, check=number)


def _reasons(result: Measurement) -> Layer:
    """A pixel's highest flag is its reason, so the flags sort into classes between the reasons' values."""
    reasons = list(count_reasons(result.flags))
    classes = np.zeros(result.flags.shape, np.uint8)
    for reason in reasons:
        classes += result.flags >= reason.value
    names = ("measured", *(REASONS[reason] for reason in reasons))
    return Layer(Map("Why a pixel was dropped", classes, ""), result.view, "reasons", names)


def _regions(result: Measurement) -> Iterator[Layer]:
    count = int(result.regions.max())
    if count > 1:
        labels = np.minimum(result.regions, _NUMBERED_REGIONS + 1).astype(np.float32) - 1
        names = (*(f"region {number + 1}" for number in range(_NUMBERED_REGIONS)), "a smaller region")[:count]
        shown = Map("Regions, with unknown offsets", np.where(result.valid, labels, NAN), "")
        yield Layer(shown, result.view, classes=names)
