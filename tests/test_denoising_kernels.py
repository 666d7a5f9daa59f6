"""Each compiled loop of denoising equals a few lines of NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from clearfringe.denoising import _guard, _periodic, _pilot, errors
from clearfringe.denoising.evidence import Errors, Evidence
from clearfringe.denoising.flatten import compare, flatten, unflatten
from clearfringe.denoising.planes import IMAG, NOISE, NOISE_CAP, PILOT, PILOT_SCALE, REAL
from clearfringe.denoising.tiles import Tile, run_whole
from clearfringe.numerics.trig import wrap

SHAPE = (24, 36)


@pytest.fixture
def raw(rng):
    wrapped = np.float32(wrap(0.4 * np.arange(SHAPE[1]) + rng.normal(0, 0.2, SHAPE)))
    wrapped[3, 4], wrapped[9, 9] = np.nan, wrapped[9, 9] + 3
    return wrapped, np.float32(rng.uniform(40, 60, SHAPE)), np.float32(rng.uniform(2, 4, SHAPE))


def phasor(flat, planes):
    return planes[REAL] + PILOT_SCALE * flat.planes[PILOT] + 1j * planes[IMAG]


def test_flattened_planes_hold_the_phasor_and_its_noise(raw):
    (wrapped, modulation, noise), known = raw, np.isfinite(raw[0])
    flat = flatten(*raw, 0)
    found = flat.unit * phasor(flat, flat.planes) * np.exp(1j * flat.phase)
    assert_allclose(found[known], (modulation * np.exp(1j * wrapped))[known], atol=2e-3)
    assert_allclose(flat.planes[NOISE], np.where(known, noise / flat.unit, NOISE_CAP), rtol=1e-5)
    assert not flat.planes[:2, ~known].any()


def test_the_comparison_is_the_turn_from_the_estimate_in_sigma(raw, rng):
    flat, clean, known = flatten(*raw, 0), np.float32(rng.normal(0, 0.3, (3, *SHAPE))), np.isfinite(raw[0])
    found, noise, estimate = compare(flat, clean, 0.9), flat.planes[NOISE], phasor(flat, clean)
    turned = phasor(flat, flat.planes) * np.exp(-1j * np.angle(estimate)) / noise
    across = np.where(turned.real < -3, np.sign(turned.imag) * abs(turned), turned.imag)
    assert_allclose(found.removed, known * across, atol=1e-3)
    assert_allclose(found.strength, known * abs(estimate) / noise, rtol=1e-4)
    assert_allclose(found.unsure, (0.9 * np.exp(clean[2]) / noise) ** 2, rtol=1e-4)
    assert_allclose(found.explained, known * np.maximum(1 - found.unsure, 0), atol=1e-6)


def test_unflattening_mixes_raises_and_turns_back(raw, rng):
    flat, clean = flatten(*raw, 0), np.float32(rng.normal(0, 0.3, (3, *SHAPE)))
    share, periodic, height = np.float32(rng.random((3, *SHAPE)))
    mixed = share * phasor(flat, flat.planes) + (1 - share) * phasor(flat, clean) + 1j * periodic
    wrapped, modulation = unflatten(flat, clean, share, periodic, height)
    expected = flat.unit * mixed * np.exp(1j * (flat.phase + (1 - share) * height))
    assert_allclose(modulation * np.exp(1j * wrapped), expected, atol=2e-3)


def test_cells_are_enlarged_by_a_quadratic_spline(rng):
    cells, full = np.float32(rng.random((8, 11))), np.empty(SHAPE, np.float32)
    _pilot.enlarge(0, len(full), cells, full)
    places = (np.indices(SHAPE) + 0.5) / 4 + 0.5
    assert_allclose(full, ndimage.map_coordinates(cells, places, order=2, prefilter=False, mode="nearest"), atol=1e-5)


def test_wieners_share_fades_in_past_the_bar(rng):
    power, allowed, share = np.float32(rng.uniform([[[0]], [[0.5]], [[0]]], [[[4]], [[1]], [[0.3]]], (3, *SHAPE)))
    excess = np.maximum(power / allowed - 1, 0)
    expected = np.maximum(share, excess / (1 + excess) * np.minimum(3 * (excess / 0.7 - 1), 1))
    _guard.raise_share(power, allowed, np.float32(0.7), share)
    assert_allclose(share, expected, atol=0.02)


def test_a_lone_peak_is_kept_and_a_ridge_is_not():
    spectra = np.zeros((2, 64, 33), np.complex64)
    spectra[0, :, 0] = spectra[0, 0] = 10  # straight edges
    spectra[1, 9, 12] = 10j
    blocks, peaks = _periodic.keep_peaks(spectra, np.ones((64, 33), np.float32), np.ones(2, np.float32), 4.0)
    assert blocks.tolist() == [1]
    assert_allclose(peaks[0], spectra[1] * (1 - 1.5 / 10**2), atol=1e-5)


def test_the_strongest_line_is_found_through_each_pixel(rng):
    values, variances = np.float32(rng.standard_normal(SHAPE)), np.float32(rng.uniform(1, 2, 6))
    offsets, (rows, columns) = rng.integers(-3, 4, (6, 7, 2)), rng.integers(0, 24, (2, 50))
    line, power = np.zeros(50, np.int64), np.zeros(50, np.float32)
    _guard.strongest_lines(0, 50, values, rows, columns, offsets, 3, variances, line, power)
    along = np.pad(values, 3)[np.add.outer(rows + 3, offsets[..., 0]), np.add.outer(columns + 3, offsets[..., 1])]
    expected = along.sum(axis=2) ** 2 / variances
    assert_allclose(power, expected.max(axis=1), rtol=1e-4)
    assert_allclose(line, expected.argmax(axis=1))


def test_the_variance_left_is_dealt_out_in_the_tiles_place(rng, raw):
    at = Evidence(raw[0], *rng.uniform(0.1, 1, (8, *SHAPE)).astype(np.float32))
    at = at._replace(unsure=4 * at.unsure, removed=3 * at.removed)
    tile, whole = Tile(np.s_[5:29, 2:38], np.s_[1:20, 3:36]), Errors(*np.zeros((4, 30, 40), np.float32))
    errors.write_left_over(at, 2.0, tile, whole)
    own = np.minimum(at.unsure, 1 + np.maximum(at.removed**2 - 4, 0))
    variance = at.share + (1 - at.share) * np.maximum(own, at.in_dents)
    slow, fine = (np.maximum(1 - variance, 0) / (1 + np.pi * px**2) for px in (errors.SLOW_PX, errors.SMOOTHING_PX))
    terms = np.array([slow, np.minimum(variance - slow, fine), np.maximum(variance - slow - fine, 0)])
    expected = np.sqrt([*terms * (at.level * at.unit / at.modulation) ** 2, (1 - at.share) * at.lost])
    for found, size in zip(whole, expected * np.isfinite(at.raw), strict=True):
        assert_allclose(tile.place_in(found), size[tile.kept], rtol=1e-3, atol=1e-5)
        assert np.count_nonzero(found) == np.count_nonzero(tile.place_in(found))


@pytest.mark.parametrize("shape", [(3, 16), (8, 13), (21, 2)])
def test_a_network_gets_planes_that_are_mirrored_out_to_its_stride(rng, shape):
    planes = rng.random((2, *shape), np.float32)
    padded = np.pad(planes, [(0, 0), (0, -shape[0] % 8), (0, -shape[1] % 8)], "symmetric")
    assert_allclose(run_whole(np.flip, planes, 8), np.flip(padded)[:, : shape[0], : shape[1]])
