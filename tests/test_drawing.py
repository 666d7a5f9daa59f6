"""The figures on a drawing, each against a closed form."""

import json

import numpy as np
import pytest
from benches import FIZEAU, RADII, RIGHT, UP, interfered
from optics import X, Y, surface_at
from pytest import approx
from scipy.special import j1
from shell import command, write

import clearfringe as cf
from clearfringe.results import Pupil

pytestmark = pytest.mark.usefixtures("here")

SQUARED = np.float64(RADII) ** 2
CONCAVE = FIZEAU + "radius_mm = 800\n"


def optic(surface_nm, obstruction=0.0):
    inside = (RADII <= 1) & (obstruction <= RADII)
    z, pupil = np.where(inside, 1e-6 * surface_nm, np.nan), Pupil(104.3, 78.6, 72, obstruction)
    return surface_at(50 * RIGHT, 50 * UP, z, pupil=pupil, wavelength_nm=632.8)


def measured(surface_nm, rig, **bench):
    return cf.measure(
        interfered(surface_nm, noise=0.5, **bench), rig=cf.read_rig(write("rig.toml", rig)), denoise=False
    )


def test_a_perfect_pupil_gives_airy_s_pattern_and_its_mtf():
    light = cf.drawing_figures(optic(0 * X), wavelength_nm=500).light
    middle = len(light.psf.intensity) // 2
    angle = np.pi * np.arange(1, 20) * light.psf.pitch_urad / (500 / 100)
    assert light.psf.intensity[middle, middle + 1 :][:19] == approx((2 * j1(angle) / angle) ** 2, abs=0.003)
    share = np.minimum(np.array(light.mtf.cycles_a_mrad) / 200, 1)
    assert light.mtf.measured == approx(2 / np.pi * (np.arccos(share) - share * np.sqrt(1 - share**2)), abs=0.005)


def test_a_quarter_wave_of_defocus_gives_rayleigh_s_strehl():
    light = cf.drawing_figures(optic(550 / 8 * SQUARED + 900 * RIGHT), wavelength_nm=550).light
    assert (light.pv_waves, light.rms_waves) == approx((1 / 8, 1 / 8 / 12**0.5), rel=0.01)
    assert (light.strehl, light.psf.intensity.max()) == approx((8 / np.pi**2,) * 2, abs=0.003)
    assert light.mtf.measured[10] < 0.85 * light.mtf.perfect[10]


def test_coma_flares_where_its_rays_go():
    """A ray leaves a mirror against its gradient, which is here steepest toward +X and +Y."""
    psf = cf.drawing_figures(optic(150 * (3 * SQUARED - 2) * (RIGHT + UP))).light.psf.intensity
    offsets = np.arange(len(psf)) - len(psf) // 2
    assert psf.sum(axis=0) @ offsets < -psf.sum() and psf.sum(axis=1) @ -offsets < -psf.sum()


def test_form_splits_into_power_and_round_and_other_irregularity():
    spherical, astigmatism = 6 * SQUARED**2 - 6 * SQUARED + 1, RIGHT**2 - UP**2
    form = cf.drawing_figures(optic(300 * SQUARED + 40 * spherical + 50 * astigmatism + 700 * UP)).form
    round_rms, other_rms = 40 / 5**0.5, 50 / 6**0.5
    rms = np.hypot(round_rms, other_rms)
    valley = -20 - 25 - 50**2 / (4 * 240)  # the least of 40 · spherical - 50 r²
    expected = 300, 90 - valley, 60, np.hypot(300 / 12**0.5, rms), rms, other_rms
    assert 1e6 * np.array(form) == approx(expected, rel=0.02)


def test_fringe_and_annular_terms():
    fringe = 30 * (6 * SQUARED**2 - 6 * SQUARED + 1) + 20 * 2 * RIGHT * UP + 10 * (3 * SQUARED - 2) * RIGHT
    expected = np.zeros(37)
    expected[[8, 5, 6]] = 30, 20, 10
    assert [term.nm for term in cf.zernike_terms(optic(fringe), basis="fringe")] == approx(expected, abs=0.01)
    hole = 0.6**2
    defocus = 3**0.5 * (2 * SQUARED - 1 - hole) / (1 - hole)
    spherical = 5**0.5 * (6 * SQUARED**2 - 6 * (1 + hole) * SQUARED + 1 + 4 * hole + hole**2) / (1 - hole) ** 2
    expected = np.zeros(37)
    expected[[3, 10, 1]] = 30, -20, 10
    surface = optic(30 * defocus - 20 * spherical + 10 * 2 * RIGHT / (1 + hole) ** 0.5, 0.6)
    assert [term.nm for term in cf.zernike_terms(surface, basis="annular")] == approx(expected, abs=0.01)


