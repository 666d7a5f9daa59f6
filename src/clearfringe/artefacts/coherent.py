"""Coherent noise: the mottle that stray laser light adds to an interferogram.

Dust and ghost reflections multiply a beam by `1 + ε`, with ε complex and the same in every frame, so no residual shows
it. The phase errs by `Im ε` and the log modulation by `Re ε`. The stray light has no preferred phase, so the two are
independent and have one spectrum. The modulation thus tells how much of the phase's power in each octave is mottle,
and Wiener's filter takes that share out. A flaw that stands out of the mottle has more power, and stays.

The frames cannot tell this from fine texture under a mottled colour, so only a rig that states laser light asks for it.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts.witness import typical_noise
from clearfringe.numerics.cells import blur
from clearfringe.numerics.ranks import MEDIAN_SQUARE, median
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import Phasor

_WIDTHS = (1, 2, 4, 8, 16)  # pixels. Anything wider in the modulation is the beam's profile.
_ACROSS = 16  # widths that the view must span: in a smaller one, its form passes for mottle
_MOST = 0.85  # of an octave is removed: on real benches the two spectra agree only roughly
_FAINT = 0.1  # of the camera noise's power in an octave: the uncertainty of that power
_COLOURED = 4.0  # times the phase's power: stray light cannot put that much more in the modulation, but a pattern can
_CHANCE = 0.5  # of the usual step between pixels: three standard errors, for rings of some fifty grains of mottle
_SAMPLE = 20_000  # pixels
COHERENT_PX = 6.0  # the correlation length of what is left, most of which is in the widest octaves


class Mottle(NamedTuple):
    wrapped: np.ndarray  # without it
    size: float  # RMS in radians, before
    left: np.ndarray  # one standard deviation of the error after


def remove_mottle(phasor: Phasor) -> Mottle | None:
    """The phase with less mottle, or None if the modulation shows none."""
    wrapped, modulation = phasor.wrapped, phasor.modulation
    known = np.isfinite(wrapped)
    some = np.flatnonzero(known)[:: 1 + np.count_nonzero(known) // _SAMPLE]
    level = np.where(known, np.log(modulation), NAN)
    phase, witness = _curvature(wrapped), _curvature(np.where(_within_the_rim(level, known), level, NAN))
    removed, mottle, doubt = np.zeros((3, *wrapped.shape), f32)
    white, blurred = typical_noise(phasor) ** 2, 0
    for width in (width for width in _WIDTHS if _ACROSS * width < np.sqrt(np.count_nonzero(known))):
        # The bands -ln 2 · w² ∇²G(w), for widths w that double, add up to the map within 3 %.
        phase, witness = (blur(plane, np.sqrt(width**2 - blurred**2)) for plane in (phase, witness))
        band, evidence = (f32(-np.log(2) * width**2) * plane for plane in (phase, witness))
        blurred = width
        # The median leaves out the rim and single rings of dust, where the phase may well be true.
        power, in_phase = (median(np.square(plane.ravel()[some])) / MEDIAN_SQUARE for plane in (evidence, band))
        from_noise = white * np.log(2) ** 2 / (2 * np.pi * width**2)
        if not (1 + _FAINT) * from_noise < power < _COLOURED * in_phase:
            continue
        stray = f32(power - from_noise)
        share = np.minimum(stray / (_around(np.square(band), known, 4 * width + 3) + 1e-12), f32(_MOST))
        removed += share * band
        # Wiener's filter leaves `1 - share` of the variance: in mottle that it keeps, and in relief that it takes.
        evidence *= np.sqrt(stray / f32(power))
        mottle += evidence
        doubt += np.sqrt(1 - share) * evidence
    if not mottle.any():
        return None
    size = float(np.sqrt(np.mean(np.square(mottle.ravel()[some]))))
    return Mottle(wrap(wrapped - removed), size, np.sqrt(_around(np.square(doubt), known, 25)))


def _within_the_rim(level: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where the light no longer falls toward a gap. That is no mottle, but the wide octaves would spread it far.

    A beam's own profile rises evenly from ring to ring, and a rim's ever less.
    """
    depth = np.minimum(cv2.distanceTransform(known.view(np.uint8), cv2.DIST_C, 3), _WIDTHS[-1]).astype(int)
    counts = np.bincount(depth[known])[1:]
    rises = np.diff(np.bincount(depth[known], level[known])[1:] / np.maximum(counts, 1))
    steps = abs(np.diff(level[:: 1 + len(level) // 100]))
    chance = _CHANCE * median(np.append(steps[np.isfinite(steps)], 0))
    is_rim = abs(rises[:-3] - rises[3:]) > chance
    inner = depth > 1 + np.argmin(np.append(is_rim, False))
    return inner if np.count_nonzero(inner) > counts.sum() / 2 else known  # in a ragged mask, all is rim


def _curvature(values: np.ndarray) -> np.ndarray:
    """The Laplacian of a map that is known but for whole turns, less that of its form. Gaps act as mirrors."""
    total = np.zeros_like(values)
    for axis in (0, 1):
        slope = wrap(np.diff(values, axis=axis, append=NAN))
        known = np.isfinite(slope)
        slope -= _cubic_through(slope, known)
        for _ in range(2):  # the second takes out most of the first's bias at the rim
            slope = np.where(known, slope - _around(slope, known, 4 * _WIDTHS[-1] + 1), f32(0))
        total += np.diff(slope, axis=axis, prepend=f32(0))
    return total


def _cubic_through(slope: np.ndarray, known: np.ndarray) -> np.ndarray:
    """It holds the slope of the primary aberrations, and that of a Gaussian beam's logarithm."""
    some = np.flatnonzero(known)[:: 1 + np.count_nonzero(known) // _SAMPLE]
    down, across = (np.vander(np.linspace(-1, 1, size), 4, increasing=True) for size in slope.shape)
    (y, x), used = np.divmod(some, slope.shape[1]), np.add.outer(range(4), range(4)) < 4
    weights = np.zeros((4, 4))
    weights[used] = np.linalg.lstsq((down[y, :, None] * across[x, None])[:, used], slope.take(some))[0]
    return (down @ weights @ across.T).astype(f32)


def _around(values: np.ndarray, known: np.ndarray, side: int) -> np.ndarray:
    """The mean of the known values in a square around each pixel."""
    total, count = (cv2.blur(plane, (side, side)) for plane in (np.where(known, values, f32(0)), known.astype(f32)))
    return total / np.maximum(count, f32(1e-6))
