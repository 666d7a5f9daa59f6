"""The bench of a long series, at a cost that grows only as its length.

Adjusting N frames together takes memory as N² and time as N³. But a few dozen of them fix the sampled pixels and the
harmonics. Each frame's own terms then follow from its own levels, as a surveyor's place does from known points.
"""

from dataclasses import replace

import numpy as np

from clearfringe.demodulation.fitting.adjustment import TAILS, Adjustment
from clearfringe.demodulation.fitting.faults import AMBIENT, FADING, FLICKER, STEPS, VIBRATION, Fault, Term, price
from clearfringe.demodulation.fitting.layout import codes_of
from clearfringe.demodulation.fitting.sampling import Triplets
from clearfringe.results import Bench

_FAULTS = [STEPS, FLICKER, AMBIENT, FADING, VIBRATION]
_ROUNDS = 4
_AT_ONCE = 32  # frames


def resect(sample: Triplets, anchored: Adjustment, known: list[Fault], declared: np.ndarray | None) -> Bench:
    """The bench of all frames of `sample`, whose pixels `anchored` has solved. The `known` faults need no evidence."""
    steps = _rough_steps(sample, anchored) if declared is None else declared
    faultless = replace(Bench.ideal(steps), harmonics=anchored.bench.harmonics)
    faults = _select(*_fit_each_frame(sample, anchored, faultless, _FAULTS)[1:], known, float(sample.usable.sum()))
    bench = _fit_each_frame(sample, anchored, faultless, faults)[0]
    return replace(bench, tilts=bench.tilts - bench.tilts.mean(axis=0))


def _select(strayed: np.ndarray, normal: np.ndarray, known: list[Fault], freedom: float) -> list[Fault]:
    """The fewest faults that explain how the frames' terms (N, P) strayed when all were free."""
    terms = [term for fault in _FAULTS for term in fault]
    gradient = np.einsum("nij,nj->ni", normal, strayed - strayed.mean(axis=0))  # what all share belongs to the surface

    def worth(faults: list[Fault]) -> float:
        free = np.array([terms.index(term) for fault in faults for term in fault], int)
        change = np.linalg.solve(normal[:, free[:, None], free], gradient[:, free, None])[..., 0]
        return np.sum(change * gradient[:, free]) - sum(price(len(fault) * len(normal), freedom) for fault in faults)

    chosen = [fault for fault in _FAULTS if fault in known]
    while (best := max([chosen, *([*chosen, fault] for fault in _FAULTS if fault not in chosen)], key=worth)) != chosen:
        chosen = best
    return chosen


def _rough_steps(sample: Triplets, anchored: Adjustment) -> np.ndarray:
    phasor = anchored.modulation * np.exp(1j * anchored.phase)
    design = np.column_stack([anchored.background, phasor.real, -phasor.imag])
    _, cosine, sine = np.linalg.lstsq(design, sample.levels.T)[0]
    return np.arctan2(sine, cosine)


def _fit_each_frame(
    sample: Triplets, anchored: Adjustment, faultless: Bench, faults: list[Fault]
) -> tuple[Bench, np.ndarray, np.ndarray]:
    """The bench with these faults, how far each frame's terms strayed (N, P), and their normal matrices (N, P, P)."""
    terms = [term for fault in faults for term in fault]
    precision, strayed = np.array([term.plausible**-2 for term in terms]), np.zeros((len(faultless.steps), len(terms)))
    bench = replace(faultless, **{name: values.copy() for name, values in vars(faultless).items()})
    batches = np.array_split(np.arange(len(strayed)), 1 + len(strayed) // _AT_ONCE)
    for _ in range(_ROUNDS):
        products = np.concatenate(
            [_products(sample.of_frames(n), anchored, bench.of_frames(n), terms) for n in batches]
        )
        normal, gradient = products[:, :-1, :-1] + np.diag(precision), products[:, :-1, -1] - precision * strayed
        strayed += np.linalg.solve(normal, gradient[..., None])[..., 0]
        for term, values in zip(terms, strayed.T, strict=True):
            term.view(bench)[:] = term.view(faultless) + values
    return bench, strayed, normal


def _products(sample: Triplets, anchored: Adjustment, bench: Bench, terms: list[Term]) -> np.ndarray:
    """Each frame's normal matrix, with its gradient as a last column. Outlying samples count less."""
    columns = anchored.derivatives(codes_of(terms), bench, sample)[1].swapaxes(0, 1)
    squares = columns[:, -1] ** 2
    variance = np.maximum(np.median(squares, axis=1, keepdims=True), anchored.variance)
    weights = sample.usable * TAILS / (TAILS * variance + squares)
    return (columns * weights[:, None]) @ columns.swapaxes(1, 2)
