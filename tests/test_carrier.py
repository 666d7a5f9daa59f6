"""One frame of carrier fringes: its phase, its sign, its edge, and what it must refuse."""

import cv2
import numpy as np
import pytest
from benches import BLOCK, BUMP, CROSSED, FIZEAU, RADII, RIGHT, TURN_MM, UP, scanned
from optics import SHAPE, X, Y, equal, mirror, part, record, rms
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.jobs.tasks import perform
from clearfringe.numerics.trig import wrap
from clearfringe.simulation import Scene

FORM = 1.5 * np.sin(X / 45) * np.cos(Y / 38)


def shot(phase, lit=1.0, noise=2.0, seed=0):
    return record(Scene(phase, 0.06 + 0.4 * lit, 0.32 * lit).light(np.zeros(1)), noise, seed)[0]


def tilt(period, degrees):
    return 2 * np.pi * (X * np.cos(np.radians(degrees)) + Y * np.sin(np.radians(degrees))) / period


def refusal(*frames, **options):
    with pytest.raises(cf.CaptureError) as raised:
        cf.measure(*frames, **options)
    return raised.value


@pytest.mark.parametrize("denoise", [True, False])
@pytest.mark.parametrize(("period", "degrees"), [(3, 10), (7, 70), (16, -35), (30, 100)])
def test_the_phase_rises_to_the_right_or_downward_and_sigma_holds(period, degrees, denoise):
    truth = tilt(period, degrees) + FORM
    result = cf.measure(shot(truth), denoise=denoise)
    error = wrap(result.wrapped - truth)
    assert result.valid.mean() > 0.99 and result.regions.max() == 1 and rms(error) < 0.08
    assert np.mean(abs(error) < 2 * result.sigma) > 0.9 and np.nanmedian(result.sigma) < 0.1
    assert np.nanmedian(result.modulation) == pytest.approx(0.32 * 255, rel=0.12)


def test_the_network_keeps_an_edge_that_the_side_band_rounds():
    scene = part(1.0 * (np.hypot(X - 100, Y - 80) < 40), np.where(abs(X + Y - 90) < 20, 0.4, 1), period=14)
    frame = record(scene.light(np.zeros(1)))
    refined, classical = (wrap(cf.measure(frame, denoise=on).wrapped - scene.phase) for on in (True, False))
    assert np.nanmean(abs(refined)) < 0.7 * np.nanmean(abs(classical))


def test_scale_and_flip_change_only_what_they_should():
    frame = shot(tilt(12, 20) + FORM)
    plain = cf.measure(frame).wrapped
    assert rms(wrap(cf.measure(frame[None] * 1e-20).wrapped - plain)) < 1e-4
    assert rms(wrap(cf.measure(frame, flip=True).wrapped + plain)) < 1e-6


def test_what_is_masked_or_missing_is_flagged_and_spoils_nothing():
    truth, keep = tilt(12, 20) + FORM, abs(X - 150) > 15
    frame = np.where(keep, shot(truth), 255 * (X % 2)).astype(float)
    frame[5::9, 3::7] = np.nan
    result = cf.measure(frame, mask=keep)
    assert (result.flags[~keep] == cf.Flag.MASKED).all() and result.flags[5, 3] == cf.Flag.MISSING
    assert result.valid[keep].mean() > 0.95 and rms(wrap(result.wrapped - truth)) < 0.08


@pytest.mark.parametrize("surround", [15, 115])
def test_a_mirror_s_pupil_and_figure_come_back(here, surround):
    figure_nm = 40 * np.sqrt(5) * (6 * RADII**4 - 6 * RADII**2 + 1)
    frame = np.where(
        RADII <= 1, shot(tilt(10, 200) + 4 * np.pi * figure_nm / 632.8), record(X[None] * 0 + surround / 255)[0]
    )
    surface = cf.measure(frame, rig=cf.read_rig(write("rig.toml", FIZEAU + 'known_positive = "spherical"'))).surface
    assert surface.pupil[:3] == pytest.approx((104.3, 78.6, 72), abs=1)
    assert cf.zernike(surface, 11)[10].rms_nm == pytest.approx(40, rel=0.06)


def test_one_frame_of_a_part_and_one_of_the_plane_give_heights(here):
    rig = cf.read_rig(write("rig.toml", CROSSED))
    surface = cf.measure(scanned(BUMP)[0], rig=rig, reference=scanned(0.0, seed=1)[0]).surface
    assert surface.valid.mean() > 0.95 and rms(surface.z_mm - BUMP) < 0.15


def test_a_tall_block_whose_edge_one_frame_rounds_off_gets_no_height(here):
    rig = cf.read_rig(write("rig.toml", CROSSED))
    surface = cf.measure(scanned(1.15 * TURN_MM * BLOCK)[0], rig=rig, reference=scanned(0.0, seed=1)[0]).surface
    assert surface.valid[BLOCK].mean() < 0.02 and surface.valid[~BLOCK].mean() > 0.85


TURNING = {
    "rings": mirror(14).phase,
    "rings near the edge": ((X - 40) ** 2 + (Y - 80) ** 2) / 300,
    "a few bent rings": 5.5 * (((X - 90) / 60) ** 2 + ((Y - 80) / 45) ** 2) + 2 * FORM,
    "a saddle": ((X - 80) ** 2 - (Y - 80) ** 2) / 250,
    "a cylinder, whose fringes are straight": (X - 70) ** 2 / 250,
}


