"""Stored results, averaged into another."""

from dataclasses import replace
from pathlib import Path

from clearfringe import analysis, io, pipeline
from clearfringe.io.many import list_results
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.results import Summary


def run_average(
    inputs: list[str], out: Path, settings: Settings, register: bool, progress: pipeline.Progress
) -> Summary:
    job, folders = Job(replace(settings, denoise=False), progress), list_results(inputs, out)
    io.check_destination(out)
    progress("Averaging")
    results = map(io.load, folders)
    if error := job.options.system_error:  # it is fixed in the view, so it goes before the part is followed
        results = map(lambda result: analysis.subtract_error(result, error), results)  # noqa: C417
    mean = pipeline.average(results, register=register, names=[str(folder) for folder in folders])
    told = {name: settings.plain()[name] for name in ("subtract", "tolerances")} | {"register": register}
    return job.deliver(out.absolute().name, mean, out, settings=told)
