"""Figures from surfaces whose truth is known, and averages of results."""

from dataclasses import replace

import numpy as np
import pytest
from benches import BLOCK, FIZEAU, RADII, RIGHT, UP, interfered
from optics import SHAPE, X, Y, equal, part, record, rms, surface_at
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.analysis.polynomials import orders, polynomial

FIGURE_NM = 30 * (RIGHT**2 - UP**2) + 20 * np.exp(-((RIGHT - 0.3) ** 2 + UP**2) / 0.02)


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


@pytest.fixture
def fizeau(here):
    return cf.read_rig(write("rig.toml", FIZEAU))


def test_an_average_aligns_place_and_sign_leaves_out_a_stray_and_knows_its_error(fizeau):
    def taken(seed, figure=FIGURE_NM):
        frames = interfered(figure, (-1 if seed in (1, 4) else 1) * equal(5), 8, seed, centre=(seed, -seed % 3))
        return cf.measure(frames, rig=fizeau, denoise=False)

    results = [*map(taken, range(8)), taken(8, FIGURE_NM + 60 * np.sin(6 * UP))]
    results[2].surface.z_mm[70:74, 100:104] += 2e-4
    mean = cf.average(results)
    assert [one.sign for one in mean.parts[:8]] == [1, -1, 1, 1, -1, 1, 1, 1] and not mean.parts[8].used
    centre = np.rint(np.subtract(mean.surface.pupil[:2], (104.3, 78.6))).astype(int)
    truth = np.roll(np.where(RADII < 0.9, FIGURE_NM, np.nan), centre[::-1], (0, 1))
    error = cf.remove_form(replace(mean.surface, z_mm=mean.surface.z_mm - np.float32(1e-6 * truth))).z_mm
    assert 0.7 < rms(error / mean.surface.sigma_mm) < 1.05 and np.nanmax(abs(error)) < 8e-6
    assert rms(mean.surface.sigma_mm) < 0.45 * rms(results[0].surface.sigma_mm)


def test_without_a_pupil_the_relief_shows_how_the_part_moved():
    def taken(shift, seed):
        pits = sum(np.exp(-((X - x - shift) ** 2 + (Y - y) ** 2) / 30) for x, y in ((50, 40), (120, 90), (150, 30)))
        scene = replace(part(), phase=2 * np.pi * X / 20 + pits)
        return cf.measure(record(scene.light(equal(4)), seed=seed))

    results = [taken(shift, seed) for seed, shift in enumerate((0, 3.4, -7.7))]
    moves = np.array([one.move.x for one in cf.average(results).parts])
    np.testing.assert_allclose(moves - moves[0], [0, 3.4, -7.7], atol=0.1)
    assert not any(one.move.x for one in cf.average(results, register=False).parts)


def test_a_stored_system_error_is_taken_out(fizeau):
    own_error = 15 * np.sin(5 * RIGHT) * UP
    for seed in range(3):
        save(f"flats/{seed}", interfered(own_error, seed=seed))
        assert command(f"measure flats/{seed} --rig rig.toml --no-report -o runs/{seed}").exit_code == 0
    assert "would be lost" in command("average runs -o runs/1").stderr
    for _ in range(2):
        assert command("average runs --no-register -o runs/error").exit_code == 0
    assert len(summary("runs/error")["average"]) == 3
    save("part", interfered(FIGURE_NM + own_error))
    assert command("measure part --rig rig.toml --subtract runs/error -o out").exit_code == 0
    surface = cf.load("out").surface
    assert (
        cf.statistics(cf.remove_form(replace(surface, z_mm=surface.z_mm - np.float32(1e-6 * FIGURE_NM)))).rms_mm < 5e-7
    )
    assert "astigmatism 0" in command("analyse out --zernike 6 --remove sphere").stdout
    assert command("analyse out --profile 60,80,150,80").stdout.count("\n") == 92
