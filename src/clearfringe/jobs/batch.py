"""Many captures, each into its own folder, and one table of them all."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from clearfringe.io.folder import check_free, sole_writer
from clearfringe.io.loading import read_summary
from clearfringe.io.many import list_captures
from clearfringe.jobs import table
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.jobs.tasks import plan
from clearfringe.jobs.workers import on_cluster, on_this_machine
from clearfringe.numerics.kernels import thread_count
from clearfringe.results import CaptureError


def run_batch(
    inputs: Iterable[str],
    out: Path,
    settings: Settings,
    workers: int | None,
    scheduler: str | None,
    progress: Callable[..., None],
) -> tuple[Counter[str], Counter[str]]:
    """Returns how many captures got each verdict, and how many were new, kept or failed."""
    check_free(out, table.FILES)
    job, sources = Job(settings), list_captures(inputs, out, settings.reference)
    tasks = plan(sources, out, job)
    workers = min(workers or (thread_count() if settings.device == "cpu" else 2), len(sources))
    verdicts: Counter[str] = Counter()
    runs: Counter[str] = Counter()

    def counted(rows: Iterator[table.Row]) -> Iterator[table.Row]:
        done = set()
        for row in rows:
            done.add(row["capture"])
            verdicts[row["verdict"]] += 1
            runs[row["run"]] += 1
            progress("Measuring", len(done), len(sources))
            yield row
        yield from _earlier_rows(out, done)

    progress("Measuring", 0, len(sources))
    rows = on_cluster(tasks, scheduler, progress) if scheduler else on_this_machine(tasks, workers)
    with sole_writer(out, table.FILES), closing(rows):
        table.write_table(
            out, counted(rows), [check.title for check in job.tolerances.checks] if job.tolerances else []
        )
    return verdicts, runs


def _earlier_rows(out: Path, done: set[str]) -> Iterator[table.Row]:
    """Of the results that other batches left in the same folder, so that the table loses none."""
    for name in sorted(entry.name for entry in os.scandir(out) if entry.is_dir() and entry.name not in done):
        with suppress(CaptureError):
            if (summary := read_summary(out / name)).batch:
                yield table.row_of(name, summary, "earlier batch")
