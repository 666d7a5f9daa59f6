"""Figures from surfaces whose truth is known, and averages of results."""

from dataclasses import replace

import numpy as np
import pytest
from benches import BLOCK
from optics import SHAPE, X, Y, surface_at

import clearfringe as cf
from clearfringe.analysis.polynomials import orders, polynomial


def surface_of(z, **changes):
    return surface_at(0.1 * X, -0.1 * Y, z, **changes)


def test_a_tilted_plane_goes_and_heights_are_along_its_normal():
    surface = surface_of(700 + 0.1 * X + 2 * BLOCK)
    level = cf.remove_form(surface, "plane", ~BLOCK)
    np.testing.assert_allclose(level.z_mm, BLOCK * 2**0.5, atol=2e-4)
    np.testing.assert_allclose(cf.fit_form(surface, mask=~BLOCK).normal, [-(0.5**0.5), 0, 0.5**0.5], atol=1e-5)
    assert cf.step_height(surface, BLOCK, ~BLOCK).value_mm == pytest.approx(2**0.5, abs=1e-4)
    assert cf.step_height(replace(surface, facing=-1), BLOCK, ~BLOCK).value_mm < 0  # further away


@pytest.mark.parametrize("facing", [1, -1])
def test_levelling_a_plate_keeps_its_distances_and_an_export_keeps_the_rigs_frame(facing):
    plate = surface_of(700 + 0.06 * X + 0.03 * Y + 2 * BLOCK, facing=facing)
    level = cf.remove_form(plate, "plane", ~BLOCK).facing_as(facing)
    spans = [[axis[80, 50] - axis[10, 190] for axis in (one.x_mm, one.y_mm, one.z_mm)] for one in (plate, level)]
    assert np.linalg.norm(spans[1]) == pytest.approx(np.linalg.norm(spans[0]), rel=1e-5)
    assert level.y_mm[0, 0] > level.y_mm[-1, 0]


@pytest.mark.parametrize("radius", [15, -15, 900])
def test_a_noisy_cap_gives_its_radius(radius, rng):
    z = np.sign(radius) * np.sqrt(radius**2 - (0.1 * X - 9) ** 2 - (0.1 * Y - 7) ** 2) - radius
    surface = surface_of(z + rng.normal(0, 0.3 / abs(radius), SHAPE))
    sphere = cf.fit_form(surface, "sphere")
    assert sphere.radius_mm == pytest.approx(abs(radius), rel=1e-3)
    np.testing.assert_allclose(sphere.centre_mm, [9, -7, -radius], atol=1e-3 * abs(radius))
    assert cf.statistics(cf.remove_form(surface, "sphere")).rms_mm < 0.31 / abs(radius)


def test_a_sine_has_the_textbook_figures_whatever_lies_outside_the_mask():
    z = np.where(Y < 20, 5.0, np.where(Y < 30, np.nan, 2e-5 * np.sin(np.pi * X / 20)))
    found = cf.statistics(surface_of(z, wavelength_nm=500), Y >= 20)
    assert (found.pv_mm, found.sq_mm, found.sa_mm) == pytest.approx((4e-5, 2e-5 / 2**0.5, 4e-5 / np.pi), rel=3e-3)
    assert found.strehl == pytest.approx(np.exp(-((4 * np.pi * 20 / 2**0.5 / 500) ** 2)), abs=0.003)  # Maréchal


def test_a_profile_follows_its_line_and_keeps_gaps():
    line = cf.profile(surface_of(np.where(BLOCK, np.nan, 0.02 * X)), (0, 40), (120, 130))
    known = np.isfinite(line.z_mm)
    assert line.distance_mm[-1] == pytest.approx(15) and 0.5 < known.mean() < 0.7
    np.testing.assert_allclose(line.z_mm[known], 0.16 * line.distance_mm[known], atol=1e-5)


def test_zernike_terms_are_orthonormal_and_in_nolls_order():
    assert [orders(noll) for noll in (1, 2, 3, 4, 5, 6, 7, 8, 11, 22, 37)] == [
        *((0, 0), (1, 1), (1, -1), (2, 0), (2, -2), (2, 2), (3, -1), (3, 1), (4, 0), (6, 0), (8, 0))
    ]
    x, y = np.mgrid[-1:1:601j, -1:1:601j].reshape(2, -1)
    terms = np.array([polynomial(noll, x, y)[np.hypot(x, y) <= 1] for noll in range(1, 38)])
    np.testing.assert_allclose(terms @ terms.T / terms.shape[1], np.eye(37), atol=0.01)
