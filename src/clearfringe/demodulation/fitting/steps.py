"""Phase steps: first guesses from principal components, and the conventions that fix their sign and origin."""

import numpy as np

from clearfringe.demodulation.fitting.sampling import Triplets
from clearfringe.demodulation.pixels.linear import design_matrix
from clearfringe.numerics.ranks import quantile
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench

# Steps within about 1.1 rad exceed this. All that then tells background from fringe is their arc's slight curve, which
# a flicker of a hundredth bends by a third. So such steps cannot be found, nor faults told apart under them.
LARGEST_FITTED_GAIN = 30
_DISTINCT = 0.2  # radians, by which a guess must differ from the others
_REPEATED = 0.1  # radians, below which a step is as likely a repeated frame


def equal_steps(count: int) -> np.ndarray:
    return 2 * np.pi * np.arange(count) / count


def noise_gain(steps: np.ndarray) -> float:
    """The most by which an error in the frames is magnified in a pixel's unknowns. Equal steps give √2."""
    return float(np.linalg.cond(design_matrix(Bench.ideal(steps))))


def spans_the_cycle(steps: np.ndarray) -> bool:
    """Whether the steps leave no gap of nearly half a turn, so that they surround the background level."""
    around = np.sort(steps[np.isfinite(steps)] % (2 * np.pi))
    return bool(np.diff(around, append=around[0] + 2 * np.pi).max() < 0.9 * np.pi)


def principal_plane(levels: np.ndarray) -> np.ndarray:
    """Each frame's place, as a complex number, along the two leading components of the levels (N, M)."""
    values, vectors = np.linalg.eigh(levels @ levels.T)
    first, second = (vectors[:, -2:] * np.sqrt(np.maximum(values[-2:], 0))).T[::-1]
    return first + 1j * second


def guess_steps(sample: Triplets) -> list[np.ndarray]:
    """Distinct guesses, each of which is right under conditions of its own."""
    # With many fringes, second differences hold the fringes alone, whatever each frame's gain and offset.
    first, middle, last = np.split(sample.levels, 3, axis=1)
    guesses = [np.angle(principal_plane(_tamed(first - 2 * middle + last)))]
    # Where brightness is steady, the frames lie on a circle; with few fringes in view, on an ellipse.
    points = principal_plane(_tamed(sample.levels - sample.levels.mean(axis=0)))
    points /= abs(points).max()
    guesses.append(_around_circle(points))
    if len(points) >= 5:
        guesses.append(around_ellipse(points, 0)[0])
    distinct: list[np.ndarray] = []
    for guess in guesses:
        if all(abs(aligned(guess, other) - other).max() > _DISTINCT for other in distinct):
            distinct.append(guess)
    return distinct


def _tamed(levels: np.ndarray) -> np.ndarray:
    """The levels with outsize pixels scaled down, so that glints and edges do not set the components."""
    length = np.linalg.norm(levels, axis=0) + 1e-12
    return levels * np.minimum(1, quantile(length, 0.8) / length)


def _around_circle(points: np.ndarray) -> np.ndarray:
    design = np.stack([2 * points.real, 2 * points.imag, np.ones(len(points))], axis=1)
    x, y, _ = np.linalg.lstsq(design, abs(points) ** 2)[0]
    return np.angle(points - complex(x, y))


def around_ellipse(points: np.ndarray, jitter: float) -> tuple[np.ndarray, float]:
    """The angles of five or more points once their ellipse is stretched to a circle, and how uncertain that shape is.

    `jitter` is the least uncertainty of a point, as a share of the points' spread.
    """
    x, y = (axis / (axis.std() + 1e-12) for axis in (points.real, points.imag))
    terms = np.stack([x * x, 2 * x * y, y * y, x, y, np.ones_like(x)], axis=1)
    power, conics = np.linalg.eigh(terms.T @ terms)
    a, b, c = conics[:3, 0]
    values, vectors = np.linalg.eigh(np.sign(a) * np.array([[a, b], [b, c]]))
    if values[0] <= 0:
        return _around_circle(points), np.inf
    x, y = np.sqrt(values)[:, None] * (vectors.T @ [x, y])
    # Where a second conic fits nearly as well as the best, as through four positions, the shape is open.
    scatter = max(jitter**2, power[0] / max(len(points) - 5, 1))
    return _around_circle(x + 1j * y), float(np.sqrt(scatter * len(points) / max(power[1], 1e-300)))


def aligned(steps: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The steps in the direction, and from the origin, that bring them nearest to `target`."""
    turns = max((np.exp(1j * (sign * steps - target)) for sign in (1, -1)), key=lambda turn: abs(turn.sum()))
    return target + np.angle(turns * turns.sum().conj())


def direction(steps: np.ndarray) -> int:
    """+1 if most steps increase, and -1 if most decrease. Gaps near 0 or π hardly vote, and a tie goes by size."""
    gaps = wrap(np.diff(steps))
    return 1 if np.clip(np.sin(gaps) / _REPEATED, -1, 1).sum() + 1e-3 * gaps.sum() >= 0 else -1


def from_zero(steps: np.ndarray) -> np.ndarray:
    """The same steps starting at 0, each within half a turn of the one before."""
    return np.unwrap(steps - steps[0])
