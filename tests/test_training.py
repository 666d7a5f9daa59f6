"""Training is repeatable, resumable, and never makes things worse."""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner
from optics import SHAPE, X, Y, equal, part, record, rms
from scipy import ndimage

import clearfringe as cf
from clearfringe.cli import app
from clearfringe.denoising import Kind, load_model
from clearfringe.simulation import Camera

torch = pytest.importorskip("torch")

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator  # noqa: E402

from clearfringe.learn import adaptation, assessment, error_bars, material, recipes  # noqa: E402
from clearfringe.learn.batches import from_list  # noqa: E402
from clearfringe.learn.examples import example  # noqa: E402
from clearfringe.learn.looks import Look, recorrupted  # noqa: E402
from clearfringe.learn.trainer import Trainer  # noqa: E402
from clearfringe.learn.transplants import Transplants  # noqa: E402
from clearfringe.networks.architectures import build  # noqa: E402
from clearfringe.networks.files import from_onnx, to_onnx  # noqa: E402

CLEAN = 255 * part().light([0.0])[0]
IMAGES = [record(part(period=period).light([0.0]), 25, period)[0] for period in (21, 30, 45)]
TINY = recipes.Recipe({"name": "compact", "widths": [8, 8]}, "dual-domain", ((4, 32),), "muon", 0.02, steps=150)


def trainer(recipe=TINY, folder=None, images=IMAGES, **options):
    torch.manual_seed(recipe.seed)
    return Trainer(
        build(Kind.IMAGE, recipe.architecture),
        recipe,
        from_list(material.from_images(images).examples),
        folder,
        **options,
    )


def finished(run):
    list(run.run())
    return torch.nn.utils.parameters_to_vector(p.contiguous() for p in run.network.parameters())


def test_a_run_that_is_cut_short_resumes_to_the_same_weights(tmp_path):
    cut = trainer(folder=tmp_path).run()
    list(itertools.islice(cut, 120))
    cut.close()
    resumed = trainer(folder=tmp_path)
    assert resumed.step == 100
    assert torch.equal(finished(resumed), finished(trainer()))
    assert not torch.equal(*(finished(trainer(replace(TINY, steps=5, seed=seed))) for seed in (0, 1)))
    assert noise_left(resumed, record(CLEAN[None] / 255, 25)[0]) < 0.6
    assert [event.step for event in EventAccumulator(str(tmp_path)).Reload().Scalars("loss/dual-domain")][-50:] == list(
        range(100, 150)
    )
    with pytest.raises(cf.CaptureError, match="other settings"):
        trainer(replace(TINY, rate=1), tmp_path)


def test_noisy_images_alone_teach_a_network_to_denoise_in_a_gpus_precision_too():
    run = trainer(device="torch-cpu")
    finished(run)
    assert noise_left(run, record(CLEAN[None] / 255, 25)[0]) < 0.6


def noise_left(run, noisy):
    known = example(Look(np.float32(noisy)), CLEAN)
    return rms(error_bars.runner(run.network)(known[:4])[0] - known[4]) / rms(known[0] - known[4])


def test_single_looks_teach_the_removal_of_noise_that_neighbours_share(rng):
    images = [CLUMPY.record(part(period=period).light([0.0]), rng)[0] for period in (21, 30, 45)]
    fresh = CLUMPY.record(CLEAN[None] / 255, rng)[0]
    left = {}
    for objective in ("recorrupted-coloured", "dual-domain"):
        recipe = replace(TINY, objective=objective, architecture=TINY.architecture | {"inputs": 4})
        finished(run := trainer(recipe, images=images))
        left[objective] = noise_left(run, fresh)
    assert left["recorrupted-coloured"] < 0.85 and left["dual-domain"] > 0.9, left


def test_a_preset_writes_its_own_network_and_says_what_it_ran(tmp_path, monkeypatch, rng):
    small = replace(recipes.PRESETS["dual-domain"], architecture={"name": "unet", "widths": [4, 4]})
    monkeypatch.setitem(recipes.PRESETS, "dual-domain", small)
    maps, out, told = np.angle(np.exp(1j * (part().phase + rng.normal(0, 0.3, (1, *SHAPE))))), tmp_path / "m.onnx", []
    run = partial(cf.train, maps, out, data="wrapped", preset="dual-domain", progress=told.append)
    outcome = run(steps=3)
    model = load_model(Kind.PHASOR, out)
    assert outcome.kept == "new" and model.description["architecture"] == small.architecture
    ran = model.description["training"]
    assert ran["batches"] == [[1, 128]] and ran["epochs"] == pytest.approx(3 * 128**2 / (160 * (200 - 64)), abs=0.01)

    logs = EventAccumulator(str(outcome.logs)).Reload()
    terms = [f"dual-domain/{name}" for name in ("spatial", "regulariser", "frequency")]
    assert set(logs.Tags()["scalars"]) == {"loss/dual-domain", "held out/distance", *terms}  # and no simulated truth
    assert sum(logs.Scalars(term)[0].value for term in terms) == pytest.approx(
        logs.Scalars("loss/dual-domain")[0].value
    )

    with pytest.raises(cf.CaptureError, match="another model"):
        run(steps=4)
    monkeypatch.setattr("clearfringe.learn.course.to_onnx", lambda *_, **__: model.content)  # exporting is slow
    run(steps=3)
    assert any("saving a checkpoint" in line for line in told) and any("Resuming at step 3" in line for line in told)


