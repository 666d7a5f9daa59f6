"""No command replaces what it reads, passes a part on another's data, or gives away where files lie."""

import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import click.core
import numpy as np
import pytest
from benches import BLOCK, CROSSED, scanned
from optics import part, record
from PIL import Image
from shell import command, save, summary, write

from clearfringe.cli import app

CHECK = """[[check]]
region_px = "all"
limit_mm = 50
fit = "plane"
filter_mm = 0
outliers_percent = 0
"""
RIG = "--rig rig.toml --reference plane --no-denoise"


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("line")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        save("plane", scanned(0.0, seed=9)), save("good", scanned(0 * BLOCK)), write("rig.toml", CROSSED)
        (
            write("golden.toml", f'{CHECK}kind = "golden"\ngolden = "out/good"'),
            write("flat.toml", f'{CHECK}kind = "flatness"'),
        )
        assert command(f"measure good -o out/good {RIG} --tolerances flat.toml --no-report").exit_code == 0
    return folder


@pytest.fixture
def line(measured, here):
    return shutil.copytree(measured, here, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "words",
    [
        f"measure good -o out/good {RIG} --tolerances golden.toml",
        f"measure good -o out/../out/good {RIG} --subtract out/good",
        f"watch good -o out/good {RIG} --tolerances golden.toml",
        "average out/good -o out/good",
        "export out/good -o out/good/height-sigma.tif --overwrite",
        "denoise good -o good --overwrite",
    ],
)
def test_no_command_replaces_its_input(words, line):
    before = contents(line)
    run = command(words)
    assert run.exit_code == 1 and "is an input" in run.stderr and contents(line) == before


def test_patterns_keep_an_edited_sequence_and_renew_any_other(here):
    assert [command(f"patterns -o out --size 320x8 --steps {steps}").exit_code for steps in (3, 4)] == [0, 0]
    edited = write("out/sequence.toml", Path("out/sequence.toml").read_text().replace("64", "60", 1)).read_text()
    run = command("patterns -o out --size 320x8")
    assert run.exit_code == 1 and "edited" in run.stderr and Path("out/sequence.toml").read_text() == edited


@pytest.mark.parametrize("words", ["measure absent", "measure good --rig absent.toml", "watch absent"])
def test_a_failed_run_says_that_its_folder_holds_an_earlier_pass(words, line):
    run = command(f"{words} -o out/good")
    assert run.exit_code == 1 and 'earlier run, with the verdict "pass"' in run.stderr


def test_files_from_before_a_watch_give_no_pass_unless_they_are_vouched_for(here):
    save("in", record(part().light(np.radians(np.arange(10) * 77))))
    write("rig.toml", "wavelength_nm = 633\npixel_mm = 0.1"), write("flat.toml", f'{CHECK}kind = "flatness"')
    watch = "watch in -o out --rig rig.toml --tolerances flat.toml --no-denoise --no-report"
    run = command(watch)
    assert run.exit_code == 4 and "before the watch" in run.stdout and summary("out")["verdict"] == "inconclusive"
    assert command(f"{watch} --existing use").exit_code == 0
    assert command(f"{watch} --existing skip --timeout 0.5").exit_code == 1


def test_a_watch_reads_the_array_that_it_is_told_to(here):
    Path("in").mkdir()
    frames = record(part().light(np.radians(np.arange(10) * 77)))
    np.savez("in/1.npz", fringes=frames, dark=0 * frames)
    assert command("watch in -o out --dataset fringes --no-denoise --no-report").exit_code == 0


def test_a_report_names_files_without_their_folders(line):
    save(line / "good", scanned(0 * BLOCK)), shutil.copy("good/1.png", "good/preview.png")
    command("measure", line / "good", "-o", "sent", "--rig", line / "rig.toml", "--reference", line / "plane")
    page = Path("sent/report.html").read_text("utf-8")
    assert line.name not in page and all(name in page for name in ("rig.toml", "4.png", "preview.png"))
    assert summary("sent")["inputs"][0] == str(line / "good/1.png")


def test_a_quoted_pattern_reaches_us_on_windows(here, monkeypatch, capsys):
    save("in", np.zeros((1, 8, 8), np.uint8))
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["clearfringe", "i?"])
    with pytest.raises(SystemExit):
        app()
    assert "'i?'" in capsys.readouterr().err


def test_a_wrapped_map_that_never_wraps_keeps_its_levels(here, rng):
    clean = 32000 + 1500 * np.sin(np.indices((64, 96))[1] / 15)
    Image.fromarray(rng.normal(clean, 60).astype(np.uint16)).save("map.png")
    assert command("denoise map.png --wrapped -o clean.png").exit_code == 0
    assert np.sqrt(np.mean((np.asarray(Image.open("clean.png")) - clean) ** 2)) < 25
