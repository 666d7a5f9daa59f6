"""A check judges what it is about: no gap hides a defect, no fit takes one up, and its uncertainty is true."""

from dataclasses import replace

import numpy as np
import pytest
from benches import FIZEAU, RADII, interfered
from optics import SHAPE, X, Y, surface_at
from scipy import ndimage
from shell import write

import clearfringe as cf
from clearfringe.analysis.deviation import deviation
from clearfringe.analysis.tolerances import GoldenPart, Tolerances
from clearfringe.analysis.tolerances.checks import Flatness, Golden, Rms, Step
from clearfringe.results import Budget, ErrorTerm, Source

PLAIN = {"region_px": "all", "fit": "plane", "filter_mm": 0, "outliers_percent": 0, "limit_mm": 1}
SPOT = np.hypot(X - 90, Y - 70) < 6


def plate(z=0.0, **more):
    return surface_at(0.5 * X, -0.5 * Y, z, **more)


def outcome(kind, surface, **keys):
    return Tolerances((kind(**PLAIN | keys),)).judge(surface).outcomes[0]


@pytest.mark.parametrize(
    ("lost", "reason", "verdict"),
    [
        (SPOT, cf.Flag.NO_FRINGES, "inconclusive"),
        (X == Y, cf.Flag.SATURATED, "inconclusive"),
        ((X == 9) & (Y == 9), cf.Flag.ORDER_IN_DOUBT, "inconclusive"),
        ((X == 9) & (Y == 9), cf.Flag.OUT_OF_RANGE, "inconclusive"),
        (np.random.default_rng(0).random(SHAPE) < 0.03, cf.Flag.NO_FRINGES, "pass"),
        (SPOT, cf.Flag.MASKED, "pass"),
    ],
)
def test_a_gap_could_hide_a_defect_and_dead_pixels_could_not(lost, reason, verdict):
    assert outcome(Flatness, plate().within(~lost, reason)).verdict == verdict


def test_a_check_can_accept_gaps_up_to_a_length():
    holed = plate().within(~SPOT, cf.Flag.NO_FRINGES)
    short, long = (outcome(Flatness, holed, largest_gap_mm=length) for length in (5, 6))
    assert (short.cause, short.gap_mm, long.verdict) == (cf.Cause.GAP, 5.5, "pass")


@pytest.mark.parametrize("keys", [{"filter_mm": 6}, {"outliers_percent": 1}])
def test_a_good_part_does_not_fail_for_what_a_gap_takes_from_its_filter_or_its_outliers(keys):
    wall = plate(1.5 * (X == 100))
    lost = ((X > 100) | (X < 100) & (X > 90)) & (X < 199)
    assert outcome(Flatness, wall, fit="level", **keys).verdict == "pass"
    assert outcome(Flatness, wall.within(~lost, cf.Flag.NO_FRINGES), fit="level", **keys).cause is cf.Cause.GAP
    boss = plate(1.5 * (np.hypot(X - 40, Y - 80) < 25))
    assert outcome(Flatness, boss.within(~lost, cf.Flag.NO_FRINGES), **keys).verdict == "fail"


def test_the_uncertainty_of_flatness_is_three_sigmas_where_a_small_base_tilts_it(rng):
    strip, noisy = np.s_[0:12, 0:200], Budget.of(ErrorTerm(Source.NOISE, 0.01))
    bent = replace(plate((X - 100) ** 3 / 1e6).cropped(strip), budget=noisy)
    repeats = (replace(bent, z_mm=bent.z_mm + np.float32(rng.normal(0, 0.01, (12, 200)))) for _ in range(100))
    found = [outcome(Flatness, one, region_px=(0, 5, 200, 2), base_px=(96, 0, 8, 12)) for one in repeats]
    assert found[0].uncertainty == pytest.approx(3 * np.std([one.value for one in found]), rel=0.2)


