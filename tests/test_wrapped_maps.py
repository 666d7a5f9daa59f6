"""What a stored map of wrapped phase holds that is no phase."""

import numpy as np
import pytest
from optics import X, Y

from clearfringe.pipeline.wrapped import phasor_of_map


def valid(phase):
    """As a map of 256 levels."""
    return phasor_of_map(np.rint(phase * 128 / np.pi)[None] % 256 * np.pi / 128, None).valid


@pytest.mark.parametrize("part", [X > 60, np.hypot(X - 200, Y - 80) < 130, X + Y > 50])
@pytest.mark.parametrize(("slope", "noise"), [(0.1, 0), (0, 0.15)])
def test_a_fill_that_reaches_only_one_or_two_corners_is_left_out(part, slope, noise, rng):
    found = valid(part * rng.normal(1 + slope * Y, noise))
    assert not found[~part].any() and found[part].mean() > 0.98


@pytest.mark.parametrize("phase", [1.0 * (X > 60), 0.001 * X, 0.02 * np.maximum(X - 60, 0)])
def test_a_true_flat_of_one_level_stays(phase):
    assert valid(phase).all()
