"""Figures from a surface. All skip the pixels that were not measured, and those that a mask leaves out."""

from clearfringe.analysis.averaging import average
from clearfringe.analysis.drawing import drawing_figures
from clearfringe.analysis.figures import profile, statistics, step_height
from clearfringe.analysis.forms import fit_form, remove_form
from clearfringe.analysis.polynomials import zernike
from clearfringe.analysis.subtraction import subtract_error
from clearfringe.analysis.zernike_sets import zernike_terms

__all__ = [
    "average",
    "drawing_figures",
    "fit_form",
    "profile",
    "remove_form",
    "statistics",
    "step_height",
    "subtract_error",
    "zernike",
    "zernike_terms",
]
