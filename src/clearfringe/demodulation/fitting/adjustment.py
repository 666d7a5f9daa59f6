"""Least-squares adjustment of the bench's terms on triplets of pixels, with the pixels' own unknowns eliminated.

Each pixel has three unknowns, so any steps fit three or four frames exactly. What settles them is that surfaces do not
know where the fringes fall: along a triplet, the second differences of log brightness, log contrast and phase scatter
about zero. These three "links" count as observations, with a scatter that is learnt from the sample.

Let x change the bench and u a triplet's pixels. With residuals r in units of their noise, and links l of covariance S,

    chi-square = |r - C x - J u|² + (l + G u)ᵀ S⁻¹ (l + G u),

summed over the triplets. Choose U such that Q = J U is orthonormal, and let K = G U. The best u for each x leaves the
Schur complement, as in Triggs and others, "Bundle adjustment: a modern synthesis":

    chi-square = |e|² - |Qᵀ e|² + (l + K Qᵀ e)ᵀ (S + K Kᵀ)⁻¹ (l + K Qᵀ e),  where e = r - C x.

That is a quadratic in x alone: the samples' misfit, less what the pixels absorb, plus what that does to the links.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from clearfringe.demodulation.fitting import _adjustment
from clearfringe.demodulation.fitting._adjustment import NO_DIAGONAL, gram, inverse_roots, times
from clearfringe.demodulation.fitting.faults import Fault
from clearfringe.demodulation.fitting.layout import Layout, bench_on, layout_of, numbers_of
from clearfringe.demodulation.fitting.sampling import Triplets
from clearfringe.demodulation.pixels.maps import UNIT_LAW
from clearfringe.demodulation.pixels.newton import solve_pixels
from clearfringe.demodulation.pixels.waveform import polynomials
from clearfringe.numerics.kernels import WORTH_A_THREAD, side_by_side
from clearfringe.numerics.ranks import MEDIAN_SQUARE, median
from clearfringe.results import Bench

TAILS = 4.0  # degrees of freedom of the Student weights that discount impulses, edges and cliffs
_CLIPPED_WEIGHT = 1e-3  # next to none, but a pixel with too few good samples stays solvable
_LEAST_SCATTER = 2e-4  # of a link, so that a perfect plane does not get infinite weight
_LEAST_BRIGHTNESS = 0.3  # of the modulation: levels with no true zero must still have a logarithm
_LEAST_SPARE = 30  # samples beyond three a pixel, to learn the noise from
_HASTE = 1.3  # the scatter's fixed-point iteration converges slowly, so each of its steps is stretched by this power


class Equations(NamedTuple):
    """The problem linearised for P numbers: a change x lowers chi-square by `2 x·gradient - x·normal·x`."""

    layout: Layout
    normal: np.ndarray
    gradient: np.ndarray
    freedom: float
    roots: np.ndarray  # U: (3, 3, M)
    loads: np.ndarray  # Qᵀ C, and last Qᵀ r: (P + 1, 3, M)
    reach: np.ndarray  # K, whitened by the links' covariance: (3, 9, T)
    strains: np.ndarray  # K Qᵀ C, and last l + K Qᵀ r, whitened likewise: (P + 1, 3, T)


class Adjustment:
    """A bench and the sampled pixels, improved together. Levels are in units of the typical modulation."""

    def __init__(self, sample: Triplets, bench: Bench) -> None:
        self.sample, self.numbers = sample, numbers_of(bench)
        self.bench = bench_on(self.numbers)
        self.variance, self.scatter = sample.noise**2, np.zeros(3)
        self.disorder = 0.0  # scatter beyond white noise of the steadier of the contrast and phase links
        self.cost = np.inf  # minus the log-likelihood a triplet, for comparing one start with another
        self.rounds, self.least_variance = 0, 1e-9
        # Noise-free patterns repeat their rounding from period to period, and a repeated pixel is no new evidence.
        signatures = np.sqrt(np.arange(len(sample.levels)) + np.pi) @ sample.levels
        self.copies = len(signatures) // len(np.unique(signatures))  # a few noisy pixels match by chance
        self._weights = np.where(sample.usable, 1, _CLIPPED_WEIGHT)
        self._spare = np.maximum(sample.usable.sum(axis=0) - 3, 0)
        levels = sample.levels.astype(np.float32)
        start = solve_pixels(levels, np.ones(levels.shape, bool), sample.position, bench, UNIT_LAW).maps
        self._pixels = np.array([start.background, start.modulation + 1e-9, start.wrapped], float)
        self.background, self.modulation, self.phase = self._pixels

    def linearise(self, faults: Sequence[Fault]) -> Equations:
        """The normal equations for these faults. The noise and the links' scatter are learnt on the way."""
        layout = layout_of(tuple(faults), len(self.bench.steps))
        local, columns = self.derivatives(layout.codes, self.bench, self.sample)
        local *= self._weights
        roots = inverse_roots(times(local, local), NO_DIAGONAL)
        basis, energy = _adjustment.orthonormalised(local, roots, self._weights * columns[-1])
        weight = self._weigh_pixels(energy)
        loads = _adjustment.project(basis, columns, self._weights * weight, layout.starts)
        roots /= weight

        # The first call is many small steps, and the second one long one, which the other thread can run meanwhile.
        (reach, strains, of_links), of_samples = side_by_side(
            partial(self._through_links, roots, loads),
            partial(_unabsorbed, loads, columns, layout),
            worth=loads.size > WORTH_A_THREAD,
        )
        normal = of_samples + of_links
        freedom = float(self._spare.sum() + strains[-1].size)
        return Equations(layout, normal[:-1, :-1], normal[:-1, -1], freedom, roots, loads, reach, strains)

    def apply(self, equations: Equations, change: np.ndarray) -> None:
        """Change the bench, and let the pixels follow: u = U (Qᵀ e - Kᵀ (S + K Kᵀ)⁻¹ (l + K Qᵀ e))."""
        self.numbers[equations.layout.places] += change
        mix = np.append(-change, 1)
        absorbed, strain = (mix @ part.reshape(len(mix), -1) for part in (equations.loads, equations.strains))
        relief = times(equations.reach, strain.reshape(1, 3, -1), transposed=True)
        moves = times(equations.roots, (absorbed - relief.ravel()).reshape(1, 3, -1))
        _adjustment.move_pixels(self._pixels, moves[0])
        self.rounds += 1

    def phase_response(self, equations: Equations, chosen: np.ndarray) -> np.ndarray:
        """How each pixel's phase, as its own samples give it, follows each of the chosen unknowns: (P, M)."""
        return equations.loads[:-1, 2][chosen] * (equations.roots[2, 2] / self.modulation)

    def derivatives(self, codes: np.ndarray, bench: Bench, sample: Triplets) -> tuple[np.ndarray, np.ndarray]:
        """Of these pixels' levels (N, M) on any bench: J, by background, modulation and arc; and C, then r."""
        angle = (self.phase + bench.steps[:, None] + bench.tilts @ sample.position).astype(np.float32)
        lighting, profile = np.array([bench.gains, bench.offsets, bench.contrasts]), polynomials(bench.harmonics)
        return _adjustment.derivatives(codes, angle, profile, lighting, self._pixels, sample.position, sample.levels)

    def _through_links(self, roots: np.ndarray, loads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `reach` and the `strains` of `Equations`, and the products of the strains."""
        reach, links = _adjustment.links(self._pixels, roots, _LEAST_BRIGHTNESS)
        by_triplet = loads.reshape(len(loads), 9, -1)
        left = links + times(reach, by_triplet[-1:])
        whitening = self._weigh_links(left[0], times(reach, reach))
        reach = times(reach, whitening, transposed=True)
        strains = times(reach, by_triplet)
        strains[-1] = times(whitening, left)
        return reach, strains, gram(strains)

    def _weigh_pixels(self, energy: np.ndarray) -> np.ndarray:
        """Learn the noise variance, and return what puts each pixel's samples in units of it, outliers discounted."""
        energy, spare = energy * (self._spare > 0), self._spare
        if spare.sum() > _LEAST_SPARE:  # the median of a chi-square lies about 2/3 below its mean
            each = energy / np.maximum(spare - 2 / 3, MEDIAN_SQUARE)
            self.variance = max(median(each[spare > 0]), self.least_variance)
        self.cost = float(spare.sum() * np.log(self.variance)) / (len(spare) / 3)
        trust = np.minimum(1, (TAILS + 2 * spare) / (TAILS + energy / self.variance))
        return np.sqrt(trust / self.variance)

    def _weigh_links(self, links: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Learn S, the links' scatter beyond their noise K Kᵀ, and return the matrices that whiten them, robustly."""
        typical = np.array([median(link**2) for link in links]) / MEDIAN_SQUARE
        self.scatter = np.maximum(self.scatter if self.scatter.any() else typical, _LEAST_SCATTER**2)
        for _ in range(2):
            trust, surprise = _adjustment.surprise(links, inverse_roots(noise, tuple(self.scatter)), TAILS)
            self.scatter = np.maximum(self.scatter * surprise**_HASTE, _LEAST_SCATTER**2)
        white = min(1.0, self.sample.noise**2 / self.variance)
        self.disorder = np.sqrt(max(0.0, min(typical[k] - white * median(noise[k, k]) for k in (1, 2))))
        self.cost += float(np.log(typical + 1e-12).sum())
        # Triplets on one stretch of surface share its curvature, so together they count as one.
        roots = inverse_roots(noise, tuple(self.sample.crowding * self.scatter))
        return np.multiply(roots.swapaxes(0, 1), np.sqrt(np.minimum(trust, 1)), order="C")


def _unabsorbed(loads: np.ndarray, columns: np.ndarray, layout: Layout) -> np.ndarray:
    """Cᵀ C, less the products of the loads."""
    normal, by_frame = -gram(loads), columns.swapaxes(0, 1)
    _adjustment.add_by_frame(by_frame @ by_frame.swapaxes(1, 2), layout.starts, normal)
    return normal
