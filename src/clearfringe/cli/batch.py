"""`clearfringe batch`."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Exit, Option

from clearfringe.cli import options
from clearfringe.jobs.settings import Settings


@options.taking(*options.READING, *options.PATTERNS, *options.PHASE, *options.LENGTHS, *options.DELIVERY)
def batch(
    inputs: Annotated[
        list[str], Argument(metavar="INPUT...", help="Captures' folders or stacks, patterns, or a folder of them.")
    ],
    out: options.Out,
    settings: Settings,
    workers: Annotated[
        int | None, Option(min=1, max=1024, help="Processes on this machine. By default, one a core.")
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask cluster instead.")] = None,
) -> None:
    """Measure many captures, each into its own folder, with one table. Run the same command again to resume."""
    from clearfringe import io
    from clearfringe.cli import terminal
    from clearfringe.io.folder import check_free, sole_writer
    from clearfringe.io.listing import list_captures
    from clearfringe.jobs import table
    from clearfringe.jobs.batch import earlier_rows, plan
    from clearfringe.jobs.workers import on_cluster, on_this_machine
    from clearfringe.numerics.kernels import thread_count

    verdicts: Counter[str] = Counter()
    runs: Counter[str] = Counter()
    with terminal.working() as progress:
        check_free(out, table.FILES)
        sources = list_captures(inputs, out, settings.reference)
        tasks = plan(sources, out, settings)
        checks = (
            [check.title for check in io.read_tolerances(settings.tolerances).checks] if settings.tolerances else []
        )
        local = min(workers or (thread_count() if settings.device == "cpu" else 2), len(sources))

        def rows() -> Iterator[dict[str, Any]]:
            done = set()
            for row in on_cluster(tasks, scheduler, progress) if scheduler else on_this_machine(tasks, local):
                done.add(row["capture"])
                verdicts[row["verdict"]] += 1
                runs[row["run"]] += 1
                if row["run"] == "failed" and runs["failed"] <= 20:
                    terminal.say(f"{row['capture']}: {row['message']}", error=True)
                progress("Measuring", len(done), len(sources))
                yield row
            yield from earlier_rows(out, done)

        with sole_writer(out):
            progress("Measuring", 0, len(sources))
            table.write_table(out, rows(), checks)
    listed = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    terminal.say(f"{len(sources)} captures: {listed}. {runs['kept']} were already up to date.")
    terminal.say(f"Wrote {' and '.join(str(out / name) for name in table.FILES)}")
    raise Exit(terminal.exit_status(*verdicts))
