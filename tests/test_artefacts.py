"""Errors that no fit of the frames shows are removed or counted, and relief that resembles them stays."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from optics import SHAPE, X, Y, equal, error, largest_gap, mirror, part, record, rms
from scipy import ndimage

import clearfringe as cf
from clearfringe.artefacts import remove_artefacts, witness
from clearfringe.geometry import Interferometer
from clearfringe.results import Budget, Cause, ErrorTerm, Source
from clearfringe.simulation import Camera, Scene, faults

LASER = Interferometer(wavelength_nm=632.8, pixel_mm=0.1)


def texture(width, seed=1):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(SHAPE), width)
    return values / values.std()


def shot(fault, count=4, scene=None, seed=0, noise=1.0):
    """The fault is drawn alike every time, and the noise from the seed."""
    return record(fault(scene or part(), equal(count), np.random.default_rng(3)), noise, seed)


def coarse_error(phasor, scene=None, width=1.0):
    """With most of the camera's noise blurred away, and without the border that the blur spoils."""
    return rms(ndimage.gaussian_filter(error(phasor.wrapped, scene or part()), width)[4:-4, 4:-4])


def under_a_lens(scene, spot, count=4):
    return record(np.array([cv2.GaussianBlur(frame, (0, 0), spot) for frame in scene.light(equal(count))]), 1)


def kept(relief, frames, form, rig=None):
    return np.nansum(error(cf.measure(frames, rig=rig, denoise=False).wrapped, form) * relief) / np.sum(relief**2)


@pytest.mark.parametrize(
    ("fault", "count", "cause", "left"),
    [
        (faults.rolling_shutter, 3, Cause.LOCAL_STEPS, 0.3),
        (faults.rolling_shutter, 6, Cause.LOCAL_STEPS, 0.3),
        (faults.mains_bands, 3, Cause.LOCAL_GAINS, 0.4),
        (faults.mains_bands, 5, Cause.LOCAL_GAINS, 0.4),
        (faults.moving_part, 4, Cause.LOCAL_STEPS, 0.4),
        (faults.drifting_focus, 4, Cause.LOCAL_HARMONICS, 0.4),
        (faults.blurred_print, 4, Cause.PRINT_EDGES, 0.3),
    ],
)
def test_a_fault_that_varies_over_the_view_is_removed_named_and_counted(fault, count, cause, left):
    frames = shot(fault, count)
    result = cf.measure(frames, denoise=False)
    assert coarse_error(result) < left * coarse_error(cf.demodulate(frames))
    assert cause in [finding.cause for finding in result.findings]
    assert 0.9 < np.mean(abs(error(result.wrapped, part())) < 2 * result.sigma) < 0.999


@pytest.mark.parametrize("count", [3, 4])
def test_rows_that_show_the_last_pattern_get_a_sigma_that_covers_their_offset(count):
    result = cf.measure(shot(faults.stale_rows, count), steps="equal", denoise=False)
    wrong = abs(np.angle(np.exp(1j * (result.wrapped - part().phase))))
    assert np.mean((wrong < 2 * result.sigma)[:12]) > 0.85
    assert np.median(result.sigma[80:]) < 0.015


def test_the_offset_of_a_moved_piece_is_as_large_as_its_term():
    piece = np.hypot(X - 100, Y - 80) < 45
    light = part().light(equal(4))
    light[1] = part(0.4 * piece).light(equal(4))[1]
    result = cf.measure(record(light, 1), steps="equal", denoise=False)
    assert result.phasor.budget.size_of(Source.MOVEMENT)[80, 100] == pytest.approx(0.4 / 4, rel=0.3)


def test_ripple_that_rough_relief_hides_is_counted():
    rough = part(0.3 * texture(2))
    frames = shot(faults.mains_bands, 3, rough, noise=0.5)
    result = cf.measure(frames, steps="equal", denoise=False)
    assert 0.5 < rms(result.phasor.budget.size_of(Source.RIPPLE)) / coarse_error(result, rough) < 2


