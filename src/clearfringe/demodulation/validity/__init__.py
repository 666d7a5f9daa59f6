"""Deciding which pixels have fringes, on a coarse grid of cells."""

from clearfringe.demodulation.validity.cells import excess_variance, survey
from clearfringe.demodulation.validity.verdict import drop_below, judged

__all__ = ["drop_below", "excess_variance", "judged", "survey"]
