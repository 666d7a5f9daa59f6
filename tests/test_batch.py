"""Batches lose nothing and redo nothing, on this machine and on a cluster, whatever gets killed."""

import csv
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from benches import BLOCK, CROSSED, scanned
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.io.folder import SIGNATURE
from clearfringe.io.many import list_captures, survey
from clearfringe.jobs import batch
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.jobs.tasks import Recipe, Task, perform, plan
from clearfringe.jobs.workers import _in_order, on_this_machine

pytestmark = pytest.mark.usefixtures("here")

PROGRAM = [sys.executable, "-m", "clearfringe"]
RANGED = CROSSED + "height_range_mm = [-5, 20]\n"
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
    write("rig.toml", RANGED), write("limits.toml", STEP)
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
        return [perform(task)["run"] for task in plan(sorted(here.glob("in/*")), Path("out"), Recipe.of(Job(settings)))]

    stacks(3), save("plane", scanned(0.0, seed=9)), write("rig.toml", RANGED)
    assert runs() == ["new"] * 3 and runs() == ["kept"] * 3
    np.save("in/1.npy", scanned(BLOCK)), (here / "out/2/height.tif").unlink()
    assert runs() == ["kept", "new", "new"]
    write("rig.toml", "# checked today\n" + RANGED)
    assert runs() == ["kept"] * 3
    write("rig.toml", RANGED.replace("650", "651"))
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


@pytest.fixture
def in_process(monkeypatch):
    monkeypatch.setattr(batch, "on_this_machine", lambda tasks, workers: (perform(task) for task in tasks))


TINY = np.zeros((4, 16, 16), np.uint8)


def names(paths):
    return sorted(path.name for path in paths)


def test_every_stack_and_part_folder_is_a_capture_and_the_rest_is_named():
    save("in/whole", TINY), save("in/short", TINY[:1]), Path("in/result").mkdir(), save("in", TINY)
    write("in/result/phase.tif", SIGNATURE), write("in/notes.txt", "hello"), write("in/broken.h5", "")
    for number, count in enumerate((4, 2, 1, 1, 1)):
        np.save(f"in/part{number}", TINY[:count])
    captures, left_out = survey(["in"], [])
    assert names(captures) == ["broken.h5", "in", *(f"part{n}.npy" for n in range(5)), "short", "whole"]
    assert names(left_out) == ["notes.txt", "result"] and names(list_captures(["in"])) == ["in"]


def test_frames_in_a_format_for_stacks_stay_one_capture_even_if_one_is_damaged():
    Path("in/notes").mkdir(parents=True)
    for number, frame in enumerate(TINY):
        np.save(f"in/{number}", frame)
    write("in/2.npy", "")
    assert survey(["in"], []) == ([Path("in").absolute()], [])


def test_a_later_batch_keeps_each_earlier_row_as_it_last_ended(in_process):
    def run(inputs, limits=STEP):
        write("limits.toml", limits)
        command(
            f"batch {inputs} -o out --rig rig.toml --reference plane --tolerances limits.toml --no-denoise --no-report"
        )
        return {name: row["verdict"] for name, row in table().items()}

    for name in ("a/spoilt", "a/good", "b/never"):
        save(name, scanned(2.0 * BLOCK))
    save("a/never", TINY), save("plane", scanned(0.0, seed=9)), write("rig.toml", RANGED)
    assert run("a")["spoilt"] == "pass"
    write("a/spoilt/1.png", ""), run("a/spoilt")
    verdicts = run("b", STEP.replace("0.3", "0.2"))
    assert list(verdicts.values()) == ["pass", "pass", "could not measure", "could not measure"]
    new, good, _, spoilt = table().values()
    assert (new["'=boss: limit"], good["'=boss: limit"], spoilt["cause"]) == ("0.2", "0.3", "damaged_file")
    assert "other settings or tolerances" in good["message"] and 'verdict "pass"' in spoilt["message"]
    assert Path.cwd().name not in Path("out/index.html").read_text("utf-8")
    save("a/spoilt", scanned(2.0 * BLOCK)), run("a/spoilt")
    assert run("b")["spoilt"] == "pass"


def test_a_batch_never_replaces_its_golden_part(in_process):
    save("in/first", scanned(0.0)), save("plane", scanned(0.0, seed=9)), write("rig.toml", RANGED)
    words = "batch in -o out --rig rig.toml --reference plane --no-denoise --no-report"
    command(words)
    before = finished()
    assert command(f"{words} --subtract out/first").exit_code == 1
    assert "is an input" in table()["first"]["message"] and finished() == before


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_control_characters_are_spelt_out_in_the_table(in_process):
    save("in/a\x1b[2J\x07\u202eb", TINY), write("in/notes.txt", "")
    assert "Left out, as no capture: in/notes.txt" in command("batch in -o out").stdout
    assert list(table()) == [r"a\x1b[2J\x07\u202eb"]


def test_settings_that_cannot_work_stop_the_batch_before_it_starts(here):
    stacks(2), write("rig.toml", RANGED), save("dark", np.zeros((4, 160, 200), np.uint8))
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
    tasks = list(plan(sorted(here.glob("in/*")), Path("out"), Recipe.of(Job(Settings(denoise=False, report=False)))))
    tasks[0] = tasks[0]._replace(recipe=Fatal())
    rows = list(on_this_machine(tasks, 1))
    assert [row["verdict"] for row in rows] == ["could not measure", "measured", "measured"]


def test_tasks_that_are_blamed_for_anothers_death_are_tried_again_alone():
    running = []

    class Blaming(Future):
        """As Dask does, fails all that were on the worker with the task "fatal"."""

        def exception(self):
            dead = any(future.task.folder.name == "fatal" for future in running)
            while running:
                future = running.pop()
                future.set_exception(EOFError()) if dead else future.set_result({"verdict": "measured"})

        def result(self):
            self.done() or self.exception()
            return super().result()

    def submit(task):
        running.append(future := Blaming())
        future.task = task
        return future

    tasks = [Task(Path(name), Path(name), None) for name in ("a", "fatal", "b", "c", "d", "fatal", "e")]
    verdicts = [row["verdict"] for row in _in_order(tasks, submit, lambda: 1, EOFError)]
    assert [verdict == "measured" for verdict in verdicts] == [task.folder.name != "fatal" for task in tasks]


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
