import tracemalloc

import numpy as np
import pytest
from optics import BUMP, X, bump_height, error, largest_gap, least_squares, mirror, record, rms

import clearfringe as cf
from clearfringe.demodulation.streaming.subspace import Subspace
from clearfringe.simulation import Scene

STEPS = np.cumsum(np.random.default_rng(0).uniform(0.3, 1.6, 20))


def fed(frames, mask=None):
    pca = cf.IncrementalPCA(mask)
    for frame in frames:
        pca.add(frame)
    return pca


def test_the_update_is_the_batch_decomposition_about_the_temporal_mean():
    frames = np.float32(mirror(3).light(STEPS) * (1 + 0.1 * np.sin(3 * STEPS))[:, None, None])  # of rank 3
    space = Subspace(np.zeros(X.shape, np.uint8))
    for frame in frames:
        space.add(frame)
    power = np.linalg.svd((frames - frames.mean(0)).reshape(20, -1), compute_uv=False)[:3] ** 2
    np.testing.assert_allclose(space.power, power, rtol=1e-3)
    np.testing.assert_allclose(space.planes[0] + np.tensordot(space.places, space.planes[1:], 1), frames, atol=1e-4)


@pytest.mark.parametrize("decompose", [fed, cf.batch_pca])
def test_components_eigenvalues_gamma_and_phase_are_those_of_a_plain_svd(decompose):
    frames, keep = np.float32(record(mirror(1).light(STEPS[:8]) * (1 + 0.1 * STEPS[:8, None, None] / 8))), X >= 40
    frames[4, 90, 90] = np.nan
    pca, used = decompose(frames, keep), keep & np.isfinite(frames).all(axis=0)
    _, singular, images = np.linalg.svd(frames[:, used] - frames[:, used].mean(axis=0), full_matrices=False)
    first, second, third = singular[:3] ** 2
    np.testing.assert_allclose(pca.eigenvalues, [first, second, third], rtol=0.02)
    np.testing.assert_allclose(abs(pca.components[:, used] @ images[:3].T), np.eye(3), atol=0.02)
    assert pca.gamma == pytest.approx(np.hypot((first / second - 1) / 10, third / (first + second - 2 * third)), 0.01)
    assert np.array_equal(np.isfinite(pca.uncorrected_phase), used)
    assert largest_gap(pca.uncorrected_phase, cf.demodulate(frames, method="pca", mask=keep).wrapped) < 0.005
    for too_few in (frames[:1], frames[:2], frames[[0, 0, 0]]):
        with pytest.raises(cf.CaptureError, match="3 frames"):
            _ = decompose(too_few).components


def test_gamma_falls_as_the_steps_spread_and_rises_with_the_noise():
    even, bunched = (mirror(8).light(np.arange(8) * gap) for gap in (np.pi / 4, 0.4))
    quiet = fed(record(even)).gamma
    assert quiet < 0.05 and fed(record(bunched)).gamma > 3 * quiet and fed(record(even, 40)).gamma > 2 * quiet


def test_speckle_counts_as_noise_as_it_does_in_demodulate(rng):
    plain, grain = mirror(5), rng.gamma(2, 0.2, X.shape)
    scene = Scene(plain.phase + rng.normal(0, 0.3, X.shape), plain.background * grain, plain.modulation * grain)
    frames = record(scene.light(STEPS[:8]))
    streamed, whole = fed(frames).result(), cf.demodulate(frames)
    assert streamed.diagnosis.speckled and streamed.rms_sigma == pytest.approx(whole.rms_sigma, rel=0.2)


@pytest.mark.parametrize(("fringes", "count"), [(5, 3), (5, 4), (5, 5), (1, 8), (1, 20)])
def test_it_has_no_ripple_and_knows_its_own_error(fringes, count):
    scene, steps = mirror(fringes), STEPS[:count] * (1.8 if count < 5 else 1)
    frames = record(scene.light(steps), 4)
    pca = fed(frames)
    true = rms(error(pca.result().wrapped, scene))
    assert true < 1.03 * rms(error(least_squares(frames, steps), scene))
    assert pca.error == pytest.approx(true, rel=0.1)
    np.testing.assert_allclose(pca.result().steps, steps - steps[0], atol=0.05)


@pytest.mark.parametrize("steps", [[], [0, 1], [0] * 10, [0] * 5 + [1.2] * 5, np.linspace(0, 0.5, 12).tolist()])
def test_fewer_than_three_positions_or_a_short_arc_determine_nothing(steps):
    pca = fed(record(mirror(5).light(np.array(steps, float))) if steps else [])
    assert pca.error == np.inf
    with pytest.raises(cf.CaptureError):
        pca.result()


def test_blank_and_repeated_frames_change_nothing_and_keep_their_places():
    frames, black = record(mirror(5).light(STEPS[:8]), 4), record(np.zeros((2, *X.shape)))
    spoilt = fed([black[0], *frames[:3], frames[2], black[1], *frames[3:], frames[0]])
    assert largest_gap(spoilt.result().wrapped, fed(frames).result().wrapped) == 0
    assert np.flatnonzero(np.isnan(spoilt.result().steps)).tolist() == [0, 4, 5, 11]


def test_masked_and_missing_pixels_have_no_say_and_the_result_goes_on_like_any_other(rng):
    scene = mirror(5)
    frames = np.where(X < 40, rng.uniform(0, 255, (8, *X.shape)), record(scene.light(STEPS[:8]), 6))
    frames[4, 90, 90] = np.nan
    result = cf.finish(fed(frames, X >= 40).result())
    assert (result.flags[:, :40] == cf.Flag.MASKED).all() and result.flags[90, 90] == cf.Flag.MISSING
    assert np.nanstd(result.phase - scene.phase) < 0.2 * rms(error(result.raw.wrapped, scene))
    with pytest.raises(cf.CaptureError, match="one size"):
        fed([frames[0], frames[1, 1:]])


def test_memory_does_not_grow_with_the_frames():
    frames, peaks = record(mirror(5).light(0.9 * np.arange(200))), []
    fed(frames[:2])
    for count in (20, 200):
        tracemalloc.start()
        fed(frames[:count])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0] < 25 * X.size


@pytest.mark.parametrize("height", [1, 2])
def test_gamma_under_less_than_a_fringe_is_not_called_precise(height):
    phase = height * np.exp(-(((X - 100) / 45) ** 2))
    frames = record((0.5 + 0.4 * np.cos(phase + STEPS[:, None, None])) ** 2.2, noise=1)
    assert min(fed(frames[:count]).error for count in range(5, 12)) > 0.05


@pytest.mark.parametrize("gamma", [1, 1.5, 2.2])
def test_sigma_covers_what_gamma_does_to_the_height_of_a_nulled_bump(gamma):
    frames = record((0.5 + 0.4 * np.cos(BUMP + STEPS[:14, None, None])) ** gamma, noise=1)
    height, sigma = bump_height(fed(frames).result())
    assert abs(height - 0.6) < 2 * sigma + 0.005 and (gamma != 1 or sigma < 0.01) and fed(frames[:6]).error > 0.1