@pytest.mark.parametrize(
    "source", [Kind.PHASOR, Kind.IMAGE, {"name": "unet", "widths": [4, 8]}, {"name": "dncnn", "depth": 4, "width": 6}]
)
def test_a_model_file_is_the_same_network_in_onnx_runtime_and_pytorch(source, tmp_path):
    if isinstance(source, Kind):
        model = load_model(source)
        network = from_onnx(model.content)
    else:
        run = trainer(replace(TINY, architecture=source, steps=10))
        finished(run)
        (tmp_path / "model.onnx").write_bytes(to_onnx(network := run.network, {}))
        model = load_model(Kind.IMAGE, tmp_path / "model.onnx")
    planes = torch.rand(model.kind.inputs, 48, 80).numpy()
    for twin in (network, from_onnx(model.content)):
        np.testing.assert_allclose(model(planes), error_bars.runner(twin)(planes), atol=2e-4)
    assert b".py" not in model.content  # no trace of where it was made


def captures(camera, count, *periods):
    rng = np.random.default_rng(0)
    frames = [camera.record(part(period=period).light(equal(count)), rng) for period in periods]
    return [(f"part {n}", stack, cf.demodulate(stack)) for n, stack in enumerate(frames)]


WHITE, CLUMPY = Camera(read_noise=0.05), Camera(correlated_noise=0.05)


@pytest.mark.parametrize(
    ("data", "pairing"),
    [
        (captures(CLUMPY, 8, 20, 30), "interleaved sets of frames"),
        (captures(CLUMPY, 4, 20, 20), "repeats"),
        (captures(WHITE, 4, 20, 30), None),
    ],
)
def test_a_second_look_is_used_where_there_is_one_and_has_noise_of_its_own(data, pairing):
    found = material.from_captures(data)
    assert found.pairing == pairing
    _, noisy, level, _, _, _, target, _ = found.examples[0]
    assert (
        np.isnan(target).all()
        if pairing is None
        else rms(noisy - target) == pytest.approx(2**0.5 * rms(level), rel=0.15)
    )


def test_noise_that_neighbours_share_is_known_from_a_single_look(rng):
    assert material.from_images(CLUMPY.record(part().light([0.0, 2.0]), rng)).is_coloured
    assert material.from_captures(captures(CLUMPY, 4, 20, 30)).is_coloured
    assert material.from_images(CLUMPY.record(part().light([0.0, 0.0]), rng)).pairing == "repeats"


@pytest.mark.parametrize("camera", [WHITE, CLUMPY])
def test_two_copies_with_opposite_fresh_noise_have_independent_errors(camera, rng):
    scene = part()
    frames = camera.record(scene.light(equal(8)), rng)
    looks = Look(np.float32(frames[0])), Look.of(cf.demodulate(frames))
    for look, truth in zip(looks, (CLEAN, 255 * scene.modulation * np.exp(1j * scene.phase)), strict=True):
        first, second = (np.nan_to_num(copy.values - truth).real for copy in recorrupted(look, rng))
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.2


def test_transplanted_noise_is_the_cameras_own_over_a_known_truth():
    banded = material.from_captures(captures(Camera(read_noise=0.02, banding=0.03), 8, 20))
    transplants = Transplants(banded, load_model(Kind.PHASOR))
    examples = [transplants.simulated(np.random.default_rng(n)) for n in range(6)]
    errors = np.array([(planes[1] - planes[6]) / planes[2] for planes in examples])
    ((first, second),) = banded.training[0].pairs
    in_pair = rms(abs(first.values - second.values) / first.noise.size) / 2  # two looks, and two parts of each
    assert rms(errors) == pytest.approx(in_pair, rel=0.15) and banded.teaches_streaks
    along, down = (abs(np.diff(errors, axis=axis)).mean() for axis in (2, 1))
    assert along < 0.8 * down


@pytest.mark.parametrize("period", [9, 32])
@pytest.mark.parametrize("angle", [0.35, 0.8])
def test_white_noise_on_oblique_jumps_and_fringes_is_white(period, angle, rng):
    turns = (X * np.cos(angle) + Y * np.sin(angle)) / period
    for clean in (255 * (turns % 1), 128 + 80 * np.cos(2 * np.pi * turns)):
        assert not material.from_images([clean + rng.normal(0, 10, SHAPE)]).is_coloured


def test_one_odd_image_does_not_decide_for_the_others(rng):
    found = material.from_images([*IMAGES, CLUMPY.record(part(period=60).light([0.0]), rng)[0]])
    assert len(found.inputs.used) == 4 and not found.is_coloured


