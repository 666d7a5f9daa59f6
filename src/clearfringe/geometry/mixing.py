"""The pixels in which a lens mixes the two sides of a cliff.

Phasors mix the short way round, which leads away from the other side where they differ by over half a turn. The
fringes' own slope across the lens's spot can make up a quarter turn of that. So on a cliff of over a quarter turn, a
height may lie anywhere between its sides, or beyond both. Any pixel without a height may hide such a cliff.

A lower cliff casts a shadow of a few pixels, which the lens fills with the light of its banks. The pattern runs on
across a shadow, so that reads as a ramp. It shows as a trough in the modulation with a step between its banks.
"""

from dataclasses import replace

import cv2
import numpy as np

from clearfringe.geometry._troughs import steps_in_troughs
from clearfringe.numerics.arrays import for_kernels
from clearfringe.numerics.cells import extremes
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.trig import NAN
from clearfringe.results import Budget, ErrorTerm, Flag, Source, Surface
from clearfringe.results.budget import WHOLE_VIEW

_SPOT_PX, _AROUND_PX = 5, 11  # a side: of what the lens mixes, and of a square that reaches both sides beyond that
_BY_CHANCE = 2 * 6**0.5  # sigmas of a pixel: twice that of a second difference
_LARGEST_PULL = 1 / 8  # turns. A pixel's own side outweighs the other, so it errs by under twice this
_TROUGH = np.float32(0.8)  # of the banks' modulation: a shadow of one pixel leaves 0.6 under a spot of one pixel
_ALONG_PX = 10.0  # the correlation length: a cliff pulls alike all along it


def without_mixing(surface: Surface, modulation: np.ndarray, turn_mm: float) -> Surface:
    """Without the pixels that lie beyond both sides of a cliff, and with a sigma that covers the others near one."""
    surface, pulled = _beside_cliffs(surface, turn_mm)
    sizes = [size for size in (pulled, _in_filled_shadows(surface.z_mm, modulation, turn_mm)) if size is not None]
    if not sizes:
        return surface
    size = np.maximum(sizes[0], sizes[-1], out=sizes[0])
    term = ErrorTerm(Source.LOST_RELIEF, size, _ALONG_PX, shared=True)
    return replace(surface, budget=surface.budget + Budget.of(term))


def _in_filled_shadows(z: np.ndarray, modulation: np.ndarray, turn_mm: float) -> np.ndarray | None:
    """Half the step, as far as the light is borrowed. The lens spreads that to the next pixels."""
    size = np.zeros(z.shape, np.float32)
    if not any(in_bands(steps_in_troughs, z.shape, for_kernels(modulation), for_kernels(z), _TROUGH, size)):
        return None
    spread = np.asarray(cv2.dilate(size, np.ones((3, 3))), np.float32)
    spread /= 2
    return np.minimum(spread, _LARGEST_PULL * turn_mm, out=spread)


def _beside_cliffs(surface: Surface, turn_mm: float) -> tuple[Surface, np.ndarray | None]:
    z, cliff_mm = surface.z_mm, turn_mm / 4
    lowest, highest = extremes(z, _SPOT_PX)
    beside = highest > lowest + cliff_mm
    if surface.valid.all() and not beside.any():
        return surface, None
    sigma = surface.budget.sigma(surface.flags)
    if beside.any():
        lowest, highest = extremes(np.where(beside, NAN, z), _AROUND_PX)
        beyond = beside & (highest > lowest + cliff_mm) & ((z < lowest - 3 * sigma) | (z > highest + 3 * sigma))
        surface = surface.within(~beyond, Flag.ORDER_IN_DOUBT)
    near_a_gap = cv2.dilate((~surface.valid).view(np.uint8), np.ones((_SPOT_PX, _SPOT_PX))) > 0
    pixels = np.nonzero((beside | near_a_gap) & surface.valid)
    excess = _pull(z, *pixels) ** 2 - (_BY_CHANCE * _local_sigma(surface.budget, pixels)) ** 2
    if not (excess > 0).any():
        return surface, None
    size = np.zeros_like(z)
    size[pixels] = np.minimum(np.sqrt(np.fmax(excess, 0)), _LARGEST_PULL * turn_mm) / 2
    return surface, size


def _pull(z: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """How far these pixels lie from the line through their next two, on the side that they follow better.

    The larger of down and across. It is 0 on both sides of a sharp edge, and NaN where no side has two heights.
    """
    padded = np.pad(z, 2, constant_values=NAN)

    def bend(down: int, across: int) -> np.ndarray:
        here, near, far = (padded[rows + 2 + n * down, columns + 2 + n * across] for n in range(3))
        return abs(here - 2 * near + far)

    return np.fmax(np.fmin(bend(1, 0), bend(-1, 0)), np.fmin(bend(0, 1), bend(0, -1)))


def _local_sigma(budget: Budget, pixels: tuple[np.ndarray, ...]) -> np.ndarray:
    """At these pixels, without a calibration's errors, which are too smooth to bend a line."""
    local = Budget(tuple(term for term in budget if term.correlation_px < WHOLE_VIEW))
    return local.mapped(lambda size: size[pixels]).sigma(np.zeros(len(pixels[0]), bool))
