"""A wrapped phase map in place of frames. It has no modulation, and only its own scatter tells its noise."""

from dataclasses import replace

import cv2
import numpy as np

from clearfringe.denoising import Model, denoise_phasor
from clearfringe.denoising.wrapped_maps import as_wrapped, is_lost, phase_noise
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import wrap
from clearfringe.results import UNKNOWN_SIGMA, Budget, CaptureError, Cause, ErrorTerm, Flag, Phasor, Sign, Source, View
from clearfringe.results.budget import correlation_length
from clearfringe.results.flags import blanked, flagged, flags_of_mask

_PLAIN_PX = 9  # the width of a patch of one value that no measured map has
_RAGGED = 2.5  # stored levels: the two sides of a terrace are two apart
_LEAST_PIXELS = 100


def phasor_of_map(frames: np.ndarray, mask: np.ndarray | None) -> Phasor:
    """From one map (1, H, W) in radians, whose sign is taken as it stands."""
    if len(frames) != 1:
        raise CaptureError(f"A wrapped phase is one map, but here are {len(frames)}. Measure one at a time.")
    phase = as_wrapped(frames[0])
    flags = flagged(flags_of_mask(mask, phase.shape), np.isnan(phase), Flag.MISSING)
    flags = _with_enough_left(flagged(flags, _blank_surround(phase), Flag.NO_FRINGES))
    wrapped = blanked(wrap(phase), flags)
    noise, ones = phase_noise(wrapped), np.ones_like(phase)
    # Across the unit phasor, Gaussian noise n in the phase has the variance (1 - exp(-2n²)) / 2.
    length_left = np.maximum(1 - 2 * noise.size**2, np.float32(np.exp(-2 * UNKNOWN_SIGMA**2)))
    term = ErrorTerm(Source.NOISE, np.sqrt(-np.log(length_left) / 2), correlation_length(noise.correlation))
    return Phasor(wrapped, ones, ones, flags, Budget.of(term), Sign.DECLARED, View.whole(phase.shape))


def with_noise_across(raw: Phasor) -> Phasor:
    """As the network is told of it: the noise across the unit phasor, and not that of its angle."""
    noise = phase_noise(raw.wrapped)
    return replace(raw, budget=Budget.of(ErrorTerm(Source.NOISE, noise.size, correlation_length(noise.correlation))))


def denoised_map(raw: Phasor, model: Model) -> Phasor:
    """Without the areas in which the network finds no fringes that the map bears out."""
    clean = denoise_phasor(with_noise_across(raw), model)
    lost = is_lost(raw.wrapped, clean.wrapped, np.nan_to_num(clean.sigma))
    flags = _with_enough_left(flagged(clean.flags, lost, Flag.NO_FRINGES))
    return replace(clean, wrapped=blanked(clean.wrapped, flags), flags=flags)


def _blank_surround(phase: np.ndarray) -> np.ndarray:
    """A picture has no NaN, so programs fill what lies outside the pupil with one value.

    That mostly reaches three corners or four. A smaller area could be the flat side of a step, so its rim decides.
    """
    corners, square = np.ix_([0, -1], [0, -1]), np.ones((_PLAIN_PX, _PLAIN_PX))
    blank = np.zeros(phase.shape, bool)
    for value in np.unique(phase[corners]):
        filled = (phase == value).view(np.uint8)
        wide = cv2.morphologyEx(filled, cv2.MORPH_OPEN, square)
        if reached := np.count_nonzero(wide[corners]):
            patches = cv2.connectedComponents(filled, connectivity=4)[1]
            area = np.isin(patches, patches[wide > 0])
            blank |= area & (reached >= 3 or _has_ragged_rim(phase, area))
    return blank


def _has_ragged_rim(phase: np.ndarray, area: np.ndarray) -> bool:
    """Beside a true flat lie the next level or the top of a step. Beside a fill lie fringes and noise."""
    rim = phase[(cv2.dilate(area.view(np.uint8), np.ones((3, 3))) > 0) & ~area & ~np.isnan(phase)]
    if not rim.size:
        return False
    levels = np.unique(phase[~np.isnan(phase)])
    return median(abs(wrap(rim - median(rim)))) > _RAGGED * float(np.diff(levels).min(initial=np.inf))


def _with_enough_left(flags: np.ndarray) -> np.ndarray:
    if np.count_nonzero(flags == 0) < _LEAST_PIXELS:
        raise CaptureError("The map is blank, masked or pure noise. Is it a wrapped phase?", Cause.NO_FRINGES)
    return flags