def test_a_few_repeats_do_not_displace_the_other_inputs_and_what_is_left_out_is_named(rng):
    dark = list(rng.normal(10, 2, (2, *SHAPE)))
    found = material.from_images([*dark, *IMAGES])
    assert found.pairing is None and len(found.inputs.used) == 5
    found = material.from_images([*dark, IMAGES[0]], ["a", "b", "c"])
    assert found.pairing == "repeats" and found.inputs == (["a", "b"], ["c"])


def test_a_glint_changes_neither_the_pairing_nor_the_unit_of_the_examples(rng):
    repeats, spot = rng.normal(CLEAN, 5, (2, *SHAPE)), np.hypot(X - 50, Y - 60) < 4
    plain, glinting = (material.from_images(repeats + glint * spot) for glint in (0, np.c_[[5e4, 6e4]][..., None]))
    assert glinting.pairing == "repeats"
    assert glinting.examples[0][1].mean() == pytest.approx(plain.examples[0][1].mean(), rel=0.2)


def test_the_fill_around_a_wrapped_map_is_not_learnt_from(rng):
    pupil = np.hypot(X - 100, Y - 80) < 75
    (scene,) = material.from_wrapped_maps([pupil * (rng.normal(0.3 * X, 0.2) % (2 * np.pi))]).training
    np.testing.assert_array_equal(scene.known, pupil[:, : scene.known.shape[1]])


def test_shifted_speckle_is_no_repeat(rng):
    speckle = 100 + 60 * np.cos(rng.uniform(0, 7, SHAPE) + equal(6)[:, None, None])
    assert material.from_images(speckle + rng.normal(0, 3, speckle.shape)).pairing is None


def blurring(width):
    return lambda look: assessment.Denoised(ndimage.gaussian_filter(look.values, width))


def test_the_scores_follow_the_true_error_and_no_blur_wins_them_all(rng):
    clean = np.tile(CLEAN, (3, 2))
    pair = [Look(noisy) for noisy in np.float32(clean + rng.normal(0, 20, (2, *clean.shape)))]
    none, apt, heavy = (assessment.score(blurring(width), [pair]) for width in (0, 1, 4))
    for found, width in ((none, 0), (apt, 1), (heavy, 4)):
        error = rms(blurring(width)(pair[0]).values - clean)
        assert found.distance == pytest.approx(np.hypot(error, 20), rel=0.01)
    assert none.disagreement == pytest.approx(20 * 2**0.5, rel=0.01) and none.defects_kept == pytest.approx(1)
    assert heavy.disagreement < apt.disagreement and heavy.gain_over(apt) < 0 < apt.gain_over(none)
    assert apt.defects_kept < 0.7 and not apt.beats(none)
    assert ["of the defects" in words for words in apt.shortfalls(none)] == [True]


def test_where_a_trial_gains_nothing_training_stops_and_writes_the_starting_model(tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "_TRIAL_STEPS", 2)
    outcome = cf.train(IMAGES, tmp_path / "mine.onnx", data="images", minutes=60)
    assert outcome.kept == "starting" and list(outcome.scores) == ["starting", "trial"] and outcome.logs is None
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [load_model(Kind.IMAGE).content]


def train(*words):
    run = CliRunner().invoke(app, ["train", *map(str, words)], catch_exceptions=False)
    return run.exit_code, run.output


def test_a_worse_model_is_not_kept_and_no_other_file_is_replaced(tmp_path):
    np.save(images := tmp_path / "images.npy", IMAGES)
    status, told = train(images, "--data", "images", "--from-scratch", "--steps", 3, "-o", tmp_path / "mine.onnx")
    assert status == 0 and "Wrote the shipped model" in told and "no better" in told
    assert "The new model" in told and "must gain 3%" in " ".join(told.split())
    assert (tmp_path / "mine.onnx").read_bytes() == load_model(Kind.IMAGE).content
    status, told = train(images, "--data", "images", "--steps", 3, "-o", images)
    assert status == 1 and "not a clearfringe model" in told and np.load(images).shape == (3, *SHAPE)


def test_a_model_trained_on_captures_measures_with_an_honest_sigma(tmp_path, rng):
    for number, (_, frames, _) in enumerate(captures(WHITE, 6, 20, 30)):
        np.save(tmp_path / f"{number}.npy", frames)
    status, told = train(
        tmp_path / "0.npy", tmp_path / "1.npy", "--steps", 6, "--keep-new", "-o", tmp_path / "mine.onnx"
    )
    assert status == 0 and "interleaved sets" in told and "recalibrated" in told
    scene = part(0.6 * (part().phase % 17 < 5))
    result = cf.measure(WHITE.record(scene.light(equal(6)), rng), denoise=tmp_path / "mine.onnx")
    error = np.angle(np.exp(1j * (result.wrapped - scene.phase)))
    assert result.phasor.model.startswith("mine.onnx")
    assert rms(error) < 0.04 and np.mean(abs(error) < 2 * result.sigma) > 0.88
