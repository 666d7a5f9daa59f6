"""An optic's rim is where its fringes end in an edge. Where they only fade, its size is not known."""

import numpy as np
import pytest
from benches import RADII, RIGHT, UP
from optics import equal, record
from scipy.ndimage import gaussian_filter

import clearfringe as cf
from clearfringe.geometry.interferometer import Interferometer

PARABOLOID = Interferometer(632.8, diameter_mm=100, radius_mm=1200, conic=-1)
DISC = (RADII <= 1) * 1.0
FRAMES = pytest.mark.parametrize("count", [5, 1], ids=["steps", "one frame"])


def measured(lit, count, rig=PARABOLOID):
    phase = -4 * np.pi / 632.8 * 1e6 * (50 * RADII) ** 4 / (8 * 1200**3) + 60 * RIGHT + 9 * UP
    light = 0.03 + lit * (0.45 + 0.4 * np.cos(phase + equal(count)[:, None, None]))
    return cf.measure(record(light, 1), rig=rig, denoise=False).surface


@FRAMES
@pytest.mark.parametrize(
    "lit",
    [gaussian_filter(DISC, 2), DISC * np.exp(-2 * RADII**2), DISC * np.exp(-1.5 * ((RIGHT - 0.2) ** 2 + UP**2))],
    ids=["blurred", "dim", "off centre"],
)
def test_the_rim_lies_at_half_height_and_the_null_is_within_sigma(lit, count):
    surface = measured(lit, count)
    assert surface.pupil[:3] == pytest.approx((104.3, 78.6, 72), abs=0.4 if count > 1 else 2)
    figures = cf.statistics(surface)
    assert figures.rms_mm < 2 * figures.sigma_mm


@FRAMES
@pytest.mark.parametrize("beam", [np.exp(-7 * RADII**2), np.exp(-((RADII / 0.75) ** 10))], ids=["Gaussian", "flat"])
def test_a_beam_that_does_not_fill_the_optic_gives_it_no_size(beam, count):
    with pytest.raises(cf.CaptureError, match=r"fade out.*pupil_px"):
        measured(DISC * beam, count)
    assert measured(DISC * beam, count, Interferometer(632.8, pixel_mm=0.7)).pupil is None
