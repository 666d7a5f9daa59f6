import os
import re
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from html.parser import HTMLParser
from io import StringIO

import cv2
import numpy as np
import pytest
import tifffile
from optics import X, equal, largest_gap, part, record, rms
from shell import command, summary

import clearfringe as cf
from clearfringe.cli import app
from clearfringe.numerics.trig import wrap

FRAMES = record(part().light(equal(6)), 8)


@pytest.fixture(autouse=True)
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scan").mkdir()
    for number, frame in enumerate(FRAMES, 8):
        cv2.imwrite(f"scan/{number}.png", frame)
    return tmp_path


def test_measure_writes_what_python_returns(bench):
    cv2.imwrite("scan/10.png", 0 * FRAMES[2])
    run, expected = command("measure", "scan", "-o", "out"), cf.measure(cf.read_frames("scan"))
    assert run.exit_code == 0 and "Frame 3 is blank" in run.stdout
    for name in ("wrapped", "phase", "sigma", "modulation", "background", "flags", "regions"):
        np.testing.assert_array_equal(tifffile.imread(f"out/{name}.tif"), getattr(expected, name), strict=True)
    written = summary(bench / "out")
    assert written["format"] == 2 and written["steps"][2] is None and written["direction_assumed"]
    assert [re.findall(r"\d+", name) for name in written["inputs"]] == [[str(n)] for n in range(8, 14)]
    assert written["model"] == expected.phasor.model and "Frame 3 is blank" in (bench / "out/report.html").read_text(
        "utf-8"
    )


def test_options_reach_the_measurement(bench):
    cv2.imwrite("mask.png", np.uint8(255 * (X < 100)))
    options = "--frames 2-5 --region 20,10,120,90 --mask mask.png --steps 60,120,180,240deg --flip --no-denoise"
    assert command("measure", "scan", "-o", "out", *options.split()).exit_code == 0
    wrapped, window = tifffile.imread("out/wrapped.tif"), np.s_[10:100, 20:140]
    np.testing.assert_array_equal(np.isnan(wrapped), X[window] >= 100)
    assert rms(wrap(wrapped + part().phase[window])) < 0.15
    assert summary(bench / "out")["region"] == {"x": 20, "y": 10, "width": 120, "height": 90}


@pytest.mark.parametrize(
    "options",
    ["--steps 0,90,180", "--steps soon", "--turn nan", "--frames 0-3", "--region 1,2", "--denoise m --no-denoise"],
)
def test_wrong_usage_exits_with_2(options):
    assert command("measure", "scan", "-o", "out", *options.split()).exit_code == 2


@pytest.mark.parametrize(
    ("line", "blamed"),
    [
        ("measure scan -o ''", "empty"),
        ("measure '' -o out", "empty"),
        ("measure scan -o out --frames 3-1", "--frames"),
        ("measure scan -o out --region 0,0,0,9", "--region"),
        ("measure scan -o out --fringes 0", "--fringes"),
        ("batch scan -o out --fringes ''", "--fringes"),
        ("denoise scan -o out --device foo", "cpu, cuda or cuda:N"),
        ("watch scan -o out --saturation -5", "above 0"),
        ("analyse scan --zernike 999", "1 to 231"),
        ("analyse scan --zernike 40 --basis fringe", "1 to 37"),
        ("analyse scan --pixel-mm 3", "file of heights"),
        ("average scan -o out --unit nm", "file of heights"),
        ("export scan -o a.foo", ".ply"),
        ("patterns -o out --size 0x0", "--size"),
        ("patterns -o out --size 100x100", "up to 25"),
        ("calibrate boards scan -o rig.toml --squares 1x1 --square-mm 5", "squares"),
    ],
)
def test_a_value_that_no_capture_could_make_right_is_wrong_usage(line, blamed, bench):
    run = command(line)
    assert run.exit_code == 2 and blamed in run.stderr and [path.name for path in bench.iterdir()] == ["scan"]


def test_help_has_a_short_name_and_choices_may_be_capitals():
    assert "--squares" in command("calibrate boards -h").stdout
    assert "3 frames" in command("measure scan -o out --channel RED --frames 1-2").stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--frames 1-2", "3 frames"), ("--frames 2-9", "the 6"), ("--region 0,0,900,9", "not within")],
)
def test_a_refusal_exits_with_1_and_writes_nothing(options, cause, bench):
    run = command("measure", "scan", "-o", "out", *options.split())
    assert run.exit_code == 1 and cause in run.stderr and not (bench / "out").exists()


def test_results_can_lie_beside_their_frames_and_be_made_again(bench):
    for _ in range(2):
        assert command("measure", "scan", "-o", "scan", "--no-denoise").exit_code == 0
    assert len(summary(bench / "scan")["inputs"]) == 6


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such name")
def test_names_stay_text_in_a_page_that_needs_no_network(bench):
    name = '<img src=x onerror="alert(1)">$title\x1b[2J'
    (bench / "scan/8.png").rename(bench / "scan/8.bin")
    (bench / f"scan/{name}.png").write_bytes((bench / "scan/9.png").read_bytes())
    run = command("measure", (bench / "scan").rename(bench / name), "-o", "out", "--no-denoise")
    assert run.exit_code == 0 and "\x1b" not in run.stdout
    page, tags, texts = HTMLParser(), [], []
    page.handle_starttag, page.handle_data = lambda _, attributes: tags.append(dict(attributes)), texts.append
    page.feed((bench / "out/report.html").read_text("utf-8"))
    assert not any({"src", "onerror"} & set(tag) for tag in tags)
    assert all(tag["href"].startswith(("#", "data:")) for tag in tags if "href" in tag)
    assert any(name[:30] in text for text in texts)


