"""Checking two cameras' matches by the part's own marks: its print, its shading and its scratches.

Any two captures of the same patterns have equal phases somewhere, even if they are swapped or show different parts.
Only the marks tell whether a match is one point of one surface.
"""

from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.geometry.matching import resample
from clearfringe.numerics.cells import blur_known
from clearfringe.numerics.trig import NAN
from clearfringe.results import Flag, Measurement

STRIDE = 4  # pixels between the points that are compared

_CLEAR_LEAD = 0.1  # of one correlation over another
_CHANCE = 2.0  # standard errors of a correlation
_PATCH = 11  # points a side, among which unrelated marks correlate by 0.15 or so
_UNLIKE = 0.4  # a correlation that they seldom reach
_NOTABLE = 0.03  # of the view
_OUTLINE = 5  # points a side, over which the wider blur reaches
_FAINTEST = 0.01  # RMS contrast
_STRONGEST = 0.03  # contrast that counts, so that one cliff, which each camera sees otherwise, cannot rule a patch
_GLINTING = 1.0  # skewness
_LEAST_SHARED = 0.15  # of a patch's power, between neighbouring points. Noise shares 0 ± 0.07
_BESIDE = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]) / 4


class Marks(NamedTuple):
    """Their contrast. A set of matches gives x and y in the second camera's map for each of the first one's points."""

    first: np.ndarray  # at every `STRIDE`-th pixel
    second: np.ndarray

    @classmethod
    def of(cls, first: Measurement, second: Measurement) -> "Marks":
        return cls(_contrast(first)[::STRIDE, ::STRIDE], _contrast(second))

    def prefer(self, matches: np.ndarray, others: np.ndarray) -> bool:
        """Whether the marks are clearly more alike at these matches than at the others."""
        seen = np.array([self.first, resample(self.second, matches), resample(self.second, others)])
        ours, *theirs = seen[:, np.isfinite(seen).all(axis=0)]
        one, other = (ours @ marks / (np.linalg.norm(ours) * np.linalg.norm(marks) or 1) for marks in theirs)
        return bool(one - other > _CLEAR_LEAD + _CHANCE / max(len(ours), 1) ** 0.5)

    def contradict(self, matches: np.ndarray) -> bool:
        """Whether both cameras see marks on a notable part of the view, but not the same ones.

        Rightly matched views differ too: in what lies behind an outline, in noise and sparkle, which are finer than a
        mark, and in glints, which are bright and sparse. So none of those counts.
        """
        seen = np.array([self.first, resample(self.second, matches)])
        known = cv2.erode(np.isfinite(seen).all(axis=0).view(np.uint8), np.ones((_OUTLINE, _OUTLINE))).view(bool)
        seen[:, ~known] = 0
        cover = _in_patches(known.astype(np.float32))

        def mean(values: np.ndarray) -> np.ndarray:
            return _in_patches(values) / np.maximum(cover, 0.5)

        ours, theirs = bounded = seen.clip(-_STRONGEST, _STRONGEST)
        unlike = known & (cover > 0.5) & (mean(ours * theirs) < _UNLIKE * np.sqrt(abs(mean(ours**2) * mean(theirs**2))))
        for whole, marks in zip(seen, bounded, strict=True):
            shared = mean(marks * cv2.filter2D(marks, -1, _BESIDE))
            unlike &= shared > np.maximum(_LEAST_SHARED * mean(marks**2), _FAINTEST**2)
            unlike &= mean(whole**2 * whole) < _GLINTING * abs(mean(whole**2)) ** 1.5
        return bool(np.count_nonzero(unlike) > max(_NOTABLE * np.count_nonzero(known), _PATCH**2 / 2))


def _contrast(view: Measurement) -> np.ndarray:
    """That of marks a few pixels wide, which both cameras see alike. A mask's edge is no such mark."""
    light = np.where(view.flags == Flag.MASKED.value, NAN, np.nan_to_num(view.modulation))
    fine, wide = (blur_known(light, width) for width in (1, 4))
    return (fine - wide) / np.maximum(fine + wide, np.float32(1e-30))


def _in_patches(values: np.ndarray) -> np.ndarray:
    return cv2.blur(values, (_PATCH, _PATCH), borderType=cv2.BORDER_CONSTANT)
