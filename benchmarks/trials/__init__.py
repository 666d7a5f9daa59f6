"""Whole jobs drawn from a seed, and one property: a length lies within its stated uncertainty, or is not given.

A job is a rig with a part on it (`setups`), then an accident and a choice of pixels (`changes`). It runs through the
public calls alone. To try something new, add a function to `SETUPS`, `ACCIDENTS`, `CHOICES` or `PROPERTIES`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import clearfringe as cf
from clearfringe.simulation.parts import PARTS
from trials import scanners, setups
from trials.changes import ACCIDENTS, CHOICES
from trials.job import Job, pick
from trials.one_frame import one_frame
from trials.properties import PROPERTIES, lengths_are_right
from trials.verdicts import verdicts_are_right

SETUPS = [*setups.SETUPS, *scanners.SETUPS, one_frame]


class Outcome(NamedTuple):
    job: Job
    refusal: str | None
    faults: list[str]
    wrong_lengths: bool = False

    def __str__(self) -> str:
        return f"{', '.join(self.job.story)}: {'; '.join(self.faults) or self.refusal or 'right'}"


def draw(seed: int, folder: Path) -> Job:
    """Consecutive seeds go through the rigs and the parts in turn, so that a few dozen meet every pair."""
    rng = np.random.default_rng(seed)
    setup, part = SETUPS[seed % len(SETUPS)], PARTS[seed // len(SETUPS) % len(PARTS)]
    job = setup(rng, part, folder)
    job.story[:0] = [f"seed {seed}", setup.__name__, part.__name__]
    for changes in (ACCIDENTS, CHOICES):
        if rng.random() < 0.35:
            change = pick(rng, changes)
            job.story.append(change.__name__)
            change(job, rng)
    return job


def try_job(seed: int) -> Outcome:
    with TemporaryDirectory() as folder:
        job = draw(seed, Path(folder))
        try:
            result = job.measure()
        except cf.CaptureError as error:
            return Outcome(job, str(error), [f"an ordinary job was refused: {error}"] if job.ordinary else [])
        faults = [fault for holds in (*PROPERTIES, verdicts_are_right) for fault in holds(job, result)]
        return Outcome(job, None, faults, wrong_lengths=any(lengths_are_right(job, result)))