def test_a_sine_s_heights_slope_spectrum_and_filters():
    """On oblong pixels. Its period is 20 of them, and 4 mm."""
    surface = surface_at(0.1 * X, -0.2 * Y, 1e-4 * np.cos(2 * np.pi * (Y + 0.5) / 20))
    figures, rms = cf.drawing_figures(surface), 1e-4 / 2**0.5
    assert figures.heights[:5] == approx((2e-4 / np.pi, rms, 1e-4, 1e-4, 2e-4), rel=0.015)
    assert figures.heights[5:] == approx((0, 1.5), abs=0.01)
    assert figures.slope == approx(1e6 * 2 * np.pi / 4 * np.array([rms, 1e-4]), rel=0.01)
    assert np.linalg.norm(figures.psd.rms_nm) == approx(1e6 * rms, rel=0.01)
    assert figures.psd.cycles_a_mm[np.argmax(figures.psd.rms_nm)] == approx(1 / 4, rel=0.15)
    for halving in ("s_filter_mm", "l_filter_mm"):
        assert np.linalg.norm(cf.drawing_figures(surface, **{halving: 4}).psd.rms_nm) == approx(5e5 * rms, rel=0.01)


def test_a_tilt_leaves_the_texture_as_it_is():
    rough = np.random.default_rng(0).normal(0, 1e-5, X.shape)
    surface = surface_at(1e-3 * X, -1e-3 * Y, rough + 2e-5 * X + 1e-5 * Y)
    assert cf.drawing_figures(surface).heights.sq_mm == approx(1e-5, rel=0.01)


def test_white_noise_in_a_pupil_has_the_density_of_its_variance_times_a_pixel():
    psd = cf.drawing_figures(optic(np.random.default_rng(0).normal(0, 3, X.shape))).psd
    assert psd.nm2_mm2[-5:-1] == approx([9 * (50 / 72) ** 2] * 4, rel=0.15)


@pytest.mark.parametrize("null", ["", "conic = -1"])
def test_the_best_conic_does_not_depend_on_the_null(null):
    surface = measured(-0.7e6 * (50 * RADII) ** 4 / (8 * 800**3), CONCAVE + null).surface
    figures = cf.drawing_figures(surface)
    assert figures.conic == approx(-0.7, abs=0.01) and figures.form.power_mm is None


def test_a_bath_s_astigmatism_is_that_of_the_exact_paths():
    x, y = 50 * np.float64(RIGHT), 50 * np.float64(UP)
    along = x * np.cos(0.5) + y * np.sin(0.5)
    path = sum(np.sqrt(800**2 + 10**2 + side * 20 * along) for side in (1, -1))
    apparent_nm = -1e6 * (path - path.max()) / 2
    bath = f"beam_separation_mm = 20\nbeam_angle_deg = {np.degrees(0.5)}"
    before, after = (cf.zernike(measured(apparent_nm, CONCAVE + keys).surface)[4:6] for keys in ("", bath))
    assert np.hypot(*(term.rms_nm for term in before)) > 45 and np.hypot(*(term.rms_nm for term in after)) < 0.7


@pytest.mark.parametrize("passes", [1, 2])
def test_a_transmitted_wavefront_counts_one_pass(passes):
    result = measured(632.8 / 4 * SQUARED, f"{FIZEAU}passes = {passes}", passes=passes / 2)
    figures = cf.drawing_figures(result.surface)
    assert figures.form.power_mm == approx(632.8e-6 / 4, rel=0.02)
    assert (figures.light.strehl, cf.statistics(result.surface).strehl) == approx((8 / np.pi**2,) * 2, abs=0.01)


def test_findings_speak_to_an_interferometer_that_states_its_sign():
    frames = np.uint8(255 * (interfered(200 * SQUARED, np.arange(8) * 0.8, noise=0.5) / 255) ** 2)
    rig = cf.read_rig(write("rig.toml", FIZEAU + 'known_positive = "defocus"'))
    plain, told = (cf.measure(frames, rig=one, denoise=False) for one in (None, rig))
    assert "projector" in str(plain.finding(cf.Cause.HARMONICS)) and plain.finding(cf.Cause.DIRECTION_ASSUMED)
    assert "reflections" in str(told.finding(cf.Cause.HARMONICS)) and not told.finding(cf.Cause.DIRECTION_ASSUMED)


def test_analyse_prints_one_json_object():
    cf.export(optic(100 * SQUARED), "part.dat")
    assert "Slope" not in command("analyse part.dat --region 60,70,80,1").stdout
    run = command("analyse part.dat --json --wavelength-nm 500 --basis fringe --profile 104,7,104,150")
    told = json.loads(run.stdout, parse_constant=pytest.fail)
    assert told["statistics"]["sigma_mm"] is None and told["profile"]["sigma_mm"][50] is None
    assert told["drawing"]["light"]["pv_waves"] == approx(0.2, rel=0.01)
    assert told["zernike"][3] == {"number": 4, "name": "defocus", "nm": approx(50, rel=0.02)}
