"""Speckle decorrelates, which scatters each pixel's phase alike in all frames, so the residual cannot see it."""

import numpy as np

from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.numerics.ranks import MEDIAN_SQUARE, median, quantile
from clearfringe.numerics.trig import wrap

LINE = (-2, 0, 2)  # lags in pixels, beyond a grain of speckle and within a fringe
_GRAINY = 0.4  # median difference over median brightness: fully developed speckle gives 1, and print far less
_BRIGHTEST = 0.3  # share of the points, on which the phase's bend does not wrap round


def is_speckled(here: Maps, beside: Maps, noise: float) -> bool:
    """Whether the brightness at a point says nothing of that a few pixels away, as in fully developed speckle."""
    first, second = here.background[: len(beside.background)], beside.background
    difference, brightness = median(abs(first - second)), median(first)
    return bool(difference > max(_GRAINY * brightness, 2 * noise) and brightness > 0.5 * median(here.modulation))


def phase_scatter(line: list[Maps]) -> float:
    """The phase's variance between points along `LINE`, over what their noise explains. At least 1."""
    before, middle, after = line
    bend = wrap(before.wrapped - 2 * middle.wrapped + after.wrapped)
    with np.errstate(all="ignore"):  # off the image there is neither modulation nor noise
        expected = np.array([1, 4, 1]) @ np.array([(maps.noise / maps.modulation) ** 2 for maps in line])
    expected = np.where(expected > 0, np.minimum(expected, 1e9), 1e9)  # a pixel without samples has none
    bright = expected <= quantile(expected, _BRIGHTEST)
    return max(1.0, median(bend[bright] ** 2 / expected[bright]) / MEDIAN_SQUARE)
