"""The compact network's own kernels give what its file's graph gives."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from clearfringe.denoising import Kind, load_model
from clearfringe.denoising.compact.layers import CellMixing, Convolution, add_enlarged
from clearfringe.denoising.graph import GraphRunner


def random(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("shape", [(16, 16), (80, 176)])
def test_each_shipped_model_equals_its_graph(rng, kind, shape):
    model, planes = load_model(kind), random(rng, kind.inputs, *shape)
    expected = GraphRunner(model.content)(planes)
    np.testing.assert_allclose(model(planes), expected, atol=1e-4 * abs(expected).max())


@pytest.mark.parametrize("shape", [(1, 1), (7, 33), (70, 65)])
def test_winograds_convolution_is_the_direct_one(rng, shape):
    source, weights, bias = random(rng, *shape, 16), random(rng, 5, 13, 3, 3), random(rng, 5)
    patches = sliding_window_view(np.pad(source[..., :13], ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
    direct = np.einsum("yxcij,ocij->yxo", patches, weights) + bias
    target, convolution = np.full((*shape, 8), np.nan, np.float32), Convolution(weights, bias)
    convolution(source, target, rectify=True)
    convolution(source, target, add=True)
    np.testing.assert_allclose(target[..., :5], np.maximum(direct, 0) + direct, atol=1e-3)
    assert not target[..., 5:].any()


def test_cells_of_planes_are_mixed_into_pixels(rng):
    planes, weights, bias = random(rng, 5, 6, 22), random(rng, 16, 5, 2, 2), random(rng, 16)
    expected = np.einsum("cyixj,ocij->yxo", planes.reshape(5, 3, 2, 11, 2), weights) + bias
    np.testing.assert_allclose(CellMixing(weights, bias)(planes.transpose(1, 2, 0)), expected, atol=1e-5)


def test_enlarging_keeps_a_ramp_straight_up_to_the_last_pixel():
    def ramp(rows, columns):
        return np.float32(np.add.outer(np.add.outer(rows, 3 * columns), np.arange(8)))

    fine = np.ones((6, 8, 8), np.float32)
    add_enlarged(ramp(np.arange(3), np.arange(4)), fine)
    np.testing.assert_allclose(fine, 1 + ramp(*((np.arange(2 * n) / 2 - 0.25).clip(0, n - 1) for n in (3, 4))))
