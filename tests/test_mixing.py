"""What a lens mixes across an edge counts in sigma, and fails no part."""

import numpy as np
import pytest
from optics import SHAPE, X, Y, surface_at
from scipy import ndimage

from clearfringe.analysis.tolerances import Tolerances
from clearfringe.analysis.tolerances.checks import Flatness
from clearfringe.geometry._troughs import BANK_PX, steps_in_troughs
from clearfringe.geometry.mixing import without_mixing


def test_the_kernel_equals_numpy(rng):
    modulation, z = rng.uniform(1, 2, (2, 30, 40)).astype(np.float32)

    def along(axis):
        def ahead(plane, banks):
            return np.roll(plane, -banks * BANK_PX, axis)

        share, near = modulation / np.minimum(ahead(modulation, 1), ahead(modulation, -1)), ahead(z, 1) - ahead(z, -1)
        return (share < 0.8) * (1 - share) * np.minimum(abs(near), abs(2 * near - ahead(z, 2) + ahead(z, -2)))

    size, inner = np.zeros_like(z), np.s_[2 * BANK_PX : -2 * BANK_PX, 2 * BANK_PX : -2 * BANK_PX]
    assert steps_in_troughs(0, len(z), modulation, z, np.float32(0.8), size)
    np.testing.assert_allclose(size[inner], np.maximum(along(0), along(1))[inner], atol=1e-5)


def test_a_filled_shadow_counts_in_sigma_and_a_printed_line_on_a_slope_does_not():
    modulation = ndimage.gaussian_filter(np.where((X >= 97) & (X < 100), 0.0, 50.0), 1)
    ramp, step = np.clip((X - 96.5) / 3, 0, 1), X >= 100
    shadow, line = (without_mixing(surface_at(X, Y, 0.05 * X + z), modulation, 8.0) for z in (ramp, 0))
    assert (abs(ramp - step) < 3 * shadow.sigma_mm)[4:-4].all() and shadow.sigma_mm[:, :90].max() < 0.0011
    assert line.sigma_mm.max() < 0.0011


@pytest.mark.parametrize(
    ("relief", "fails"), [(X >= 100, False), (X >= 94, True), (-1.0 * (np.hypot(X - 80, Y - 80) < 2), True)]
)
def test_an_edge_that_the_lens_spreads_into_a_region_is_no_defect_in_it(relief, fails):
    surface = surface_at(X, Y, ndimage.gaussian_filter(relief + np.zeros(SHAPE), 0.9))
    check = Flatness(region_px=(60, 60, 40, 40), fit="level", filter_mm=0, outliers_percent=0, limit_mm=0.1)
    assert Tolerances((check,)).judge(surface).verdict == ("fail" if fails else "inconclusive")
