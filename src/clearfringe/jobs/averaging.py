"""Stored results, averaged into another."""

from collections.abc import Sequence
from pathlib import Path

from clearfringe import io, pipeline
from clearfringe.io.many import list_results
from clearfringe.io.surfaces import Scale, load_any
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job
from clearfringe.results import Summary


def run_average(
    inputs: Sequence[str], out: Path, settings: Settings, register: bool, scale: Scale, progress: pipeline.Progress
) -> Summary:
    job, folders = Job(settings, progress), list_results(inputs, out)
    io.check_destination(out)
    results = (load_any(folder, scale) for folder in folders)
    mean = job.pipeline.average(results, register, [str(folder) for folder in folders])
    told = {name: settings.plain()[name] for name in ("denoise", "subtract", "tolerances")} | {"register": register}
    return job.deliver(out.absolute().name, mean, out, settings=told)
