"""A known phase comes back, whether or not the steps are known."""

import numpy as np
import pytest
from optics import SHAPE, X, Y, equal, error, largest_gap, least_squares, mirror, part, record, rms

import clearfringe as cf
from clearfringe.simulation import Camera, Scene

UNEVEN = np.array([0, 0.9, 2.1, 2.8, 4.2, 5.1])


@pytest.mark.parametrize("steps", [equal(3), equal(4), equal(7), UNEVEN, 0.4 - equal(5)])
def test_noise_free_frames_give_the_scene_back(steps):
    scene = part(reflectance=1 - X / 400)
    found = cf.demodulate(scene.light(steps), steps=steps)
    assert largest_gap(found.wrapped, scene.phase) < 1e-4
    np.testing.assert_allclose(found.modulation, scene.modulation, rtol=1e-4)
    np.testing.assert_allclose(found.background, scene.background, rtol=1e-4)
    assert found.valid.all() and found.diagnosis.steps_from == "declared"


@pytest.mark.parametrize(
    ("fringes", "steps"),
    [(6, [0, 1.3, 3.4]), (6, [0, 0.9, 2.6, 3.9]), (1.5, UNEVEN), (0.5, np.arange(8) * 0.9), (2, np.arange(8) * 0.4)],
)
def test_unknown_steps_are_as_good_as_known_ones(fringes, steps):
    scene, steps = mirror(fringes), np.array(steps)
    frames = record(scene.light(steps))
    found = cf.demodulate(frames)
    np.testing.assert_allclose(found.steps, steps, atol=0.02)
    assert rms(error(found.wrapped, scene)) < 1.03 * rms(error(least_squares(frames, steps), scene))


def test_steps_are_assumed_to_increase_and_flip_reverses_that():
    frames = record(part().light(-UNEVEN))
    assumed, flipped = cf.demodulate(frames), cf.demodulate(frames, flip=True)
    np.testing.assert_allclose(assumed.steps, UNEVEN, atol=0.01)
    np.testing.assert_array_equal(flipped.steps, -assumed.steps)
    np.testing.assert_array_equal(flipped.wrapped, -assumed.wrapped)
    assert largest_gap(flipped.wrapped, part().phase) < 0.12


def test_textbook_pca_is_the_two_leading_components_and_keeps_its_ripple():
    scene = mirror(1.3)
    frames = record(scene.light(UNEVEN))
    first, second = np.linalg.svd((frames - frames.mean(0)).reshape(6, -1), full_matrices=False)[2][:2].reshape(
        2, *SHAPE
    )
    found = cf.demodulate(frames, method="pca").wrapped
    assert min(rms(error(sign * found, Scene(np.arctan2(second, first), 0, 0))) for sign in (1, -1)) < 1e-3
    assert rms(error(found, scene)) > 2 * rms(error(cf.demodulate(frames).wrapped, scene))


def test_a_nulled_fringe_is_measured_with_declared_steps_and_refused_without():
    scene = mirror(0.01)
    frames = record(scene.light(equal(5)))
    assert rms(error(cf.demodulate(frames, steps="equal").wrapped, scene)) < 0.03
    with pytest.raises(cf.CaptureError, match="declare the steps"):
        cf.demodulate(frames)


@pytest.mark.parametrize("period", [3, 4, 8, 16])
def test_a_projector_pattern_of_whole_pixels_that_spans_the_range_is_no_fault(period):
    scene = Scene(2 * np.pi * (X + Y) / period, np.full(SHAPE, 0.5), np.full(SHAPE, 0.5))
    found = cf.demodulate(record(scene.light(equal(4)), noise=0))
    assert found.valid.all() and largest_gap(found.wrapped, scene.phase) < 0.01


@pytest.mark.parametrize("steps", [equal(3), equal(4), UNEVEN, np.arange(6) * 0.55])
def test_sigma_matches_the_scatter_of_repeated_captures(steps, rng):
    light, camera = part(reflectance=1 - X / 300).light(steps), Camera(shot_gain=0.0005, read_noise=0.004)
    results = [cf.demodulate(camera.record(light, rng), steps=steps) for _ in range(12)]
    scatter = np.angle(np.exp(1j * np.array([result.wrapped - results[0].wrapped for result in results]))).var(
        0, ddof=1
    )
    predicted = np.mean([result.sigma**2 for result in results], axis=0)
    for share in (predicted < np.quantile(predicted, 0.3), predicted > np.quantile(predicted, 0.7)):
        assert np.sqrt(np.nanmean(scatter[share]) / predicted[share].mean()) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("gamma", [1, 2.2])
def test_three_frames_of_an_evenly_lit_part_show_their_shot_noise(gamma, rng):
    found = cf.demodulate(Camera(shot_gain=2e-4, read_noise=0.002).record(part().light(equal(3)) ** gamma, rng))
    assert rms(error(found.wrapped, part()) / found.sigma) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_doubt_about_three_steps_in_one_fringe_reaches_sigma(seed):
    """Mottled contrast misleads the steps here, and the error that this leaves far exceeds the noise's."""
    plain, gaps = mirror(1), np.random.default_rng(seed).uniform(1.9, 2.4, 3)
    scene = Scene(plain.phase, plain.background, plain.modulation * (1 + 0.1 * np.sin(X / 30 + seed) * np.cos(Y / 40)))
    found = cf.demodulate(record(scene.light(np.cumsum(gaps)), 0.5, seed))
    assert np.mean(abs(error(found.wrapped, scene)) < 2 * found.sigma) > 0.9


@pytest.mark.parametrize(
    ("camera", "correlated", "streaked"),
    [
        (Camera(read_noise=0.03), 0, 0),
        (Camera(correlated_noise=0.03), 0.78, 0),
        (Camera(read_noise=0.021, banding=0.021), 0, 0.5),
    ],
)
def test_the_residual_gives_the_noise_and_its_kind_whatever_the_surface(camera, correlated, streaked, rng):
    found = cf.demodulate(camera.record(part(rng.normal(0, 0.3, SHAPE)).light(equal(8)), rng)).diagnosis
    assert found.noise == pytest.approx(0.03 * 255, rel=0.08)
    assert (found.noise_correlation, found.streaked_share) == pytest.approx((correlated, streaked), abs=0.12)