@pytest.mark.parametrize("count", [3, 6])
def test_the_pattern_of_jpeg_is_found_in_cropped_arrays_and_removed(count):
    frames = Camera(read_noise=0.01, jpeg_quality=75).record(part().light(equal(count)), np.random.default_rng(0))
    frames, scene = frames[:, 3:-5, 5:-3], Scene(part().phase[3:-5, 5:-3], 0, 0)
    raw, result = cf.demodulate(frames), cf.measure(frames, denoise=False)
    before, after = (error(one.wrapped, scene).reshape(-1, 8).mean(axis=0).std() for one in (raw, result))
    assert after < 0.25 * before
    assert Cause.JPEG_BLOCKS in [finding.cause for finding in result.findings]
    assert rms(error(result.wrapped, scene) / result.sigma) == pytest.approx(1, abs=0.2)


def test_sigma_covers_the_chequer_that_jpeg_leaves_in_dense_slanting_fringes():
    scene = replace(part(), phase=0.4 * X + 0.7 * Y)
    frames = Camera(read_noise=0.005, jpeg_quality=70).record(scene.light(equal(12)), np.random.default_rng(0))
    result = cf.measure(frames)
    assert 0.4 < rms(error(result.wrapped, scene) / result.sigma) < 2


@pytest.mark.parametrize("spot", [0.7, 1.3])
def test_the_spot_of_the_lens_is_measured_and_its_term_lies_on_the_edges(spot):
    ink = np.where(texture(7) > 0, 0.3, 1)
    result = cf.measure(under_a_lens(part(reflectance=ink), spot), denoise=False)
    assert result.diagnosis.artefacts.spot_px == pytest.approx(spot, rel=0.1)
    edges, term = ndimage.morphological_gradient(ink, 3) > 0, result.phasor.budget.size_of(Source.PRINT)
    assert rms(term[edges]) > 5 * np.median(term)


@pytest.mark.parametrize(("spot", "size"), [(0.7, (4, 4)), (1.2, (8, 8)), (1.2, (3, 30))])
def test_the_false_relief_of_one_small_mark_is_in_sigma_and_only_there(spot, size):
    ink = np.ones(SHAPE)
    ink[70 : 70 + size[1], 90 : 90 + size[0]] = 0.3
    result = cf.measure(under_a_lens(part(reflectance=ink), spot), denoise=False)
    near = ndimage.binary_dilation(ink < 1, iterations=6)
    assert abs(error(result.wrapped, part()) / result.sigma)[near].max() < 4
    assert np.mean(result.phasor.budget.size_of(Source.PRINT)[~near] > 0) < 0.01


def test_coherent_noise_is_halved_under_a_laser_and_a_flaw_stays():
    pit = -1.2 * np.exp(-((X - 60) ** 2 + (Y - 90) ** 2) / 8)
    scene = replace(mirror(5), phase=mirror(5).phase + pit)
    frames = shot(faults.stray_light, 5, scene)
    plain, result = cf.measure(frames, denoise=False), cf.measure(frames, rig=LASER, denoise=False)
    assert coarse_error(result, scene) < 0.65 * coarse_error(plain, scene)
    assert rms(error(result.wrapped, scene) / result.sigma) == pytest.approx(1, abs=0.3)
    assert error(result.wrapped, mirror(5))[90, 60] == pytest.approx(-1.2, abs=0.25)
    assert result.diagnosis.artefacts.mottle == pytest.approx(coarse_error(plain, scene), rel=0.25)


@pytest.mark.parametrize("blur", [0.1, 0.7, 1.5])
def test_a_pupils_rim_and_a_beams_profile_are_no_coherent_noise(blur):
    squared = ((X - 100) ** 2 + (Y - 80) ** 2) / 70**2
    phase, light = 15 * squared + X / 8, ndimage.gaussian_filter(1.0 * (squared < 1), blur) * np.exp(-squared / 2)
    frames = record(0.05 + 0.4 * light * (1 + 0.9 * np.cos(phase + equal(5)[:, None, None])), 1)
    result = cf.measure(frames, steps="equal", rig=LASER)
    assert np.std(np.angle(np.exp(1j * (result.wrapped - phase)))[squared < 0.9]) < 0.005
    assert not result.finding(Cause.COHERENT_NOISE)


