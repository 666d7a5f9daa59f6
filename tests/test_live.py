"""A watch stops when the phase is good enough, and never before."""

import json
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from optics import BUMP, SHAPE, X, Y, bump_height, error, mirror, record, rms

import clearfringe as cf
from clearfringe.cli import app
from clearfringe.demodulation import DemodulationOptions
from clearfringe.live import Rule, Watch, open_source
from clearfringe.live.arrivals import Arrival, newest

SCENE = mirror(4)
FRAMES = record(SCENE.light(np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, 30))), 7)


def watched(frames, rule):
    watch = Watch(rule)
    return watch, watch.run((Arrival(str(n), frame) for n, frame in enumerate(frames)), 60, bool, id)


def true_error(wrapped):
    return min(rms(error(sign * wrapped, SCENE)) for sign in (1, -1))


def by_hand(seed, tilted_share, stride):
    """A mirror nudged either way, which in some frames also tilts by up to half a fringe, or blurs."""
    rng, step = np.random.default_rng(seed), 0.0
    for number in range(200):
        step += rng.normal(0, stride)
        down, across = rng.uniform(-1.1, 1.1, 2) * (rng.random() < tilted_share)
        contrast = 0.7 if tilted_share and rng.random() < 0.3 else 1
        yield record(SCENE.light([step], tilts=[[down, across]], contrasts=[contrast]), 6, number)[0]


@pytest.mark.parametrize(
    ("seed", "tilted_share", "stride", "tolerance"),
    [(0, 0, 1.2, 0.02), (1, 0, 0.2, 0.03), (2, 0.3, 1.2, 0.025), (8, 0.3, 0.4, 0.05)],
)
def test_a_hand_held_measurement_stops_at_its_tolerance(seed, tilted_share, stride, tolerance):
    watch, ending = watched(by_hand(seed, tilted_share, stride), Rule(tolerance=tolerance))
    phasor, numbers = watch.estimator.result()
    assert ending is None and len(numbers) == len(phasor.steps)
    assert 0.5 * tolerance < true_error(phasor.wrapped) < 1.3 * tolerance


def test_tilt_in_every_frame_leaves_only_a_plane():
    watch, ending = watched(by_hand(4, 1, 1.2), Rule(tolerance=0.04))
    wrapped, plane = watch.estimator.result().phasor.wrapped, np.stack([X.ravel() ** 0, X.ravel(), Y.ravel()], axis=1)
    left = [np.linalg.lstsq(plane, error(sign * wrapped, SCENE).ravel())[1][0] / X.size for sign in (1, -1)]
    assert ending is None and np.sqrt(min(left)) < 1.2 * 0.04


@pytest.mark.parametrize("stop", ["error", "gamma", "gamma-minimum"])
def test_a_resting_shifter_is_never_convergence(stop):
    watch, ending = watched(record(SCENE.light(np.repeat([0.0, 1.5], 40)), 3), Rule(stop, tolerance=1, gamma=1))
    assert ending and len(watch.names) == 2 and watch.left_out["had not moved"] == 78


def test_fringes_under_speckle_are_seen_to_move(real_data):
    frames = cf.read_frames(real_data / "espi-6")[:, 100:356, 100:356]
    watch, _ = watched(frames, Rule(tolerance=0))
    assert len(watch.names) == 6 and watch.result()[0].diagnosis.speckled


def test_a_short_arc_is_refused_as_measure_refuses_it():
    frames = record(SCENE.light(np.linspace(0, 0.7, 8), gains=1 + 0.004 * np.sin(np.arange(8) ** 2)), 1)
    with pytest.raises(cf.CaptureError) as whole:
        cf.demodulate(frames)
    watch, ending = watched(frames, Rule())
    with pytest.raises(cf.CaptureError) as streamed:
        watch.result()
    assert ending and streamed.value.cause is whole.value.cause


