"""The examples in the docs run, on simulated captures and on the real ones where those are at hand."""

import doctest
import glob
import inspect
import os
import re
import shlex
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest
from benches import BUMP, RADII, interfered, scanned
from optics import equal, part, record
from shell import command, save, write

import clearfringe as cf
from clearfringe.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)

PARABOLOID_NM = -1e6 * (50 * RADII) ** 4 / (8 * 1200**3) + 400 * RADII**2


def plain(seed=0, count=6):
    return record(part().light(equal(count)), 8, seed)


# What the pages read that do not start from the demo's files: a folder's frames, or a list of such folders.
INPUTS = {
    "scan": plain,
    "groups": lambda: scanned(BUMP, fringes=(1, 8, 64)),
    "incoming": lambda: interfered(PARABOLOID_NM, np.random.default_rng(1).uniform(0, 7, 24), noise=1),
    "maps": lambda: np.uint8([np.rint(part().phase * 128 / np.pi) % 256]),
    "captures": lambda: [plain(seed) for seed in range(2)],
    "part": lambda: scanned(BUMP),
    "parts": lambda: [plain()],
    "plane": lambda: scanned(0.0, seed=1),
}


def prepare(code):
    cv2.imwrite("frame.png", plain()[0])
    for name, make in INPUTS.items():
        if re.search(rf'[ "]{name}[ /"\n]', code):
            made = make()
            for number, frames in enumerate(made, 1) if isinstance(made, list) else [("", made)]:
                save(Path(name, str(number)), frames)


def link_real_data():
    if "CLEARFRINGE_DATA" in os.environ:
        Path("data").symlink_to(Path(os.environ["CLEARFRINGE_DATA"]).absolute())


def run_line(line):
    program, *words = shlex.split(line, comments=True)
    if program == "cd":
        os.chdir(*words)
        link_real_data()
        return
    assert program == "clearfringe"
    if any(word.startswith("data/") for word in words) and not Path("data").exists():
        pytest.skip("CLEARFRINGE_DATA is not set")
    if "'" not in line:  # a shell leaves quoted patterns to the program
        words = [match for word in words for match in (sorted(glob.glob(word)) if "*" in word else [word])]  # noqa: PTH207
    if words[0] == "train":
        pytest.importorskip("onnxscript")
        words += ["--steps", "3"]
    run, status = command(shlex.join(words)), re.search(r"# exits with (\d)", line)
    assert run.exit_code == (int(status[1]) if status else 0), f"{line}\n{run.output}"


def check_description(code):
    file = Path(code.split()[1])
    if file.exists():
        assert tomllib.loads(file.read_text("utf-8")) == tomllib.loads(code)
    write(file, code)
    if "sequence" in file.name:
        cf.read_sequence(file)
    elif "[[check]]" in code:
        cf.read_tolerances(file)
    elif "data/" not in code or Path("data").exists():
        cf.read_rig(file)


def run_docstrings(guide):
    """Those of the public names whose examples need the files that this guide has left."""
    runner, parser = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), doctest.DocTestParser()
    for name in cf.__all__:
        text = inspect.getdoc(getattr(cf, name))
        needs = "guide-scanner" if re.search(r'"(sequence\.toml|planes/)', text) else "guide-interferometer"
        if needs == guide and ('"data/' not in text or Path("data").exists()):
            runner.run(parser.get_doctest(text, {"cf": cf, "np": np}, name, None, None))
    assert not runner.failures


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.stem
)
def test_the_examples_run(page, here, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    blocks = BLOCK.findall(page.read_text("utf-8"))
    if "clearfringe demo" not in (everything := "".join(code for _, code in blocks)):
        prepare(everything)
    link_real_data()
    for language, code in blocks:
        if language == "python":
            exec(code, {})
        elif language == "sh":
            for line in code.splitlines():
                run_line(line)
        else:
            check_description(code)
    run_docstrings(page.stem)


def test_every_public_function_has_an_example_and_every_name_a_place_in_the_reference():
    functions = [name for name in cf.__all__ if inspect.isfunction(getattr(cf, name))]
    assert not [name for name in functions if ">>> " not in getattr(cf, name).__doc__]
    listed = re.findall(r"^::: clearfringe\.(\w+)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(cf.__all__)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_option_and_name_is_in_the_manual():
    manual, commands = "".join(page.read_text("utf-8") for page in PAGES), [app]
    for group in commands:
        commands += getattr(group, "commands", {}).values()
    options = {option for one in commands for part in one.params for option in part.opts if option.startswith("--")}
    assert not [
        word for word in (*options - {"--out"}, *cf.__all__) if not re.search(rf"(?<![\w-]){word}(?![\w-])", manual)
    ]
