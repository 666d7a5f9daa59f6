"""`clearfringe average`."""

from typing import Annotated

from typer import Argument, Option

from clearfringe.cli import options
from clearfringe.jobs.settings import Settings


@options.taking("subtract", *options.DELIVERY)
def average(
    inputs: Annotated[list[str], Argument(metavar="RESULT...", help="Result folders, patterns, or a folder of them.")],
    out: options.Out,
    settings: Settings,
    no_register: Annotated[
        bool, Option("--no-register", help="Do not follow the part, as for an error that is fixed in the view.")
    ] = False,
) -> None:
    """Average results of one part, and write the mean with its standard error."""
    from dataclasses import replace

    from clearfringe import analysis, io
    from clearfringe.cli import terminal
    from clearfringe.io.many import list_results
    from clearfringe.jobs.single import Job
    from clearfringe.report.findings import averaging

    with terminal.working() as progress:
        job, folders = Job(replace(settings, denoise=False), progress), list_results(inputs, out)
        io.check_destination(out)
        progress("Averaging")
        # The error is fixed in the view, so it goes before the part is followed.
        results = (analysis.subtract_error(io.load(at), job.error) if job.error else io.load(at) for at in folders)
        mean, names = analysis.average(results, register=not no_register), list(map(str, folders))
        parts = [part._asdict() | {"move": part.move._asdict()} for part in mean.parts]
        job.noted = {name: job.noted[name] for name in ("subtract", "tolerances")} | {"register": not no_register}
        summary = job.write(out.absolute().name, mean, names, averaging(mean, names), out, extra={"average": parts})
    terminal.conclude(summary, out)
