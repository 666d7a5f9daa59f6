"""`clearfringe demo`."""

from pathlib import Path

from click import IntRange, argument, command, option

from clearfringe.cli.values import FOLDER, one_of

_FIRST_MEASUREMENT = {
    "scanner": "parts/1 --sequence sequence.toml",
    "interferometer": "shots/1",
    "one-frame": "pictures/1.png",
}


@command
@argument(
    "bench",
    type=one_of(list(_FIRST_MEASUREMENT)),
    required=False,
    help="Write this bench's frames, rig and tolerances, to follow its guide with.",
)
@option("--out", "-o", type=FOLDER, help="The folder to write. By default clearfringe-demo, or BENCH-demo.")
@option("--seed", type=IntRange(0), default=0, help="Draws other noise.")
def demo(bench: str | None, out: Path | None, seed: int) -> None:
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


def _leave_files(bench: str, out: Path, seed: int) -> None:
    from clearfringe.cli import terminal
    from clearfringe.jobs.demo import leave_practice

    with terminal.working() as progress:
        names, truth = leave_practice(bench, out, seed, progress)
    terminal.say(f"Wrote {', '.join(names)} to {out}")
    terminal.say(truth)
    terminal.say("In that folder, try:")
    terminal.say(f"  clearfringe measure {_FIRST_MEASUREMENT[bench]} --rig rig.toml --tolerances limits.toml -o out")
