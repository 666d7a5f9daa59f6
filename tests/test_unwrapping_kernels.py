"""Each compiled loop of unwrapping equals a few lines of NumPy."""

import numpy as np
import pytest
from numpy import float32 as f32
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from clearfringe.numerics.cells import cell_grid
from clearfringe.numerics.trig import wrap
from clearfringe.unwrapping._kernels import basins, orders, ranks
from clearfringe.unwrapping._kernels.cliffs import extend_labels, in_solid_squares, jumps, sharpest_bends
from clearfringe.unwrapping._kernels.forest import roots_of
from clearfringe.unwrapping._kernels.pieces import (
    divide_by,
    label_pieces,
    label_points,
    large_or_seeded,
    pieces_between,
)
from clearfringe.unwrapping._kernels.runs import unwrap_consistent
from clearfringe.unwrapping._kernels.steering import steered_mean, summed_squares

Y, X = np.indices((21, 30))
SLOPE = f32(0.9 * X - 0.4 * Y + 0.01 * X * Y)


def windows(values, size, fill=np.nan):
    return sliding_window_view(np.pad(values, size // 2, constant_values=fill), (size, size))


def test_runs_unwrap_each_connected_piece(rng):
    wrapped = np.where(rng.random(X.shape) < 0.35, f32(np.nan), wrap(SLOPE))
    phase, regions = unwrap_consistent(wrapped, wrapped)
    pieces, count = ndimage.label(np.isfinite(wrapped))
    assert regions.max() == count and (np.diff(np.bincount(regions.ravel())[1:]) <= 0).all()
    for piece in (pieces == label for label in range(1, count + 1)):
        assert np.ptp(regions[piece]) == 0 and np.ptp((phase - SLOPE)[piece]) < 1e-4


def test_basins_unwrap_in_any_order_of_cells_and_then_of_pixels(rng):
    """The slope is over a turn a cell, which the cells' corners alone would hide."""
    steep, whole = 2 * SLOPE, rng.random((6, 8)) < 0.6
    whole[-1] = whole[:, -1] = False
    cells, pixels = (
        basins.Nodes(angle, rng.integers(1, 256, angle.shape, np.uint8), np.zeros(angle.shape, np.int32), 0 * angle)
        for angle in (wrap(steep)[::4, ::4].copy(), wrap(steep))
    )
    forest, slips = basins.Forest.with_room_for(X.size), cell_grid(2, X.shape)
    basins.cell_slips(0, len(X), pixels.angle, slips)
    basins.grow(cells, slips.reshape(2, -1), 4, rng.permutation(np.flatnonzero(whole)), 30, forest)
    basins.fill_cells(0, len(X), cells, pixels)
    basins.grow(pixels, basins.NO_SLIPS, 1, rng.permutation(np.flatnonzero(pixels.basin == 0)), 30, forest)
    count, contacts = forest.used[0], forest.contacts[: forest.used[1]]
    np.testing.assert_array_equal(forest.sizes[:count], np.bincount(pixels.basin.ravel()))
    assert contacts[:, 3].sum() == sum(np.count_nonzero(np.diff(pixels.basin, axis=axis)) for axis in (0, 1))
    assert np.count_nonzero(contacts[:, 4]) == count - 2

    lifts, own = basins.turns_above_roots(forest.parent[:count], forest.above), np.arange(count, dtype=np.int32)
    assert not len(basins.tears_between(contacts, lifts, own))
    assert len(basins.tears_between(contacts, lifts + f32(own == 1), own)) == np.sum(contacts[:, :2] == 1)
    basins.settle(0, len(X), pixels.angle, pixels, lifts, own)
    assert np.ptp(pixels.phase - steep) < 1e-4


def test_pairs_link_nodes_to_the_first_of_their_set():
    assert roots_of(np.int32([[4, 2], [5, 3], [3, 4], [1, 6]]), 7).tolist() == [0, 1, 2, 2, 2, 2, 1]


def test_squares_add_up_to_a_limit_which_nan_reaches(rng):
    sizes = np.where(rng.random((2, *X.shape)) < 0.1, np.nan, rng.random((2, *X.shape)))
    expected = np.fmin(0.25 + np.sum(sizes**2, axis=0), 1.5)
    np.testing.assert_allclose(summed_squares([0.5, *sizes], X.shape, 1.5), expected, rtol=1e-5)


def test_the_steered_mean_turns_each_neighbour_back(rng):
    wrapped, weight = f32(wrap(SLOPE + rng.normal(0, 0.5, X.shape))), rng.random(X.shape, f32)
    angle, length = steered_mean(wrapped, 1 / weight, np.full((6, 8), f32(-0.3)), np.full((6, 8), f32(1.0)))
    turned = np.exp(-1j * np.add.outer(-0.3 * np.arange(-2, 3), 1.0 * np.arange(-2, 3)))
    total = (windows(weight * np.exp(1j * wrapped), 5, 0) * turned).sum(axis=(2, 3))
    np.testing.assert_allclose(length * np.exp(1j * angle), total / windows(weight, 5, 0).sum(axis=(2, 3)), atol=1e-4)


def test_a_jump_is_the_rise_beyond_the_rises_beside_it(rng):
    phase = f32(0.1 * X + rng.normal(0, 0.1, X.shape))
    around, beyond = windows(phase, 7), []
    for line in (around[..., 3, ::2], around[..., ::2, 3]):
        before, rise, after = np.moveaxis(np.diff(line), -1, 0)
        beyond.append(abs(rise - np.clip(rise, np.fmin(before, after), np.fmax(before, after))))
    np.testing.assert_allclose(jumps(phase), np.nan_to_num(np.fmax(*beyond)), atol=1e-5)


def test_each_cell_has_its_sharpest_bend(rng):
    phase = np.where(rng.random(X.shape) < 0.3, f32(np.nan), f32(SLOPE + rng.normal(0, 0.7, X.shape)))
    around = windows(phase, 3)
    bends = np.nan_to_num(np.fmax(*(abs(wrap(line @ [1, -2, 1])) for line in (around[..., 1], around[..., 1, :]))))
    np.testing.assert_allclose(sharpest_bends(phase, 4), bends[:20, :28].reshape(5, 4, 7, 4).max((1, 3)), atol=1e-4)


def test_labels_spread_up_to_a_step_and_not_over_it():
    high = np.hypot(X - 15, Y - 10) < 7
    labels = np.int32((np.hypot(X - 15, Y - 10) > 9) + 2 * (np.hypot(X - 15, Y - 10) < 3))
    extend_labels(SLOPE + f32(2) * high, labels, np.flatnonzero(labels == 0), 0.4)
    np.testing.assert_array_equal(labels, 1 + high)


@pytest.mark.parametrize("diagonal", [False, True])
def test_large_pieces_are_numbered_in_reading_order(rng, diagonal):
    pixels, labels = rng.random(X.shape) < 0.4, np.ones(X.shape, np.int32)
    pieces, _ = ndimage.label(pixels, np.ones((3, 3)) if diagonal else None)
    pieces[np.bincount(pieces.ravel())[pieces] < 4] = 0
    last = label_pieces(pixels, 4, labels, after=1, diagonal=diagonal)
    np.testing.assert_array_equal(labels, 1 + np.searchsorted(np.unique(pieces), pieces))
    assert last == labels.max()


def test_walls_cut_the_regions_into_large_pieces_and_a_rest(rng):
    walls, regions = rng.random(X.shape) < 0.4, rng.integers(0, 9, X.shape, np.int32)
    expected, _ = ndimage.label((regions > 0) & ~walls)
    expected[np.bincount(expected.ravel())[expected] < 4] = 0
    pieces, count, left = pieces_between(walls, regions, 4)
    np.testing.assert_array_equal(np.equal.outer(pieces, pieces), np.equal.outer(expected, expected))
    np.testing.assert_array_equal(left, np.flatnonzero((regions > 0) & (expected == 0)))
    assert count == len(np.unique(expected)) - 1 and (np.diff(np.bincount(pieces.ravel())[1:]) <= 0).all()


def test_a_small_piece_is_kept_for_its_seed(rng):
    pixels, seeds = rng.random(X.shape) < 0.25, rng.random(X.shape) < 0.1
    pieces, _ = ndimage.label(pixels, np.ones((3, 3)))
    expected = pixels & ((np.bincount(pieces.ravel())[pieces] >= 8) | np.isin(pieces, pieces[seeds]))
    np.testing.assert_array_equal(large_or_seeded(pixels, 8, seeds & pixels), expected)


def test_residues_are_where_a_loop_of_steps_does_not_close(rng):
    wrapped, (marks, troubled) = f32(wrap(SLOPE + rng.normal(0, 1, X.shape))), np.ones((2, *X.shape), bool)
    wrapped[5, 5], coherence = np.nan, rng.random(X.shape, f32)
    ranks.mark_trouble(0, len(X), wrapped, coherence, f32(0.3), marks, troubled)
    loops = np.diff(wrap(np.diff(wrapped, axis=0)), axis=1) - np.diff(wrap(np.diff(wrapped, axis=1)), axis=0)
    np.testing.assert_array_equal(marks, np.pad(abs(loops) > np.pi, (0, 1)))
    np.testing.assert_array_equal(troubled, marks | (coherence < 0.3))


def test_troubled_pixels_come_last_and_unknown_ones_never(rng):
    (known, troubled), rank = rng.random((2, *X.shape)) < 0.7, np.empty(X.shape, np.uint8)
    coherence, depth = known * rng.random(X.shape, f32), rng.integers(0, 5, X.shape, np.uint8)
    ranks.rank_pixels(coherence, troubled, depth, rank)
    np.testing.assert_array_equal(rank, known * np.uint8(np.where(troubled, 1 + 126 * coherence, 128 + depth)))


def test_pixels_share_a_label_if_they_share_a_region_and_a_piece(rng):
    regions, pieces = rng.integers(0, 3, (2, *X.shape), np.int32)
    pairs, known = 3 * regions + pieces, regions > 0
    divide_by(regions, pieces)
    np.testing.assert_array_equal(np.equal.outer(*[pieces[known]] * 2), np.equal.outer(*[pairs[known]] * 2))
    assert not pieces[~known].any() and (np.diff(np.bincount(pieces[known])[1:]) <= 0).all()


def test_a_climb_snaps_each_rung_to_the_last(rng):
    phases, own = tuple(f32(rng.uniform(-np.pi, np.pi, (2, *X.shape)))), np.full(X.shape, f32(3))
    orders.climb(0, len(own), phases, f32([[1, -1], [1, 0]]), f32([1, 7]), (f32(0), f32(1e9)), own)
    beat = 3 + wrap(phases[0] - phases[1] - 3)
    np.testing.assert_allclose(own, 7 * beat + wrap(phases[0] - 7 * beat), atol=1e-4)


def test_local_medians_skip_what_is_missing(rng):
    values, points = np.where(rng.random(X.shape) < 0.3, f32(np.nan), SLOPE), np.indices(X.shape).reshape(2, -1)
    found, around = np.empty(X.size, f32), windows(values, 5).reshape(-1, 25)
    orders.local_medians(0, X.size, values, points, f32(1e9), found)
    expected = np.nanquantile(around, 0.5, axis=1, method="higher")
    np.testing.assert_array_equal(found, np.where(np.isfinite(around).sum(axis=1) > 8, expected, np.nan))


@pytest.fixture
def evidence(rng):
    """Of 1 and 6 fringes, with the least chi-square of each pixel's true order."""
    ratios, sigma = f32([1 / 6, 1]), np.full(X.shape, f32(0.12))
    errors = rng.normal(0, 0.12, (2, *X.shape))
    wrapped, slopes = tuple(f32(wrap(np.multiply.outer(ratios, SLOPE) + errors))), np.zeros((2, 6, 8), f32)
    weights = orders.Weights(decisive=f32(12), clear=f32(6), vote=f32(0.8), plausible=f32(24))
    chi = (np.sum(errors**2, axis=0) - np.tensordot(ratios, errors, 1) ** 2 / (ratios @ ratios)) / 0.12**2
    return orders.Evidence(wrapped, (sigma, sigma), ratios, f32(0), f32(0.8), slopes, weights), chi


def test_a_pixel_is_sure_where_no_other_order_could_fit_nearly_as_well(evidence):
    (evidence, chi), sure = evidence, np.empty(X.shape, f32)
    orders.keep_sure(0, len(sure), evidence, SLOPE, wrap(SLOPE), sure)
    leads = (0.8 / 0.12 - np.sqrt(chi)) ** 2 - chi > 24
    assert 0.5 < leads.mean() < 0.95
    np.testing.assert_allclose(sure[:, 1:-1], np.where(leads, SLOPE, np.nan)[:, 1:-1], atol=1e-4)


def test_votes_outweigh_a_pixels_own_wrong_order(evidence):
    (evidence, chi), points, found = evidence, np.indices(X.shape).reshape(2, -1), np.empty(X.size, f32)
    bounds, own = f32([np.zeros(X.size), np.full(X.size, np.inf)]), SLOPE + f32(2 * np.pi)
    orders.vote(0, X.size, evidence, own, wrap(SLOPE), SLOPE, points, bounds, found)
    votes = 0.8 * (abs(windows(SLOPE, 5) - SLOPE[..., None, None]) < np.pi).sum(axis=(2, 3))
    leads = votes - chi / 2 + (0.8 / 0.12 - np.sqrt(chi)) ** 2 / 2 >= 6
    np.testing.assert_allclose(found.reshape(X.shape), np.where(leads, SLOPE, np.nan), atol=1e-4)


@pytest.mark.parametrize("diagonal", [False, True])
def test_points_are_labelled_as_their_map_is(diagonal, rng):
    pixels, (of_map, of_points) = rng.random((30, 70)) < 0.4, np.zeros((2, 30, 70), np.int32)
    assert label_points(np.flatnonzero(pixels), 3, of_points, 5, diagonal) == label_pieces(
        pixels, 3, of_map, 5, diagonal
    )
    np.testing.assert_array_equal(of_points, of_map)


def test_solid_squares_are_an_opening(rng):
    marks, square = rng.random((30, 41)) < 0.85, np.ones((3, 3), bool)
    opened = ndimage.binary_dilation(ndimage.binary_erosion(marks, square, border_value=1), square)
    np.testing.assert_array_equal(in_solid_squares(np.uint8(marks), np.flatnonzero(marks)), np.flatnonzero(opened))
