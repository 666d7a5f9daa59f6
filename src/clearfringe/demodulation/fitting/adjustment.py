"""Least-squares adjustment of the bench's terms on triplets of pixels, with the pixels' own unknowns eliminated.

Each pixel has three unknowns, so any steps fit three or four frames exactly. What settles them is that surfaces do not
know where the fringes fall: along a triplet, the second differences of log brightness, log contrast and phase scatter
about zero. These three "links" count as observations, with a scatter that is learnt from the sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from clearfringe.demodulation.fitting.sampling import Triplets
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench

_STENCIL = np.array([1.0, -2.0, 1.0])
_TAILS = 4.0  # degrees of freedom of the Student weights that discount impulses, edges and cliffs
_LEAST_SCATTER = 2e-4


class Term(NamedTuple):
    """A block of the bench's numbers."""

    field: str
    column: int = 0  # of a tilt, down or across; of a harmonic, cosine or sine
    order: int = 0  # of a harmonic

    @property
    def shared(self) -> bool:
        """Whether all frames share one value."""
        return self.field == "harmonics"

    def view(self, bench: Bench) -> np.ndarray:
        values = getattr(bench, self.field)
        if self.shared:
            return values[self.order - 2, self.column : self.column + 1]
        return values[:, self.column] if values.ndim == 2 else values


@dataclass(frozen=True)
class Equations:
    """The problem linearised for some terms: a change x lowers chi-square by `2 x·gradient - x·normal·x`."""

    slices: dict[Term, slice]
    normal: np.ndarray
    gradient: np.ndarray
    freedom: float
    phase_response: np.ndarray  # (P, M): how each pixel's phase follows each number
    _pixel_moves: np.ndarray  # (3, P + 1, M), the last for the residual itself
    _link_values: np.ndarray  # (3, P + 1, T)
    _link_pull: np.ndarray  # (3, 3, M): how a link's residual moves its pixels