def test_a_patterned_coating_under_a_laser_is_no_coherent_noise():
    relief = 0.03 * texture(2)
    frames = record(part(relief, 0.7 + 0.1 * texture(2, seed=2).clip(-3, 3)).light(equal(4)), 1)
    assert kept(relief, frames, part(), LASER) > 0.95


@pytest.mark.parametrize("rig", [None, Interferometer(wavelength_nm=550, pixel_mm=0.1, laser=False)])
def test_texture_under_a_mottled_colour_is_no_coherent_noise_without_a_laser(rig):
    relief = 0.08 * texture(2)
    frames = record(part(relief, 0.8 + 0.08 * texture(2, seed=2)).light(equal(4)), 1)
    assert kept(relief, frames, part(), rig) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("order", [1, 2, 4.2])
def test_grooves_that_are_locked_to_the_fringes_stay_beside_a_real_fault(order):
    grooves = 0.06 * np.sin(order * part().phase)
    fault = faults.drifting_focus if order < 4 else faults.mains_bands
    assert kept(grooves, shot(fault, 4, part(grooves)), part()) > 0.85


def test_raised_print_and_blurred_grooves_are_not_taken_for_false_relief():
    ink = texture(7) > 0
    raised = 0.3 * (ink - ink.mean())
    assert kept(raised, under_a_lens(part(raised, np.where(ink, 0.5, 1)), 0.7), part()) > 0.9
    grooves = 0.4 * np.sin(X * 0.9)
    frames = under_a_lens(part(grooves, period=9), 1)
    assert kept(grooves, frames, part(period=9)) > 0.55  # the lens itself passes two thirds


@pytest.mark.parametrize("height", [0.8, 2.9, 4.4])
def test_a_cliff_and_its_shadow_make_no_ripple_and_leave_sigma_beside_them_alone(height):
    radius = np.hypot(X - 90, Y - 80)
    lit = (radius < 40) | (np.hypot(X - 99, Y - 80) > 40)
    frames = under_a_lens(part(height * (radius < 40), 0.02 + lit, period=16), 0.7)
    raw, result, beside = cf.demodulate(frames), cf.measure(frames, denoise=False), (radius < 34) | (radius > 55)
    assert largest_gap(raw.wrapped[beside], result.wrapped[beside]) < 0.01
    assert np.quantile(result.sigma[beside] / raw.sigma[beside], 0.95) < 1.2


def test_a_faultless_phasor_is_passed_on_untouched_and_none_is_treated_twice():
    clean = cf.demodulate(record(part(0.5 * (X > 70)).light(equal(4))))
    assert remove_artefacts(clean) is clean
    once = remove_artefacts(cf.demodulate(shot(faults.mains_bands)))
    assert remove_artefacts(once) is once


def test_levels_without_a_true_zero_are_corrected_too():
    frames = shot(faults.rolling_shutter)
    centred = frames - np.float32(0.46 * 255)
    assert coarse_error(cf.measure(centred, denoise=False)) < 0.3 * coarse_error(cf.demodulate(frames))


def test_noise_that_the_residual_overstates_is_put_right():
    raw = cf.demodulate(record(part().light(equal(4))))
    noise = raw.budget.size_of(Source.NOISE)
    found = replace(raw.diagnosis, noise=5 * raw.diagnosis.noise)
    overstated = replace(raw, budget=Budget.of(ErrorTerm(Source.NOISE, 5 * noise)), diagnosis=found)
    assert np.median(remove_artefacts(overstated).budget.size_of(Source.NOISE) / noise) == pytest.approx(1, abs=0.1)


def test_three_frames_do_not_hide_the_noise_that_neighbours_share():
    camera = Camera(correlated_noise=0.012, correlation_px=1.2)
    result = cf.measure(camera.record(part().light(equal(3)), np.random.default_rng(0)), denoise=False)
    assert rms(error(result.wrapped, part()) / result.sigma) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("width", [2, 3, 5])
