"""The bench of a long series, at a cost that grows only as its length.

Adjusting N frames together takes memory as N² and time as N³. But a few dozen of them fix the sampled pixels and the
harmonics. Each frame's own terms then follow from its own levels, as a surveyor's place does from known points.
"""

from dataclasses import replace

import numpy as np

from clearfringe.demodulation.fitting.adjustment import TAILS, Adjustment
from clearfringe.demodulation.fitting.faults import AMBIENT, FADING, FLICKER, STEPS, VIBRATION, Fault, price
from clearfringe.demodulation.fitting.sampling import Triplets
from clearfringe.results import Bench

_FAULTS = [STEPS, FLICKER, AMBIENT, FADING, VIBRATION]
_ROUNDS = 4


def resect(sample: Triplets, anchored: Adjustment, known: list[Fault], declared: np.ndarray | None) -> Bench:
    """The bench of all frames of `sample`, whose pixels `anchored` has solved. The `known` faults need no evidence."""
    steps = _rough_steps(sample, anchored) if declared is None else declared
    faultless = replace(Bench.ideal(steps), harmonics=anchored.bench.harmonics)
    _, evidence = _fit_each_frame(sample, anchored, faultless, _FAULTS)
    faults = [
        fault
        for fault in _FAULTS
        if fault in known or evidence[fault] > price(len(fault) * len(steps), sample.usable.sum())
    ]
    bench, _ = _fit_each_frame(sample, anchored, faultless, faults)
    return replace(bench, tilts=bench.tilts - bench.tilts.mean(axis=0))


def _rough_steps(sample: Triplets, anchored: Adjustment) -> np.ndarray:
    phasor = anchored.modulation * np.exp(1j * anchored.phase)
    design = np.column_stack([anchored.background, phasor.real, -phasor.imag])
    _, cosine, sine = np.linalg.lstsq(design, sample.levels.T)[0]
    return np.arctan2(sine, cosine)


def _fit_each_frame(
    sample: Triplets, anchored: Adjustment, faultless: Bench, faults: list[Fault]
) -> tuple[Bench, dict[Fault, float]]:
    """The bench with these faults, and the chi-square by which each departs from none."""
    terms = [term for fault in faults for term in fault]
    bench = replace(faultless, **{name: values.copy() for name, values in vars(faultless).items()})
    precision, strayed = np.array([term.plausible**-2 for term in terms]), np.zeros((len(bench.steps), len(terms)))
    for _ in range(_ROUNDS):
        columns = anchored.derivatives(terms, bench, sample)[1].swapaxes(0, 1)
        squares = columns[:, -1] ** 2
        variance = np.maximum(np.median(squares, axis=1, keepdims=True), anchored.variance)
        weights = sample.usable * TAILS / (TAILS * variance + squares)
        products = (columns * weights[:, None]) @ columns.swapaxes(1, 2)
        covariance = np.linalg.inv(products[:, :-1, :-1] + np.diag(precision))
        strayed += np.einsum("nij,nj->ni", covariance, products[:, :-1, -1] - precision * strayed)
        for term, values in zip(terms, strayed.T, strict=True):
            term.view(bench)[:] = term.view(faultless) + values
    # What all frames share belongs to the surface, and is no evidence.
    squares = np.sum((strayed - strayed.mean(axis=0)) ** 2 / np.einsum("nii->ni", covariance), axis=0)
    return bench, {fault: sum(squares[terms.index(term)] for term in fault) for fault in faults}