class Adjustment:
    """A bench and the sampled pixels, improved together."""

    def __init__(self, sample: Triplets, bench: Bench) -> None:
        self.sample, self.bench = sample, bench
        self.variance, self.scatter = sample.noise**2, np.zeros(3)
        self.disorder = 0.0  # scatter beyond white noise of the steadier of the contrast and phase links
        self.cost = np.inf  # minus the log-likelihood a triplet, for comparing one start with another
        self._weights = np.where(sample.usable, 1, 1e-6)
        self._spare = np.maximum(sample.usable.sum(axis=0) - 3, 0)
        design = np.stack([np.ones_like(bench.steps), np.cos(bench.steps), -np.sin(bench.steps)], axis=1)
        self.background, real, imag = np.linalg.pinv(design * bench.gains[:, None]) @ (
            sample.levels - bench.offsets[:, None]
        )
        self.modulation, self.phase = np.hypot(real, imag) + 1e-9, np.arctan2(imag, real)

    def linearise(self, terms: Sequence[Term]) -> Equations:
        local, columns = self._derivatives(terms)
        weighted = local * self._weights
        covariance = _inverse(np.einsum("inm,jnm->ijm", weighted, local))
        solver = np.einsum("ijm,jnm->inm", covariance, weighted)
        own_move = np.einsum("inm,nm->im", solver, columns[-1])
        trust = self._weigh_pixels(columns[-1] - np.einsum("inm,im->nm", local, own_move)) / self.variance

        # Columns of per-frame terms touch one frame each, so their products never need to be written out in full.
        shared = [term.shared for term in terms] + [True]
        count = len(self.bench.steps)
        starts = np.cumsum([0] + [1 if one else count for one in shared])
        places = np.array([start + np.arange(count) * (not one) for start, one in zip(starts, shared, strict=False)])
        by_frame = columns.swapaxes(0, 1)
        blocks = (by_frame * (self._weights * trust)[:, None]) @ by_frame.swapaxes(1, 2)
        normal = np.zeros((starts[-1], starts[-1]))
        np.add.at(normal, (places.T[:, :, None], places.T[:, None, :]), blocks)
        moves, loads = (_project(basis, columns, shared, starts) for basis in (solver, weighted * trust))
        normal -= sum(load @ move.T for load, move in zip(loads, moves, strict=True))

        sensitivity, links = self._links()
        link_noise = np.einsum("ijm,jkm->ikm", covariance / trust, sensitivity.swapaxes(0, 1))
        values = _fold(np.einsum("ijm,jpm->ipm", sensitivity, moves))
        values[:, -1] += links
        precision = self._weigh_links(values[:, -1], _fold(np.einsum("ijm,jkm->ikm", sensitivity, link_noise)))
        pulls = np.einsum("ijt,jpt->ipt", precision, values)
        normal += sum(value @ pull.T for value, pull in zip(values, pulls, strict=True))

        return Equations(
            slices={term: slice(starts[k], starts[k + 1]) for k, term in enumerate(terms)},
            normal=normal[:-1, :-1],
            gradient=normal[:-1, -1],
            freedom=float(self._spare.sum() + links.size),
            phase_response=moves[2, :-1] / self.modulation,
            _pixel_moves=moves,
            _link_values=values,
            _link_pull=np.einsum("ijm,jkm->ikm", link_noise, np.tile(precision, 3)),
        )

    def apply(self, equations: Equations, change: np.ndarray) -> None:
        """Change the bench, and let the pixels follow."""
        self.bench = replace(self.bench, **{name: values.copy() for name, values in vars(self.bench).items()})
        for term, where in equations.slices.items():
            term.view(self.bench)[:] += change[where]
        mix = np.append(-change, 1)
        left = np.tile(mix @ equations._link_values, 3)
        move = mix @ equations._pixel_moves - np.einsum("ijm,jm->im", equations._link_pull, left)
        move /= np.maximum(1, 2 * abs(move).max(axis=0) / self.modulation)
        self.background = self.background + move[0]
        self.phase = self.phase + move[2] / self.modulation
        self.modulation = np.maximum(self.modulation + move[1], 1e-3)

    def _derivatives(self, terms: Sequence[Term]) -> tuple[np.ndarray, np.ndarray]:
        """Of the levels: by background, modulation and arc (3, N, M); and by each term, then the residual."""
        bench = self.bench
        angle = (self.phase + bench.steps[:, None] + bench.tilts @ self.sample.position).astype(np.float32, order="C")
        value, slope = np.empty_like(angle), np.empty_like(angle)
        waveform(angle.ravel(), bench.harmonics.astype(np.float32), value.ravel(), slope.ravel())
        gain, depth = bench.gains[:, None], (bench.gains * bench.contrasts)[:, None]
        local = np.stack([np.broadcast_to(gain, angle.shape), depth * value, depth * slope])
        light = self.background + bench.contrasts[:, None] * self.modulation * value

        columns = np.empty((len(terms) + 1, *angle.shape))
        for column, term in zip(columns, terms, strict=False):
            match term.field:
                case "steps":
                    column[:] = local[2] * self.modulation
                case "tilts":
                    column[:] = local[2] * (self.modulation * self.sample.position[term.column])
                case "gains":
                    column[:] = light
                case "offsets":
                    column[:] = 1
                case "contrasts":
                    column[:] = gain * self.modulation * value
                case "harmonics":
                    column[:] = depth * self.modulation * (np.sin if term.column else np.cos)(term.order * angle)
        columns[-1] = self.sample.levels - bench.offsets[:, None] - gain * light
        return local, columns

    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        """How each pixel's unknowns enter its triplet's links (3, 3, M), and the links' values (3, T)."""
        brightness = np.maximum(self.background, 0.3 * self.modulation)
        stencil = np.repeat(_STENCIL, len(brightness) // 3)
        sensitivity = np.zeros((3, 3, len(brightness)))
        sensitivity[0, 0], sensitivity[1, 0] = stencil / brightness, -stencil / brightness
        sensitivity[1, 1] = sensitivity[2, 2] = stencil / self.modulation
        links = _fold(stencil * np.stack([np.log(brightness), np.log(self.modulation / brightness), self.phase]))
        links[2] = wrap(links[2])
        return sensitivity, links

    def _weigh_pixels(self, residual: np.ndarray) -> np.ndarray:
        """Learn the noise variance, and return each pixel's robust weight."""
        energy, spare = np.sum(self._weights * residual**2, axis=0) * (self._spare > 0), self._spare
        if spare.sum() > 30:
            self.variance = max(median((energy / np.maximum(spare - 2 / 3, 0.45))[spare > 0]), 1e-9)
        self.cost = float(spare.sum() * np.log(self.variance)) / (len(spare) / 3)
        return np.minimum(1, (_TAILS + 2 * spare) / (_TAILS + energy / self.variance))

    def _weigh_links(self, links: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Learn the links' scatter beyond their noise (3, 3, T), and return their robust inverse covariance."""
        identity = np.eye(3)[:, :, None]
        typical = np.array([median(link**2) for link in links]) / 0.45
        self.scatter = np.maximum(self.scatter if self.scatter.any() else typical, _LEAST_SCATTER**2)
        for _ in range(2):
            precision = _inverse(noise + identity * self.scatter[:, None])
            pull = np.einsum("ijt,jt->it", precision, links)
            trust = (_TAILS + 3) / (_TAILS + np.sum(pull * links, axis=0))
            surprise = np.sum(trust * pull**2, axis=1) / np.einsum("iit->i", precision)
            self.scatter = np.maximum(self.scatter * surprise**1.3, _LEAST_SCATTER**2)
        white = min(1.0, self.sample.noise**2 / self.variance)
        self.disorder = np.sqrt(max(0.0, min(typical[k] - white * median(noise[k, k]) for k in (1, 2))))
        self.cost += float(np.log(typical + 1e-12).sum())
        # Triplets on one stretch of surface share its curvature, so together they count as one.
        return np.minimum(trust, 1) * _inverse(noise + identity * self.sample.crowding * self.scatter[:, None])


def _project(basis: np.ndarray, columns: np.ndarray, shared: list[bool], starts: np.ndarray) -> np.ndarray:
    """Each number's column times a basis (3, N, M), summed over the frames: (3, P + 1, M)."""
    products = np.empty((3, starts[-1], basis.shape[2]))
    for column, one, start in zip(columns, shared, starts, strict=False):
        if one:
            products[:, start] = np.einsum("inm,nm->im", basis, column)
        else:
            np.multiply(basis, column, out=products[:, start : start + len(column)])
    return products


def _fold(values: np.ndarray) -> np.ndarray:
    """Sum over each triplet's pixels, along the last axis."""
    third = values.shape[-1] // 3
    return values[..., :third] + values[..., third : 2 * third] + values[..., 2 * third :]


def _inverse(matrices: np.ndarray) -> np.ndarray:
    """Inverses of symmetric matrices (3, 3, M), far quicker than LAPACK at this size."""
    (a, b, c), (_, d, e), (_, _, f) = matrices
    a, d, f = (diagonal * (1 + 1e-9) + 1e-30 for diagonal in (a, d, f))
    ab, ac, bc = c * e - b * f, b * e - c * d, b * c - a * e
    adjugate = np.array([[d * f - e * e, ab, ac], [ab, a * f - c * c, bc], [ac, bc, a * d - b * b]])
    return adjugate / (a * adjugate[0, 0] + b * ab + c * ac)