def test_the_witness_gives_the_size_of_an_error_that_repeats_share(width):
    """Light from a second path, whose phase varies at random, turns the phasor and changes its length alike."""
    second = 1 + 0.03 * (texture(width) + 1j * texture(width, seed=2))
    scene = replace(part(np.angle(second)), modulation=part().modulation * abs(second))
    first, repeat = (cf.measure(record(scene.light(equal(4)), 1, seed), denoise=False) for seed in (0, 1))
    (term,) = (term for term in first.phasor.budget if term.source is Source.ARTEFACTS)
    errors = [error(result.wrapped, part()) for result in (first, repeat)]
    assert 0.7 < rms(term.size) / 0.03 < 1  # its widest part lies beyond the octaves
    assert term.shared and rms(np.mean(errors, axis=0)) > 0.9 * 0.03


def test_the_witness_takes_neither_relief_nor_colour_for_error():
    scene = part(0.2 * texture(3), 0.7 + 0.08 * texture(3, seed=2))
    raw = cf.demodulate(record(scene.light(equal(4))))
    assert np.sqrt(witness.lasting_variance(raw, 21, witness.true_noise(raw).in_contrast).mean()) < 0.1 * raw.rms_sigma


@pytest.mark.parametrize(
    ("fault", "rig", "source"),
    [(faults.stray_light, LASER, Source.COHERENT_NOISE), (faults.moving_part, None, Source.ARTEFACTS)],
)
def test_means_over_patches_have_no_more_error_than_the_correlation_lengths_say(fault, rig, source):
    result = cf.measure(shot(fault, 5), rig=rig, denoise=False)
    width, terms = 6, result.phasor.budget
    # Under a Gaussian window of width w, an error of correlation length c keeps c² / (c² + 2w²) of its variance.
    reaches = (np.clip(term.correlation_px, 0.4, 1e6) for term in terms)
    stated = sum(rms(term.size) ** 2 * c**2 / (c**2 + 2 * width**2) for term, c in zip(terms, reaches, strict=True))
    assert source in [term.source for term in terms]
    assert coarse_error(result, width=width) < 1.5 * stated**0.5


@pytest.mark.parametrize("count", [3, 4])
def test_two_sets_of_a_real_captures_frames_agree_within_sigma(count, real_data):
    frames = cf.read_frames(real_data / "calibrated-scan/frames", region=(620, 400, 280, 160))[:12]
    first, second = (cf.measure(frames[start :: 12 // count]) for start in (0, 1))
    gap = error(first.wrapped, Scene(second.wrapped, 0, 0))
    assert rms(gap) < 0.015
    assert 0.2 < rms(gap / np.hypot(first.sigma, second.sigma)) < 1.2  # the errors that both share cancel


@pytest.mark.parametrize(("count", "swing", "period"), [(4, 3, 25), (6, 8, 90), (12, 4, 11)])
def test_the_ripple_of_rounding_counts_only_where_noise_does_not_dither_it(count, swing, period):
    scene = part(reflectance=swing / 0.32 / 255 * (1 + X / 2000), period=period)
    quiet, dithered = (cf.measure(record(scene.light(equal(count)), noise), steps="equal") for noise in (0.08, 0.4))
    assert 0.4 < rms(error(quiet.wrapped, scene)) / rms(quiet.sigma) < 1.3
    assert not dithered.phasor.budget.size_of(Source.ROUNDING)


def test_rounding_is_the_least_noise_even_where_it_leaves_no_residual():
    scene = Scene(part().phase, np.full(SHAPE, 7 / 255), np.full(SHAPE, 3 / 255))  # opposite frames round oppositely
    found = cf.demodulate(record(scene.light(equal(4)), 0).astype(np.uint16) * 16, steps="equal")
    assert found.diagnosis.quantum == 16 and found.diagnosis.noise > 0.99 * 16 / np.sqrt(12)


def test_harmonics_that_only_reach_the_residual_cost_a_rough_part_none_of_its_texture():
    scene = part(0.06 * texture(0.4))
    frames = shot(faults.drifting_focus, 8, scene, noise=1.5)
    raw, clean = (call(frames, steps="equal").wrapped for call in (cf.demodulate, cf.measure))
    assert rms(error(clean, scene)) < 1.04 * rms(error(raw, scene))