@pytest.mark.parametrize("name", TURNING)
def test_fringes_whose_sign_turns_are_refused(name):
    error = refusal(shot(TURNING[name]))
    assert error.cause in (cf.Cause.CLOSED_FRINGES, cf.Cause.NO_CARRIER) and "Add tilt" in str(error)


@pytest.mark.parametrize("denoise", [True, False])
@pytest.mark.parametrize(("height", "width"), [(14, 8), (-10, 8), (14, 12)])
def test_fringes_that_turn_back_over_a_narrow_ridge_are_dropped(height, width, denoise):
    truth = tilt(12, 12) + height * np.exp(-(((X - 80) / width) ** 2) / 2)
    result = cf.measure(shot(truth), denoise=denoise)
    assert np.mean(abs(wrap(result.wrapped - truth)) > 1) < 0.002
    assert result.valid[abs(X - 80) > 50].mean() > 0.97


@pytest.mark.parametrize("denoise", [True, False])
@pytest.mark.parametrize(("period", "degrees"), [(13.5, 25), (9.5, 12)])
def test_sigma_covers_the_beat_with_a_second_set_of_fringes(period, degrees, denoise):
    truth = tilt(12, 12) + FORM
    result = cf.measure(shot(truth) + 0.29 * 0.32 * 255 * np.cos(tilt(period, degrees) + FORM), denoise=denoise)
    error = wrap(result.wrapped - truth)
    assert rms(error) > 0.1 and np.mean(abs(error) < 2 * result.sigma) > 0.9 and np.nanmedian(result.sigma) < 0.3


def test_shading_that_follows_the_slope_is_no_beat():
    truth = tilt(12, 0) + 0.8 * np.sin(X / 9)
    assert np.nanmedian(cf.measure(shot(truth, 0.8 + 0.2 * np.cos(X / 9))).sigma) < 0.05


PLAIN = {
    "black": np.zeros(SHAPE),
    "grey": np.full(SHAPE, 7.0),
    "missing": np.full(SHAPE, np.nan),
    "noise": shot(0.0 * X, noise=20),
    "an edge": shot(0.0 * X, X > 90),
    "two fringes": shot(tilt(100, 0)),
    "a speck": shot(tilt(4, 0))[:8, :8],
}


@pytest.mark.parametrize("name", PLAIN)
def test_a_picture_with_no_carrier_is_refused(name):
    assert refusal(PLAIN[name]).cause is cf.Cause.NO_CARRIER


@pytest.fixture
def no_workers(monkeypatch):
    """A batch runs in this process, which has its models loaded."""
    monkeypatch.setattr("clearfringe.jobs.batch.on_this_machine", lambda tasks, _: (perform(task) for task in tasks))


def test_a_capture_that_was_cut_short_is_not_measured_as_one_frame(here, no_workers):
    frames = record(part().light(equal(4)))
    assert refusal(frames[:1], steps="equal").cause is cf.Cause.TOO_FEW_FRAMES
    assert refusal(frames[:1], reference=frames).cause is cf.Cause.UNLIKE_CAPTURES
    save("captures/short", frames[:1])
    np.save("captures/stack.npy", frames[:1])
    assert command("measure captures/short -o out").exit_code == 1
    assert command("batch captures -o many").exit_code == 1 and not list(here.glob("many/*/phase.tif"))
    assert command("measure captures/short/1.png -o out").exit_code == 0
    assert "rise to the right" in summary("out")["findings"][0] and cf.load("out").steps is None


def test_each_frame_of_a_stack_has_one_sign_though_the_fringes_turn_through_the_diagonal(here, no_workers):
    truths = [tilt(9, degrees) + FORM for degrees in (-35, -55, 0, 45)]
    frames = np.stack([shot(truth) for truth in truths])
    frames[2] = 0
    cv2.imwritemulti("turning.tif", list(frames))
    line = "batch turning.tif --each-frame -o out --no-report"
    assert command(line).exit_code == 1
    for number in (1, 2):
        assert rms(wrap(cf.load(f"out/turning-000{number}").wrapped - truths[number - 1])) < 0.08
    table = next(here.glob("out/*.csv")).read_text("utf-8")
    assert "no carrier" in table and "cannot be given one sign" in table
    assert "up to date: 2 of 4" in command(line).output


def test_pictures_of_a_mirror_average_to_its_figure(here, no_workers):
    figure_nm, rng = 60 * (RIGHT**2 - UP**2), np.random.default_rng(0)
    air = [rng.normal(0, 8) * RIGHT * UP + rng.normal(0, 8) * RIGHT**3 for _ in range(6)]
    phases = [tilt(rng.uniform(8, 12), rng.uniform(-20, 20)) + 4 * np.pi * (figure_nm + nm) / 632.8 for nm in air]
    save("shots", [shot(phase + n, RADII <= 1, seed=n) for n, phase in enumerate(phases)])
    write("rig.toml", FIZEAU)
    assert command("batch shots --each-frame --rig rig.toml -o each --no-report").exit_code == 0
    assert command("average each -o mean --no-report").exit_code == 0
    surface = cf.load("mean").surface
    error = 1e6 * surface.z_mm - figure_nm
    assert rms(error) < 3 and np.mean(abs(error) < 2e6 * surface.sigma_mm, where=surface.valid) > 0.9
