"""A simulated part that is measured and compared with its truth, and simulated benches that are left on disk."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from clearfringe import simulation
from clearfringe.io.practice import write_practice
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.numerics.trig import wrap
from clearfringe.pipeline import Progress
from clearfringe.results import Capture, Captures, Summary, View
from clearfringe.simulation.practice import BENCHES

_UNEVEN_STEPS = np.radians([0, 80, 165, 235, 310])
_NOISY_CAMERA = simulation.Camera(shot_gain=0.006, read_noise=0.01, impulses=5e-4)


class Demonstration(NamedTuple):
    summary: Summary
    raw_error: float  # RMS radians from the truth
    error: float


def run_demo(out: Path, seed: int, progress: Progress) -> Demonstration:
    progress("Simulating")
    scene = simulation.showpiece()
    frames = _NOISY_CAMERA.record(scene.light(_UNEVEN_STEPS), np.random.default_rng(seed))
    capture = Capture(frames, [f"simulated frame {n + 1}" for n in range(len(frames))], View.whole(frames.shape))
    job = Job(Settings(), progress)
    result = job.pipeline.measure(Captures(capture))
    assert result.raw
    errors = (float(np.sqrt(np.nanmean(wrap(one.wrapped - scene.phase) ** 2))) for one in (result.raw, result.phasor))
    return Demonstration(job.deliver("A simulated part", result, out, frames[0], {"seed": seed}), *errors)


def leave_practice(bench: str, out: Path, seed: int, progress: Progress) -> tuple[list[str], str]:
    """Returns the names that were written, and what a measurement of them should find."""
    progress("Simulating")
    practice = BENCHES[bench](np.random.default_rng(seed))
    progress("Writing")
    return write_practice(out, practice), practice.truth
