"""A reference with no rig: the change of phase between two states."""

import pickle

import numpy as np
import pytest
from benches import scanned
from optics import SHAPE, X, Y, equal, record, rms, surface_at
from scipy import ndimage
from shell import command, save

import clearfringe as cf

CHANGE = 9 * np.exp(-((X - 100) ** 2 + (Y - 80) ** 2) / 1500)


def speckle(width, seed=0):
    real, imag = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, *SHAPE)), width, axes=(1, 2))
    return (real + 1j * imag) / np.hypot(real.std(), imag.std())


def interfered(wave, steps, seed):
    return record(0.12 * abs(wave * np.exp(1j * np.reshape(steps, (-1, 1, 1))) + 1) ** 2, 1.5, seed)


def assert_change(result, within):
    error = result.phase - CHANGE
    assert result.valid.mean() > 0.95 and rms(error) < within
    assert np.mean(abs(error) < 2 * result.sigma) > 0.8 and np.nanmedian(result.sigma) < 2 * within


@pytest.mark.parametrize(("renewed", "within"), [(0, 0.02), (0.3, 0.06)])
def test_speckle_cancels_and_sigma_counts_what_did_not(renewed, within):
    later = np.sqrt(1 - renewed**2) * speckle(0.7) + renewed * speckle(0.7, seed=1)
    before, after = (
        interfered(0.7 * speckle(0.7), equal(4), 0),
        interfered(0.7 * later * np.exp(1j * CHANGE), equal(4), 1),
    )
    assert_change(cf.measure(after, reference=before, steps="equal"), within)


def test_speckle_cancels_between_single_frames():
    wave = 0.6 * speckle(2.5) * np.exp(1j * (1.3 * X + 1.1 * Y))
    assert_change(cf.measure(interfered(wave * np.exp(1j * CHANGE), 0, 1), reference=interfered(wave, 0, 0)), 0.08)


def test_the_noise_around_a_pupil_is_neither_speckle_nor_change():
    radius = np.hypot(X - 100, Y - 80)
    before, after = (record([0.1 + 0.3 * (radius < 60) * (1 + np.cos(0.8 * X + t))], 1.5) for t in (0, CHANGE / 9))
    result = cf.measure(after, reference=before)
    assert result.valid[radius < 58].all() and not result.valid[radius > 63].any()
    assert rms(result.phase - CHANGE / 9) < 0.03


def test_a_hologram_loses_its_carrier_and_aberrations_with_one_sign_near_the_diagonal(here):
    """The tilt that comes with the change takes the fringes across the line where the convention turns over."""
    optics, drift = X - 0.99 * Y + 3 * np.sin(X / 60 + Y / 50) ** 2, -0.06 * (X - 100)
    save("holograms", [interfered(0.7 * np.exp(1j * (optics + t)), 0, 0)[0] for t in (0, CHANGE + drift)])
    assert command("measure holograms/2.png --reference holograms/1.png -o out").exit_code == 0
    change = cf.load("out").phase
    assert min(np.nanstd(sign * change - CHANGE - drift) for sign in (1, -1)) < 0.03


def test_steps_that_wander_get_one_sign_whichever_way_they_went():
    optics, steps = 0.3 * X + 0.1 * Y, np.array([0, 1.3, 0.5, 2.9, 1.9, 4.2, 5.3, 3.6])
    before = interfered(0.7 * np.exp(1j * optics), steps, 0)
    for way in (1, -1):
        change = cf.measure(interfered(0.7 * np.exp(1j * (optics + CHANGE)), way * steps, 1), reference=before).phase
        assert min(np.nanstd(sign * change - CHANGE) for sign in (1, -1)) < 0.03


def test_absolute_phases_keep_their_whole_turns():
    fringes, lift = (1, 4, 16), 40.0
    result = cf.measure(scanned(lift, fringes=fringes), reference=scanned(0.0, fringes=fringes), fringes=fringes)
    turns = 360 * lift / (650 - lift) / 16
    assert turns > 1 and np.nanmedian(result.phase) == pytest.approx(2 * np.pi * turns, abs=0.01)


def test_a_reference_of_another_size_is_refused():
    with pytest.raises(cf.CaptureError, match="reference is for frames of"):
        cf.measure(scanned(0.0), reference=scanned(0.0)[:, :100])


def test_writing_into_a_result_changes_none_of_its_inputs():
    frames = interfered(np.exp(0.3j * X), equal(4), 0)
    raw, before = cf.demodulate(frames), cf.measure(frames, denoise=False)
    surface = surface_at(0.1 * X, -0.1 * Y, 0.001 * CHANGE)
    inputs = raw.wrapped, raw.background, raw.flags, raw.budget, before.phasor.budget, dict(vars(surface))
    stored = pickle.dumps(inputs)
    finished, change = cf.finish(raw, denoise=False), cf.measure(frames, reference=before, denoise=False)
    maps = [finished.wrapped, finished.background, finished.flags]
    maps += [term.size for result in (finished, change) for term in result.phasor.budget]
    for other in (cf.remove_form(surface), surface.with_pupil(100, 80, 50), cf.average([surface] * 2).surface):
        maps += [other.x_mm, other.y_mm, other.z_mm, other.flags, other.brightness]
    for values in maps:
        if isinstance(values, np.ndarray):
            values[:] = 1
    assert pickle.dumps(inputs) == stored
