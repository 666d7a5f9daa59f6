"""`clearfringe demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from clearfringe.cli import options


def demo(
    out: options.Out = Path("clearfringe-demo"),
    seed: Annotated[int, Option(min=0, help="Draws other noise.")] = 0,
) -> None:
    """Simulate a noisy capture with uneven steps, measure it, and compare the result with the truth."""
    from clearfringe.cli import terminal
    from clearfringe.jobs.demo import run_demo

    with terminal.working() as progress:
        summary, before, after = run_demo(out, seed, progress)
    terminal.say(f"{'True error':14}{before:.3f} rad RMS before denoising, {after:.3f} after")
    terminal.conclude(summary, out)