def test_the_demo_reports_a_true_gain(bench):
    before, after = map(
        float, re.search(r"([\d.]+) rad RMS before denoising, ([\d.]+) after", command("demo").stdout).groups()
    )
    assert after < before / 4 and (bench / "clearfringe-demo/report.html").exists()


def test_a_demo_bench_measures_as_its_truth_says_and_replaces_nothing(bench):
    run = command("demo interferometer -o .")
    assert "12 nm RMS of astigmatism" in run.stdout and (bench / "scan/8.png").exists()
    assert command(run.stdout.splitlines()[-1].removeprefix("  clearfringe")).exit_code == 0
    terms = {term.noll: term.rms_nm for term in cf.zernike(cf.load("out").surface)}
    assert (terms[6], terms[10], terms[11]) == pytest.approx((12, 6, 0), abs=1.5)
    (bench / "rig.toml").write_text("mine")
    before, again = sorted(bench.iterdir()), command("demo one-frame -o .")
    assert again.exit_code == 1 and "rig.toml" in again.stderr
    assert (bench / "rig.toml").read_text() == "mine" and sorted(bench.iterdir()) == before


def test_measuring_leaves_no_telemetry_identifier_and_loads_nothing_that_it_does_not_need(bench):
    for number, frame in enumerate(
        record(part(relief=2.5 * (X > 100)).light(equal(6))), 8
    ):  # a cliff takes more kernels
        cv2.imwrite(f"scan/{number}.png", frame)
    assert command("measure scan -o compiled").exit_code == 0  # since Numba's compiler imports far more than its loader
    (bench / "scan/notes.txt").write_text("Lamp at half power")
    settings = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    words = sys.executable, "-X", "importtime", "-m", "clearfringe", "measure", "scan", "-o", "out", "--no-report"
    run = subprocess.run(words, env=settings | {"HOME": str(bench)}, check=True, capture_output=True)
    assert not list(bench.rglob(".onnxruntime"))
    assert b"numpy" in run.stderr and not re.search(rb" (jinja2|matplotlib|rich|h5py|bs4|scipy.linalg)\b", run.stderr)


def test_a_command_that_runs_no_kernel_loads_no_compiler_and_collects_garbage():
    script = (
        "import gc, sys; from clearfringe.cli import app; app(standalone_mode=False); "
        "assert gc.isenabled() and gc.get_freeze_count() and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, "patterns", "--size", "256x8", "-o", "out"], check=True)


def test_measuring_needs_no_pytorch_and_training_says_what_it_needs():
    script = "import sys; sys.modules['torch'] = None; from clearfringe.cli import app; app()"
    measured, trained = (
        subprocess.run([sys.executable, "-c", script, *words.split()], capture_output=True, text=True)
        for words in ("measure scan -o out", "train scan -o m.onnx")
    )
    assert measured.returncode == 0
    assert trained.returncode == 1 and '".[train]"' in trained.stderr and "Traceback" not in trained.stderr


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("a.png", FRAMES[0]),
        ("a.png", FRAMES[0] * np.uint16(200)),
        ("a.tif", np.float32(FRAMES[0] / 9)),
        ("a.bmp", np.moveaxis(FRAMES[:3], 0, -1)),
    ],
)
def test_denoise_keeps_the_files_depth_and_colours(name, image):
    cv2.imwrite(name, image)
    assert command("denoise", name, "-o", "clean").exit_code == 0
    written = cv2.imread(f"clean/{name}", cv2.IMREAD_UNCHANGED)
    assert (written.dtype, written.shape) == (image.dtype, image.shape)
    np.testing.assert_allclose(np.atleast_3d(written)[..., 0], cf.denoise(np.atleast_3d(image)[..., 0]), atol=0.51)


def test_denoise_takes_an_8_bit_wrapped_map(rng):
    noisy = part().phase + rng.normal(0, 0.4, X.shape)
    cv2.imwrite("map.bmp", np.uint8(np.rint(noisy * 128 / np.pi) % 256))
    assert command("denoise", "map.bmp", "--wrapped", "--ensemble", "-o", "clean.png").exit_code == 0
    assert largest_gap(cv2.imread("clean.png", 0) * (np.pi / 128), part().phase) < 0.25


def test_denoise_says_how_much_of_a_map_it_left_alone(rng):
    np.save("map.npy", np.where(X < 100, rng.uniform(0, 7, X.shape), part().phase) % (2 * np.pi))
    assert re.search(r"4\d% is left as it was", command("denoise", "map.npy", "--wrapped", "-o", "clean.npy").stdout)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("scan -o scan --overwrite", "never replaced"),
        ("scan/8.png -o scan/9.png", "--overwrite"),
        ("scan -o one.png", "folder"),
        ("scan/8.png -o a.jpg", "loss"),
    ],
)
def test_denoise_loses_no_file(words, cause, bench):
    run = command("denoise", *words.split())
    assert run.exit_code == 1 and cause in run.stderr
    np.testing.assert_array_equal(cf.read_frames("scan"), FRAMES)


def test_the_command_prints_to_a_stream_of_text_alone():
    with redirect_stdout(StringIO()) as printed:
        app(["measure", "scan", "-o", "out", "--no-report", "--no-denoise"], standalone_mode=False)
    assert "Wrote the maps" in printed.getvalue()


def test_ctrl_c_has_a_status_of_its_own(monkeypatch):
    monkeypatch.setattr("clearfringe.jobs.single.Job.run", lambda *_: signal.raise_signal(signal.SIGINT))
    assert command("measure scan -o out").exit_code == 130
