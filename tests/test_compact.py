"""The compact network's own kernels give what its file's graph gives."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from clearfringe.denoising import Kind, load_model
from clearfringe.denoising.compact.layers import Area, CellMixing, Convolution, add_enlarged
from clearfringe.denoising.flatten import flatten
from clearfringe.denoising.graph import GraphRunner
from clearfringe.denoising.planes import IMAG, LOG_ERROR
from clearfringe.numerics.trig import wrap


def random(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("shape", [(16, 16), (80, 176), (560, 48)])
def test_each_shipped_model_equals_its_graph(rng, kind, shape):
    model, planes = load_model(kind), random(rng, kind.inputs, *shape)
    expected = GraphRunner(model.content)(planes)
    np.testing.assert_allclose(model(planes), expected, atol=1e-4 * abs(expected).max())


def test_a_phasors_empty_areas_are_skipped_at_little_cost_to_the_rest(rng):
    y, x = np.indices((192, 256))
    kept, one = x + y < 160, np.ones(x.shape, np.float32)
    wrapped = np.where(kept, wrap(0.3 * x + 0.2 * random(rng, *x.shape)), np.nan).astype(np.float32)
    model, planes = load_model(Kind.PHASOR), flatten(wrapped, one, 0.2 * one, 0).planes
    found, whole = model(planes), GraphRunner(model.content)(planes)
    assert not found[IMAG, x + y > 240].any()
    assert np.std((found - whole)[IMAG, kept]) < 0.1 * np.exp(whole[LOG_ERROR, kept]).mean()


@pytest.mark.parametrize("shape", [(1, 1), (7, 33), (70, 65)])
def test_winograds_convolution_is_the_direct_one(rng, shape):
    source, weights, bias = random(rng, *shape, 16), random(rng, 5, 13, 3, 3), random(rng, 5)
    inside = np.indices(shape).sum(axis=0) % 60 < 50
    source[~inside] = np.nan
    patches = sliding_window_view(np.pad(np.nan_to_num(source[..., :13]), ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
    direct = np.einsum("yxcij,ocij->yxo", patches, weights) + bias
    target, convolution = np.full((*shape, 8), np.nan, np.float32), Convolution(weights, bias)
    convolution(source, Area(inside), target, rectify=True)
    convolution(source, Area(inside), target, add=True)
    np.testing.assert_allclose(target[inside, :5], (np.maximum(direct, 0) + direct)[inside], atol=1e-3)
    assert not target[inside, 5:].any()
    assert np.isnan(target[~inside]).all()


@pytest.mark.parametrize(("inputs", "order"), [(5, "K"), (8, "C")])
def test_cells_are_mixed_into_pixels(rng, inputs, order):
    planes, weights, bias = random(rng, inputs, 6, 22), random(rng, 16, inputs, 2, 2), random(rng, 16)
    source = planes.transpose(1, 2, 0).copy(order)
    expected = np.einsum("cyixj,ocij->yxo", planes.reshape(inputs, 3, 2, 11, 2), weights) + bias
    inside = rng.random((3, 11)) < 0.8
    np.testing.assert_allclose(CellMixing(weights, bias)(source, Area(inside))[inside], expected[inside], atol=1e-5)


def test_enlarging_keeps_a_ramp_straight_up_to_the_last_pixel():
    def ramp(rows, columns):
        return np.float32(np.add.outer(np.add.outer(rows, 3 * columns), np.arange(8)))

    fine = np.ones((6, 8, 8), np.float32)
    add_enlarged(ramp(np.arange(3), np.arange(4)), Area(np.ones((6, 8), bool)), fine)
    np.testing.assert_allclose(fine, 1 + ramp(*((np.arange(2 * n) / 2 - 0.25).clip(0, n - 1) for n in (3, 4))))
