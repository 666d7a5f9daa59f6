"""Linear least squares: for cosine fringes with no tilt or offset, one small matrix demodulates every pixel.

With the phasor z = modulation · exp(i phase), frame n is linear in three unknowns:

    level[n] = gain[n] · background + depth[n] · (cos step[n] · Re z - sin step[n] · Im z),  depth = gain · contrast

So (background, Re z, Im z) = D⁺ level, where D is that design matrix, and sample n adds
(cos phase · D⁺[2, n] - sin phase · D⁺[1, n])² times its own variance to the variance across the phasor.
See Greivenkamp, "Generalized data reduction for heterodyne interferometry".
"""

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels import _linear
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw
from clearfringe.demodulation.pixels.rails import Rails, follows_a_sample, reach_of
from clearfringe.numerics.kernels import in_bands
from clearfringe.results import Bench

_NO_RAILS = f32(-np.inf), f32(np.inf), f32(0)


def design_matrix(bench: Bench) -> np.ndarray:
    """How each frame follows the background and the phasor's real and imaginary parts: (N, 3)."""
    depth = bench.gains * bench.contrasts
    return np.array([bench.gains, depth * np.cos(bench.steps), -depth * np.sin(bench.steps)]).T


def solver_of(design: np.ndarray) -> np.ndarray:
    """D⁺ (3, N). NumPy's `pinv` takes ten times as long for so small a matrix."""
    return cv2.invert(design, flags=cv2.DECOMP_SVD)[1]


def solve_linear(frames: np.ndarray, bench: Bench, law: NoiseLaw, rails: Rails) -> Maps:
    """Every pixel of the frames (N, H, W), as if the fringes were pure cosines with no tilt or offset."""
    reach = *reach_of(rails, bench), f32(-1 if follows_a_sample(bench) else 1)
    return solve_mixed(frames, np.eye(len(frames)), design_matrix(bench), law, reach)


def solve_mixed(
    planes: np.ndarray, mixing: np.ndarray, design: np.ndarray, law: NoiseLaw, reach: tuple[f32, ...] = _NO_RAILS
) -> Maps:
    """Demodulate the frames `mixing @ planes` without forming them. The misfit holds only if the planes are frames.

    The `reach` is the least and the most light that no frame clips, and the slack on those in standard deviations.
    """
    solver = solver_of(design)
    # The variance across the phasor is a polynomial in its direction (c, s): of degree 2, and 3 for shot noise.
    squares = np.array([solver[2] ** 2, -2 * solver[1] * solver[2], solver[1] ** 2])
    cubic = np.zeros(4)
    cubic[:3] = squares @ design[:, 1]
    cubic[1:] += squares @ design[:, 2]
    gains = tuple(np.concatenate([squares.sum(axis=1), cubic], dtype=f32))
    maps = Maps.empty(planes.shape[1:])
    # The kernel takes four planes at a time, so the last is repeated with no weight to fill the last four.
    numbers = np.minimum(np.arange(-(-len(planes) // 4) * 4), len(planes) - 1)
    # On an orthonormal basis of the design, the residual is simply the energy that the projections do not hold.
    basis = cv2.SVDecomp(design)[1]
    table = np.zeros((len(numbers), 3), f32)
    table[: len(planes)] = mixing.T @ basis
    unmix = tuple((solver @ basis).astype(f32).ravel())
    in_bands(_linear.solve, planes.shape[1:], planes, numbers, table, unmix, gains, law, *reach, maps)
    return maps