@pytest.mark.parametrize("count", [6, 24])
def test_a_nulled_bump_under_gamma_is_no_reason_to_stop_before_its_fits_agree(count):
    steps = np.cumsum(np.random.default_rng(4).uniform(0.5, 1.5, count))
    watch, ending = watched(record((0.5 + 0.4 * np.cos(BUMP + steps[:, None, None])) ** 2.2, 1), Rule())
    height, sigma = bump_height(watch.result()[0])
    assert abs(height - 0.6) < 2 * sigma and bool(ending) == (count == 6)
    assert ending or sigma < 0.04


def test_a_mask_that_keeps_nothing_is_refused():
    with pytest.raises(cf.CaptureError, match="keeps no pixel"):
        Watch(Rule(), DemodulationOptions(X < 0)).run(iter([Arrival("", FRAMES[0])]), 60, bool, id)


def test_the_papers_rules_stop_where_gamma_says():
    below, ending = watched(FRAMES, Rule("gamma", gamma=0.06))
    *earlier, last = (gamma for *_, gamma in below.curves)
    assert ending is None and last <= 0.06 < min(earlier)
    dipped, ending = watched(FRAMES, Rule("gamma-minimum"))
    a, b, c = (gamma for *_, gamma in list(dipped.curves)[-3:])
    assert ending is None and a > b < c


def command(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


SLOW_WRITER = """
import pathlib, sys, time
source, target, pause = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), float(sys.argv[3])
for file in sorted(source.iterdir(), key=lambda file: (len(file.name), file.name)):
    content = file.read_bytes()
    with (target / file.name).open("wb", buffering=0) as stream:
        stream.write(content[: len(content) // 2])
        time.sleep(pause if "3" in file.name else 0.03)
        stream.write(content[len(content) // 2 :])
"""


def watch_filling(source, folder, *options):
    (folder / "in").mkdir()
    with subprocess.Popen([sys.executable, "-c", SLOW_WRITER, source, folder / "in", "0.7"]):
        run = command("watch", folder / "in", "-o", folder / "out", "--timeout", 60, *options)
    return run, json.loads((folder / "out/summary.json").read_text()), tifffile.imread(folder / "out/wrapped.tif")


def save(frames, folder):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{number}.bmp"), frame)
    return folder


def test_files_are_read_only_when_whole_and_in_order(tmp_path):
    run, summary, wrapped = watch_filling(save(FRAMES[:16], tmp_path / "camera"), tmp_path, "--no-denoise")
    assert run.exit_code == 0 and summary["live"]["met"] and not summary["live"]["left_out"]
    assert [Path(name).stem for name in summary["inputs"]] == [str(n) for n in range(len(summary["steps"]))]
    assert true_error(wrapped) == pytest.approx(summary["live"]["error"], rel=0.1)
    gammas = [cf.batch_pca(FRAMES[:count]).gamma for count in range(4, len(summary["steps"]) + 1)]
    assert summary["live"]["gamma_curve"] == pytest.approx([None] * 3 + gammas, abs=0.005)
    assert summary["live"]["error_curve"][0] is None and summary["live"]["error_curve"][-1] <= 0.05


def test_a_real_mirror_stops_by_itself_and_agrees_with_measure(real_data, tmp_path):
    run, summary, wrapped = watch_filling(real_data / "mirror-12", tmp_path)
    turn = np.exp(1j * (wrapped - cf.measure(cf.read_frames(real_data / "mirror-12")).wrapped))
    assert run.exit_code == 0 and len(summary["inputs"]) < 12 and rms(np.angle(turn * np.nanmean(turn).conj())) < 0.05


def test_a_burst_of_files_is_skipped_and_counted(tmp_path):
    with closing(open_source(str(tmp_path))) as source:
        next(source)
        save(FRAMES, tmp_path)
        arrivals = []
        for arrival in filter(None, source):
            arrivals.append(arrival)
            if arrival.name.endswith("29.bmp"):
                break
    assert sum(arrival.skipped for arrival in arrivals) == 6 and sum(a.pixels is not None for a in arrivals) == 24


def test_a_timeout_writes_the_best_so_far_and_exits_with_4_or_else_nothing_and_1(tmp_path):
    run = command(
        "watch", save(FRAMES[:7], tmp_path / "in"), "-o", tmp_path / "out", "--tolerance", 0.001, "--timeout", 3
    )
    assert run.exit_code == 4 and "was not met, because time ran out" in run.stdout
    assert true_error(tifffile.imread(tmp_path / "out/wrapped.tif")) < 0.03
    run = command("watch", save(FRAMES[:2], tmp_path / "few"), "-o", tmp_path / "none", "--timeout", 1)
    assert run.exit_code == 1 and "3 frames" in run.stderr and not (tmp_path / "none").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_writes_the_best_so_far(tmp_path):
    words = [
        "watch",
        save(FRAMES[:8], tmp_path / "in"),
        "-o",
        tmp_path / "out",
        "--tolerance",
        "0",
        "--timeout",
        "90",
        "--show",
    ]
    with subprocess.Popen([sys.executable, "-m", "clearfringe", *words], stderr=subprocess.PIPE, text=True) as process:
        address = next(line.split()[-1] for line in process.stderr if "Live view" in line)
        while len(json.load(DIRECT.open(f"{address}state"))["curves"]) < 8:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert process.returncode == 4 and len(summary["inputs"]) == 8 and "interrupted" in summary["findings"][0]


def encode(frames, file, codec):
    writer = cv2.VideoWriter(str(file), cv2.VideoWriter.fourcc(*codec), 30, SHAPE[::-1])
    for frame in frames:
        writer.write(np.dstack([frame] * 3))
    writer.release()
    return file


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("a.mp4", "mp4v"), ("Prüfling.mkv", "FFV1")])
def test_videos_are_watched_and_measured(name, codec, tmp_path):
    video = encode(FRAMES, tmp_path / name, codec).rename(tmp_path / "no extension")
    assert command("watch", video, "-o", tmp_path / "out", "--no-denoise").exit_code == 0
    assert true_error(tifffile.imread(tmp_path / "out/wrapped.tif")) < 1.3 * 0.05
    assert rms(cf.read_frames(video, frames=slice(3, 20, 2)) - FRAMES[3:20:2].astype(float)) < (
        1e-9 if codec == "FFV1" else 8
    )
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    with pytest.raises(cf.CaptureError, match=r"no extension.*cut short"):
        cf.read_frames(video)


