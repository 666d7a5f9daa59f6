"""A pixel is dropped on evidence that its phase is wrong, and not for being faint or rare."""

import numpy as np
import pytest
from optics import X, Y, equal, mirror, part

import clearfringe as cf
from clearfringe.simulation import Scene

DISC = np.hypot(X - 130, Y - 80) < 45


def kept(light):
    """By a camera with a deep well and 12 bits."""
    return cf.demodulate(np.rint(np.random.default_rng(0).poisson(30_000 * light) / 30_000 * 4095)).valid


@pytest.mark.parametrize("scene", [part(), part(2.0 * DISC + DISC * X / 15), mirror(14)])
@pytest.mark.parametrize(("reflectance", "contrast"), [(0.025, 1), (1, 0.08)])
def test_a_dark_or_dull_part_stays_even_behind_a_cliff(scene, reflectance, contrast):
    dimmed = np.where(DISC, reflectance, 1)
    faint = Scene(scene.phase, scene.background * dimmed, scene.modulation * dimmed * np.where(DISC, contrast, 1))
    assert kept(faint.light(equal(4)) + 0.01)[DISC].mean() > 0.9


@pytest.mark.parametrize("stray", [X / 60, -part().phase, 0 * X])
def test_stray_light_as_strong_goes(stray):
    lit = part()
    scene = Scene(np.where(DISC, stray, lit.phase), np.where(DISC, 0.1, lit.background), np.where(DISC, 0.005, 0.32))
    assert kept(scene.light(equal(4)))[DISC].mean() < 0.01


@pytest.mark.parametrize("wire", [Y == 100, Y == 101, X == 153, X - Y == 60])
def test_a_wire_of_one_pixel_stays(wire):
    valid = kept(part().light(equal(4)) * (wire | (X < 80)) + 0.02)
    assert valid[wire].mean() > 0.9 and not valid[~wire & (X > 80)].any()
