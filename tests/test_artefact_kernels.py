"""Each kernel of the artefact stage equals a few lines of NumPy."""

import cv2
import numpy as np
import pytest
from numpy import float32 as f32
from scipy import ndimage

from clearfringe.artefacts import _grid, _print_edges, _ripple, _witness
from clearfringe.artefacts.grid import Grid
from clearfringe.numerics.trig import wrap

SHAPE, CELL, CELLS = (22, 27), 5, (5, 6)
RNG = np.random.default_rng(0)
Y, X = np.indices(SHAPE)
UNWRAPPED = 0.5 * X + 0.2 * Y + 0.1 * RNG.standard_normal(SHAPE)
UNWRAPPED[7, 9] = np.nan
WRAPPED = f32(wrap(UNWRAPPED))
LEVEL, NOISE, PULLS = f32(RNG.uniform(0.8, 1.2, (3, *SHAPE)))
FIELDS = f32(RNG.uniform(0.1, 0.3, (4, *CELLS)))
WIDENED = Grid(SHAPE, CELL, FIELDS[:2], 12).widened(FIELDS)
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


def test_slopes():
    slope = forward(UNWRAPPED)
    check_sums(_grid.slopes, [WRAPPED], [*slope, np.sum(slope**2, axis=0)])


def test_ripples():
    (angle, turn), (level, rise), normal = between(UNWRAPPED), between(LEVEL), ON_PIXELS[:3, :-1, :-1]
    p, c = np.sum(normal[:2] * turn, axis=0) - normal[2], np.sum(normal[:2] * rise, axis=0) / level
    parts = [side * part(np.exp(-3j * angle)) for side in (p, c) for part in (np.real, np.imag)]
    check_sums(_ripple.ripples, [WRAPPED, LEVEL, WIDENED[:3].copy(), f32([3])], [p**2 + c**2, p, c, *parts])


def test_subtract_ripples():
    smoother = np.empty((2, *SHAPE), f32)
    _ripple.subtract_ripples(0, SHAPE[0], WRAPPED, LEVEL, WIDENED[None], f32([2]), CELL, smoother)
    turn, fade = ((ON_PIXELS[::2] + 1j * ON_PIXELS[1::2]) * np.exp(2j * UNWRAPPED)).real
    np.testing.assert_allclose(smoother, [wrap(UNWRAPPED - turn), LEVEL * (1 - np.nan_to_num(fade))], atol=1e-4)


def test_pull():
    pulls, gradient = np.empty(SHAPE, f32), np.array(np.gradient(LEVEL))
    one_sided = LEVEL * np.mean([np.gradient(np.log(LEVEL), edge_order=order) for order in (1, 2)], axis=0)
    gradient[0, [0, -1]], gradient[1][:, [0, -1]] = one_sided[0, [0, -1]], one_sided[1][:, [0, -1]]
    _print_edges.pull(0, SHAPE[0], LEVEL, WIDENED[:2].copy(), CELL, pulls)
    fine = [ndimage.correlate1d(LEVEL, np.array([1, -8, 0, 8, -1]) / 12, axis) for axis in (0, 1)]
    gradient[0, 2:-2], gradient[1, :, 2:-2] = fine[0][2:-2], fine[1][:, 2:-2]
    np.testing.assert_allclose(pulls, np.sum(ON_PIXELS[:2] * gradient, axis=0) / LEVEL, atol=1e-5)


def test_pull_products():
    t, p = forward(PULLS), forward(UNWRAPPED) - ON_PIXELS[:2, :-1, :-1]
    products = [np.sum(a * b, axis=0) for a, b in ((t, t), (t, p), (p, p))]
    arguments = [WRAPPED, PULLS, NOISE, WIDENED[:2].copy()]
    check_sums(_print_edges.pull_products, arguments, [*products, NOISE[:-1, :-1] ** 2])


def test_subtract_pull():
    sizes, flatter = PULLS.copy(), np.empty(SHAPE, f32)
    _print_edges.subtract_pull(0, SHAPE[0], WRAPPED, sizes, WIDENED[:2].copy(), CELL, flatter)
    shift = np.minimum(ON_PIXELS[0] * PULLS, ON_PIXELS[1])
    np.testing.assert_allclose([flatter, sizes], [wrap(UNWRAPPED - shift), shift], atol=1e-5)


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
        assert _print_edges.has_sharp_edge(level, quiet, flags, f32(0.1), f32(6))
        assert not _print_edges.has_sharp_edge(level, quiet, flags, f32(0.3), f32(6))
        assert not _print_edges.has_sharp_edge(level, 5 * quiet, flags, f32(0.1), f32(6))
        assert not _print_edges.has_sharp_edge(level, quiet, flags + 1, f32(0.1), f32(6))
