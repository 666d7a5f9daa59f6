"""Each kernel of the artefact stage equals a few lines of NumPy."""

import cv2
import numpy as np
import pytest
from numpy import float32 as f32
from scipy import ndimage

from clearfringe.artefacts import _blocks, _fields, _grid, _print_edges, _ripple, _witness
from clearfringe.artefacts.fields import Window, blur, local_means, vouched_fields
from clearfringe.numerics.trig import wrap

SHAPE, CELL, CELLS = (22, 27), 5, (5, 6)
RNG = np.random.default_rng(0)
Y, X = np.indices(SHAPE)
UNWRAPPED = 0.5 * X + 0.2 * Y + 0.1 * RNG.standard_normal(SHAPE)
UNWRAPPED[7, 9] = UNWRAPPED[17, :4] = UNWRAPPED[18, 20:] = UNWRAPPED[19] = np.nan
WRAPPED = f32(wrap(UNWRAPPED))
LEVEL, NOISE, PULLS = f32(RNG.uniform(0.8, 1.2, (3, *SHAPE)))
FIELDS = f32(RNG.uniform(0.1, 0.3, (4, *CELLS)))
SPANS = np.uint64([(0, 27)] * 17 + [(4, 27), (0, 20), (0, 0)] + [(0, 27)] * 2)
IN_SPANS = (SPANS[:, :1] <= X) & (SPANS[:, 1:] > X)
ON_PIXELS = np.array([cv2.resize(plane, None, fx=CELL, fy=CELL)[:22, :27] for plane in FIELDS])


def check_sums(kernel, arguments, planes):
    """The planes lack the last row and column, and a pixel counts only if it is known in all."""
    sums = np.empty((len(planes) + 1, *CELLS), f32)
    kernel(0, SHAPE[0], *arguments, CELL, sums)
    known = np.isfinite(planes).all(axis=0)
    padded = np.pad(np.where(known, [known, *planes], 0), ((0, 0), (0, 4), (0, 4)))
    np.testing.assert_allclose(sums, padded.reshape(-1, 5, CELL, 6, CELL).sum(axis=(2, 4)), atol=1e-3)


def forward(plane):
    return np.array([np.diff(plane, axis=0)[:, :-1], np.diff(plane, axis=1)[:-1]])


def between(plane):
    """The mean and the slopes of each two by two pixels."""
    a, b, c, d = plane[:-1, :-1], plane[:-1, 1:], plane[1:, :-1], plane[1:, 1:]
    return (a + b + c + d) / 4, np.array([c + d - a - b, b + d - a - c]) / 2


def test_spans():
    spans = np.empty_like(SPANS)
    _grid.find_spans(0, SHAPE[0], WRAPPED, spans)
    np.testing.assert_array_equal(spans, SPANS)


def test_slopes():
    slope = forward(UNWRAPPED)
    check_sums(_grid.slopes, [WRAPPED, SPANS], [*slope, np.sum(slope**2, axis=0)])


@pytest.mark.parametrize("stride", [1, 2])
def test_ripples(stride):
    (angle, turn), (level, rise), normal = between(UNWRAPPED), between(LEVEL / NOISE), ON_PIXELS[:3, :-1, :-1]
    p, c = np.sum(normal[:2] * turn, axis=0) - normal[2], np.sum(normal[:2] * rise, axis=0) / level
    parts = [side * part(np.exp(-3j * angle)) for side in (p, c) for part in (np.real, np.imag)]
    maps = tuple(np.kron(plane, np.eye(stride, dtype=f32)) for plane in (WRAPPED, LEVEL, NOISE))
    check_sums(_ripple.ripples, [maps, stride, SPANS, FIELDS[:3], f32([3])], [p**2 + c**2, p, c, *parts])


def test_subtract_ripples():
    smoother = WRAPPED.copy(), LEVEL.copy()
    _ripple.subtract_ripples(0, SHAPE[0], smoother, SPANS, FIELDS, f32([2]), CELL, smoother)
    turn, fade = ((ON_PIXELS[::2] + 1j * ON_PIXELS[1::2]) * np.exp(2j * UNWRAPPED)).real
    np.testing.assert_allclose(smoother, [wrap(UNWRAPPED - turn), LEVEL * (1 - np.nan_to_num(fade))], atol=1e-4)


def test_take_variance():
    left = PULLS.copy()
    _ripple.take_variance(0, SHAPE[0], WRAPPED, left)
    np.testing.assert_allclose(left**2, np.maximum(WRAPPED**2 - PULLS, 0), atol=1e-5)


