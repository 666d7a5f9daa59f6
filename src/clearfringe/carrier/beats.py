"""The error from a second set of fringes, as a ghost reflection adds, so like the first that one window holds both.

With a share ε of the strength, it multiplies the phasor by 1 + ε exp(iβ), where β is the phase of the beat. So the
phase gains ε sin β, and the logarithm of the length gains a = ε cos β. The two are equally large, and the phase's
slope gains a ∇β, in step with a. Relief alone changes no length, and marks on a part change no slope. Shading changes
both in step, but the background with them. So where the length follows the slope, once the background has
explained what it can of both, the phase errs by as much as the length varies.
"""

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.carrier.sideband import SideBand, binned, enlarged
from clearfringe.numerics.cells import blur

_SAMPLES = 2.5  # a period, which resolves every beat that passes the window
_POOLED = 4  # samples a side, for speed
_WIDTH = 3.0  # periods, over which the evidence is gathered
_DETAIL_WIDTH = 0.8  # periods. In wider changes of the slope, the part's form outweighs a beat

# The share of the length's variance that follows the slope. A beat alone gives 1. The window holds about 15
# independent samples, among which the two slopes explain 2 / 15 by chance.
_CHANCE, _SURE = 0.3, 0.55
_TINY = f32(1e-10)


def error_from_a_beat(phasor: np.ndarray, lit: np.ndarray, band: SideBand) -> np.ndarray | None:
    """In radians, on the pixels, or None if nothing beats."""
    carrier = band.carrier.binned(1 / band.cell)
    stride = max(2, round(carrier.period / _SAMPLES))
    period, samples = carrier.period / stride, phasor[::stride, ::stride]
    if min(samples.shape) < 3:
        return None
    slow = samples * carrier.binned(stride).wave(samples.shape).conj()
    slopes = np.angle(slow[2:, 1:-1] * slow[:-2, 1:-1].conj()), np.angle(slow[1:-1, 2:] * slow[1:-1, :-2].conj())
    logarithm = np.log(abs(samples[1:-1, 1:-1]) + _TINY)
    cells = np.ix_(*(np.arange(0, n, stride)[1:-1] // band.cell for n in phasor.shape))
    inside = cv2.erode(lit[::stride, ::stride].astype(np.uint8), np.ones((3, 3)))[1:-1, 1:-1] > 0
    weight = (inside & band.known[cells]).astype(f32)
    near, width = blur(weight, _DETAIL_WIDTH * period) + _TINY, _WIDTH * period / _POOLED
    support = blur(binned(weight, _POOLED), width) + _TINY

    def detail(values: np.ndarray) -> np.ndarray:
        return values - blur(values * weight, _DETAIL_WIDTH * period) / near

    def mean(values: np.ndarray) -> np.ndarray:
        return blur(binned(values * weight, _POOLED), width) / support

    def unshaded(values: np.ndarray) -> np.ndarray:
        return values - light * enlarged(mean(values * light) / light_variance, _POOLED, light.shape)

    light = detail(band.background[cells]) / band.swing[cells]
    light_variance = mean(light**2) + _TINY
    length, down, across = (unshaded(detail(values)) for values in (logarithm, *slopes))
    following = (mean(length * down) ** 2 + mean(length * across) ** 2) / (mean(down**2 + across**2) + _TINY)
    belief = np.clip((following / (mean(length**2) + _TINY) - _CHANCE) / (_SURE - _CHANCE), 0, 1)
    if not belief.any():
        return None
    variance = mean((logarithm - enlarged(mean(logarithm), _POOLED, light.shape)) ** 2)
    return cv2.resize(np.sqrt(belief * variance), phasor.shape[::-1], interpolation=cv2.INTER_LINEAR)
