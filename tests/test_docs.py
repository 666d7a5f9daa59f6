"""The examples in the docs run, on simulated captures and on the real ones where those are at hand."""

import glob
import os
import re
import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest
import scanner
import typer
from benches import BUMP, RADII, RIGHT, interfered, scanned
from optics import equal, part, record
from shell import command, save, write

import clearfringe as cf
from clearfringe.cli import app
from clearfringe.results import Sequence
from clearfringe.results.sequence import Fringes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)

SHOWN = Sequence(tuple(Fringes(codes, (1, 8, 64), steps=4) for codes in ("columns", "rows")), (800, 600))
PARABOLOID_NM = -1e6 * (50 * RADII) ** 4 / (8 * 1200**3) + 400 * RADII**2


def ball(seed):
    return scanner.capture(scanner.sphere(np.array([20.0, -10, 530]), 50), SHOWN, seed=seed)


def plain(seed=0, count=6):
    return record(part().light(equal(count)), 8, seed)


def nudged():
    return interfered(PARABOLOID_NM, np.random.default_rng(1).uniform(0, 7, 24), noise=1)


# What the examples read: a folder's frames, or a list of such folders.
INPUTS = {
    "scan": plain,
    "groups": lambda: scanned(BUMP, fringes=(1, 8, 64)),
    "incoming": nudged,
    "maps": lambda: np.uint8([np.rint(part().phase * 128 / np.pi) % 256]),
    "captures": lambda: [plain(seed) for seed in range(2)],
    "after": lambda: scanned(BUMP),
    "before": lambda: scanned(0.0, seed=1),
    "pictures": lambda: plain(count=3),
    "part": lambda: scanned(BUMP),
    "parts": lambda: [plain()],
    "plane": lambda: scanned(0.0, seed=1),
    "planes": lambda: [scanned(height, 1, seed, (1, 4, 16)) for seed, height in enumerate((0.0, 5.0, 12.0, 20.0))],
    "shots": lambda: [interfered(PARABOLOID_NM + 20 * RIGHT**3, seed=seed) for seed in range(3)],
    "standard": lambda: [interfered(PARABOLOID_NM, seed=seed) for seed in (4, 5)],
}
FOR_A_SCANNER = {
    "poses": lambda: [
        scanner.capture(depth, SHOWN, reflectance)
        for turn, centre in scanner.POSES[:6]
        for depth, reflectance in [scanner.board(scanner.chessboard(), 0.25, turn, np.array(centre, float))]
    ],
    "part": lambda: ball(0),
    "parts": lambda: [ball(1)],
}


def prepare(code, inputs):
    cv2.imwrite("frame.png", plain()[0])
    for name, make in inputs.items():
        if re.search(rf'[ "]{name}[ /"\n]', code):
            made = make()
            for number, frames in enumerate(made, 1) if isinstance(made, list) else [("", made)]:
                save(Path(name, str(number)), frames)


def run_line(line):
    program, *words = shlex.split(line, comments=True)
    assert program == "clearfringe"
    if any(word.startswith("data/") for word in words) and not Path("data").exists():
        pytest.skip("CLEARFRINGE_DATA is not set")
    if "'" not in line:  # a shell leaves quoted patterns to the program
        words = [match for word in words for match in (sorted(glob.glob(word)) if "*" in word else [word])]  # noqa: PTH207
    if words[0] == "train":
        pytest.importorskip("onnxscript")
        words += ["--steps", "3"]
    run = command(shlex.join(words))
    assert run.exit_code == 0, f"{line}\n{run.output}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.stem
)
def test_the_examples_run(page, here, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    blocks = BLOCK.findall(page.read_text("utf-8"))
    prepare("".join(code for _, code in blocks), INPUTS | (FOR_A_SCANNER if page.stem == "guide-scanner" else {}))
    if "CLEARFRINGE_DATA" in os.environ:
        (here / "data").symlink_to(Path(os.environ["CLEARFRINGE_DATA"]).absolute())
    for language, code in blocks:
        if language == "python":
            exec(code, {})
        elif language == "sh":
            for line in code.splitlines():
                run_line(line)
        else:
            file = write(code.split()[1], code)
            read = (
                cf.read_sequence
                if "sequence" in file.name
                else cf.read_tolerances
                if "[[check]]" in code
                else cf.read_rig
            )
            assert "data/" in code or read(file)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_option_and_name_is_in_the_manual():
    manual, commands = "".join(page.read_text("utf-8") for page in PAGES), [typer.main.get_command(app)]
    for group in commands:
        commands += getattr(group, "commands", {}).values()
    options = {option for one in commands for part in one.params for option in part.opts if option.startswith("--")}
    assert not [
        word for word in (*options - {"--out"}, *cf.__all__) if not re.search(rf"(?<![\w-]){word}(?![\w-])", manual)
    ]
