"""A capture that was exposed for its dark parts. The fit follows the strongest fringes, and here those are clipped."""

import cv2
import numpy as np

from clearfringe.demodulation.fitting.sampling import Sampler
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.numerics.ranks import quantile

_TOLERATED = 0.2  # share of the sampled pixels, as of any outliers: the screening takes each sample at its word
_RIM = np.ones((7, 7), np.uint8)  # the lens spreads the glare's clipped fringes this far


def dim_part(sampler: Sampler, rails: Rails, keep: np.ndarray | None) -> np.ndarray | None:
    """A mask without the glare, if many of the strongest pixels have lost half their samples, or all but two.

    It goes by the mean level, and so does not follow the fringes. Below half the ceiling, no crest can reach that.
    """
    levels = sampler.at(sampler.active)
    blinded = np.count_nonzero(levels >= rails.ceiling, axis=0) >= min(len(levels) / 2, len(levels) - 2)
    if blinded.sum() <= _TOLERATED * len(blinded):
        return None
    brightest = max(rails.ceiling / 2, quantile(np.nanmean(levels[:, blinded], axis=0), 0.02))
    glare = cv2.dilate((sampler.frames.mean(axis=0, dtype=np.float32) >= brightest).view(np.uint8), _RIM) > 0
    kept = np.ones_like(glare) if keep is None else keep
    return kept & ~glare if (kept & glare).any() and (kept & ~glare).any() else None
