"""Where the steps or the profile are hard to find, the phase is right or is not given."""

import tracemalloc

import cv2
import numpy as np
import pytest
from optics import SHAPE, X, Y, equal, error, least_squares, mirror, part, record, rms

import clearfringe as cf
from clearfringe.simulation import Camera, Scene

BUMP = np.exp(-((X - 100) ** 2 + (Y - 80) ** 2) / 1500)


def nulled(piston, height=0.6):
    return Scene(piston + height * BUMP, np.full(SHAPE, 0.5), np.full(SHAPE, 0.42))


@pytest.mark.parametrize("piston", [0.5, 2.5, 3.9, 5.4])
@pytest.mark.parametrize(
    ("count", "gamma", "faults"), [(4, 2.2, {}), (6, 0.45, {}), (5, 1, {"gains": [1, 0.93, 1.05, 1, 1.02]})]
)
def test_a_nulled_fringe_keeps_its_frames_and_its_declared_steps(piston, count, gamma, faults, rng):
    scene, camera = nulled(piston), Camera(shot_gain=1e-4, read_noise=0.002)
    found = cf.demodulate(camera.record(0.08 + 0.7 * scene.light(equal(count), **faults) ** gamma, rng), steps="equal")
    np.testing.assert_allclose(found.steps, equal(count), atol=0.1)
    assert np.mean(abs(error(found.wrapped, scene)) < 2 * found.sigma) > 0.85 and found.rms_sigma < 0.04


def test_three_unknown_steps_under_a_nulled_fringe_are_refused():
    with pytest.raises(cf.CaptureError, match=r"(?i)declare the steps"):
        cf.demodulate(record(0.1 + nulled(1, 1.5).light(equal(3)) ** 2.2, 0.5))


@pytest.mark.parametrize("steps", [equal(5), [0, 1.2, 2.9, 4.1, 5.6]])
def test_full_contrast_through_a_photo_cameras_tone_curve_is_no_square_wave(steps):
    scene = Scene(part().phase, np.full(SHAPE, 0.5), np.full(SHAPE, 0.5))
    assert rms(error(cf.demodulate(record(0.8 * scene.light(steps) ** (1 / 2.4), 1)).wrapped, scene)) < 0.03


def test_soft_stripes_on_a_rough_part_are_no_worse_than_by_the_textbook():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        scene = part(3 * cv2.GaussianBlur(rng.standard_normal(SHAPE), (0, 0), 2.5))
        frames = record(scene.light(equal(5), harmonics=[[0, 0], [-0.08, 0]]), 1.5, seed)
        found, textbook = cf.demodulate(frames, steps="equal"), rms(error(least_squares(frames, equal(5)), scene))
        assert rms(error(found.wrapped, scene)) < 1.02 * textbook and found.rms_sigma < 1.2 * textbook


def test_uneven_steps_are_refused_where_most_samples_are_clipped_to_black():
    frames = record(part().light([0, 1.2, 1.6, 3.6, 4.1, 5.6]) ** 2, 1).clip(min=56) - 56
    with pytest.raises(cf.CaptureError, match="black level, or declare the steps"):
        cf.demodulate(frames)


def test_steps_that_run_together_in_part_of_the_view_are_refused():
    frames = record(part(period=9).light([0, 2.6, 0.3], tilts=[[0, 0], [0, 0], [0, 0.7]]), 1)
    with pytest.raises(cf.CaptureError) as refusal:
        cf.demodulate(frames)
    assert refusal.value.cause is cf.Cause.TOO_FEW_POSITIONS


def test_real_holograms_whose_steps_meet_are_refused(real_data):
    with pytest.raises(cf.CaptureError, match="either sign"):
        cf.demodulate(cf.read_frames(real_data / "usaf-3"))


def test_a_short_arc_is_measured_with_declared_steps_and_refused_without():
    scene, steps = mirror(5), np.linspace(0, 0.8, 10)
    frames = record(scene.light(steps) * (X > 40) + 0.1, 0.7)
    found = cf.demodulate(frames, steps=steps)
    assert rms(error(found.wrapped, scene)[X > 44]) < 1.2 * found.rms_sigma and not found.valid[X < 28].any()
    with pytest.raises(cf.CaptureError) as refusal:
        cf.demodulate(frames)
    assert refusal.value.cause is cf.Cause.STEPS_UNDETERMINED


def test_a_long_series_has_each_frames_faults_found_in_modest_memory():
    count, scene = 400, Scene(X[:48, :64] / 2.5 + Y[:48, :64] / 9, 0.46, 0.3)
    steps, gains = 0.9 * np.arange(count), np.where(np.arange(count) == 77, 0.8, 1)
    frames = record(scene.light(steps, gains=gains, harmonics=[0.1, 0]))
    cf.demodulate(frames[:9])
    tracemalloc.start()
    bench = cf.demodulate(frames).diagnosis.bench
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(bench.steps, steps, atol=0.02)
    np.testing.assert_allclose(bench.gains, gains, atol=0.01)
    assert bench.harmonics[0, 0] == pytest.approx(0.1, abs=0.005) and not bench.tilts.any()
    assert peak < 60 * frames.nbytes
