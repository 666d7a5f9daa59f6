"""Every door leads through one pipeline, whose values are whole and whose causes are data."""

import pickle

import cv2
import numpy as np
import pytest
from benches import BUMP, CROSSED, FIZEAU, RADII, interfered, scanned
from optics import X, equal, largest_gap, mirror, part, record
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.geometry import CrossedAxes, Interferometer, Lens, Priors, Rig
from clearfringe.results import Bench, Surface

FRAMES = record(part().light(equal(4)))


def test_demodulate_and_finish_are_measure_in_two_calls_and_keep_the_place_on_the_sensor(here):
    capture = cf.read_capture(save("scan", FRAMES), region=(30, 20, 120, 100))
    whole, halves = cf.measure(capture, flip=True), cf.finish(cf.demodulate(capture, flip=True))
    np.testing.assert_array_equal(whole.phase, halves.phase)
    assert halves.view == capture.view


def test_flip_negates_wrapped_and_unwrapped_phase_alike():
    plain, flipped = (cf.measure(FRAMES, flip=flip, denoise=False) for flip in (False, True))
    assert largest_gap(plain.wrapped, -flipped.wrapped) < 1e-6
    assert np.ptp(plain.phase + flipped.phase) < 1e-4


def test_the_bench_that_was_found_renders_the_frames_again():
    scene, true = part(), Bench.ideal(np.array([0, 1.1, 2.3, 3.2, 4.4, 5.3]))
    true = Bench(**vars(true) | {"gains": np.linspace(0.9, 1.1, 6), "harmonics": np.array([[0.1, 0]])})
    frames = record(true.render(scene.phase, scene.background, scene.modulation), noise=0.5)
    found = cf.demodulate(frames)
    assert np.std(found.diagnosis.bench.render(found.wrapped, found.background, found.modulation) - frames) < 0.5


def test_sigma_is_the_sum_of_its_terms_which_the_summary_shows_and_load_restores(here):
    save("part", scanned(BUMP)), save("plane", scanned(0.0, seed=1)), write("rig.toml", CROSSED)
    assert command("measure part --reference plane --rig rig.toml --no-report -o out").exit_code == 0
    surface, terms = cf.load("out").surface, summary("out")["surface"]["budget"]
    assert np.hypot.reduce([term["rms"] for term in terms]) == pytest.approx(np.sqrt(np.nanmean(surface.sigma_mm**2)))
    assert {term.shared for term in surface.budget} == {False, True}  # every part shares the reference's errors


def test_a_pixel_without_a_height_says_why(here):
    small_pupil = cf.read_rig(write("rig.toml", FIZEAU + "pupil_px = [104.3, 78.6, 50]"))
    flags = cf.measure(interfered(0 * X), rig=small_pupil, denoise=False).flags
    assert (flags[(RADII > 0.75) & (RADII < 0.95)] == cf.Flag.NO_HEIGHT | cf.Flag.OUTSIDE_PUPIL).all()


def test_a_refusal_has_a_cause_that_survives_its_context_and_a_trip_to_another_process(here):
    with pytest.raises(cf.CaptureError, match="In the reference") as refusal:
        cf.measure(FRAMES, reference=FRAMES[:2], rig=cf.read_rig(write("rig.toml", CROSSED)))
    assert pickle.loads(pickle.dumps(refusal.value)).cause is cf.Cause.TOO_FEW_FRAMES


@pytest.mark.parametrize(
    ("build", "key"),
    [
        (lambda: Interferometer(-632.8, diameter_mm=100), "wavelength_nm"),
        (lambda: Interferometer(632.8), "diameter_mm"),
        (lambda: CrossedAxes(distance_mm=650, baseline_mm=np.nan, period_mm=8, pixel_mm=0.5), "baseline_mm"),
        (lambda: Lens((640, 480), (700, -700), (320, 240)), "focal_px"),
        (lambda: cf.measure(FRAMES, saturation=np.nan), "saturation"),
    ],
)
def test_an_object_from_python_is_checked_like_one_from_a_file(build, key):
    with pytest.raises(cf.CaptureError, match=key):
        build()


def test_a_new_kind_of_rig_needs_only_its_priors_and_its_surface():
    class Linear(Rig, frozen=True):
        mm_a_radian: float

        @property
        def priors(self):
            return Priors()

        def surface(self, result):
            x, y = np.broadcast_arrays(*result.view.pixels)
            z, budget = self.mm_a_radian * result.phase, result.phase_map.budget_in_mm(self.mm_a_radian)
            return Surface(x, -y, z, result.flags, budget, result.background, result.view)

    result = cf.measure(FRAMES, rig=Linear(np.float32(2)), denoise=False)
    np.testing.assert_allclose(result.surface.sigma_mm, 2 * result.sigma, rtol=1e-6)


@pytest.mark.parametrize("raw", [False, True], ids=["colour", "mosaic"])
def test_watch_reads_frames_as_measure_does(raw, here):
    red = record(mirror(4).light(0.9 * np.arange(9)))
    colour = np.stack([record(0.4 + 0 * red, 9, seed=1), record(0.4 + 0 * red, 9, seed=2), red], axis=-1)  # BGR
    mosaic = colour[..., 1].copy()
    mosaic[:, ::2, ::2] = red[:, ::2, ::2]
    save("frames", mosaic if raw else colour)
    cv2.imwrite("mask.png", np.uint8(255 * (X > 40)))
    options = "--region 20,10,150,120 --frames 2-9 --mask mask.png --saturation 250 --no-denoise --no-report"
    options += " --bayer RGGB" if raw else ""
    command(f"measure frames {options} -o measured"), command(f"watch frames {options} --tolerance 0 -o watched")
    measured, watched = cf.load("measured"), cf.load("watched")
    assert watched.view == measured.view and watched.summary["inputs"] == measured.summary["inputs"]
    np.testing.assert_array_equal(watched.valid, measured.valid)
    assert largest_gap(watched.wrapped, measured.wrapped) < 0.01


def test_train_takes_each_frequency_of_a_sequence(here):
    pytest.importorskip("torch")
    from clearfringe.jobs.settings import Settings
    from clearfringe.jobs.training import gather

    save("scan", scanned(BUMP, fringes=(4, 16)))
    write("scan/sequence.toml", 'block = [{show="fringes", fringes=[4, 16], steps=4}]')
    material = gather(["scan"], None, None, Settings(), pytest.fail)
    assert material.kind.value == "phasor" and len(material.training) == 2


@pytest.mark.parametrize("centre", [(100, 80), (20, 20), (180, 150)])
def test_the_filled_surround_of_a_wrapped_map_is_no_phase(centre, rng):
    y, x = np.indices((160, 200))
    part = np.hypot(x - centre[0], y - centre[1]) < 70
    result = cf.measure(part * (rng.normal(0.3 * x, 0.05) % (2 * np.pi)), wrapped=True)
    assert not result.valid[~part].any() and result.valid[part].mean() > 0.98
