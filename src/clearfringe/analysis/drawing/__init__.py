"""The figures that an optic's drawing asks for."""

from clearfringe.analysis.drawing.sheet import Drawing, drawing_figures

__all__ = ["Drawing", "drawing_figures"]
