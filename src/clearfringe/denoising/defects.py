"""Giving back the defects that the network took for noise, from a pin of one pixel to a faint, wide dent.

A network learns what is common, and a defect is rare. So it is not asked: whatever it removed that stands further out
than noise can is put back. Of a height h that is real with the probability p, p·h is given back, and p(1 - p)·h² is the
variance of being wrong about it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.denoising.errors import SLOW_PX, area
from clearfringe.denoising.odds import Pixels, probability, standing_out
from clearfringe.denoising.planes import IMAG, NOISE, PILOT, PILOT_SCALE, REAL, Comparison, Flattened
from clearfringe.denoising.scales import Scale, on_grid_of
from clearfringe.denoising.scratches import find_scratches

# The values of T in `odds`. A false pin is as tall as the raw noise's extremes, so noise may make one in 500
# megapixels. A false dent is about as tall as the extremes of the noise that is left, and one in each does no harm.
_PIN, _SMALL_DENT, _DENT = 6.0, 5.0, 4.5

_NOTICED = 0.03  # of the noise's variance: the network expects this much error only where it sees a feature
_TIP = 2.0  # sigma above the whole ring around it
_SUSPECT = 4.5  # sigma: a pixel that stands out less is a pin once in 2,000 times
_CHANCE = 3.0  # sigma
_OUTLIER = 5.0  # sigma: demodulation leaves out a sample that misfits by more, or counts it in the pixel's noise
_SURROUNDINGS_PX = 32.0  # the width over which the noise is checked against its law
_BESIDE = ((-1, 0), (1, 0), (0, -1), (0, 1))
_AROUND = (*_BESIDE, (-1, -1), (-1, 1), (1, -1), (1, 1))
_RING = ((-3, 0), (3, 0), (0, -3), (0, 3), (-2, -2), (-2, 2), (2, -2), (2, 2))


class Witness(NamedTuple):
    """What the frames say of a pixel beside its phase."""

    background: np.ndarray
    frames: int


class Pins(NamedTuple):
    """The single pixels that stand out."""

    at: Pixels
    share: np.ndarray  # to give back
    doubt: np.ndarray  # variance, over the noise's
    rest: np.ndarray  # of what was removed, in sigma: the part that may yet belong to a dent


class Dents(NamedTuple):
    """Maps at half size of what stands out over several pixels."""

    share: np.ndarray  # of each pixel's own raw value to give back
    height: np.ndarray  # radians to give back besides
    noise: np.ndarray  # the variance that comes back with that height, over a pixel's
    doubt: np.ndarray  # square radians


def largest_impulse(frames: int) -> float:
    """How many sigma an impulse can move the phase before the fit's residual gives it away.

    An impulse of i sigma leaves a chi-square of i²(N - 3)/N, and moves the phasor by i·sqrt(2/N) of the phasor's sigma.
    Noise may hide some of the first, and add to the second.
    """
    return (_OUTLIER + _CHANCE) * np.sqrt(2 / (frames - 3)) + _CHANCE if frames > 3 else np.inf


def find_pins(
    flat: Flattened, clean: np.ndarray, removed: np.ndarray, among: np.ndarray, witness: Witness | None
) -> Pins:
    """Which pixels that stand out are relief. A pin fits all frames, and an impulse spoils one.

    Relief only turns the phasor. An impulse changes its length too, moves the background half as far as the phasor, and
    leaves the neighbours alone. What may be an impulse is left out, but with a sigma that reaches it.
    """
    at = standing_out(removed, _SUSPECT, among)
    height, pilot = removed[at], PILOT_SCALE * flat.planes[PILOT][at]
    raw, estimate = (planes[REAL][at] + pilot + 1j * planes[IMAG][at] for planes in (flat.planes, clean))
    moved = abs(raw - estimate)

    only_turned = abs(abs(raw) - abs(estimate)) < moved * np.maximum(_CHANCE / abs(height), 1 / 4)
    neighbours_agree = np.sign(height) * _neighbours(removed, at, _BESIDE).sum(axis=0) > _CHANCE * np.sqrt(len(_BESIDE))
    relief = only_turned & neighbours_agree
    if witness:
        jump = witness.background[at] - np.median(_neighbours(witness.background, at, _AROUND), axis=0)
        relief |= only_turned & (abs(jump) < moved * flat.unit[at] / 6)  # a third of an impulse's
        relief |= abs(height) > largest_impulse(witness.frames)

    real = probability(height**2, _PIN)
    doubt = np.where(relief, real * (1 - real), 1 / _CHANCE**2) * height**2
    return Pins(at, relief * real, doubt, relief * (1 - real) * height)


def find_tips(flat: Flattened, clean: np.ndarray, found: Comparison, among: np.ndarray) -> Pixels:
    """The tips of sharp pits and peaks that the network has kept, but blunted. They get their raw value back.

    What it took from such a tip is too little to stand out by itself. But the tip is where a defect is judged.
    """
    at = standing_out(found.removed, 1, among & (found.unsure > _NOTICED))
    for steps in (_RING[:1], _RING[1:]):  # the first rules out nearly all
        rise = np.sign(found.removed[at]) * (clean[IMAG][at] - _neighbours(clean[IMAG], at, steps))
        above = rise.min(axis=0) > _TIP * flat.planes[NOISE][at]
        at = tuple(axis[above] for axis in at)
    return at


def _neighbours(plane: np.ndarray, at: Pixels, steps: Sequence[tuple[int, int]]) -> np.ndarray:
    rows, columns = (np.add.outer(np.array(steps)[:, axis], at[axis]).clip(0, plane.shape[axis] - 1) for axis in (0, 1))
    return plane[rows, columns]


def find_dents(scales: Sequence[Scale], excess: np.ndarray, streaked_share: float) -> Dents:
    """From the coarsest octave to the finest, the mean of what was removed comes back wherever it stands out.

    A dent is most significant in a mean as wide as itself, which halves its depth. So the next finer octave gives back
    there too, whatever its own evidence.
    """
    dent = height = noise = doubt = np.zeros_like(scales[-1].removed)
    for scale in reversed(scales):
        dent, height, noise, doubt = (on_grid_of(scale.removed, plane) for plane in (dent, height, noise, doubt))
        stride = scale.spacing // scales[0].spacing
        variance = excess[::stride, ::stride] * f32(noise_removed(scale.area)) / scale.precision
        real = probability(np.square(scale.removed) / variance, _SMALL_DENT if scale is scales[0] else _DENT)
        if scale is scales[0]:  # for scratches a few pixels wide
            streaked = streaked_share / scale.noise_left**0.5  # a mean lowers streaks only across
            np.maximum.at(real, *find_scratches(scale.removed / np.sqrt(variance), scale.correlation, streaked))
        share, missing = np.maximum(dent, real), scale.removed - height
        height = height + share * missing
        noise = np.maximum(noise, share * f32(scale.noise_left))
        doubt = doubt + real * (1 - share) * np.square(missing)
        dent = cv2.dilate(real, np.ones((3, 3), np.uint8))
    return Dents(dent, height, noise, doubt)


def noise_removed(window_area: float) -> float:
    """The share of a Gaussian mean's noise that the network removes, if it acts as the blur that leaves slow noise.

    That is the integral of |W|²(1 - H)² over that of |W|², for the window's spectrum W and the blur's H.
    """
    slow_area = area(SLOW_PX)
    return 1 - 4 * window_area / (2 * window_area + slow_area) + window_area / (window_area + slow_area)


def excess_noise(scales: Sequence[Scale]) -> np.ndarray:
    """By what factor the noise around each place exceeds its law, at half size. A defect must stand out of that too."""
    excess = np.ones_like(scales[0].removed)
    for scale in scales[:2]:  # in coarser ones, the dents themselves would count
        measured = scale.around(scale.power(), _SURROUNDINGS_PX) / f32(noise_removed(scale.area))
        excess = np.maximum(excess, on_grid_of(excess, measured))
    return excess
