"""An interferometer. Z points from the surface toward it, X right and Y up, from the pupil's centre."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from clearfringe.analysis import polynomials
from clearfringe.analysis.conics import departure_mm
from clearfringe.geometry.pupil import Found, beyond_the_rim, find_pupil
from clearfringe.geometry.rig import Priors, Rig
from clearfringe.results import (
    Budget,
    CaptureError,
    Cause,
    ErrorTerm,
    Finding,
    Flag,
    Measurement,
    Pupil,
    Source,
    Surface,
)
from clearfringe.results.budget import WHOLE_VIEW
from clearfringe.results.tables import Finite, Pixels, Positive
from clearfringe.unwrapping.ridges import clear_of_cliffs

_FIGURE = list(range(1, 16))  # the Zernike terms up to the fourth order


class Interferometer(Rig, frozen=True, tag="interferometer"):
    """The surface is `phase · λ / (4π · reflections · cos(angle))`.

    A transmitted wavefront is `phase · λ / (2π · passes)`, and high where the light is ahead.
    """

    wavelength_nm: Annotated[float, Meta(ge=20, le=1e8)]
    reflections: Annotated[int, Meta(ge=1, le=100)] = 1
    passes: Literal[1, 2] | None = None  # through the part, where it is tested in transmission
    angle_deg: Annotated[float, Meta(ge=0, lt=90)] = 0.0
    diameter_mm: Positive | None = None  # of the pupil
    # One size, or across and down. msgspec crashes on a bounded number in a union with a tuple of fixed length.
    pixel_mm: Positive | Annotated[tuple[Positive, ...], Meta(min_length=2, max_length=2)] | None = None
    pupil_px: tuple[Finite, Finite, Positive] | None = None  # x, y and radius; by default, found
    obstruction: Annotated[float, Meta(ge=0, lt=1)] = 0.0  # as a share of the diameter
    radius_mm: Finite | None = None  # of curvature, positive where concave
    conic: Finite = 0.0
    beam_separation_mm: Positive | None = None  # of a Bath interferometer
    beam_angle_deg: Finite = 0.0  # of the line between its beams in the picture, from X toward Y
    remove: tuple[Literal["tilt", "defocus", "astigmatism", "coma", "spherical"], ...] | None = None
    known_positive: str | None = None  # a Zernike term whose sign is known, before the null
    known_negative: str | None = None
    frame_px: tuple[Pixels, Pixels] | None = None
    laser: bool = True  # whether a mottled modulation is stray light, and not the colour of the part

    def check(self) -> None:
        if bool(self.diameter_mm) == bool(self.pixel_mm):
            raise CaptureError("an interferometer needs either `diameter_mm` or `pixel_mm`")
        if self.conic and not self.radius_mm:
            raise CaptureError("`conic` needs `radius_mm`")
        if self.beam_separation_mm and not self.radius_mm:
            raise CaptureError("`beam_separation_mm` needs `radius_mm`")
        if self.passes and (self.reflections > 1 or self.angle_deg or self.radius_mm):
            raise CaptureError("`passes` is for transmission, with no `reflections`, `angle_deg` or `radius_mm`")
        known = [name for name in (self.known_positive, self.known_negative) if name]
        if len(known) > 1 or set(known) - set(polynomials.NAMES[1:]):
            choices = ", ".join(polynomials.NAMES[1:11])
            raise CaptureError(f"give `known_positive` or `known_negative`, as one of {choices}")

    @property
    def priors(self) -> Priors:
        return Priors(
            self.frame_px,
            interferometer=True,
            laser=self.laser,
            needs_outline=not self.pupil_px,
            states_sign=bool(self.known_positive or self.known_negative),
            sign_remedy='State a sign in the rig, such as known_negative = "spherical".',
        )

    def surface(self, result: Measurement) -> Surface:
        view, keep = result.view, result.regions == 1  # the other regions are off by unknown turns
        needed = bool(self.diameter_mm or self.obstruction or self.conic or self.beam_separation_mm)
        found = None if self.pupil_px else find_pupil(result, needed, sets_null=bool(self.conic and self.diameter_mm))
        pupil = Pupil(*self.pupil_px) if self.pupil_px else found.pupil if found else None
        pupil = pupil and pupil._replace(obstruction=self.obstruction)
        circle = pupil or Pupil.around(view)
        x, y = circle.coordinates(view)
        inside = circle.holds(view) & ~beyond_the_rim(circle, result)
        if np.count_nonzero(keep & inside) < 100:
            raise CaptureError(
                "Hardly a pixel within the pupil was measured. Check pupil_px and obstruction.", Cause.TOO_FEW_PIXELS
            )

        across, down = np.broadcast_to(self.pixel_mm or (self.diameter_mm or 0) / 2 / circle.radius, 2).tolist()
        crossings = self.passes or 2 * self.reflections * float(np.cos(np.radians(self.angle_deg)))
        scale = 1e-6 * self.wavelength_nm / (2 * np.pi * crossings)
        x, y = np.broadcast_arrays(x * across * circle.radius, y * down * circle.radius)
        z, budget = result.phase * scale, result.phase_map.budget_in_mm(scale)
        surface = Surface(x, y, z, result.flags, budget, result.background, view, 1, pupil, self.wavelength_nm)
        surface = (
            replace(surface, mm_a_radian=scale).within(inside, Flag.OUTSIDE_PUPIL).within(keep, Flag.TURNS_UNKNOWN)
        )
        if found:
            surface = surface.noting(Finding(Cause.PUPIL_FOUND, {"pupil_px": list(found.pupil[:3])}))
            surface = replace(surface, budget=surface.budget + self._null_error(surface, found))
        if self.passes:
            surface = surface.noting(Finding(Cause.TRANSMITTED, {"passes": self.passes}))
        surface = self._levelled(self._on_axis(self._nulled(self._signed(surface, circle))), circle)
        return _without_rounded_cliffs(surface, circle, result.phase_map.budget) if result.steps is None else surface

    def _signed(self, surface: Surface, circle: Pupil) -> Surface:
        name = self.known_positive or self.known_negative
        if not name:
            return surface
        noll = polynomials.NAMES.index(name) + 1
        value = polynomials.fit(surface, circle, range(1, max(noll, 11) + 1), surface.valid)[noll - 1]
        if abs(value) < 1e-6 * self.wavelength_nm / 50:
            raise CaptureError(
                f"The {name} term is only {1e6 * abs(value):.2g} nm RMS, too little to give the sign.",
                Cause.SIGN_UNKNOWN,
            )
        sign = 1 if (value > 0) == bool(self.known_positive) else -1
        said = "positive" if self.known_positive else "negative"
        assert surface.mm_a_radian is not None
        return replace(surface, z_mm=sign * surface.z_mm, mm_a_radian=sign * surface.mm_a_radian).noting(
            Finding(Cause.SIGN_STATED, {"term": name, "sign": said, "reversed": sign < 0})
        )

    def _nulled(self, surface: Surface) -> Surface:
        """Less the conic's distance from the sphere that has its radius."""
        if not (radius := self.radius_mm):
            return surface
        if not self.conic:
            return surface.noting(Finding(Cause.AGAINST_A_SPHERE, {"radius_mm": radius}))
        squared = surface.x_mm.astype(float) ** 2 + surface.y_mm.astype(float) ** 2
        nulled = replace(surface, z_mm=(surface.z_mm - departure_mm(squared, radius, self.conic)).astype(np.float32))
        return nulled.noting(Finding(Cause.NULLED, {"conic": self.conic, "radius_mm": radius}))

    def _null_error(self, surface: Surface, found: Found) -> Budget:
        """What the error of a pupil that was found does to a null of the height `a·ρ⁴`.

        A centre that is off by e radii leaves coma of `0.47·a·e` RMS, and a radius spherical aberration of `0.3·a·e`.
        """
        if not (self.conic and self.radius_mm):
            return Budget.of()
        at_the_rim = departure_mm(np.array(polynomials.pupil_radius_mm(surface) ** 2), self.radius_mm, self.conic)
        size = float(np.hypot(0.47, 0.3) * abs(at_the_rim) * found.error_px / found.pupil.radius)
        return Budget.of(ErrorTerm(Source.CALIBRATION, size, WHOLE_VIEW, shared=True))

    def _on_axis(self, surface: Surface) -> Surface:
        """Less the astigmatism of a source and an image that lie s apart, on either side of the centre of curvature.

        At u along their line and v across it, the path is shorter by `s²u² / (4R³)`. That is defocus, and an apparent
        height of `s² (u² - v²) / (16R³)`.
        """
        if not (self.beam_separation_mm and self.radius_mm):
            return surface
        strength = self.beam_separation_mm**2 / (16 * self.radius_mm**3)
        turned = (surface.x_mm + 1j * surface.y_mm) * np.exp(-1j * np.radians(self.beam_angle_deg))
        rms_nm = 1e6 * abs(strength) * polynomials.pupil_radius_mm(surface) ** 2 / 6**0.5
        facts = {"separation_mm": self.beam_separation_mm, "angle_deg": self.beam_angle_deg, "rms_nm": rms_nm}
        corrected = replace(surface, z_mm=(surface.z_mm - strength * (turned**2).real).astype(np.float32))
        return corrected.noting(Finding(Cause.BATH_ASTIGMATISM, facts))

    def _levelled(self, surface: Surface, circle: Pupil) -> Surface:
        """Less what only tells how the part was aligned."""
        names = (("tilt", "defocus") if self.radius_mm else ("tilt",)) if self.remove is None else self.remove
        nolls = sorted({1, *(noll for name in names for noll in polynomials.ABERRATIONS[name])})
        levelled = polynomials.without(surface, circle, nolls)
        return levelled.noting(Finding(Cause.TERMS_REMOVED, {"terms": ["piston", *names]}))


def _without_rounded_cliffs(surface: Surface, circle: Pupil, budget: Budget) -> Surface:
    """Of one frame, whose phase has this budget. The figure goes first, since a steep one would pass for them."""
    assert surface.mm_a_radian is not None
    relief = polynomials.without(surface, circle, _FIGURE).z_mm / surface.mm_a_radian
    if not (clear := clear_of_cliffs(relief, budget)).any():
        raise CaptureError(
            "No piece of the pupil is as wide as a fringe. Add tilt, or take phase steps.", Cause.TOO_FEW_PIXELS
        )
    return surface.within(clear, Flag.TURNS_UNKNOWN)
