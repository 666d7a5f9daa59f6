"""With few fringes in view, sigma covers the faults that the frames cannot exclude, and no others."""

import numpy as np
import pytest
from optics import BUMP, SHAPE, X, Y, equal, error, mirror, part, record, rms
from scipy.ndimage import gaussian_filter

import clearfringe as cf
from clearfringe.simulation import Scene


def wavy(seed, contrast=0.6):
    """About a fringe of tilt, on a surface whose own waves could be a fault's ripple."""
    waves = gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 30)
    return Scene(X / 30 + Y / 90 + waves / waves.std() + seed, 0.45, 0.45 * contrast)


def bending(found, scene):
    """The phase's RMS error without its noise."""
    return rms(gaussian_filter(np.nan_to_num(error(found.wrapped, scene)), 4))


def test_flicker_too_faint_to_correct_in_three_frames_is_in_the_doubt():
    ratios = []
    for seed in range(8):
        scene, gains = wavy(seed), np.random.default_rng(seed).normal(1, 0.02, 3)
        found = cf.demodulate(record(scene.light(equal(3), gains=gains), 1, seed), steps="equal")
        ratios.append(bending(found, scene) / max(found.diagnosis.doubt, 1e-9))
    assert 0.5 < rms(ratios) < 2


def test_gamma_that_passes_for_flicker_under_a_nulled_fringe_is_in_the_doubt():
    rng = np.random.default_rng(46)
    scene = Scene(rng.uniform(0, 6.3) + BUMP * rng.uniform(1, 3), 0.5, rng.uniform(0.2, 0.45))
    gamma = rng.choice([0.45, 0.7, 1.5, 2.2])
    found = cf.demodulate(record(0.9 * scene.light(np.cumsum(rng.uniform(0.5, 1.3, 8))) ** gamma, 1, 46))
    assert bending(found, scene) < 2 * found.diagnosis.doubt < 0.1


@pytest.mark.parametrize("steps", ["auto", "equal"])
@pytest.mark.parametrize("count", [5, 8])
def test_frames_that_exclude_every_fault_keep_a_small_doubt(count, steps):
    assert cf.demodulate(record(mirror(1.5).light(equal(count))), steps=steps).diagnosis.doubt < 0.002


def test_many_fringes_at_declared_steps_leave_no_doubt():
    assert cf.demodulate(record(part().light(equal(3))), steps="equal").diagnosis.doubt == 0
