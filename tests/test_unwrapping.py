import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optics import SHAPE, X, Y, largest_gap, mirror, part

import clearfringe as cf
from clearfringe.numerics.trig import wrap


def wrong_share(result, truth):
    """Of the pixels with a value: those off their own region's usual fringe order."""
    orders = np.rint((result.phase - truth) / (2 * np.pi))
    parts = (orders[result.regions == label] for label in range(1, result.regions.max() + 1))
    return sum(np.count_nonzero(part != np.median(part)) for part in parts) / np.count_nonzero(result.regions)


@pytest.mark.parametrize(
    ("truth", "noise", "limit"),
    [
        (mirror(8).phase, 0, 0),
        (mirror(8).phase, 0.7, 2e-4),
        (mirror(8).phase, 0.95, 3e-3),
        (part(period=3.5).phase, 0.6, 2e-4),
    ],
)
def test_noisy_and_dense_fringes_keep_their_order(truth, noise, limit, rng):
    result = cf.unwrap(wrap(truth + rng.normal(0, noise, SHAPE)))
    assert wrong_share(result, truth) <= limit and np.mean(result.regions == 1) > 0.99


@given(st.integers(0, 1000), st.floats(0, 3), st.floats(0, 0.7), st.integers(1, 40), st.integers(1, 40))
def test_any_map_changes_by_whole_turns_only(seed, noise, holes, height, width):
    rng = np.random.default_rng(seed)
    wrapped = np.where(rng.random(SHAPE) < holes, np.nan, wrap(part().phase + rng.normal(0, noise, SHAPE)))[
        :height, :width
    ]
    result = cf.unwrap(wrapped)
    np.testing.assert_array_equal(np.isnan(result.phase), np.isnan(wrapped))
    np.testing.assert_array_equal(result.regions == 0, np.isnan(wrapped))
    assert not abs(wrap(result.phase - wrapped))[result.regions > 0].max(initial=0) > 1e-4


@pytest.mark.parametrize("noise", [0, 0.9])
def test_islands_are_labelled_by_falling_size(noise, rng):
    truth, keep = mirror(6).phase, abs(X - 70) > 4
    wrapped = wrap(truth + rng.normal(0, noise, SHAPE))
    wrapped[60:90, 110:150] = np.inf
    result = cf.unwrap(wrapped, mask=keep)
    assert (result.regions[5, 190], result.regions[5, 5], result.regions[5, 70], result.regions[70, 120]) == (
        1,
        2,
        0,
        0,
    )
    assert wrong_share(result, truth) < 2e-3


def test_a_wedge_is_entered_where_it_is_low(rng):
    truth = part((X - 30) * 4.5 / 140 * ((abs(Y - 80) < 35) & (abs(X - 100) < 70))).phase
    result = cf.unwrap(wrap(truth + rng.normal(0, 0.15, SHAPE)))
    orders = np.rint((result.phase - truth) / (2 * np.pi))
    assert np.mean(orders != np.median(orders)) < 1e-3


def test_a_cliff_that_passes_through_whole_turns_parts_regions():
    block = (abs(Y - 80) < 40) & (abs(X - 100) < 75)
    truth = part((3 + (X - 25) * 13 / 150) * block).phase
    result = cf.unwrap(wrap(truth))
    assert result.regions[80, 100] != result.regions[5, 5] and wrong_share(result, truth) < 0.03


def test_a_whirl_hidden_in_a_hole_is_still_a_tear():
    result = cf.unwrap(np.arctan2(Y - 80, X - 100), mask=np.hypot(Y - 80, X - 100) > 20)
    assert result.regions.max() > 1


def test_sigma_keeps_bad_pixels_from_misleading_good_ones(rng):
    truth, bad = mirror(5).phase, rng.random(SHAPE) < 0.65
    result = cf.unwrap(wrap(truth + bad * rng.uniform(-np.pi, np.pi, SHAPE)), sigma=np.where(bad, 1.8, 0.05))
    assert np.mean(abs(result.phase - truth - np.median(result.phase - truth))[~bad] > 1) < 0.002
    assert largest_gap(result.phase[~bad], truth[~bad]) < 1e-4


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize(("jump", "count"), [(0.9, 1), (2.0, 2), (-2.0, 2), (4.2, 2)])
def test_a_cliff_of_over_a_quarter_turn_beyond_the_slope_parts_the_regions(jump, count, noise, rng):
    disc = np.hypot(X - 91, Y - 80) < 40
    regions = cf.unwrap(wrap(part(jump * disc, period=5).phase + rng.normal(0, noise, SHAPE))).regions
    assert np.mean(regions != 1 + disc * (count - 1)) < 0.005


@pytest.mark.parametrize("turns", [0.3, 0.5, 0.7])
@pytest.mark.parametrize(
    "body",
    [
        (abs(X - 100) < 40) & (abs(Y - 80) < 1),
        (abs(X - 100) < 40) & (abs(Y - 81) < 3),
        (abs(X - 100) < 40) & (abs(Y - 50 - 0.3 * X) < 1.2),
        X + 2 * Y < 14,
    ],
    ids=["a wire", "a rib", "a slanting rib", "a corner"],
)
def test_a_small_body_behind_a_sharp_cliff_is_a_region_of_its_own(body, turns, rng):
    regions = cf.unwrap(wrap(part(2 * np.pi * turns * body).phase + rng.normal(0, 0.03, SHAPE))).regions
    assert np.isin(regions[body], regions[~body]).mean() < 0.05
    assert turns == 0.5 or (regions[~body] == 1).all()  # at half a turn noise tears the paths, which parts more


@pytest.mark.parametrize("turn", [1, 256, 360, 65536])
@pytest.mark.parametrize("call", [cf.unwrap, cf.denoise_phase])
def test_a_map_that_is_not_in_radians_is_refused(call, turn):
    with pytest.raises(cf.CaptureError, match="radians"):
        call((0.031 * X + 0.007 * Y) % 1 * turn)


def test_a_step_of_one_radian_is_not_taken_for_a_turn():
    step = 1.0 * (abs(X - 100) < 30)
    np.testing.assert_allclose(cf.unwrap(step).phase, step)
