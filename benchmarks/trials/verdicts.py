"""A check drawn for each result, with limits near the truth, which a few lines of NumPy give.

A bad part never passes, a good one never fails, and a clearly good one passes.
"""

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

import clearfringe as cf
from clearfringe.analysis.tolerances import GoldenPart, Tolerances
from clearfringe.analysis.tolerances.checks import Flatness, Golden, Rms, Step
from clearfringe.results import Budget
from trials.job import Job, pick

CHECKS = 3  # for each result
NEAR = 0.15  # share of the truth by which a limit misses it. The lens rounds edges, which takes up to about a tenth.
FITS = {"none": 0, "level": 1, "plane": 3}  # and how many terms each has


def verdicts_are_right(job: Job, result: cf.Measurement) -> Iterator[str]:
    rng, surface = np.random.default_rng(zlib.crc32(job.story[0].encode())), result.surface
    window = type(surface.view).whole(job.z_mm.shape).window(surface.view.region)
    truth = _as_the_rig_gives_it(job, surface, window)
    for _ in range(CHECKS):
        kind, keys, value = _draw(rng, surface, truth)

        def verdict(limit_mm: float, kind=kind, keys=keys) -> str:
            try:
                return Tolerances((kind(**keys, limit_mm=limit_mm + 1e-12),)).judge(result).verdict
            except cf.CaptureError:  # such as for a filter that is as wide as what was measured of its region
                return "refused"

        regions = [surface.view.mask(keys[key]) for key in ("region_px", "base_px") if key in keys]
        sigma = float(np.nanmedian(surface.sigma_mm))
        plain = job.ordinary and all((job.due[window] & surface.valid)[region].all() for region in regions)
        if kind is Step:  # a base that crosses a cliff may be refused
            plain &= abs(ndimage.laplace(truth))[regions[1]].max() < 3 * sigma
        told = f"{kind.__name__} of {value:.3g} mm with { {key: keys[key] for key in keys if key != 'golden'} }"
        if verdict((1 - NEAR) * value) == "pass":
            yield f"a bad part passed: {told}"
        # The lens mixes the two sides of an edge, which the golden part has sharp.
        mixing = ndimage.morphological_gradient(truth, 3)[regions[0]].max() if kind is Golden else 0
        if verdict((1 + NEAR) * value + mixing) == "fail":
            yield f"a good part failed: {told}"
        if plain and kind is not Golden and verdict(2 * value + 100 * sigma) != "pass":
            yield f"a clearly good part did not pass: {told}"


def _as_the_rig_gives_it(job: Job, surface: cf.Surface, window: tuple[slice, slice]) -> np.ndarray:
    truth = job.z_mm[window].astype(float)
    if job.free:
        forms = np.stack(job.free, axis=-1)[window]
        truth = truth - forms @ np.linalg.lstsq(forms[surface.valid], truth[surface.valid])[0]
    return surface.facing * truth


def _draw(rng: np.random.Generator, surface: cf.Surface, truth: np.ndarray) -> tuple[type, dict, float]:
    """A kind of check, its keys, and its true value."""
    kind, pitch = pick(rng, [Flatness, Rms, Step, Golden]), np.mean(surface.spacing_mm())
    # An optic's own tilt is not in its frames, so only a plane's fit means anything there.
    fit = "plane" if surface.wavelength_nm else pick(rng, list(FITS)[kind is Step :])
    region, filter_px, outliers = _box(rng, surface), pick(rng, [0, 0, 6]), pick(rng, [0, 0, 1])
    keys = {"region_px": region, "fit": fit, "filter_mm": filter_px * pitch, "outliers_percent": outliers}
    if kind is Step:
        base = _box(rng, surface)
        while np.count_nonzero(surface.view.mask(base) & ~surface.view.mask(region)) <= 10:
            base = _box(rng, surface)
        keys |= {"base_px": base, "nominal_mm": 0}
    if kind is Golden:  # a perfect part that is a little lower
        nominal = surface.upright()
        nominal = replace(nominal, z_mm=np.float32(truth - 0.2 * (truth - np.median(truth))), budget=Budget.of())
        keys["golden"], truth = GoldenPart(nominal), truth - nominal.z_mm
    area, datum = (surface.view.mask(keys.get(key, region)) for key in ("region_px", "base_px"))
    if kind is Step:
        datum = datum & ~area
    chosen = surface.flags & (cf.Flag.MASKED | cf.Flag.OUTSIDE_PUPIL) == 0
    if surface.pupil:  # beyond it there is no part, and the flag says only that there are no fringes
        chosen &= surface.pupil.holds(surface.view)
    area, datum = (one & chosen if (one & chosen).sum() > 10 else one for one in (area, datum))

    y, x = np.indices(truth.shape) * pitch
    terms = [np.ones_like(x), x, y, x * x + y * y][
        : 4 if kind is Step and surface.finding(cf.Cause.NULLED) else FITS[fit]
    ]
    if terms:
        basis = np.stack(terms, axis=-1)
        for _ in range(2):  # and again without the outliers
            weights = np.linalg.lstsq(basis[datum], truth[datum])[0]
            heights = (truth - basis @ weights) / np.sqrt(1 + np.sum(weights[1:3] ** 2))
            datum = datum & _inliers(heights, datum, outliers)
    else:
        heights = truth
    if filter_px:
        total, weight = (
            ndimage.gaussian_filter(area * one, 0.1874 * filter_px, mode="constant") for one in (heights, 1.0)
        )
        heights = total / np.maximum(weight, 1e-9)
    values = heights[_inliers(heights, area, outliers)]
    value = {Flatness: np.ptp(values), Rms: values.std(), Step: abs(values.mean()), Golden: abs(values).max()}[kind]
    return kind, keys, float(value)


def _box(rng: np.random.Generator, surface: cf.Surface) -> tuple[int, int, int, int]:
    left, top, width, height = surface.view.region
    wide, tall = rng.integers(14, 50, 2).tolist()
    return left + int(rng.integers(width - wide)), top + int(rng.integers(height - tall)), wide, tall


def _inliers(heights: np.ndarray, among: np.ndarray, percent: float) -> np.ndarray:
    low, high = np.percentile(heights[among], [percent, 100 - percent])
    return among & (heights >= low) & (heights <= high)
