"""What a released version stored opens whole. The files in stored/ were written by such versions, and never change."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from shell import command

import clearfringe as cf

FIRST = Path(__file__).with_name("stored") / "format-1"


def holds(newer, older):
    """Whether every key of the older data is there, with its value."""
    if isinstance(older, dict):
        return all(key in newer and holds(newer[key], value) for key, value in older.items())
    return newer == older


@pytest.mark.parametrize("name", ["phase", "surface"])
def test_a_result_opens_with_its_maps_and_its_summary_unchanged(name):
    result, written = cf.load(FIRST / name), json.loads((FIRST / name / "summary.json").read_text())
    for layer in ("wrapped", "phase", "sigma", "modulation", "background", "flags", "regions"):
        np.testing.assert_allclose(getattr(result, layer), tifffile.imread(FIRST / name / f"{layer}.tif"), rtol=1e-6)
    assert holds(result.summary, written)
    assert [str(finding) for finding in result.findings] == written["findings"]
    np.testing.assert_allclose(result.steps, np.pi / 2 * np.arange(4))


def test_a_surface_is_still_analysed_exported_averaged_and_judged(here):
    stored = cf.load(FIRST / "surface")
    assert set(np.unique(stored.flags)) == {0, 32}
    np.testing.assert_allclose(stored.surface.sigma_mm, tifffile.imread(FIRST / "surface/height-sigma.tif"), rtol=1e-6)
    assert command("analyse", FIRST / "surface", "--tolerances", FIRST / "tolerances.toml").exit_code == 0
    assert command("export", FIRST / "surface", "-o", "part.npz").exit_code == 0
    np.testing.assert_array_equal(np.load("part.npz")["z_mm"], tifffile.imread(FIRST / "surface/height.tif"))
    shutil.copytree(FIRST / "surface", "again")
    assert command("average", FIRST / "surface", "again", "-o", "mean").exit_code == 0


def test_a_rig_and_a_sequence_give_the_heights_that_they_gave():
    result = cf.measure(cf.read_capture(FIRST / "part.npy"), rig=cf.read_rig(FIRST / "rig.toml"))
    plate = np.s_[:, :16]
    np.testing.assert_allclose(result.surface.z_mm[plate], cf.load(FIRST / "surface").surface.z_mm[plate], atol=0.1)
    assert result.absolute and result.projector_px is not None


def test_a_model_gives_the_picture_that_it_gave():
    clean = cf.denoise(np.load(FIRST / "part.npy")[4], model=FIRST / "model.onnx")
    assert np.sqrt(np.mean((clean - np.load(FIRST / "denoised.npy")) ** 2)) < 1  # the guard may differ


def test_a_checkpoint_resumes_with_the_weights_of_its_model(here):
    torch = pytest.importorskip("torch")
    from clearfringe.learn.checkpoints import network_in
    from clearfringe.learn.recipes import Recipe
    from clearfringe.learn.trainer import Trainer
    from clearfringe.networks.architectures import build
    from clearfringe.networks.files import from_onnx
    from clearfringe.networks.kinds import Kind

    shutil.copy(FIRST / "checkpoint.safetensors", here)
    recipe = Recipe({"name": "compact", "widths": [8, 8]}, "dual-domain", ((4, 32),), "muon", 0.02, steps=110)
    resumed = Trainer(build(Kind.IMAGE, recipe.architecture), recipe, None, here)
    assert resumed.step == 100
    saved = from_onnx((FIRST / "model.onnx").read_bytes()).state_dict()
    assert all(torch.equal(weight, saved[name]) for name, weight in resumed.network.state_dict().items())
    assert all(torch.equal(weight, saved[name]) for name, weight in network_in(here, Kind.IMAGE).state_dict().items())
    with pytest.raises(cf.CaptureError, match="kind phasor"):
        network_in(here, Kind.PHASOR)