@pytest.mark.parametrize(
    ("kind", "width_px", "region"),
    [(Flatness, 2, "all"), (Rms, 2, "all"), (Golden, 3, "all"), (Flatness, 30, (60, 9, 41, 9))],
)
@pytest.mark.parametrize("blur_px", [0.4, 1])
def test_a_rib_or_an_edge_that_the_lens_has_lowered_does_not_pass(kind, width_px, region, blur_px):
    rib = -1.0 * ((X - 100) // width_px == 0)
    keys = {"region_px": region, "fit": "none"} | ({"golden": GoldenPart(plate(sigma=1e-3))} if kind is Golden else {})
    true, seen = (outcome(kind, plate(z, sigma=1e-3), **keys) for z in (rib, ndimage.gaussian_filter(rib, blur_px)))
    assert true.uncertainty < 0.05 * true.value
    assert 0.98 < (seen.value + seen.uncertainty) / true.value < 1.1


def test_a_plane_that_leans_across_a_cliff_does_not_widen_the_filter():
    cliff = plate(30.0 * (X >= 100))
    sharp, filtered = (outcome(Flatness, cliff, region_px=(80, 0, 40, 99), filter_mm=mm) for mm in (0, 1))
    assert filtered.value > 0.92 * sharp.value


def test_a_base_is_refused_on_a_step_of_twice_the_noise_but_not_on_a_wave_as_high(rng):
    top, base, noise = (X > 100) & (Y < 50), (X < 50) & (Y < 50), rng.normal(0, 0.01, SHAPE)
    with pytest.raises(cf.CaptureError, match="two levels"):
        cf.step_height(plate(0.02 * (X > 35) + noise), top, base)
    cf.step_height(plate(0.02 * (X > 90) + 0.01 * np.sin(X / 6 + Y / 9) + noise), top, base)


def test_a_doubtful_spot_could_hold_a_defect_and_a_sure_one_fails_all_the_same():
    sigma = np.float32(np.where(SPOT, 0.6, 0.001))
    assert outcome(Flatness, plate(sigma=sigma)).cause is cf.Cause.NEAR_THE_LIMIT
    dented = outcome(Flatness, plate(-1.2 * ((X == 20) & (Y == 30)), sigma=sigma))
    assert (dented.verdict, dented.worst_px) == ("fail", (20, 30))


@pytest.mark.parametrize("fit", ["plane", "minimum-zone"])
@pytest.mark.parametrize("rows", [1, 2, 6])
def test_a_strip_under_perspective_is_not_fitted_by_the_cameras_viewing_plane(rows, fit):
    depth = 500 - 25 * np.exp(-((X - 100) ** 2) / 900)
    seen = surface_at((X - 100) / 400 * depth, (Y - 80) / 400 * depth, depth, facing=-1)
    assert outcome(Flatness, seen, region_px=(0, 130, 200, rows), fit=fit).value == pytest.approx(25, rel=0.02)


def test_the_minimum_zone_of_a_ridge_near_one_edge_is_its_height_and_least_squares_gives_more():
    ridge = plate(0.2 * X + np.minimum(X / 20, (199 - X) / 179))
    zone, fitted = (outcome(Flatness, ridge, fit=fit).value for fit in ("minimum-zone", "plane"))
    assert zone == pytest.approx(np.cos(np.arctan(0.4)), rel=0.005) and fitted > 1.05 * zone


def test_the_filter_halves_its_wave_along_both_sides_of_oblong_pixels():
    for across in (0.5 * X, Y):
        wavy = surface_at(0.5 * X, -1.0 * Y, np.sin(2 * np.pi * across / 10))
        assert outcome(Rms, wavy, fit="level", filter_mm=10).value == pytest.approx(0.5 / 2**0.5, rel=0.07)


def test_a_golden_check_on_a_boss_notices_that_it_is_missing():
    boss = 2.0 * ((abs(X - 100) < 30) & (abs(Y - 80) < 30))
    keys = {"golden": GoldenPart(plate(boss)), "region_px": (80, 60, 40, 40)}
    assert outcome(Golden, plate(boss + 0.01 * X), **keys).verdict == "pass"
    assert outcome(Golden, plate(), **keys).cause is cf.Cause.FIT_DECIDES
    for datum in ({"base_px": (0, 0, 200, 40)}, {"fit": "none"}):
        assert outcome(Golden, plate(), **keys | datum).verdict == "fail"


def test_the_tilt_that_an_interferometer_removes_takes_nothing_from_a_step(here):
    rig = cf.read_rig(write("rig.toml", FIZEAU + 'remove = ["tilt", "defocus"]'))
    optic = cf.measure(interfered(60.0 * (X > 104) * (RADII <= 1), noise=0.5), rig=rig, denoise=False)
    keys = {"region_px": (112, 50, 30, 56), "base_px": (50, 45, 48, 66), "fit": "level", "nominal_mm": 0}
    assert 1e6 * outcome(Step, optic, **keys).value == pytest.approx(60, abs=1.5)


@pytest.mark.parametrize("correlation_px", [0, 2])
def test_the_budget_through_fit_and_filter_gives_the_scatter_of_repeats(correlation_px, rng):
    area, datum = (abs(X - 170) < 15) & (abs(Y - 130) < 15), (X < 50) & (Y < 50)
    flat = replace(plate(), budget=Budget.of(ErrorTerm(Source.NOISE, 0.01, correlation_px)))
    errors = ndimage.gaussian_filter(
        rng.standard_normal((60, *SHAPE)), correlation_px / 2**0.5, axes=(1, 2), mode="wrap"
    )
    repeats = [replace(flat, z_mm=np.float32(0.01 * error / errors.std())) for error in errors]
    for base, filter_mm in ((datum, 0), (area, 6)):
        found = [deviation(one, area, base, "plane", filter_mm) for one in repeats]
        scatter = np.sqrt(np.mean([(one.values / one.sigma_mm) ** 2 for one in found]))
        assert (0.75 if base is datum else 0.45) < scatter < 1.15
    steps = [cf.step_height(one, area, datum) for one in repeats]
    assert np.std([step.value_mm for step in steps]) == pytest.approx(steps[0].sigma_mm, rel=0.25)
