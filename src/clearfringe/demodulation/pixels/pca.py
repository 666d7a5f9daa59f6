"""Textbook PCA demodulation, kept as a baseline: it leaves a ripple at twice the fringes' frequency.

Let X hold a frame in each column, less the temporal mean. The eigenvectors v of XᵀX, with eigenvalues λ, give the
components f = X v / √λ. The first two are taken for the cosine and the sine of the phase, which holds only if the steps
are spread evenly. See "Incremental PCA algorithm for fringe pattern demodulation".
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.demodulation.fitting.steps import direction, from_zero
from clearfringe.demodulation.pixels.linear import solve_linear
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.numerics.arrays import as_levels, as_view
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench, CaptureError, Cause, Flag
from clearfringe.results.flags import flags_of_mask


@dataclass(frozen=True, repr=False)
class PrincipalComponents:
    """The three leading components of some frames, less their temporal mean.

    Attributes:
        components: (3, H, W) images of unit norm and arbitrary sign, with NaN at masked and missing pixels.
        eigenvalues: (3,) the sum of squares that each component explains, in squared levels and falling.
        weights: (N, 3) unit columns. Frame n less the mean is near `(weights[n] * sqrt(eigenvalues)) @ components`.
    """

    components: np.ndarray
    eigenvalues: np.ndarray
    weights: np.ndarray

    @classmethod
    def of_images(
        cls, scaled: np.ndarray, flags: np.ndarray, eigenvalues: np.ndarray, weights: np.ndarray
    ) -> "PrincipalComponents":
        """From components that are still scaled by the roots of their eigenvalues."""
        if len(weights) < 3 or not eigenvalues[1] > 0:
            raise _too_few()
        norms = np.sqrt(np.where(eigenvalues > 0, eigenvalues, np.inf), dtype=np.float32)
        return cls(np.where(flags == 0, scaled / norms[:, None, None], np.nan), eigenvalues.copy(), weights.copy())

    @property
    def gamma(self) -> float:
        """The paper's indicator, which is small where two equal components stand out, and inf under four frames."""
        return gamma(self.eigenvalues, len(self.weights))

    @property
    def uncorrected_phase(self) -> np.ndarray:
        """(H, W) radians: the arctangent of the first two components, with the sign and origin of `demodulate`."""
        places = _places(self.eigenvalues, self.weights)
        phase = np.angle(places[0]) - np.arctan2(self.components[1], self.components[0])
        return wrap(direction(np.angle(places)) * phase).astype(np.float32)


def batch_pca(frames: ArrayLike, mask: ArrayLike | None = None) -> PrincipalComponents:
    """Decompose all frames at once, for comparison with `IncrementalPCA`.

    Args:
        frames: (N, H, W) levels of any real type. A pixel that is NaN in any frame is left out.
        mask: (H, W), True where a pixel is to be used.

    Examples:
        >>> pca = cf.batch_pca(cf.read_frames("shots/1"))
        >>> pca.components.shape, pca.gamma < 0.1
        ((3, 240, 320), True)

    References:
        "Incremental PCA algorithm for fringe pattern demodulation", section 2.1.
    """
    stack = as_levels(frames, "frames", "N, H, W")
    if len(stack) < 3:
        raise _too_few()
    flags = flags_of_mask(as_view(mask, stack.shape[1:]), stack.shape[1:])
    flags[~np.isfinite(stack).all(axis=0)] = Flag.MISSING
    eigenvalues, weights = _decompose(stack, flags)
    scaled = np.stack([weights.T @ _centred(row) for row in stack.swapaxes(0, 1)], axis=1, dtype=np.float32)
    return PrincipalComponents.of_images(scaled, flags, eigenvalues, weights)


def gamma(eigenvalues: np.ndarray, frames: int) -> float:
    """γ² = ((λ₁/λ₂ - 1) / 10)² + (λ₃ / (λ₁ + λ₂ - 2λ₃))². Three frames less their mean have no third component."""
    first, second, third = eigenvalues
    if frames < 4 or second <= third:
        return np.inf
    return float(np.hypot((first / second - 1) / 10, third / (first + second - 2 * third)))


def textbook_pca(frames: np.ndarray, flags: np.ndarray, law: NoiseLaw) -> tuple[Bench, Maps]:
    """The two leading components, scaled alike, as cosine and sine."""
    places = _places(*_decompose(frames, flags))
    places = places if direction(np.angle(places)) > 0 else places.conj()
    # Least squares on these places yields exactly the components, turned so that the first step is 0.
    places /= np.sqrt(np.mean(abs(places) ** 2))
    ideal = Bench.ideal(from_zero(wrap(np.angle(places))))
    bench = Bench(**vars(ideal) | {"contrasts": abs(places)})
    maps = solve_linear(frames, bench, law, Rails())
    flags[(flags == 0) & ~np.isfinite(maps.modulation)] = Flag.MISSING
    return bench, maps


def _decompose(frames: np.ndarray, flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The three largest eigenvalues of XᵀX and their vectors. It is summed row by row, to save memory."""
    gram = np.zeros((len(frames), len(frames)))
    for y in range(frames.shape[1]):
        row = _centred(frames[:, y, (flags[y] == 0) & np.isfinite(frames[:, y]).all(axis=0)])
        gram += row @ row.T
    eigenvalues, vectors = np.linalg.eigh(gram)
    return np.maximum(eigenvalues[:-4:-1], 0), vectors[:, :-4:-1]


def _too_few() -> CaptureError:
    return CaptureError("PCA needs at least 3 frames, with the fringes shifted between them.", Cause.TOO_FEW_FRAMES)


def _centred(samples: np.ndarray) -> np.ndarray:
    return samples - samples.mean(axis=0, dtype=float)


def _places(eigenvalues: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each frame in the plane of the first two components, as a complex number whose angle is its step."""
    return (weights[:, :2] * np.sqrt(eigenvalues[:2])) @ [1, 1j]
