"""Noise goes, detail stays, and sigma tells the truth."""

import numpy as np
import pytest
from optics import SHAPE, X, Y, equal, error, largest_gap, mirror, part, record, rms
from skimage import data

import clearfringe as cf
from clearfringe.denoising import Kind, load_model
from clearfringe.denoising.flatten import flatten
from clearfringe.denoising.graph import GraphRunner
from clearfringe.denoising.spectra import spectral_peaks
from clearfringe.denoising.tiles import occupied_boxes, run_tiled
from clearfringe.numerics.cells import blur
from clearfringe.numerics.trig import wrap
from clearfringe.simulation import Camera, papers, random_camera, showpiece

GRAIN = np.random.default_rng(3).standard_normal(SHAPE)
BLOCK = 1.1 * ((abs(X - 90) < 40) & (abs(Y - 70 - 0.2 * X) < 30))


def error_ratio(scene, noise):
    result = cf.measure(record(scene.light(equal(4)), noise))
    return rms(error(result.wrapped, scene)) / rms(error(result.raw.wrapped, scene))


@pytest.mark.parametrize(
    ("scene", "limit"),
    [
        (part(), 0.1),
        (part(period=4.3), 0.1),
        (mirror(12), 0.13),
        (part(BLOCK), 0.2),
        (part(0.08 * np.sin(0.8 * Y)), 0.13),
    ],
    ids=["smooth", "dense", "closed", "cliffs", "tool marks below the noise"],
)
def test_most_of_the_noise_goes(scene, limit):
    assert error_ratio(scene, 20) < limit


@pytest.mark.parametrize("noise", [1, 4, 15])
@pytest.mark.parametrize(
    "relief", [0.05 * GRAIN, 0.4 * GRAIN, 0.3 * ((X + Y) % 2), np.kron(3 * GRAIN[:40, :50], np.ones((4, 4)))]
)
def test_no_surface_comes_out_worse(relief, noise):
    assert error_ratio(part(relief), noise) < 1.03


def test_the_guard_holds_even_if_the_network_erases_everything(monkeypatch):
    monkeypatch.setattr(
        type(load_model(Kind.PHASOR)),
        "__call__",
        lambda _, planes: 0 * planes[:3] - np.float32([0, 0, 4])[:, None, None],
    )
    assert error_ratio(part(0.15 * GRAIN), 5) < 1.05


