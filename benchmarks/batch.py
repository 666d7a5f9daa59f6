"""A batch of 100 captures beside a warm `measure` that reads and writes: python benchmarks/batch.py [COUNT]"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil
from captures import capture
from timing import best_seconds, ms, print_header, print_row

from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.numerics.kernels import thread_count

SHAPE = (480, 640)


def make_captures(folder, count):
    for number in range(count):
        (folder / str(number)).mkdir(parents=True)
    for n, frame in enumerate(capture(4, SHAPE)):
        cv2.imwrite(folder / f"0/{n}.png", frame)
        for number in range(1, count):
            os.link(folder / f"0/{n}.png", folder / f"{number}/{n}.png")


def warm_measure(root):
    """Seconds for one capture, from its files to its result with the report, on all cores."""
    return best_seconds(partial(Job(Settings()).run, root / "in/0", "part", root / "single"))[0]


def batch(root, *options):
    """Seconds in all, and the megabytes that it and its workers hold, twice a second."""
    start, memory = time.perf_counter(), []
    words = sys.executable, "-m", "clearfringe", "batch", root / "in", *options
    process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error, psutil.TimeoutExpired):
            memory.append(sum(one.memory_info().rss for one in (process, *process.children())) / 1e6)
            process.wait(0.5)
    assert process.returncode == 0
    return time.perf_counter() - start, memory


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.iterdir()) / 1e6


def print_million(with_reports, without):
    """What a million captures a day need, from the core seconds and the megabytes of one."""
    rate = 1e6 / 86_400
    print_header("Frames", "Reports", "Core seconds a capture", "Cores", "Disk a day", "Writing", words=(0, 1))
    for frames, reports, (seconds, size) in (
        ("640 × 480", "Yes", with_reports),
        ("640 × 480", "No", without),
        ("1292 × 964, with four times the pixels", "No", 4 * np.array(without)),
    ):
        cores = f"{np.ceil(rate * seconds):.0f}"
        print_row(frames, reports, f"{seconds:.2f}", cores, f"{size:.0f} TB", f"{rate * size:.0f} MB/s")


def main(count):
    print(f"{count} captures of 4 frames of {SHAPE[1]} × {SHAPE[0]}, {thread_count()} cores")
    print_header(
        "Run", "ms a capture", "MB on disk a capture", "Peak memory in each quarter of the run, MB", words=(0, 3)
    )
    with tempfile.TemporaryDirectory() as name:
        make_captures((root := Path(name)) / "in", count)
        single = warm_measure(root)
        print_row("One capture at a time, in a running Python", ms(single), f"{megabytes(root / 'single'):.1f}", "")
        runs = {"`batch`": (), "`batch` again, with nothing to redo": (), "`batch --no-report`": ("--no-report",)}
        costs = []
        for label, options in runs.items():
            seconds, memory = batch(root, "-o", root / "out", *options)
            peaks = ", ".join(f"{part.max():.0f}" for part in np.array_split(memory, 4) if part.size)
            print_row(label, ms(seconds / count), f"{megabytes(root / 'out/0'):.1f}", peaks)
            costs.append((thread_count() * seconds / count, megabytes(root / "out/0")))
    print_million(costs[0], costs[-1])


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
