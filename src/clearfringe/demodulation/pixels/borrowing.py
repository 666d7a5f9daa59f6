"""A background from the neighbours, for pixels that have too few good samples to find their own."""

import numpy as np

from clearfringe.demodulation.pixels import _neighbours
from clearfringe.demodulation.pixels.solver import PixelSolver
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.trig import NAN

_LENDER_VARIANCE = 12  # of a background over a sample's, past which the good samples lie too near each other


def borrow_background(solver: PixelSolver, pixels: np.ndarray, background: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Its mean and variance (2, M) at these flat indices. The variance is infinite where a good sample is to spare."""
    own = background.ravel()[pixels]
    borrowed = np.stack([np.nan_to_num(own, posinf=0, neginf=0), np.full_like(own, np.inf)])
    good = [solver.rails.hold(solver.gather(pixels[chunk])[1]).sum(axis=0) for chunk in solver.chunks(0, len(pixels))]
    needy = np.concatenate(good) < 4
    if not needy.any():
        return borrowed

    def lend(start: int, stop: int) -> None:
        """Only a pixel with three good samples has a background to lend."""
        for chunk in solver.chunks(start, stop):
            points, levels = solver.gather(pixels[chunk])
            found = solver.solve(levels, solver.rails.hold(levels), points)
            sound = found.covariance[0] < _LENDER_VARIANCE
            background.ravel()[pixels[chunk]] = np.where(sound, found.maps.background, NAN)

    in_bands(lend, (len(pixels), len(solver.frames)))
    in_bands(_neighbours.look_around, (len(pixels), 8), background, flags, pixels, needy, borrowed)
    background.ravel()[pixels] = own
    return borrowed