@pytest.mark.parametrize(
    "relief",
    [-0.5 * np.exp(-((X % 40 - 20) ** 2 + (Y % 40 - 20) ** 2) / 6), -0.3 * ((X + Y // 3) % 70 < 2)],
    ids=["pits", "scratches"],
)
def test_small_defects_keep_their_depth(relief):
    seen = wrap(cf.measure(record(part(relief).light(equal(4)), 9)).wrapped - part().phase)
    assert 0.8 < np.sum(seen * relief) / np.sum(relief**2) < 1.1


def test_print_does_not_become_height():
    ink = (X // 17 + Y // 23) % 3 == 0
    found = error(cf.measure(record(part(reflectance=1 - 0.7 * ink).light(equal(4)), 5)).wrapped, part())
    assert abs(found[ink].mean() - found[~ink].mean()) < 0.003 and rms(found) < 0.015


def test_sigma_covers_the_error_and_grows_at_edges(rng):
    scene = showpiece((300, 400))
    result = cf.measure(Camera(shot_gain=0.005, read_noise=0.01).record(scene.light(equal(4)), rng))
    assert 0.9 < np.mean(abs(error(result.wrapped, scene)) < 2 * result.sigma) < 0.99
    edges = abs(np.diff(scene.phase, axis=0, append=scene.phase[-1:])) > 0.4
    assert np.median(result.sigma[edges]) > 2 * np.median(result.sigma)


def test_misfit_in_one_place_stays_in_sigma():
    moved = np.hypot(X - 60, Y - 80) < 25
    light = part().light(equal(4))
    light[1] = np.where(moved, part(0.6).light(equal(4))[1], light[1])
    result = cf.measure(record(light))
    assert np.mean((abs(wrap(result.wrapped - part().phase)) < 2 * result.sigma)[moved]) > 0.8


def test_speckle_is_taken_for_noise(rng):
    field = rng.standard_normal((3, *SHAPE, 2)) @ [1, 1j]
    before, after = field[0], 0.9 * field[0] + 0.44 * field[1]
    scene = mirror(3)
    exposures = (
        abs(before + field[2]) ** 2 - abs(after * np.exp(1j * (scene.phase + equal(6)[:, None, None])) + field[2]) ** 2
    )
    result = cf.measure(abs(exposures), steps="equal")
    assert result.diagnosis.speckled and rms(error(result.wrapped, scene)) < 0.3 * rms(error(result.raw.wrapped, scene))


@pytest.mark.parametrize("kind", [Kind.IMAGE, Kind.PHASOR])
def test_a_tiled_run_equals_an_untiled_one(kind, rng):
    shape, model = (333, 421), load_model(kind)
    phase = np.float32(wrap(showpiece(shape).phase + rng.normal(0, 0.2, shape)))
    planes = flatten(phase, np.ones_like(phase), np.full_like(phase, 0.2), 0).planes[3 - kind.signals - 1 :][
        : kind.inputs
    ]
    whole, tiled = (run_tiled(model, planes, model.stride, tile)[: kind.signals] for tile in (512, 128))
    assert abs(whole - tiled).max() < 0.01 * planes[kind.signals].mean()


def test_shipped_weights_are_small_and_never_saw_banding(rng):
    assert all(len(load_model(kind).content) < 3e6 and not load_model(kind).knows_streaks for kind in Kind)
    assert not any(random_camera(rng).banding for _ in range(500))


@pytest.mark.parametrize("ensemble", [False, True])
def test_a_frame_loses_noise_on_its_own_scale(ensemble):
    clean = part(BLOCK).light([0.0])
    noisy = 1000 + 16.0 * record(clean, 20)[0]
    noisy[40, 40] = np.nan
    found = cf.denoise(noisy, ensemble=ensemble)
    assert found.dtype == np.float32 and np.argwhere(np.isnan(found)).tolist() == [[40, 40]]
    assert rms((found - 1000) / 16 - 255 * clean[0]) < 0.25 * 20


@pytest.mark.parametrize("camera", [Camera(read_noise=0.03, jpeg_quality=80), Camera(speckle=0.15, speckle_px=0.7)])
def test_a_frame_loses_noise_that_neighbours_share(camera, rng):
    clean = part(BLOCK).light([0.0])
    noisy = camera.record(clean, rng)[0]
    assert rms(cf.denoise(noisy) - 255 * clean[0]) < 0.5 * rms(noisy - 255 * clean[0])


def test_the_ensemble_turns_exactly_with_the_image():
    image = record(part(BLOCK).light([0.0]), 20)[0, :, :192]  # whole cells of the network's coarsest level
    np.testing.assert_allclose(
        cf.denoise(np.rot90(image), ensemble=True), np.rot90(cf.denoise(image, ensemble=True)), atol=0.05
    )


def test_a_photograph_is_not_wrecked(rng):
    photograph = data.camera()[100:356, 130:386].astype(float)
    assert rms(cf.denoise(photograph) - photograph) < 3
    assert rms(cf.denoise(photograph + rng.normal(0, 20, photograph.shape)) - photograph) < 10


def test_images_without_noise_or_without_values_come_back():
    for image in (np.full((20, 30), 7.0), np.full((9, 9), np.nan), 2.0 * X):
        np.testing.assert_allclose(cf.denoise(image), image, atol=0.01)
    assert largest_gap(cf.denoise_phase(wrap(part(BLOCK).phase)), part(BLOCK).phase) < 0.01
    assert largest_gap(cf.denoise_phase(np.ones((9, 9))), 1) < 1e-3


def test_a_wrapped_map_keeps_its_jumps(rng):
    scene = part(BLOCK)
    noisy = np.where(X < 10, np.nan, wrap(scene.phase + rng.normal(0, 0.5, SHAPE)))
    found = cf.denoise_phase(noisy)
    np.testing.assert_array_equal(np.isnan(found), X < 10)
    assert rms(wrap(found - scene.phase)[abs(wrap(scene.phase)) > 2.8]) < 0.1
    with pytest.raises(cf.CaptureError, match="radians"):
        cf.denoise_phase(40 * noisy)


def test_pure_noise_in_a_wrapped_map_does_not_become_fringes(rng):
    noisy = np.where(X < 100, rng.uniform(-np.pi, np.pi, SHAPE), wrap(part().phase + rng.normal(0, 0.8, SHAPE)))
    found = cf.denoise_phase(noisy)
    assert np.mean(abs(found - noisy)[X < 80] < 1e-5) > 0.95 and rms(wrap(found - part().phase)[X > 110]) < 0.1


def test_a_model_of_the_wrong_kind_or_no_model_is_named(tmp_path):
    (tmp_path / "image.onnx").write_bytes(load_model(Kind.IMAGE).content)
    (tmp_path / "junk.onnx").write_text("junk")
    for name, words in (
        ("image.onnx", "for single images"),
        ("junk.onnx", "not a clearfringe model"),
        ("none.onnx", "Cannot read"),
    ):
        with pytest.raises(cf.CaptureError, match=words):
            cf.measure(part().light(equal(4)), denoise=tmp_path / name)


def test_empty_background_is_skipped_and_changes_nothing(rng):
    phase = np.full((420, 500), np.nan, np.float32)
    phase[32:192, 64:264] = island = wrap(part(BLOCK).phase + rng.normal(0, 0.2, SHAPE))
    phase[400, 490] = 1
    boxes = list(occupied_boxes(~np.isnan(phase)))
    assert boxes == [np.s_[32:192, 64:288], np.s_[384:416, 480:500]]
    found = cf.denoise_phase(phase)
    np.testing.assert_array_equal(np.isnan(found), np.isnan(phase))
    assert rms(wrap(found[32:192, 64:264] - cf.denoise_phase(island))) < 0.01


def test_dense_fringes_under_speckle_are_found_in_local_spectra(rng):
    phase = 0.25 * (Y - 80) ** 2 / 40
    noisy = np.exp(1j * (phase + rng.normal(0, 1.2, SHAPE)))
    assert rms(wrap(np.angle(spectral_peaks(noisy, 0, X >= 0)) - phase)) < 0.3


def test_running_out_of_memory_in_the_network_is_a_memory_error(monkeypatch):
    def run(*_):
        raise RuntimeError("[ONNXRuntimeError] : 1 : FAIL : Failed to allocate memory for requested buffer of size 9")

    monkeypatch.setattr("onnxruntime.InferenceSession.run", run)
    with pytest.raises(MemoryError):
        GraphRunner(load_model(Kind.PHASOR).content)(np.zeros((5, 32, 32), np.float32))


def test_without_the_guard_the_network_is_bare(rng):
    clean = part().phase + 0.3 * GRAIN * (X > 100)
    noisy = wrap(clean + rng.normal(0, 0.05, SHAPE))
    guarded, bare = (cf.denoise_phase(noisy, guard=guard) for guard in (True, False))
    assert rms(wrap(bare - clean)[X < 80]) < 0.01 and largest_gap(guarded, bare) > 0.05
    ripple = np.cos(X + Y / 3)
    image = 100 + 2 * ripple + rng.normal(0, 10, SHAPE)
    guarded, bare = (np.mean((cf.denoise(image, guard=guard) - 100) * ripple) for guard in (True, False))
    assert guarded - bare > 0.25  # of the whole ripple, which would give 1


def test_the_papers_measures_read_their_noise_back(rng):
    grey, phase = np.full(SHAPE, 0.5), part().phase
    assert papers.psnr(grey, papers.gaussian_noise(grey, rng, 25.5)) == pytest.approx(20, abs=0.1)
    assert 9.9 < papers.psnr(grey, papers.poisson_noise(grey, rng)) < 20.1
    assert 19.5 < papers.psnr(grey, papers.sensor_noise(grey, rng)) < 33
    assert papers.phase_errors(phase, wrap(phase + 0.1)) == pytest.approx((0.1, 0.1, 0.1))


DIM_FRINGES = 300 + 100 * np.cos(X / 3 + Y / 9)
SPOT = np.exp(-((X - 60) ** 2 + (Y - 60) ** 2) / 20)


@pytest.mark.parametrize("glint", [np.minimum(2e5 * SPOT, 65_000), 60_000 * (SPOT > 0.1), 3_500 * (SPOT > 0.1)])
def test_a_glint_stays_and_the_rest_is_cleaned_as_well_as_without_it(glint, rng):
    noise = rng.normal(0, 5, SHAPE)
    without = rms(cf.denoise(DIM_FRINGES + noise) - DIM_FRINGES)
    assert rms(cf.denoise(DIM_FRINGES + glint + noise) - DIM_FRINGES - glint) < 1.6 * without < 2.5


def test_strong_fringes_do_not_pass_for_noise_under_a_quiet_camera(rng):
    light = 30_000 + 20_000 * np.cos(X / 3 + Y / 9)
    assert rms(cf.denoise(rng.normal(light, 5)) - light) < 1.05 * 5


@pytest.mark.parametrize("roughness", [0.03 * GRAIN, 0.4 * blur(np.float32(GRAIN), 1)])
def test_roughness_stays_under_a_quiet_camera_and_a_hot_pixel_goes(roughness, rng):
    light = 20_000 * part(roughness).light([0.0])[0]
    noisy = rng.normal(light, 5)
    assert rms(cf.denoise(noisy) - light) < 1.05 * 5
    noisy[80, 90] = 65_535
    assert cf.denoise(noisy)[80, 90] < 20_000


def test_shot_noise_under_a_narrow_beam_is_not_taken_for_roughness(rng):
    clean = part(reflectance=0.03 + np.exp(-((np.hypot(X - 90, Y - 80) / 30) ** 2))).light([0.0])
    noisy = Camera(0.005, 0.002).record(clean, rng)[0]
    assert rms(cf.denoise(noisy) - 255 * clean[0]) < 0.4 * rms(noisy - 255 * clean[0])


def test_sigma_holds_in_the_last_row_of_any_size():
    phase, steps = 0.3 * np.arange(3000) + np.zeros((38, 1)), equal(4)
    result = cf.measure(record(0.45 + 0.3 * np.cos(phase + steps[:, None, None]), 8), steps="equal")
    assert rms((np.angle(np.exp(1j * (result.wrapped - phase))) / result.sigma)[-1]) < 1.2
