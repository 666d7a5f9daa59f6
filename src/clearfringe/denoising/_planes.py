"""The loops of `flatten`."""

import numpy as np
from numpy import float32 as f32

from clearfringe.denoising._pilot import enlarge_row
from clearfringe.denoising.pilot import Pilot
from clearfringe.denoising.planes import (
    CORRELATED,
    IMAG,
    NOISE,
    NOISE_CAP,
    PILOT,
    PILOT_SCALE,
    REAL,
    Comparison,
    Flattened,
)
from clearfringe.numerics.cells import CELL
from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import arctan2, cos_sin, principal

_LEAST_UNIT = f32(0.1)  # of the modulation, so that a cliff under a quiet camera stays within the training's range
_OPPOSED = 3.0  # sigma


@kernel
def flatten(
    top: int,
    bottom: int,
    wrapped: np.ndarray,
    modulation: np.ndarray,
    noise: np.ndarray,
    correlation: f32,
    cells: Pilot,
    flat: Flattened,
) -> None:
    planes, line = flat.planes, np.empty(cells.real.shape[1], f32)
    wide = np.empty((len(cells), CELL * len(line)), f32)
    slow, turn_real, turn_imag, pilot_lengths, pilot_noise = wide[0], wide[1], wide[2], wide[3], wide[4]
    for y in range(top, bottom):
        real, imag, level, pilot = planes[REAL, y], planes[IMAG, y], planes[NOISE, y], planes[PILOT, y]
        angles, lengths, spreads, pilot_angles, units = wrapped[y], modulation[y], noise[y], flat.phase[y], flat.unit[y]
        for n in range(len(cells)):
            enlarge_row(cells[n], y, line, wide[n])
        for x in range(len(real)):
            pilot_angles[x] = slow[x] + arctan2(turn_imag[x], turn_real[x])
        for x in range(len(real)):
            units[x] = pilot_noise[x] + _LEAST_UNIT * pilot_lengths[x]
        for x in range(len(real)):
            cosine, sine = cos_sin(angles[x] - pilot_angles[x])
            known, spread = angles[x] == angles[x], spreads[x] / units[x]
            gain = min(f32(1), f32(NOISE_CAP) / spread) / units[x]
            along, across = gain * (lengths[x] * cosine - pilot_lengths[x]), gain * lengths[x] * sine
            real[x] = along if known else f32(0)
            imag[x] = across if known else f32(0)
            level[x] = min(spread, f32(NOISE_CAP)) if known else f32(NOISE_CAP)
        for x in range(len(real)):
            pilot[x] = pilot_lengths[x] / (units[x] * f32(PILOT_SCALE))
        shared = planes[CORRELATED, y]
        for x in range(len(real)):
            shared[x] = correlation * level[x]


@kernel
def compare(top: int, bottom: int, planes: np.ndarray, clean: np.ndarray, found: Comparison) -> None:
    """`found.unsure` starts as the error that the network expects."""
    for y in range(top, bottom):
        real, imag, noise, pilot = planes[REAL, y], planes[IMAG, y], planes[NOISE, y], planes[PILOT, y]
        clean_real, clean_imag = clean[REAL, y], clean[IMAG, y]
        strength, removed, unsure = found.strength[y], found.removed[y], found.unsure[y]
        for x in range(len(removed)):
            c, s = clean_real[x] + f32(PILOT_SCALE) * pilot[x], clean_imag[x]
            strength[x] = np.sqrt(c * c + s * s) / noise[x] if noise[x] < NOISE_CAP else f32(0)
        for x in range(len(removed)):
            c, s = clean_real[x] + f32(PILOT_SCALE) * pilot[x], clean_imag[x]
            a, b = real[x] + f32(PILOT_SCALE) * pilot[x], imag[x]
            per_sigma = f32(1) / (noise[x] * np.sqrt(c * c + s * s + f32(1e-12)))
            along, across = (c * a + s * b) * per_sigma, (c * b - s * a) * per_sigma
            # A phasor that clearly points the other way has little across the estimate, and has turned all the same.
            across = across if along > f32(-_OPPOSED) else np.copysign(np.sqrt(along**2 + across**2), across)
            removed[x] = across if noise[x] < NOISE_CAP else f32(0)
        explained = found.explained[y]
        for x in range(len(removed)):
            unsure[x] = (unsure[x] / noise[x]) ** 2
            explained[x] = max(f32(1) - unsure[x], f32(0)) if noise[x] < NOISE_CAP else f32(0)


@kernel
def unflatten(
    top: int,
    bottom: int,
    flat: Flattened,
    clean: np.ndarray,
    share: np.ndarray,
    periodic: np.ndarray,
    height: np.ndarray,
    wrapped: np.ndarray,
    modulation: np.ndarray,
) -> None:
    for y in range(top, bottom):
        real, imag, pilot = flat.planes[REAL, y], flat.planes[IMAG, y], flat.planes[PILOT, y]
        clean_real, clean_imag, given, ripple, raised = clean[REAL, y], clean[IMAG, y], share[y], periodic[y], height[y]
        angles, lengths, turn, unit = wrapped[y], modulation[y], flat.phase[y], flat.unit[y]
        for x in range(len(angles)):
            c = clean_real[x] + given[x] * (real[x] - clean_real[x]) + f32(PILOT_SCALE) * pilot[x]
            s = clean_imag[x] + given[x] * (imag[x] - clean_imag[x]) + ripple[x]
            angles[x], lengths[x] = arctan2(s, c), np.sqrt(c * c + s * s)
        for x in range(len(angles)):
            angles[x] = principal(turn[x] + angles[x] + (f32(1) - given[x]) * raised[x])
        for x in range(len(angles)):
            lengths[x] *= unit[x]
