"""`clearfringe analyse`."""

from pathlib import Path
from typing import Literal

from click import BadParameter, IntRange, command, option
from click.exceptions import Exit

from clearfringe.cli import options, values
from clearfringe.cli.values import PATH, Number, one_of


@command
@options.result
@options.remove
@option("--region", metavar="X,Y,W,H", help="Use only this rectangle of the sensor.")
@option("--base", metavar="X,Y,W,H", help="Give the region's step height over this one.")
@option("--zernike", type=IntRange(1), metavar="TERMS", help="List this many Zernike terms.")
@option("--basis", type=one_of(["noll", "fringe", "annular"]), help="Of the Zernike terms.")
@option("--pupil-px", metavar="X,Y,RADIUS", help="Use only this circle, as the pupil.")
@option("--wavelength-nm", type=Number(1), help="For waves, fringes, Strehl, PSF and MTF.")
@option("--radius-mm", type=float, help="Of curvature, for the conic of a file's heights.")
@option("--s-filter-mm", type=Number(0), default=0.0, help="Take shorter wavelengths out of the texture.")
@option("--l-filter-mm", type=Number(0), default=0.0, help="Take longer wavelengths out of the texture.")
@option("--profile", metavar="X,Y,X,Y", help="Print the heights along this line, as CSV.")
@option("--tolerances", type=PATH, metavar="FILE", help="Pass or fail the part by these checks.")
@options.unit
@options.pixel_mm
@option("--json", "as_json", is_flag=True, help="Print one JSON object, with the PSF, MTF and PSD.")
def analyse(
    result: Path,
    remove: Literal["level", "plane", "sphere"] | None,
    region: str | None,
    base: str | None,
    zernike: int | None,
    basis: Literal["noll", "fringe", "annular"] | None,
    pupil_px: str | None,
    wavelength_nm: float | None,
    radius_mm: float | None,
    s_filter_mm: float,
    l_filter_mm: float,
    profile: str | None,
    tolerances: Path | None,
    unit: str | None,
    pixel_mm: str | None,
    as_json: bool,
) -> None:
    """Figures from heights: PV, RMS, Strehl, form, texture, a radius, a step, Zernike terms or a profile."""
    values.check_scale([result], unit, pixel_mm)
    boxes = [
        None if text is None else values.region(text, name) for name, text in (("--region", region), ("--base", base))
    ]
    line = None if profile is None else values.numbers(profile, "--profile", "10,240,630,240", 4)
    circle = None if pupil_px is None else values.numbers(pupil_px, "--pupil-px", "320,240,200", 3)
    if circle and circle[2] <= 0:
        raise BadParameter("the radius must be positive", param_hint="--pupil-px")
    if base and not region:
        raise BadParameter("a step also needs its top as --region", param_hint="--base")
    if region and tolerances:
        raise BadParameter("each check is judged in its own region_px, so give the region there", param_hint="--region")

    from clearfringe import analysis, io
    from clearfringe.analysis.drawing.sheet import has_area
    from clearfringe.analysis.polynomials import USUAL_TERMS
    from clearfringe.analysis.zernike_sets import check_terms
    from clearfringe.cli import terminal
    from clearfringe.report.readout import Readout, Sphere

    with values.usage("--zernike"):
        check_terms(zernike or 1, basis or "noll")
    with terminal.working():
        surface = io.read_surface(result, unit=unit, pixel_mm=values.pixel_size(pixel_mm))
        if circle:
            surface = surface.with_pupil(*circle)
        top, lower = (surface.view.mask(box) if box else None for box in boxes)
        shown = analysis.remove_form(surface, remove, top) if remove else surface
        drawing = None
        # A scanner's part has them only on request, for it is no optic, and its points must first be resampled.
        usual = as_json or ((surface.wavelength_nm or surface.from_a_file) and not line)
        asked = wavelength_nm or radius_mm or s_filter_mm or l_filter_mm
        if asked or (usual and has_area(surface if top is None else surface.within(top))):
            drawing = analysis.drawing_figures(
                shown if remove == "sphere" else surface,
                top,
                wavelength_nm=wavelength_nm,
                radius_mm=radius_mm,
                s_filter_mm=s_filter_mm,
                l_filter_mm=l_filter_mm,
            )
        form = analysis.fit_form(surface, "sphere", top) if remove == "sphere" else None
        terms = zernike or (USUAL_TERMS if basis else None)
        judgement = io.read_tolerances(tolerances).judge(surface) if tolerances else None
        readout = Readout(
            statistics=analysis.statistics(shown, top),
            pupil_px=surface.pupil,
            drawing=drawing,
            sphere=Sphere(form.radius_mm, form.centre_mm) if form else None,
            step=None if top is None or lower is None else analysis.step_height(surface, top, lower),
            basis=basis or "noll",
            zernike=analysis.zernike_terms(shown, terms, top, basis or "noll") if terms else None,
            profile=analysis.profile(shown, (line[0], line[1]), (line[2], line[3])) if line else None,
            verdict=judgement.verdict if judgement else None,
            checks=judgement.outcomes if judgement else None,
        )
    for text in [readout.to_json()] if as_json else readout.lines(surface):
        terminal.say(text)
    if judgement:
        if not as_json:
            terminal.pronounce(judgement.verdict, judgement.outcomes)
        raise Exit(terminal.exit_status(judgement.verdict))
