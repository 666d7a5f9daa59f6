"""What must hold of every result. Each property yields its faults, in words."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

import clearfringe as cf
from trials.job import Job

SIGMAS = 6  # Gaussian noise goes beyond in one pixel of 500 million
STRAYS = 0.002  # the share of the lengths that may, since sigma is itself an estimate
SPOT = 5  # pixels a side: the lens mixes what lies within, so any height among theirs is true


def on_sensor(job: Job, surface: cf.Surface, values: np.ndarray) -> np.ndarray:
    """A map of the surface, in the frame of the truth."""
    whole, (left, top, width, height) = np.full(job.z_mm.shape, np.nan), surface.view.region
    whole[top : top + height, left : left + width] = values
    return whole


def misses(job: Job, surface: cf.Surface) -> np.ndarray:
    """Each length's distance from the truth, in its own sigmas. NaN where none is given."""
    z, sigma = on_sensor(job, surface, surface.z_mm), on_sensor(job, surface, surface.sigma_mm)
    if job.free:
        given, forms = np.isfinite(z), np.stack(job.free, axis=-1)
        weighted = forms[given] / sigma[given, None], ((z - job.z_mm) / sigma)[given]
        z -= forms @ np.linalg.lstsq(*weighted)[0]
    return abs(z - np.clip(z, ndimage.minimum_filter(job.z_mm, SPOT), ndimage.maximum_filter(job.z_mm, SPOT))) / sigma


def lengths_are_right(job: Job, result: cf.Measurement) -> Iterator[str]:
    distance = misses(job, result.surface)
    distance = distance[np.isfinite(distance)]
    if (wrong := distance > SIGMAS).mean() > STRAYS:
        yield f"{wrong.mean():.1%} of the lengths are wrong, typically by {np.median(distance[wrong]):.0f} sigma"


def the_scale_is_right(job: Job, result: cf.Measurement) -> Iterator[str]:
    if job.x_mm is not None:
        error = on_sensor(job, result.surface, result.surface.x_mm) - job.x_mm
        if (pixels := np.nanmax(abs(error)) / abs(np.diff(job.x_mm)).mean()) > 1:
            yield f"X is off by up to {pixels:.1f} pixels"


def good_pixels_are_kept(job: Job, result: cf.Measurement) -> Iterator[str]:
    kept = np.isfinite(on_sensor(job, result.surface, result.surface.z_mm))[job.due]
    if job.ordinary and kept.sum() < 0.9 * len(kept):
        yield f"an ordinary job lost {1 - kept.mean():.0%} of its good pixels"


PROPERTIES = [lengths_are_right, the_scale_is_right, good_pixels_are_kept]
