"""Faint harmonics make the linear solution err by a fixed function of the phase, which a table undoes."""

from clearfringe.demodulation.pixels.general import is_nearly_linear
from clearfringe.demodulation.pixels.linear import remove_ripple

__all__ = ["is_nearly_linear", "remove_ripple"]
