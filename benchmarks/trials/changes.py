"""What may befall a capture, and how a user may choose among its pixels."""

import numpy as np
from numpy.random import Generator

from trials.job import Job, pick


def _some_frame(job: Job, rng: Generator) -> int:
    """The first frame is as likely as all the others together, for the phase counts from it."""
    return pick(rng, [0, int(rng.integers(len(job.frames)))])


def frame_lost(job: Job, rng: Generator) -> None:
    if len(job.frames) > 1:
        job.frames, job.ordinary = np.delete(job.frames, _some_frame(job, rng), axis=0), False


def frame_blank(job: Job, rng: Generator) -> None:
    job.frames[_some_frame(job, rng)], job.ordinary = 0, False


def frames_swapped(job: Job, rng: Generator) -> None:
    """Two neighbours, of four or more. Among three, that is the same as stepping backward."""
    if len(job.frames) > 3:
        pair = min(_some_frame(job, rng), len(job.frames) - 2) + np.arange(2)
        job.frames[pair], job.ordinary = job.frames[pair[::-1]], False


def counter_wraps(job: Job, rng: Generator) -> None:
    job.first_number, job.ordinary = 9999 - int(rng.integers(max(len(job.frames) - 1, 1))), False


def round_mask(job: Job, rng: Generator) -> None:
    y, x = np.indices(job.z_mm.shape)
    job.options["mask"] = np.hypot(x - x.mean(), y - y.mean()) < rng.uniform(0.33, 0.6) * len(y)
    _choose(job, job.options["mask"])


def region(job: Job, rng: Generator) -> None:
    left, top, right, bottom = rng.integers(0, 20, 4).tolist()
    height, width = job.z_mm.shape
    job.reading["region"] = left, top, width - left - right, height - top - bottom
    chosen = np.zeros(job.z_mm.shape, bool)
    chosen[top : height - bottom, left : width - right] = True
    _choose(job, chosen)


def _choose(job: Job, chosen: np.ndarray) -> None:
    job.due &= chosen
    if "reference" in job.options or not job.options.keys() & {"fringes", "sequence"}:
        job.ordinary = False  # the plate or the pupil's rim may be out of view


ACCIDENTS = [frame_lost, frame_blank, frames_swapped, counter_wraps]
CHOICES = [round_mask, region]
