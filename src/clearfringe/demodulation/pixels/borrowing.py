"""A background from the neighbours, for pixels that have too few good samples to find their own."""

import numpy as np

from clearfringe.demodulation.pixels.general import PixelSolver
from clearfringe.numerics.kernels import in_bands, kernel
from clearfringe.numerics.trig import NAN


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
            background.ravel()[pixels[chunk]] = np.where(found.covariance[0] < 12, found.maps.background, NAN)

    in_bands(lend, (len(pixels), len(solver.frames)))
    in_bands(_look_around, (len(pixels), 8), background, flags, pixels, needy, borrowed)
    background.ravel()[pixels] = own
    return borrowed


@kernel
def _look_around(
    start: int,
    stop: int,
    background: np.ndarray,
    flags: np.ndarray,
    pixels: np.ndarray,
    needy: np.ndarray,
    found: np.ndarray,
) -> None:
    """Mean and variance (2, M) of the backgrounds around each pixel, on ever wider grids until there are enough."""
    height, width = background.shape
    for m in range(start, stop):
        row, column = divmod(pixels[m], width)
        count, total, squares = 0, 0.0, 0.0
        if not needy[m]:
            continue
        for spacing in (1, 2, 4, 8, 16, 32):
            for y in range(row - 2 * spacing, row + 3 * spacing, spacing):
                for x in range(column - 2 * spacing, column + 3 * spacing, spacing):
                    if 0 <= y < height and 0 <= x < width and (y != row or x != column) and not flags[y, x]:
                        level = np.float64(background[y, x])
                        if abs(level) < np.inf:
                            count, total, squares = count + 1, total + level, squares + level * level
            if count >= 8:
                found[0, m], found[1, m] = total / count, max(squares / count - (total / count) ** 2, 0.0)
                break
