"""All of a surface's figures, gathered."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.analysis.conics import best_conic
from clearfringe.analysis.drawing import texture
from clearfringe.analysis.drawing.form_error import FormError, form_error
from clearfringe.analysis.drawing.imaging import Mtf, Psf, point_image
from clearfringe.analysis.figures import is_in_one_piece, radians_a_mm, strehl_of
from clearfringe.analysis.forms import chosen, less_form
from clearfringe.analysis.mesh import on_grid
from clearfringe.results import CaptureError, Cause, Surface


@dataclass(frozen=True)
class AtWavelength:
    """The waves are of the heights. A mirror's wavefront has twice as many."""

    wavelength_nm: float
    pv_waves: float
    rms_waves: float
    strehl: float
    psf: Psf
    mtf: Mtf


@dataclass(frozen=True)
class Drawing:
    light: AtWavelength | None  # where a wavelength is known
    conic: float | None
    form: FormError
    s_filter_mm: float  # the filters are for the fields below
    l_filter_mm: float
    heights: texture.Heights
    slope: texture.Slope
    psd: texture.Psd


def drawing_figures(
    surface: Surface,
    mask: ArrayLike | None = None,
    *,
    wavelength_nm: float | None = None,
    radius_mm: float | None = None,
    s_filter_mm: float = 0.0,
    l_filter_mm: float = 0.0,
) -> Drawing:
    """Waves, Strehl, PSF and MTF, the best conic, ISO 10110-5's form and ISO 25178's texture, without piston and tilt.

    Args:
        wavelength_nm: At which the part is used. By default, the interferometer's.
        radius_mm: Of curvature, positive where concave, for the conic of heights whose rig did not state it.
        s_filter_mm: The texture is without shorter wavelengths than this.
        l_filter_mm: And without longer ones than this.

    Returns:
        `light`, `conic`, `form`, `heights`, `slope` and `psd`, as the manual's "The figures on a drawing" defines them.

    Examples:
        >>> surface = cf.load("out").surface
        >>> round(cf.drawing_figures(surface, wavelength_nm=550).light.strehl, 1)
        0.9
    """
    if not all(0 <= length < math.inf for length in (s_filter_mm, l_filter_mm, wavelength_nm or 0)):
        raise CaptureError("A wavelength and a filter must be positive lengths.")
    if l_filter_mm and s_filter_mm >= l_filter_mm:
        raise CaptureError("The S-filter takes out short waves and the L-filter long ones, so S must be less than L.")
    if radius_mm is not None and not 0 < abs(radius_mm) < math.inf:
        raise CaptureError(f"A radius of curvature cannot be {radius_mm}.")
    kept = surface.within(chosen(surface, mask)).upright()
    if not has_area(kept):
        raise CaptureError("These figures need an area, and not a line. Widen the region.", Cause.TOO_FEW_PIXELS)
    level = replace(kept, z_mm=less_form(kept).z_mm)  # turning the points off their grid would smooth the texture
    wavelength_nm = wavelength_nm or surface.wavelength_nm
    grid = texture.band_passed(on_grid(level), s_filter_mm, l_filter_mm)
    return Drawing(
        light=_at_wavelength(level, wavelength_nm) if wavelength_nm and is_in_one_piece(surface, mask) else None,
        conic=best_conic(level, radius_mm),
        form=form_error(level),
        s_filter_mm=s_filter_mm,
        l_filter_mm=l_filter_mm,
        heights=texture.height_parameters(grid),
        slope=texture.slope(grid),
        psd=texture.psd(grid, round_outline=bool(surface.pupil) and mask is None),
    )


def has_area(surface: Surface) -> bool:
    """Whether any square of four points was measured."""
    pairs = surface.valid[1:] & surface.valid[:-1]
    return bool((pairs[:, 1:] & pairs[:, :-1]).any())


def _at_wavelength(surface: Surface, wavelength_nm: float) -> AtWavelength:
    heights = surface.z_mm[surface.valid].astype(float)
    waves, strehl = heights * (1e6 / wavelength_nm), strehl_of(heights * radians_a_mm(surface, wavelength_nm))
    psf, mtf = point_image(surface, wavelength_nm)
    return AtWavelength(wavelength_nm, float(np.ptp(waves)), float(waves.std()), strehl, psf, mtf)
