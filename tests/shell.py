"""The command line and its files, as a user meets them."""

import json
import shlex
from pathlib import Path

import cv2
import pytest
from click.testing import CliRunner

from clearfringe.cli import app
from clearfringe.jobs import process

# The settings of the command's own process, which spare the tests as much.
process.before_imports()
process.after_imports()


def command(*words):
    """Several words, or one whole line."""
    words = shlex.split(words[0]) if len(words) == 1 else [str(word) for word in words]
    return CliRunner().invoke(app, words, catch_exceptions=False)


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text(), parse_constant=pytest.fail)


def save(folder, frames):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, 1):
        Path(folder, f"{number}.png").write_bytes(cv2.imencode(".png", frame)[1])
    return Path(folder)


def write(file, text):
    Path(file).write_text(text, "utf-8")
    return Path(file)
