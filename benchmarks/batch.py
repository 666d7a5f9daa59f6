"""A batch of 1,000 captures beside a warm `measure` that reads and writes: python benchmarks/batch.py [COUNT]"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import psutil
from speed import capture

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
    """Mean seconds for one capture, from its files to its result with the report, on all cores."""
    job, times = Job(Settings()), []
    for number in range(43):
        start = time.perf_counter()
        job.run(root / "in/0", "part", root / f"single/{number}")
        times.append(time.perf_counter() - start)
    return np.mean(times[3:])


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


def main(count):
    with tempfile.TemporaryDirectory() as name:
        make_captures((root := Path(name)) / "in", count)
        single = warm_measure(root)
        print(f"{count} captures of 4 frames of {SHAPE[1]} x {SHAPE[0]}, {thread_count()} cores")
        print(f"A warm measure: {1e3 * single:.0f} ms a capture")
        for label, options in (("The batch", ()), ("Resuming it", ()), ("With --no-report", ("--no-report",))):
            seconds, memory = batch(root, "-o", root / "out", *options)
            size = sum(file.stat().st_size for file in (root / "out/0").iterdir()) / 1e6
            peaks = ", ".join(f"{part.max():.0f}" for part in np.array_split(memory, 4))
            each = seconds / count
            print(f"{label}: {1e3 * each:.1f} ms a capture, {each / single:.2f} of that, {size:.1f} MB on disk each")
            print(f"  peak MB of memory in each quarter: {peaks}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
