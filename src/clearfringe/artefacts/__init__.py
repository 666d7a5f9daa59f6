"""Errors that no fit of the frames shows: ripple from a bench that varies over the view, print, JPEG, stray light."""

from clearfringe.artefacts.stage import remove_artefacts

__all__ = ["remove_artefacts"]
