"""What the neighbours can lend a pixel that has too few good samples for its three unknowns."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels import _repair
from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.demodulation.pixels.solver import PixelSolver
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.trig import NAN

_LENDER_VARIANCE = 12  # of a background over a sample's, past which the good samples lie too near each other


class Loan(NamedTuple):
    """Means among each pixel's neighbours, and their variances, which are infinite where there is no loan."""

    background: np.ndarray
    background_variance: np.ndarray
    contrast: np.ndarray  # modulation over background
    contrast_variance: np.ndarray


def borrow(solver: PixelSolver, pixels: np.ndarray, maps: Maps, flags: np.ndarray) -> np.ndarray:
    """The rows of `Loan` (4, M) for these flat indices. A pixel with a good sample to spare gets none."""
    background, modulation = maps.background.ravel(), maps.modulation.ravel()
    own = background[pixels], modulation[pixels]
    loans = np.tile(np.array([[0], [np.inf], [0], [np.inf]], f32), len(pixels))
    loans[0] = np.nan_to_num(own[0], posinf=0, neginf=0)
    needy = solver.good_samples(pixels) < 4
    if not needy.any():
        return loans

    def lend(start: int, stop: int) -> None:
        """Only a pixel with three good samples has anything to lend."""
        for chunk in solver.chunks(start, stop):
            points, levels = solver.gather(pixels[chunk])
            found = solver.solve(levels, solver.rails.hold(levels), points)
            background[pixels[chunk]] = np.where(found.covariance[0] < _LENDER_VARIANCE, found.maps.background, NAN)
            modulation[pixels[chunk]] = found.maps.modulation

    in_bands(lend, (len(pixels), len(solver.frames)))
    in_bands(_repair.look_around, (len(pixels), 8), maps.background, maps.modulation, flags, pixels, needy, loans)
    background[pixels], modulation[pixels] = own
    return loans
