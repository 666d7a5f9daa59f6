"""What a user's noisy data can teach: which inputs repeat each other, and whether neighbouring pixels share noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

_BLOCK = 16  # pixels: small enough that some blocks hold no edge
# Power at middle over high frequencies. White noise on photographs, fringes and wrapped maps gives 1 to 2, and
# demosaicing, JPEG at quality 75 or a blur of half a pixel give 3 and more.
_COLOURED = 3.0
_SCENE_IN_DIFFERENCE = 0.1  # the most that a difference of repeats correlates with itself far along diagonals
_DRIFT = 1.3  # the most that the next but one repeat differs by, in variance, over the next


class Look(NamedTuple):
    """One noisy look at a scene: real levels, or a complex phasor with its noise. NaN where there is no value."""

    values: np.ndarray
    noise: np.ndarray | None = None
    correlation: float = 0.0


def repeats_in(looks: Sequence[Look]) -> list[int]:
    """Each n for which looks n and n + 1 differ by noise alone.

    Unlike a scene, noise is not correlated far along diagonals. Speckle that is being phase-shifted passes that test,
    but unlike noise it differs more between looks that are further apart.
    """
    alike = {n for n in range(len(looks) - 1) if _differ_by_noise(looks[n], looks[n + 1])}
    drifting = {n for n in alike if n + 1 in alike and _drift(*looks[n : n + 3]) > _DRIFT}
    return sorted(n for n in alike if n not in drifting and n - 1 not in drifting)


def aligned(look: Look, like: Look) -> Look:
    """With the other's piston, since each capture's phase has an origin of its own."""
    if look.noise is None:
        return look
    piston = np.angle(np.nansum(like.values * look.values.conj()))
    return look._replace(values=look.values * np.complex64(np.exp(1j * piston)))


def _difference(first: Look, second: Look) -> np.ndarray:
    return np.nan_to_num(first.values - aligned(second, first).values, posinf=0, neginf=0)


def _differ_by_noise(first: Look, second: Look) -> bool:
    if first.values.shape != second.values.shape:
        return False
    difference = _difference(first, second)
    lags = abs(fft.ifft2(abs(fft.fft2(difference / (abs(difference).max() or 1))) ** 2))
    return max(lags[6:20, 6:20].max(), lags[6:20, -20:-6].max()) < _SCENE_IN_DIFFERENCE * lags[0, 0]


def _drift(first: Look, second: Look, third: Look) -> float:
    near = (np.var(_difference(first, second)) + np.var(_difference(second, third))) / 2
    return float(np.var(_difference(first, third)) / near)


def noise_is_correlated(image: np.ndarray) -> bool:
    """Whether the spectrum of the quietest blocks falls toward high frequencies, where white noise's is level.

    Medians ignore the peaks of fringes. The blocks are chosen by other frequencies than they are judged by.
    """
    rows, columns = (size // _BLOCK for size in image.shape)
    blocks = image[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK).swapaxes(1, 2)
    blocks = blocks[np.ptp(blocks, axis=(2, 3)) > 0]  # clipped areas say nothing of the rest
    if not len(blocks):
        return False
    taper = np.hanning(_BLOCK + 2)[1:-1]
    power = abs(fft.fft2((blocks - blocks.mean(axis=(1, 2), keepdims=True)) * np.outer(taper, taper))) ** 2
    cycles = np.hypot.outer(fft.fftfreq(_BLOCK), fft.fftfreq(_BLOCK))  # a pixel
    middle, high = (cycles > 0.2) & (cycles < 0.35), cycles > 0.5
    activity = np.log(power[:, (cycles > 0.12) & ~middle & ~high] + np.finfo(float).tiny).mean(axis=1)
    quiet = power[activity <= np.quantile(activity, 0.25)]
    return bool(np.median(quiet[:, middle]) > _COLOURED * np.median(quiet[:, high]))
