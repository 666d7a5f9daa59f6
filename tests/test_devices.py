"""A GPU gives the CPU's results. Where there is none, its code runs on the CPU in the same precision."""

import numpy as np
import pytest
from optics import equal, part, record, rms
from shell import command, save

import clearfringe as cf
from clearfringe.numerics.trig import wrap

torch = pytest.importorskip("torch")

DEVICES = ["torch-cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


@pytest.mark.parametrize("noise", [0.5, 25])
@pytest.mark.parametrize("device", DEVICES)
def test_half_precision_moves_the_phase_by_a_small_share_of_sigma(device, noise):
    frames = record(part().light(equal(4)), noise)
    ours, theirs = cf.measure(frames), cf.measure(frames, device=device)
    gap = (theirs.phase - ours.phase) / ours.sigma
    assert 0 < rms(gap) < 0.02 and abs(gap).max() < 0.2
    np.testing.assert_allclose(theirs.sigma, ours.sigma, rtol=0.05)


@pytest.mark.parametrize("device", DEVICES)
def test_images_and_wrapped_maps_agree_too(device):
    frames = record(part().light(equal(4)), 15)
    assert 0 < abs(cf.denoise(frames[0], device=device) - cf.denoise(frames[0])).max() < 0.25
    wrapped = cf.demodulate(frames).wrapped
    assert abs(wrap(cf.denoise_phase(wrapped, device=device) - cf.denoise_phase(wrapped))).max() < 0.003


@pytest.mark.parametrize(
    "line", ["measure scan -o out", "batch scan -o out", "denoise scan -o out", "train scan -o out"]
)
def test_a_missing_gpu_is_a_clear_error(line, here):
    save("scan", record(part().light(equal(4))))
    run = command(f"{line} --device cuda:99")
    assert run.exit_code == 1 and "There is no GPU cuda:99" in run.stderr and not (here / "out").exists()
