"""Averaging two phasors of one surface that differ by sign, piston and a little tilt."""

from dataclasses import replace

import numpy as np

from clearfringe.demodulation.pixels.maps import position
from clearfringe.numerics.ranks import MEDIAN_SQUARE
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench, Budget, Diagnosis, ErrorTerm, Phasor, Source
from clearfringe.results.budget import WHOLE_VIEW, Size

_UNCHANGED = 2.5  # times the sigma of their difference, by which two phasors of one surface may scatter


def merge(earlier: Phasor, later: Phasor) -> Phasor | None:
    """Their mean by precision, with the sign, piston and tilt of `earlier`. None if the surface has changed."""
    sign, plane, scatter = min((_alignment(earlier, later, sign) for sign in (1, -1)), key=lambda found: found[2])
    if not scatter < _UNCHANGED * np.hypot(earlier.rms_sigma, later.rms_sigma):
        return None
    y, x = (np.linspace(-1, 1, size, dtype=np.float32) for size in earlier.wrapped.shape)
    turned = sign * later.wrapped + (plane[0] + plane[1] * y[:, None] + plane[2] * x)
    share = earlier.rms_sigma**2 / (earlier.rms_sigma**2 + later.rms_sigma**2)
    weight = np.where(earlier.valid == later.valid, np.float32(share), later.valid)

    def blend(first: Size, second: Size, power: int = 1) -> np.ndarray:
        total = np.nan_to_num((1 - weight) * first) ** power + np.nan_to_num(weight * second) ** power
        return total ** np.float32(1 / power)

    flags = np.where(later.valid, 0, earlier.flags)
    gap = np.nan_to_num(wrap(turned - earlier.wrapped))
    first, second = diagnosis_of(earlier), diagnosis_of(later)
    bench = second.bench if sign > 0 else second.bench.reversed()
    bench = replace(
        bench, steps=bench.steps - plane[0], tilts=bench.tilts - plane[1:] * np.nan_to_num(bench.tilts).any()
    )
    doubt = float(np.hypot((1 - share) * first.doubt, share * second.doubt))
    mapped = {term.source: term for term in earlier.budget + later.budget if term.source is not Source.STEPS}
    terms = (
        replace(term, size=blend(earlier.budget.size_of(source), later.budget.size_of(source), 2))
        for source, term in mapped.items()
    )
    return replace(
        later,
        wrapped=wrap(np.where(earlier.valid, earlier.wrapped + weight * gap, turned)),
        modulation=blend(earlier.modulation, later.modulation),
        background=blend(earlier.background, later.background),
        flags=flags,
        budget=Budget.of(*terms, ErrorTerm(Source.STEPS, doubt, WHOLE_VIEW)),
        diagnosis=replace(second, doubt=doubt, copies=first.copies + second.copies),
    ).with_bench(_chained(first.bench, bench))


def diagnosis_of(stepped: Phasor) -> Diagnosis:
    assert stepped.diagnosis
    return stepped.diagnosis


def _alignment(earlier: Phasor, later: Phasor, sign: int) -> tuple[int, np.ndarray, float]:
    """The piston and tilts that bring `sign` times the later phase onto the earlier, and the RMS that is left."""
    stride = 1 + max(earlier.wrapped.shape) // 150
    points = stride * np.argwhere(earlier.valid[::stride, ::stride] & later.valid[::stride, ::stride]).T
    if points.shape[1] < 10:
        return sign, np.zeros(3), np.inf
    gap = earlier.wrapped[*points] - sign * later.wrapped[*points]
    weight = 1 / np.hypot(earlier.sigma[*points], later.sigma[*points])
    design = np.column_stack([np.ones(len(gap)), *position(points, earlier.wrapped.shape)])
    plane = np.array([np.angle(np.exp(1j * gap).sum()), 0, 0])
    for _ in range(3):
        plane += np.linalg.lstsq(design * weight[:, None], wrap(gap - design @ plane) * weight)[0]
    return sign, plane.astype(np.float32), float(np.median(abs(wrap(gap - design @ plane))) / np.sqrt(MEDIAN_SQUARE))


def _chained(first: Bench, second: Bench) -> Bench:
    joined = {name: np.concatenate([vars(first)[name], values]) for name, values in vars(second).items()}
    return Bench(**joined | {"harmonics": second.harmonics})
