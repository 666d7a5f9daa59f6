"""Which areas have fringes.

A weak pixel among good ones stays, with a large sigma. An area goes only on evidence that its phase is not its own:

- Its fringes are absent: the phasor is noise, which neighbouring cells do not share.
- It is stray light: far fainter than the fringes elsewhere, in modulation and in contrast, and without their slope.

Noise of variance v in each direction adds 2v to the squared modulation, so a cell's own is √(power - 2v).
"""

from collections.abc import Iterable
from functools import partial

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.linear import design_matrix, solver_of
from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.demodulation.validity.cells import Survey
from clearfringe.demodulation.validity.neighbours import AROUND, continues_fringes, labelled, shared_power
from clearfringe.numerics.kernels import side_by_side
from clearfringe.numerics.ranks import median, quantile
from clearfringe.results import Bench, Diagnosis

# Shares of the modulation that an area's brightness leads one to expect.
_STRAY = 0.1  # light that is scattered or reflected twice stays below this
_FAINT = 0.36  # this is plenty, however noisy
# Shares of the typical modulation.
_BLACK = 0.06  # rounding and clipping fake up to this much near black, but no more than twice a sample's noise
_UNLIT = 0.1
_GLINT = 2.0  # a cell beyond this may owe it to one pixel, which says nothing against the others
_NOISY = 4  # times a sample's noise: below this, a few lit cells can seem empty by chance
_TRUE_ZERO = 0.3  # a background below this has had its mean taken off, and gives no contrast
_WELL_LIT = 0.25  # of the strongest
# Multiples of the phasor's noise.
_DROWNED = 2.0  # below this a cell's own power decides nothing
_PRECISE = 6.0  # above this a faint area's slope can be measured cell by cell
_CLEAR = 10.0  # above this, with more than stray light's share, fringes are beyond doubt
_AT_A_RIM, _IN_SHADOW = 3.5, 4.5  # noise alone gives one pixel this modulation once in 450, and once in 25,000
_SURE, _POSSIBLE = 4, 3  # standard errors of the power that cells share
_LEAST_SHARED = 0.1  # squared signal-to-noise ratio
# Multiples of a cell's limit, and shares of its modulation.
_STRONG, _LONE_PIXEL = 1.7, 1.5
_HALF_LIT = 0.45  # of the brightest cell nearby: a shadow's rim is drawn just within half of its light
_DEAD = 0.15  # a pixel with less than this of its cell's modulation, beyond chance, does not respond


def least_modulation(cells: Survey, maps: Maps, flags: np.ndarray, found: Diagnosis) -> np.ndarray:
    """For each cell, the modulation below which a pixel is dropped."""
    bench = found.bench.of_frames(np.isfinite(found.bench.steps))
    elongation, seen = f32(_elongation(bench)), cells.pixels > 0
    variance = cells.variance * elongation
    noise, modulation = np.sqrt(variance), np.sqrt(np.maximum(cells.power - 2 * variance, 0))
    drowned = (modulation < _DROWNED * noise) & seen
    typical, contrast = _typical(cells, modulation, ~drowned & seen)

    limit = _stray_limit(cells.background, noise, typical, contrast, found.noise, bench)
    least = _DEAD * np.minimum(modulation, _GLINT * typical) - _POSSIBLE * noise
    strong = (modulation > _STRONG * limit) & ~drowned
    if (strong | ~seen).all():
        return least

    faint, weak = (modulation < limit) & ~drowned & seen, drowned & (_DROWNED * noise < limit)
    undecided = drowned & ~weak
    pools = shared_power(maps, flags, undecided, found.noise_correlation, elongation) if undecided.any() else ()
    own, (absent, present) = side_by_side(
        partial(continues_fringes, maps, ~strong & seen & (modulation > _PRECISE * noise), strong),
        partial(_judge_together, pools, variance, limit, typical, found.noise_correlation),
    )
    if own is not None:
        own &= ~drowned
        faint, strong, limit = faint & ~own, strong | own, np.where(own, np.minimum(limit, modulation / _STRONG), limit)
    weak, strong = weak | faint | (undecided & absent), strong | (undecided & present)
    if drowned.any() and typical < _NOISY * found.noise:
        weak = cv2.morphologyEx(weak.view(np.uint8), cv2.MORPH_OPEN, AROUND) > 0

    if not weak.any():
        return least

    # A shadow's rim is settled pixel by pixel, on the raw modulation.
    weak = ~_anchored(~weak & seen, strong & ~weak) & seen
    half_lit = _HALF_LIT * cv2.dilate(modulation, AROUND, iterations=2)
    at_rim = np.maximum(np.minimum(_AT_A_RIM * noise, half_lit), cv2.dilate(limit * weak, AROUND))
    np.copyto(least, at_rim, where=cv2.dilate(weak.view(np.uint8), AROUND) > 0)
    np.copyto(least, np.maximum(_IN_SHADOW * noise, _LONE_PIXEL * limit), where=weak)
    np.copyto(least, np.inf, where=cv2.erode((weak | ~seen).view(np.uint8), AROUND) > 0)
    return least


