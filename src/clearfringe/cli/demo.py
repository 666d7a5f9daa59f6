"""`clearfringe demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from clearfringe.cli import options
from clearfringe.jobs.settings import Settings


def demo(
    out: options.Out = Path("clearfringe-demo"),
    seed: Annotated[int, Option(min=0, help="Draws other noise.")] = 0,
) -> None:
    """Simulate a noisy capture with uneven steps, measure it, and compare the result with the truth."""
    import numpy as np

    from clearfringe import simulation
    from clearfringe.cli import terminal
    from clearfringe.jobs.single import Job
    from clearfringe.numerics.trig import wrap
    from clearfringe.results import Capture, View

    with terminal.working() as progress:
        progress("Simulating")
        scene, camera = simulation.showpiece(), simulation.Camera(shot_gain=0.006, read_noise=0.01, impulses=5e-4)
        frames = camera.record(scene.light(np.radians([0, 80, 165, 235, 310])), np.random.default_rng(seed))
        capture = Capture(frames, [f"simulated frame {n + 1}" for n in range(len(frames))], View.whole(frames.shape))
        job = Job(Settings(), progress)
        job.noted, result = {"seed": seed}, job.measure(capture)
        summary = job.deliver("A simulated part", capture, result, out)
    before, after = (np.sqrt(np.nanmean(wrap(one.wrapped - scene.phase) ** 2)) for one in (result.raw, result) if one)
    terminal.say(f"{'True error':14}{before:.3f} rad RMS before denoising, {after:.3f} after")
    terminal.conclude(summary, out)
