"""Batches lose nothing and redo nothing, on this machine and on a cluster, whatever gets killed."""

import csv
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from benches import BLOCK, CROSSED, scanned
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.jobs.tasks import perform, plan
from clearfringe.jobs.workers import on_this_machine

pytestmark = pytest.mark.usefixtures("here")

PROGRAM = [sys.executable, "-m", "clearfringe"]
STEP = """[[check]]
kind = "step"
name = "=boss"
region_px = [32, 58, 36, 44]
base_px = [0, 0, 200, 40]
nominal_mm = 2
limit_mm = 0.3
fit = "plane"
filter_mm = 0
outliers_percent = 1
"""


def table():
    with Path("out/results.csv").open(encoding="utf-8-sig", newline="") as stream:
        return {next(iter(row.values())): row for row in csv.DictReader(stream)}


def stacks(count):
    Path("in").mkdir()
    for number in range(count):
        np.save(f"in/{number}.npy", scanned(0.01 * number * BLOCK, seed=number))


def finished():
    return {file.parent.name: file.stat().st_mtime_ns for file in Path().glob("out/*/summary.json")}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def running(*words):
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_each_capture_gets_its_verdict_and_a_bad_one_stops_no_other(here):
    for name, height in {"good": 2.0, "=cmd; @x #1": 2.0, "tall": 3.0, "cut": 2.0}.items():
        save(f"line/{name}", scanned(height * BLOCK))
    write("line/cut/3.png", "not a picture"), save("line/plane", scanned(0.0, seed=9))
    write("rig.toml", CROSSED), write("limits.toml", STEP)
    run = command("batch line -o out --rig rig.toml --reference line/plane --tolerances limits.toml")
    verdicts = {name: row["verdict"] for name, row in table().items()}
    assert verdicts == {"'=cmd;' @x #1": "pass", "cut": "could not measure", "good": "pass", "tall": "fail"}
    assert run.exit_code == 3 and "3.png" in table()["cut"]["message"] and not (here / "out/cut").exists()
    assert float(table()["tall"]["'=boss: value"]) == pytest.approx(1, abs=0.02)
    assert np.nanmax(cf.load("out/tall").surface.z_mm) > 2.9
    assert 'href="./%3Dcmd%3B%20%40x%20%231/report.html"' in (here / "out/index.html").read_text("utf-8")


def test_only_what_is_outdated_is_redone(here):
    def runs(**settings):
        settings = Settings(**{"rig": Path("rig.toml"), "reference": Path("plane"), "report": False} | settings)
        return [perform(task)["run"] for task in plan(sorted(here.glob("in/*")), Path("out"), Job(settings))]

    stacks(3), save("plane", scanned(0.0, seed=9)), write("rig.toml", CROSSED)
    assert runs() == ["new"] * 3 and runs() == ["kept"] * 3
    np.save("in/1.npy", scanned(BLOCK)), (here / "out/2/height.tif").unlink()
    assert runs() == ["kept", "new", "new"]
    write("rig.toml", "# checked today\n" + CROSSED)
    assert runs() == ["kept"] * 3
    write("rig.toml", CROSSED.replace("650", "651"))
    assert runs() == ["new"] * 3
    save("plane", scanned(0.0, seed=10))
    assert runs() == ["new"] * 3 and runs(denoise=False) == ["new"] * 3


def test_captures_of_one_name_keep_their_own_results_from_batch_to_batch():
    for day in ("monday", "tuesday"):
        save(f"{day}/scan", scanned(0.0))
    for inputs in ("monday/scan", "tuesday/scan", "*day/scan"):
        assert command(f"batch {inputs} -o out --no-report --no-denoise").exit_code == 0
        assert "monday" in summary("out/scan")["inputs"][0] and "monday" in table()["scan"]["source"]
    assert [row["run"] for row in table().values()] == ["kept", "kept"]


def test_settings_that_cannot_work_stop_the_batch_before_it_starts(here):
    stacks(2), write("rig.toml", CROSSED), save("dark", np.zeros((4, 160, 200), np.uint8))
    run = command("batch in -o out --rig rig.toml --reference dark")
    assert run.exit_code == 1 and "In the reference" in run.stderr and not (here / "out").exists()


def test_a_killed_run_resumes_without_redoing_or_losing_anything(here):
    stacks(30)
    with running(*PROGRAM, "batch", "in", "-o", "out", "--workers", "2"):
        wait_for(lambda: len(finished()) >= 4)
        assert "Another batch" in command("batch in -o out").stderr
    time.sleep(0.5)  # for its workers to follow it
    before = finished()
    assert len(before) < 30 and not (here / "out/results.csv").exists()
    assert command("batch in -o out").exit_code == 0
    assert before.items() < finished().items() and len(finished()) == 30
    assert [name for name, row in table().items() if row["run"] == "kept"] == sorted(before, key=int)
    assert not list(here.glob("out/**/.*partial*"))


class Fatal:
    """Ends the worker that unpickles it, as running out of memory would."""

    def __reduce__(self):
        return os._exit, (9,)


def test_a_capture_that_kills_its_worker_fails_alone(here):
    stacks(3)
    tasks = list(plan(sorted(here.glob("in/*")), Path("out"), Job(Settings(denoise=False, report=False))))
    tasks[0] = tasks[0]._replace(recipe=Fatal())
    rows = list(on_this_machine(tasks, 1))
    assert [row["verdict"] for row in rows] == ["could not measure", "measured", "measured"]


def test_a_cluster_finishes_the_batch_when_a_worker_is_killed(here):
    distributed = pytest.importorskip("distributed")
    dask = shutil.which("dask", path=Path(sys.executable).parent)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    stacks(40)
    with ExitStack() as stack:
        stack.enter_context(running(dask, "scheduler", "--port", str(port), *local))
        words = dask, "worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", here, *local
        doomed, _ = (stack.enter_context(running(*words)) for _ in range(2))
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            batch = stack.enter_context(running(*PROGRAM, "batch", "in", "-o", "out", "--scheduler", address))
            wait_for(lambda: len(finished()) >= 5 and all(client.processing().values()))
            doomed.kill()
            assert len(finished()) < 40 and batch.wait(180) == 0
    assert list(table()) == [str(number) for number in range(40)]
    assert {row["verdict"] for row in table().values()} == {"measured"}
    np.testing.assert_allclose(cf.load("out/39").phase, cf.measure(np.load("in/39.npy")).phase, atol=1e-4)