def test_pull():
    pulls, gradient = np.empty(SHAPE, f32), np.array(np.gradient(LEVEL))
    one_sided = LEVEL * np.mean([np.gradient(np.log(LEVEL), edge_order=order) for order in (1, 2)], axis=0)
    gradient[0, [0, -1]], gradient[1][:, [0, -1]] = one_sided[0, [0, -1]], one_sided[1][:, [0, -1]]
    _print_edges.pull(0, SHAPE[0], LEVEL, SPANS, FIELDS[:2], CELL, pulls)
    fine = [ndimage.correlate1d(LEVEL, np.array([1, -8, 0, 8, -1]) / 12, axis) for axis in (0, 1)]
    gradient[0, 2:-2], gradient[1, :, 2:-2] = fine[0][2:-2], fine[1][:, 2:-2]
    np.testing.assert_allclose(pulls, IN_SPANS * np.sum(ON_PIXELS[:2] * gradient, axis=0) / LEVEL, atol=1e-5)


def test_a_black_pixel_has_no_pull():
    pulls, level = np.empty(SHAPE, f32), LEVEL.copy()
    level[9, 9] = 1e-25
    _print_edges.pull(0, SHAPE[0], level, SPANS, FIELDS[:2], CELL, pulls)
    assert pulls[9, 9] == 0


def test_pull_products():
    t, p = forward(PULLS), forward(UNWRAPPED) - ON_PIXELS[:2, :-1, :-1]
    products = [np.sum(a * b, axis=0) for a, b in ((t, t), (t, p), (p, p))]
    arguments = [WRAPPED, PULLS, NOISE, SPANS, FIELDS[:2]]
    check_sums(_print_edges.pull_products, arguments, [*products, NOISE[:-1, :-1] ** 2])


def test_subtract_pull():
    sizes, flatter = PULLS.copy(), np.empty(SHAPE, f32)
    _print_edges.subtract_pull(0, SHAPE[0], WRAPPED, sizes, SPANS, FIELDS[:2], CELL, f32(0.5), flatter)
    shift = np.minimum(ON_PIXELS[0] * PULLS, ON_PIXELS[1])
    np.testing.assert_allclose(flatter, wrap(UNWRAPPED - shift), atol=1e-5)
    np.testing.assert_allclose(sizes[IN_SPANS], shift[IN_SPANS] / 2, atol=1e-5)


def test_clear_shifts():
    sizes, flags = -PULLS, np.uint16(~IN_SPANS)
    assert _print_edges.clear_shifts(0, SHAPE[0], sizes, NOISE, flags, f32(1), f32(2), f32(2.2))
    np.testing.assert_allclose(sizes, IN_SPANS * (PULLS > NOISE) * np.minimum(2 * PULLS, 2.2), rtol=1e-6)
    assert not _print_edges.clear_shifts(0, SHAPE[0], sizes, NOISE, flags, f32(3), f32(2), f32(2.2))


def test_pooling_and_blurring_planes():
    planes = np.array([LEVEL, LEVEL * NOISE, LEVEL * PULLS])
    blocks = np.pad(planes, ((0, 0), (0, 2), (0, 3))).reshape(3, 6, 4, 5, 6).mean(axis=(2, 4))
    np.testing.assert_allclose(_fields.pooled(LEVEL, np.array([NOISE, PULLS]), 4, 6), blocks, rtol=1e-5)
    expected = ndimage.gaussian_filter(planes, (0, 1, 2.7), mode="constant", truncate=3)
    np.testing.assert_allclose(blur(planes, 1, 2.7), expected, rtol=1e-4)


def test_a_local_mean_has_the_variance_of_whites_sandwich():
    def smooth(planes, width):
        return ndimage.gaussian_filter(planes, width, mode="constant", truncate=3, axes=(-2, -1))

    fields, total = f32(RNG.standard_normal((3, 2, *SHAPE))), smooth(LEVEL, 2) + 0.005
    mean, area = smooth(LEVEL * fields, 2) / total, 16 * np.pi * total
    freedom = 1 - 3 * smooth(LEVEL**2, 2**0.5) / (area * total)
    scatter = smooth(np.sum((LEVEL * (fields - mean)) ** 2, axis=1), 2**0.5) / (area * freedom)
    expected = (
        mean,
        smooth(np.sum(mean**2, axis=1) * total, 3) / smooth(total, 3),
        smooth(scatter, 3) / smooth(total, 3),
    )
    for found, values in zip(local_means(fields, LEVEL, Window((1, 1), 2, (2, 2))), expected, strict=True):
        np.testing.assert_allclose(found, values, atol=1e-5)


