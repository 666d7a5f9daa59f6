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
from dataclasses import dataclass, replace

import numpy as np

from clearfringe.demodulation.fitting._kernels import inverse_roots
from clearfringe.demodulation.fitting.faults import Term
from clearfringe.demodulation.fitting.sampling import Triplets
from clearfringe.demodulation.pixels.maps import UNIT_LAW
from clearfringe.demodulation.pixels.newton import solve_pixels
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.numerics.ranks import MEDIAN_SQUARE, median
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench

TAILS = 4.0  # degrees of freedom of the Student weights that discount impulses, edges and cliffs
_STENCIL = np.array([1.0, -2.0, 1.0])
_CLIPPED_WEIGHT = 1e-3  # next to none, but a pixel with too few good samples stays solvable
_LEAST_SCATTER = 2e-4  # of a link, so that a perfect plane does not get infinite weight
_LEAST_BRIGHTNESS = 0.3  # of the modulation: levels with no true zero must still have a logarithm
_LEAST_SPARE = 30  # samples beyond three a pixel, to learn the noise from
_HASTE = 1.3  # the scatter's fixed-point iteration converges slowly, so each of its steps is stretched by this power
_IDENTITY = np.eye(3)[:, :, None]


@dataclass(frozen=True)
class Equations:
    """The problem linearised for P numbers: a change x lowers chi-square by `2 x·gradient - x·normal·x`."""

    slices: dict[Term, slice]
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
        self.sample, self.bench = sample, bench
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
        self.background, self.phase = start.background.astype(float), start.wrapped.astype(float)
        self.modulation = start.modulation.astype(float) + 1e-9

    def linearise(self, terms: Sequence[Term]) -> Equations:
        """The normal equations for these terms. The noise and the links' scatter are learnt on the way."""
        local, columns = self.derivatives(terms, self.bench, self.sample)
        local *= self._weights
        roots = inverse_roots(np.einsum("inm,jnm->ijm", local, local))
        basis, residual = np.einsum("ijm,inm->jnm", roots, local), self._weights * columns[-1]
        absorbed = np.einsum("jnm,nm->jm", basis, residual)
        weight = self._weigh_pixels(residual - np.einsum("jnm,jm->nm", basis, absorbed))
        columns *= self._weights * weight
        roots /= weight

        shared = [term.shared for term in terms] + [True]
        starts = np.cumsum([0] + [1 if one else len(self.bench.steps) for one in shared])
        loads = _project(basis, columns, shared, starts)

        sensitivity, links = self._links()
        reach = np.einsum("ijm,jkm->ikm", sensitivity, roots).reshape(3, 9, -1)
        by_triplet = loads.reshape(len(loads), 9, -1)
        left = links + np.einsum("ijt,jt->it", reach, by_triplet[-1])
        whitening = self._weigh_links(left, np.einsum("ikt,jkt->ijt", reach, reach))
        reach = np.einsum("ijt,ikt->jkt", whitening, reach)
        strains = np.einsum("ijt,pjt->pit", reach, by_triplet)
        strains[-1] = np.einsum("ijt,it->jt", whitening, left)

        normal = _column_products(columns, shared, starts) - _gram(loads) + _gram(strains)
        slices = {term: slice(starts[k], starts[k + 1]) for k, term in enumerate(terms)}
        freedom = float(self._spare.sum() + links.size)
        return Equations(slices, normal[:-1, :-1], normal[:-1, -1], freedom, roots, loads, reach, strains)

    def apply(self, equations: Equations, change: np.ndarray) -> None:
        """Change the bench, and let the pixels follow: u = U (Qᵀ e - Kᵀ (S + K Kᵀ)⁻¹ (l + K Qᵀ e))."""
        self.bench = replace(self.bench, **{name: values.copy() for name, values in vars(self.bench).items()})
        for term, where in equations.slices.items():
            term.view(self.bench)[:] += change[where]
        mix = np.append(-change, 1)
        absorbed, strain = (np.einsum("p,pim->im", mix, part) for part in (equations.loads, equations.strains))
        relief = np.einsum("ijt,it->jt", equations.reach, strain).reshape(3, -1)
        move = np.einsum("ijm,jm->im", equations.roots, absorbed - relief)
        move /= np.maximum(1, 2 * abs(move).max(axis=0) / self.modulation)  # the linearisation holds no further
        self.background = self.background + move[0]
        self.phase = self.phase + move[2] / self.modulation
        self.modulation = np.maximum(self.modulation + move[1], 1e-3)
        self.rounds += 1

    def phase_response(self, equations: Equations, numbers: np.ndarray) -> np.ndarray:
        """How each pixel's phase, as its own samples give it, follows each of these numbers: (P, M)."""
        return equations.loads[numbers, 2] * (equations.roots[2, 2] / self.modulation)

    def derivatives(self, terms: Sequence[Term], bench: Bench, sample: Triplets) -> tuple[np.ndarray, np.ndarray]:
        """Of these pixels' levels (N, M) on any bench: J, by background, modulation and arc; and C, then r."""
        angle = (self.phase + bench.steps[:, None] + bench.tilts @ sample.position).astype(np.float32)
        value, slope = waveform(angle, bench.harmonics)
        gain, depth = bench.gains[:, None], (bench.gains * bench.contrasts)[:, None]
        local = np.empty((3, *angle.shape))
        local[0], local[1], local[2] = gain, depth * value, depth * slope
        light = self.background + bench.contrasts[:, None] * self.modulation * value

        columns = np.empty((len(terms) + 1, *angle.shape))
        for column, term in zip(columns, terms, strict=False):
            match term.field:
                case "steps":
                    column[:] = local[2] * self.modulation
                case "tilts":
                    column[:] = local[2] * (self.modulation * sample.position[term.column])
                case "gains":
                    column[:] = light
                case "offsets":
                    column[:] = 1
                case "contrasts":
                    column[:] = gain * self.modulation * value
                case "harmonics":
                    column[:] = depth * self.modulation * (np.sin if term.column else np.cos)(term.order * angle)
        columns[-1] = sample.levels - bench.offsets[:, None] - gain * light
        return local, columns

    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        """G, how each pixel's unknowns enter its triplet's links (3, 3, M), and l, the links' values (3, T)."""
        brightness = np.maximum(self.background, _LEAST_BRIGHTNESS * self.modulation)
        stencil = np.repeat(_STENCIL, len(brightness) // 3)
        sensitivity = np.zeros((3, 3, len(brightness)))
        sensitivity[0, 0], sensitivity[1, 0] = stencil / brightness, -stencil / brightness
        sensitivity[1, 1] = sensitivity[2, 2] = stencil / self.modulation
        smooth = np.array([np.log(brightness), np.log(self.modulation / brightness), self.phase])
        links = _STENCIL @ smooth.reshape(3, 3, -1)
        links[2] = wrap(links[2])
        return sensitivity, links

    def _weigh_pixels(self, residual: np.ndarray) -> np.ndarray:
        """Learn the noise variance, and return what puts each pixel's samples in units of it, outliers discounted."""
        energy, spare = np.einsum("nm,nm->m", residual, residual) * (self._spare > 0), self._spare
        if spare.sum() > _LEAST_SPARE:  # the median of a chi-square lies about 2/3 below its mean
            each = energy / np.maximum(spare - 2 / 3, MEDIAN_SQUARE)
            self.variance = max(median(each[spare > 0]), self.least_variance)
        self.cost = float(spare.sum() * np.log(self.variance)) / (len(spare) / 3)
        trust = np.minimum(1, (TAILS + 2 * spare) / (TAILS + energy / self.variance))
        return np.sqrt(trust / self.variance)

    def _weigh_links(self, links: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Learn S, the links' scatter beyond their noise K Kᵀ, and return a root of their robust inverse covariance."""
        typical = np.array([median(link**2) for link in links]) / MEDIAN_SQUARE
        self.scatter = np.maximum(self.scatter if self.scatter.any() else typical, _LEAST_SCATTER**2)
        for _ in range(2):
            roots = inverse_roots(noise + _IDENTITY * self.scatter[:, None])
            whitened = np.einsum("ijt,it->jt", roots, links)
            pull = np.einsum("ijt,jt->it", roots, whitened)
            trust = (TAILS + 3) / (TAILS + np.einsum("it,it->t", whitened, whitened))
            surprise = pull**2 @ trust / np.einsum("ijt,ijt->i", roots, roots)
            self.scatter = np.maximum(self.scatter * surprise**_HASTE, _LEAST_SCATTER**2)
        white = min(1.0, self.sample.noise**2 / self.variance)
        self.disorder = np.sqrt(max(0.0, min(typical[k] - white * median(noise[k, k]) for k in (1, 2))))
        self.cost += float(np.log(typical + 1e-12).sum())
        # Triplets on one stretch of surface share its curvature, so together they count as one.
        crowded = noise + _IDENTITY * self.sample.crowding * self.scatter[:, None]
        return np.sqrt(np.minimum(trust, 1)) * inverse_roots(crowded)


# `columns` holds one plane (N, M) for each term. A shared term's plane is one column of C. Any other's is N columns,
# each of which touches one frame, so these two never write C out in full.


def _project(basis: np.ndarray, columns: np.ndarray, shared: list[bool], starts: np.ndarray) -> np.ndarray:
    """Qᵀ C for each pixel: (P + 1, 3, M)."""
    products = np.empty((starts[-1], 3, basis.shape[2]))
    for column, one, start in zip(columns, shared, starts, strict=False):
        if one:
            np.einsum("inm,nm->im", basis, column, out=products[start])
        else:
            np.multiply(basis.swapaxes(0, 1), column[:, None], out=products[start : start + len(column)])
    return products


def _column_products(columns: np.ndarray, shared: list[bool], starts: np.ndarray) -> np.ndarray:
    """Cᵀ C: (P + 1, P + 1)."""
    by_frame = columns.swapaxes(0, 1)
    places = starts[:-1] + np.outer(np.arange(len(by_frame)), np.logical_not(shared))
    products = np.zeros((starts[-1], starts[-1]))
    np.add.at(products, (places[:, :, None], places[:, None, :]), by_frame @ by_frame.swapaxes(1, 2))
    return products


def _gram(parts: np.ndarray) -> np.ndarray:
    rows = parts.reshape(len(parts), -1)
    return rows @ rows.T
