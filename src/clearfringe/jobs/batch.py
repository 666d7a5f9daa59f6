"""Many captures, each into its own folder, and one table of them all."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from clearfringe.io.folder import check_free, sole_writer
from clearfringe.io.loading import read_summary
from clearfringe.io.many import survey
from clearfringe.io.pairs import pair_by_name
from clearfringe.jobs import failures, table
from clearfringe.jobs.each_frame import Frame, list_frames, with_one_sign
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.jobs.tasks import Recipe, plan
from clearfringe.jobs.workers import on_cluster, on_this_machine
from clearfringe.numerics.kernels import thread_count
from clearfringe.results import CaptureError


class Tally(NamedTuple):
    verdicts: Counter[str]  # how many captures got each
    runs: Counter[str]  # how many were new, kept or failed
    left_out: list[Path]  # what lay among the captures and is none


def run_batch(
    inputs: Iterable[str],
    out: Path,
    settings: Settings,
    workers: int | None,
    scheduler: str | None,
    progress: Callable[..., None],
) -> Tally:
    check_free(out, table.FILES)
    # Where each frame is a capture, the range chooses among the captures.
    job = Job(replace(settings, frames=None) if settings.one_frame else settings)
    recipe = Recipe.of(job)
    others = [out, *recipe.inputs, *filter(None, [settings.reference])]
    sources: Sequence[Path | Frame]
    if settings.one_frame:
        sources, left_out = list_frames(inputs, settings, others), list[Path]()
        recipe = Recipe.of(with_one_sign(job, sources))._replace(inputs=recipe.inputs)
    else:
        sources, left_out = survey(inputs, others)
    tasks = plan(sources, out, recipe)
    if settings.second:
        captures = [source for source in sources if isinstance(source, Path)]
        partners = pair_by_name(captures, survey([str(settings.second)], others)[0])
        tasks = (task._replace(second=partners.get(task.source)) for task in tasks if isinstance(task.source, Path))
    workers = min(workers or (thread_count() if settings.device == "cpu" else 2), len(sources))
    tally = Tally(Counter(), Counter(), left_out)

    def counted(rows: Iterator[table.Row]) -> Iterator[table.Row]:
        done = set()
        for row in rows:
            failures.remember(out, row)
            done.add(row["capture"])
            tally.verdicts[row["verdict"]] += 1
            tally.runs[row["run"]] += 1
            progress("Measuring", len(done), len(sources))
            yield row
        yield from _earlier_rows(out, done, recipe)

    progress("Measuring", 0, len(sources))
    rows = on_cluster(tasks, scheduler, progress) if scheduler else on_this_machine(tasks, workers)
    with sole_writer(out, table.FILES), closing(rows):
        table.write_table(
            out, counted(rows), [check.title for check in job.tolerances.checks] if job.tolerances else []
        )
    return tally


def _earlier_rows(out: Path, done: set[str], recipe: Recipe) -> Iterator[table.Row]:
    """Of the captures that other batches brought to the same folder, each as it last ended."""
    names = {entry.name for entry in os.scandir(out) if entry.is_dir()} | failures.failed_names(out)
    for name in sorted(names - done):
        if row := failures.failure(out, name):
            yield row | {"run": "earlier batch"}
            continue
        with suppress(CaptureError):
            if (summary := read_summary(out / name)).batch:
                yield table.earlier_row(name, summary, alike=recipe.made(summary.batch))