def test_frames_that_come_too_fast_are_skipped_and_counted():
    def camera():
        yield from FRAMES

    arrivals = [time.sleep(0.05) or arrival for arrival in newest(camera(), "camera") if arrival]
    assert len(arrivals) < 30 == len(arrivals) + sum(arrival.skipped for arrival in arrivals)
    np.testing.assert_array_equal(arrivals[-1].pixels, FRAMES[-1])


def test_a_lost_camera_writes_the_best_so_far(tmp_path, monkeypatch):
    class Unplugged:
        """OpenCV's documented answers: a flag and a BGR image, and then False and None."""

        frames, released = list(FRAMES[:10]), False

        def isOpened(self):
            return True

        def read(self):
            time.sleep(0.15)
            return (True, np.dstack([self.frames.pop(0)] * 3)) if self.frames else (False, None)

        def release(self):
            self.released = True

    camera = Unplugged()
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: camera)
    run = command("watch", "camera:0", "-o", tmp_path, "--tolerance", 0.001)
    assert run.exit_code == 4 and "was lost" in run.stdout and camera.released


def test_genicam_frames_come_through_harvesters():
    """From the virtual camera that the GenICam reference implementation brings for its own tests."""
    producers = list(Path(pytest.importorskip("genicam").__file__).parent.glob("*.cti")) or pytest.skip("no producer")
    with closing(open_source(f"genicam:{producers[0]}")) as source:
        frames = [arrival.pixels for _, arrival in zip(range(60), source, strict=False) if arrival]
    assert len(frames) >= 2 and frames[0].ndim in (2, 3) and frames[0].flags.owndata


DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
