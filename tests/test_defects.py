"""Whatever stands clearly out of the raw phase survives denoising, and impulses do not."""

import numpy as np
import pytest
from optics import SHAPE, X, Y, equal, error, part, record, rms

import clearfringe as cf
from clearfringe.numerics.trig import wrap
from clearfringe.results import Source

NOISE = 2.0
RADIUS = np.hypot(X % 67 - 33, Y % 80 - 41)
TIPS = RADIUS == 0


def sigma(count):
    return NOISE / (255 * 0.32) * np.sqrt(2 / count)


def measured(light):
    """The result, and its relief over the plain part."""
    result = cf.measure(record(light, NOISE), steps="equal")
    return result, wrap(result.wrapped - part().phase)


@pytest.mark.parametrize("width", [0.1, 1, 3, 5, 8])
def test_a_dent_of_any_width_keeps_its_depth(width):
    shape = np.exp(-((RADIUS / width) ** 2) / 2)
    relief = -15 * sigma(4) * shape / np.sqrt(np.sum(shape**2) / TIPS.sum())  # 15 sigma to a matched filter
    result, seen = measured(part(relief).light(equal(4)))
    assert 0.8 < np.mean(seen[TIPS] / relief[TIPS]) < 1.2
    assert np.mean(abs(seen - relief)[TIPS] < 3 * result.sigma[TIPS]) > 0.6


@pytest.mark.parametrize(("width", "depth", "slope"), [(1, 2.5, 0), (1, 3, 0.37), (4, 1.2, 0.1)])
def test_a_faint_scratch_keeps_most_of_its_depth(width, depth, slope):
    relief = depth * sigma(4) * (abs(Y - 50.2 - slope * X) < width / 2)
    _, seen = measured(part(relief).light(equal(4)))
    assert 0.6 < np.sum(seen * relief) / np.sum(relief**2) < 1.15


@pytest.mark.parametrize(("count", "height", "reflectance"), [(3, 0.5, 1), (4, 3.1, 1), (5, -1, 0.8)])
def test_a_pin_stays_and_leaves_its_surroundings_alone(count, height, reflectance):
    _, seen = measured(part(height * TIPS, np.where(TIPS, reflectance, 1)).light(equal(count)))
    assert abs(wrap(seen[TIPS] - height)).max() < 4 * sigma(count) / reflectance
    assert rms(seen[(RADIUS > 0) & (RADIUS < 8)]) < 0.15 * sigma(count)


def test_an_impulse_goes_even_with_no_frame_to_spare_and_sigma_tells_of_it():
    light = part().light(equal(3))
    light[1] += 0.15 * TIPS
    result, seen = measured(light)
    moved = abs(wrap(result.raw.wrapped - part().phase))[TIPS]
    tall = moved > 6 * sigma(3)
    assert tall.any() and abs(seen[TIPS]).max() < 0.5 * sigma(3)
    assert (result.sigma[TIPS][tall] > moved[tall] / 5).all()


def test_a_pin_in_doubt_is_in_the_budget():
    pins = (X % 12 == 6) & (Y % 12 == 6)
    result, seen = measured(part(6 * sigma(4) * pins).light(equal(4)))
    raw = wrap(result.raw.wrapped - part().phase) / sigma(4)
    doubtful = pins & (abs(raw - 6) < 0.15)
    assert np.median(result.phasor.budget.size_of(Source.LOST_RELIEF)[doubtful]) > 1.5 * sigma(4)
    assert np.mean(abs(seen / sigma(4) - 6)[doubtful] < 3 * result.sigma[doubtful] / sigma(4)) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_noise_alone_makes_no_defect(seed):
    result = cf.measure(record(part().light(equal(4)), 10, seed), steps="equal")
    assert abs(wrap(result.wrapped - part().phase))[8:-8, 8:-8].max() < 0.3 * np.median(result.raw.sigma)


def test_a_wrapped_map_loses_lone_outliers_and_keeps_a_pair(rng):
    pair = (Y == 41) & (abs(X - 60.5) < 1)
    noisy = wrap(part(pair + 2.0 * TIPS).phase + rng.normal(0, 0.05, SHAPE))
    seen = wrap(cf.denoise_phase(noisy) - part().phase)
    assert abs(seen[TIPS]).max() < 0.05 and abs(seen[pair] - 1).max() < 0.2


def test_a_small_dark_pit_is_kept_or_lies_within_sigma():
    pits = (X % 40 // 4 == 5) & (Y % 40 // 4 == 5)
    scene = part(-0.5 * pits, 1 - 0.75 * pits)
    result = cf.measure(record(scene.light(equal(4)), 10), steps="equal")
    assert np.mean((abs(error(result.wrapped, scene)) > 4 * result.sigma)[pits]) < 0.2
