"""A result is replaced whole or not at all, and no other file is touched."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from clearfringe.io.folder import SIGNATURE, replace_files, write_whole

NAMES = ("a.tif", "b.tif", "summary.json")


def run(label):
    return {name: lambda stream: stream.write(f"{SIGNATURE} {label}".encode()) for name in NAMES}


def contents(folder):
    return {path.name: path.read_text().split()[-1] for path in folder.iterdir() if path.name != ".clearfringe.lock"}


@pytest.fixture
def folder(tmp_path):
    replace_files(tmp_path, run("old"))
    (tmp_path / "notes.txt").write_text("mine")
    return tmp_path


def expected(label):
    return dict.fromkeys(NAMES, label) | {"notes.txt": "mine"}


def full_disk(stream):
    stream.write(b"half")
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_leaves_the_old_result(folder):
    with pytest.raises(OSError, match="No space"):
        replace_files(folder, run("new") | {"b.tif": full_disk})
    assert contents(folder) == expected("old")


def test_numpys_short_write_is_named_as_a_full_disk(folder):
    def short(stream):
        raise OSError("81920 requested and 35776 written")

    with pytest.raises(OSError, match="disk is full"):
        replace_files(folder, run("new") | {"b.tif": short})


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot sync a folder")
def test_the_folder_is_synced_before_the_last_file_arrives_and_after(folder, monkeypatch):
    synced = []

    def note(descriptor):
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            synced.append([name for name in NAMES if (folder / name).exists()])

    monkeypatch.setattr(os, "fsync", note)
    replace_files(folder, run("new"))
    assert synced[-3:] == [[], list(NAMES[:-1]), list(NAMES)]


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(OSError, match="No space"):
        replace_files(tmp_path / "new" / "out", {"a.tif": full_disk})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("moment", range(2 * len(NAMES)))
def test_ctrl_c_at_any_move_restores_the_old_result_and_no_moment_shows_a_mix(moment, folder, monkeypatch):
    moves, move = count(), Path.replace

    def interrupted(source, target):
        move(source, target)
        showing = {(folder / name).read_text() for name in NAMES if (folder / name).exists()}
        assert len(showing) <= 1
        assert not (folder / "summary.json").exists() or all((folder / name).exists() for name in NAMES)
        if next(moves) == moment:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        replace_files(folder, run("new"))
    assert contents(folder) == expected("old")


def test_runs_at_the_same_time_leave_one_whole_result(folder):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda label: replace_files(folder, run(label)), "12345678"))
    assert contents(folder) in [expected(label) for label in "12345678"]


def test_someone_elses_file_under_one_of_our_names_stops_the_write(folder):
    (folder / "b.tif").write_text("theirs")
    with pytest.raises(FileExistsError, match=r"b\.tif"):
        replace_files(folder, run("new"))
    assert contents(folder) == expected("old") | {"b.tif": "theirs"}


def test_a_single_file_is_whole_or_as_it_was(tmp_path):
    write_whole(tmp_path / "model.onnx", b"old")
    with pytest.raises(TypeError):
        write_whole(tmp_path / "model.onnx", "not bytes")
    assert contents(tmp_path) == {"model.onnx": "old"}