def test_the_phase_keeps_no_more_than_the_contrast_vouches_for():
    seen, window = f32(RNG.normal([[[[2]]], [[[0.1]]]], 1, (2, 2, *SHAPE))), Window((1, 1), 2.5)
    mean, power, chance = local_means(seen, LEVEL, window)
    kept = np.maximum(power - 2.5 * chance, 0)
    kept[0] = np.minimum(kept[0], np.maximum(9 * (power[1] - chance[1]), 0.2**2))
    (g, h), artefact = kept / power, np.clip(power[0] - chance[1], 0, 1.7 * power[1])
    left = np.maximum(h - g, 0) ** 2 * artefact + g**2 * np.maximum(chance[0] - chance[1], 0)
    amplitudes, variance = vouched_fields(seen, LEVEL, window, 0.2)
    np.testing.assert_allclose(amplitudes, (kept / power)[:, None] * mean, atol=1e-5)
    np.testing.assert_allclose(variance[0], left, atol=1e-5)


@pytest.mark.parametrize("block", [(1, 8), (4, 4), (3, 5)])
def test_blocks_are_enlarged_bilinearly(block):
    enlarged = cv2.resize(LEVEL, None, fx=block[1], fy=block[0])[:-1, :-2]
    found = Window(block, 2).add_on_cells(LEVEL, np.ones(enlarged.shape, f32), np.full_like(enlarged, 2))
    np.testing.assert_allclose(found, 1 + 2 * enlarged, atol=1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_slopes_through_jpegs_blocks(axis):
    slopes = np.diff([UNWRAPPED, np.log(LEVEL / NOISE)], axis=1 + axis, append=np.nan)
    slopes[1] = 2 * np.tanh(slopes[1] / 2)
    blocks = np.pad(slopes, ((0, 0), (0, 2), (0, 5)), constant_values=np.nan).reshape(2, 3, 8, 4, 8)
    along = blocks.transpose(2 + 2 * axis, 0, 1, 3, 4 - 2 * axis)  # place, plane, row, column, line
    profiles = _blocks.profiles(WRAPPED, LEVEL, NOISE, axis)
    np.testing.assert_allclose(profiles[..., :2, :3], along.mean(axis=-1)[..., :2, :3], atol=1e-5)
    assert np.isnan(profiles[..., 2, :]).all() and np.isnan(profiles[..., 3]).all()
    runs = _blocks.sampled_fades(WRAPPED, LEVEL, NOISE, axis, 1)
    measured = along[:, 1, np.isfinite(along[:, 0]).all(axis=0)]
    np.testing.assert_allclose([len(runs), *runs.sum(axis=0)], [measured.shape[1], *measured.sum(axis=1)], atol=1e-4)


def test_subtract_jpegs_pattern():
    patterns, flatter = RNG.random((2, 8, 3, 4), f32), np.empty(SHAPE, f32)
    _blocks.subtract(0, SHAPE[0], WRAPPED, patterns, flatter)
    both = patterns[0, Y % 8, Y // 8, X // 8] + patterns[1, X % 8, Y // 8, X // 8]
    np.testing.assert_allclose(flatter, wrap(UNWRAPPED - both), atol=1e-5)


def test_halving_unwraps_angles():
    expected = UNWRAPPED[:, :26].reshape(11, 2, 13, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(_witness.halved(f32(UNWRAPPED), False), expected, atol=1e-5)
    np.testing.assert_allclose(wrap(_witness.halved(WRAPPED, True) - expected), 0 * expected, atol=1e-5)


def test_cell_means_and_their_bends():
    means = np.empty((4, 5, 6), f32)
    _witness.cell_means(0, SHAPE[0], WRAPPED, LEVEL, PULLS, NOISE, means)
    expected = np.array([UNWRAPPED, LEVEL, PULLS, NOISE**2])[:, :20, :24].reshape(4, 5, 4, 6, 4).mean(axis=(2, 4))
    np.testing.assert_allclose(wrap(means - expected), 0 * expected, atol=1e-4)
    down, across = np.diff(expected[0], 2, axis=0)[:, 1:-1], np.diff(expected[0], 2, axis=1)[1:-1]
    assert _witness.bend_power(means[0])[1:-1, 1:-1] == pytest.approx((down**2 + across**2) / 12, abs=1e-5, nan_ok=True)


def test_any_mark_of_two_rows_is_an_edge_unless_noise_explains_it_or_it_is_masked():
    quiet, flags = np.full(SHAPE, 0.01, f32), np.zeros(SHAPE, np.uint16)
    for y, x in np.ndindex(SHAPE[0] - 3, SHAPE[1] - 2):
        level = np.ones(SHAPE, f32)
        level[y : y + 2, x] = 0.8
        assert _print_edges.has_sharp_edge(0, SHAPE[0], level, quiet, flags, f32(0.1), f32(6))
        assert not _print_edges.has_sharp_edge(0, SHAPE[0], level, quiet, flags, f32(0.3), f32(6))
        assert not _print_edges.has_sharp_edge(0, SHAPE[0], level, 5 * quiet, flags, f32(0.1), f32(6))
        assert not _print_edges.has_sharp_edge(0, SHAPE[0], level, quiet, flags + 1, f32(0.1), f32(6))
