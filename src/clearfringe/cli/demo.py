"""`clearfringe demo`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Bench(StrEnum):
    SCANNER = "scanner"
    INTERFEROMETER = "interferometer"
    ONE_FRAME = "one-frame"


_FIRST_MEASUREMENT = {
    Bench.SCANNER: "parts/1 --sequence sequence.toml",
    Bench.INTERFEROMETER: "shots/1",
    Bench.ONE_FRAME: "pictures/1.png",
}


def demo(
    bench: Annotated[
        Bench | None, Argument(help="Write this bench's frames, rig and tolerances, to follow its guide with.")
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", file_okay=False, help="The folder to write. By default clearfringe-demo, or BENCH-demo."),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Draws other noise.")] = 0,
) -> None:
    """Measure a simulated part, or write a simulated bench's files to practise on. No hardware is needed."""
    out = out or Path(f"{bench or 'clearfringe'}-demo")
    if bench:
        _leave_files(bench, out, seed)
    else:
        _measure(out, seed)


def _measure(out: Path, seed: int) -> None:
    from clearfringe.cli import terminal
    from clearfringe.jobs.demo import run_demo

    with terminal.working() as progress:
        summary, before, after = run_demo(out, seed, progress)
    terminal.say(f"{'True error':14}{before:.3f} rad RMS before denoising, {after:.3f} after")
    terminal.conclude(summary, out)


def _leave_files(bench: Bench, out: Path, seed: int) -> None:
    from clearfringe.cli import terminal
    from clearfringe.jobs.demo import leave_practice

    with terminal.working() as progress:
        names, truth = leave_practice(bench, out, seed, progress)
    terminal.say(f"Wrote {', '.join(names)} to {out}")
    terminal.say(truth)
    terminal.say("In that folder, try:")
    terminal.say(f"  clearfringe measure {_FIRST_MEASUREMENT[bench]} --rig rig.toml --tolerances limits.toml -o out")