def _stray_limit(
    background: np.ndarray, noise: np.ndarray, typical: float, contrast: float, sample_noise: float, bench: Bench
) -> np.ndarray:
    """The modulation below which a cell may hold only stray light."""
    expected = np.minimum(typical, contrast * background) if contrast else np.full_like(noise, typical)
    limit = np.minimum(np.maximum(_CLEAR * noise, _STRAY * expected), _FAINT * expected)
    limit = np.maximum(limit, f32(min(2 * sample_noise, _BLACK * typical)))
    if bench.offsets.any():  # taking off room light that never got there fakes as much modulation
        limit[expected < _UNLIT * typical] += np.ptp(bench.offsets)
    return limit


def _elongation(bench: Bench) -> float:
    """The larger of the phasor's two principal variances over their harmonic mean, which is 1 for equal steps.

    Noise alone points along the larger one, so the variance across it is only that harmonic mean.
    """
    solver = solver_of(design_matrix(bench))[1:]
    smaller, larger = np.linalg.eigvalsh(solver @ solver.T)
    return float((smaller + larger) / (2 * smaller))


def _typical(cells: Survey, modulation: np.ndarray, lit: np.ndarray) -> tuple[float, float]:
    """Modulation and contrast where the fringes are good. Contrast is 0 where the levels have no true zero."""
    sparse = np.s_[:: 1 + len(modulation) // 48, :: 1 + modulation.shape[1] // 48]
    modulation, background = modulation[sparse], cells.background[sparse]
    lit = lit[sparse] if lit[sparse].sum() >= 4 else cells.pixels[sparse] > 0
    if not lit.any():
        return 0.0, 0.0
    lit = lit & (modulation >= _WELL_LIT * quantile(modulation[lit], 0.97))
    typical, brightness = median(modulation[lit]), median(background[lit])
    return typical, typical / brightness if brightness > _TRUE_ZERO * typical else 0.0


def _judge_together(
    pools: Iterable[tuple[np.ndarray, np.ndarray]],
    variance: np.ndarray,
    limit: np.ndarray,
    typical: float,
    correlation: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Of cells that drown in noise, those that surely have no fringes, and those that may have strong ones."""
    absent, present = np.zeros((2, *limit.shape), bool)
    for shared, error in pools:
        at_most = (shared + _POSSIBLE * error) * variance
        fringed = (shared > _SURE * error + _LEAST_SHARED + correlation) & (at_most > limit**2)
        absent |= ~fringed & (at_most < np.maximum(limit, _UNLIT * typical) ** 2)
        present |= at_most > (_STRONG * limit) ** 2
    return absent, present


def _anchored(passable: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """The passable cells in or beside a solid patch that holds a strong one. Others passed by chance."""
    solid = cv2.morphologyEx(passable.view(np.uint8), cv2.MORPH_OPEN, AROUND) | strong
    count, patches = labelled(solid)
    anchored = np.zeros(count, np.uint8)
    anchored[patches[strong]] = 1
    return passable & (cv2.dilate(anchored.take(patches), AROUND) > 0)
