"""Progress, results and errors in the terminal."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from click.exceptions import Exit

from clearfringe import io
from clearfringe.cli.compiling import hastened
from clearfringe.io.inputs import guarding_inputs
from clearfringe.jobs import process
from clearfringe.report.headlines import headlines, reading
from clearfringe.results import CaptureError, Outcome, Summary

_EXIT_STATUS = {"fail": 3, "could not measure": 1, "inconclusive": 4}
_OUT_OF_MEMORY = "Out of memory. Measure a --region, or fewer --frames."
_SECONDS_A_LINE = 15  # of progress in a log, where no spinner shows

Show = Callable[[str, int, int | None], None]  # the stage, and how much is done of how much


def say(text: str, error: bool = False) -> None:
    """Print a line. A file's name may hold anything, so control characters and unknown letters are spelt out."""
    stream = sys.stderr if error else sys.stdout
    plain = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    encoding = stream.encoding or "utf-8"  # a stream of text alone, such as a StringIO, has none
    print(plain.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def conclude(summary: Summary, out: Path) -> None:
    """Tell a result, and end with its status."""
    for name, value in headlines(summary).items():
        say(f"{name:14}{value}")
    for finding in summary.findings:
        say(f"- {finding}")
    if summary.checks:
        pronounce(summary.verdict, summary.checks)
    say(f"Wrote the maps and {out / ('report.html' if 'report.html' in summary.files else 'summary.json')}")
    raise Exit(exit_status(summary.verdict))


def pronounce(verdict: str, checks: list[Outcome]) -> None:
    for check in checks:
        say(f"{check.name}: {check.verdict}, {reading(check)}")
    say(f"{'Verdict':14}{verdict}")


def exit_status(*verdicts: str) -> int:
    """That of the worst."""
    return next((status for verdict, status in _EXIT_STATUS.items() if verdict in verdicts), 0)


@contextmanager
def working(result: Path | None = None) -> Iterator[Callable[..., None]]:
    """Show the stage and any count that the yielded function gets, and end with status 1 where the work fails.

    The work cannot replace a file that it has read. `result` is the folder that it is to fill.
    """
    process.after_imports()
    showing = _on_a_terminal if sys.stderr.isatty() else _in_a_log
    try:
        with showing() as show, hastened(partial(say, error=True)), guarding_inputs():

            def progress(stage: str, done: int = 0, total: int | None = None) -> None:
                show(f"{stage} {done} of {total}" if total else stage, done, total)

            yield progress
    except (CaptureError, OSError, MemoryError) as error:
        say(f"Error: {_OUT_OF_MEMORY if isinstance(error, MemoryError) else error}", error=True)
        if result and (warning := io.earlier_result(result)):
            say(warning, error=True)
        raise Exit(1) from None


@contextmanager
def _on_a_terminal() -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = display.add_task("Starting", total=None)
    with display:
        yield lambda text, done, total: display.update(task, description=text, completed=done, total=total)


@contextmanager
def _in_a_log() -> Iterator[Show]:
    told = time.monotonic()

    def show(text: str, done: int, total: int | None) -> None:
        nonlocal told
        if time.monotonic() > told + _SECONDS_A_LINE:
            told = time.monotonic()
            say(text, error=True)

    yield show


@contextmanager
def noting_ctrl_c() -> Iterator[threading.Event]:
    """Note Ctrl-C and carry on, since an exception could land in the middle of an update."""
    noted = threading.Event()
    usual = {number: signal.signal(number, lambda *_: noted.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield noted
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
