"""Clipping that no single level shows, because each pixel has its own, or because the frames were processed afterwards.

A ceiling that is a little too low costs a few good samples. One that is too high takes clipped samples for light, and
three or four of those fit a false phase well.
"""

import numpy as np

from clearfringe.numerics.ranks import median, quantile

_SAMPLES = 200_000  # enough to meet a glare of a thousandth of the view
FEWEST = 10  # of them, that are taken for clipping
_FOLDS = 16  # the highest of so many scattered pixels stands for them all, which spares most of a sort
_SHELL, _SHELLS = 2 / 255, 16  # of the range, which is two levels of 8 bits; and how many are counted
_DEEPEST = 7  # shells that JPEG's ringing spans
_STEEP = 3  # times the usual count of a level or a shell
_CROWDED = 1.5  # likewise, at which a third of its samples are smeared ones
_NEAR_THE_TOP = 0.15  # of the range: flat fields and full wells differ by less within one glare
_FLAT = 0.04  # of a pixel's swing, between its upper samples: three or four of a cosine are so flat once in twenty
_RISE = 0.1  # of that swing: a cosine's crest then lies twice as far above them, or more
_SELDOM = 0.15  # share of pixels that may be flat by chance
_MARGIN = 3  # times the ceilings' spread between quartiles, which is four standard deviations


def is_piled(count: float, next_count: float) -> bool:
    """Whether a level is far commoner than the next one. An unclipped crest makes it 1 + √2 times as common."""
    return count > FEWEST + _STEEP * next_count


def soft_ceiling(frames: np.ndarray, ceiling: float, black: float) -> float:
    """The level from which on samples may be clipped, where `ceiling` is that at which they surely are."""
    rows = frames[:, :: 1 + frames.size // _SAMPLES].reshape(len(frames), -1)
    if not black < ceiling:
        return ceiling
    return min(below_the_smear(rows, ceiling, black), _below_the_plateau(rows, ceiling, black), _lowest_pile(rows))


def _lowest_pile(levels: np.ndarray) -> float:
    """Frames (N, M) that were each scaled by itself pile up at their own highest levels.

    So may a noise-free picture at a crest or on a flat, but there the other frames do not vary either.
    """
    tops = np.fmax.reduce(levels, axis=1)

    def is_clipped(frame: np.ndarray, top: float) -> bool:
        piled = frame == top
        count = int(np.count_nonzero(piled))
        if not FEWEST < count < len(frame) or not is_piled(count, _count_of_next(frame, top)):
            return False
        others = levels[:, np.flatnonzero(piled)[:: 1 + count // 200]]
        return bool(np.ptp(others, axis=1).max() > _RISE * (float(top) - others.min()))

    piles = [float(top) for frame, top in zip(levels, tops, strict=True) if top < tops.max() and is_clipped(frame, top)]
    return min(piles, default=np.inf)


def clipping_level(levels: np.ndarray, highest: float) -> float | None:
    """From where on samples may be clipped, if they pile up at the `highest` level or are smeared just below it."""
    if not 0 < highest < np.inf:
        return None
    near = levels[levels >= levels.dtype.type(highest * (1 - (_SHELLS + 1) * _SHELL))]  # few, and all that tell
    piled = int(np.count_nonzero(near == highest))
    if piled <= FEWEST:
        return None
    if (smeared := below_the_smear(near, highest, 0)) < highest:
        return smeared
    return highest if is_piled(piled, _count_of_next(near if piled < len(near) else levels, highest)) else None


def _count_of_next(levels: np.ndarray, top: float) -> int:
    lower = levels[levels < top]
    return int(np.count_nonzero(lower == lower.max())) if lower.size else 0


def below_the_smear(levels: np.ndarray, ceiling: float, black: float) -> float:
    """JPEG and filters spread clipped samples into a steep tail below the ceiling.

    Unclipped levels crowd toward a crest too, but if as steeply, then few of them reach the ceiling.
    """
    piled, shell = np.count_nonzero(levels >= ceiling), _SHELL * (ceiling - black)
    if piled < FEWEST:
        return ceiling
    near = levels[(levels < ceiling) & (levels >= ceiling - _SHELLS * shell)]
    shells = np.bincount(np.ceil((ceiling - near) / shell).astype(int), minlength=_SHELLS + 1)[1:][:_SHELLS]
    usual = (np.sqrt(shells.min()) + 1) ** 2  # the least of so many counts lies about two standard errors low
    depth = int(np.argmax(shells < _CROWDED * usual))
    is_smeared = shells[0] > _STEEP * usual and piled > np.sum(shells[:depth] - usual)
    return ceiling - (depth + 1) * shell if is_smeared and depth < _DEEPEST else ceiling


def _below_the_plateau(levels: np.ndarray, ceiling: float, black: float) -> float:
    """A dark frame, a flat field or unequal wells give each pixel its own ceiling, and pile nothing up.

    Bright pixels then have flat crests at about one level, which nothing exceeds though a whole fringe passes there.
    """
    crests = np.fmax.reduce(levels)
    highest = np.fmax.reduce(np.resize(crests, (_FOLDS, -(-len(crests) // _FOLDS))), initial=0).astype(float)
    top = quantile(highest, max(1 - FEWEST / len(highest), 0))  # hot pixels aside
    bar = levels.dtype.type(top - _NEAR_THE_TOP * (top - black))  # of another type, it would convert all levels
    bright = levels[:, (levels > bar).sum(axis=0, dtype=np.uint16) >= _upper(levels)]
    clipped = bright[:, _is_flat(bright)]
    is_common = clipped.shape[1] >= max(FEWEST, 2 * _SELDOM * bright.shape[1])
    if not is_common or len(set(clipped.argmin(axis=0))) < 3:  # the darkest frame changes as a fringe passes
        return ceiling
    low, level, high = np.percentile(clipped.max(axis=0), [25, 50, 75])
    least = float(level - _MARGIN * (high - low))
    if level >= ceiling or least < bar or top - level > _RISE * (level - median(clipped.min(axis=0))):
        return ceiling
    dimmer = _is_flat(levels[:, (crests < bar) & (crests > (black + float(bar)) / 2)])
    is_their_shape = np.count_nonzero(dimmer) >= _SELDOM * len(dimmer)
    return ceiling if is_their_shape else least


def _upper(levels: np.ndarray) -> int:
    """How many samples make a pixel's upper half."""
    return max(len(levels) // 2, 2)


def _is_flat(levels: np.ndarray) -> np.ndarray:
    """Which pixels have the upper half of their samples (N, M) at one level, and others below it."""
    ordered = np.sort(levels, axis=0).astype(np.float32)
    return ordered[-1] - ordered[-_upper(levels)] < _FLAT * (ordered[-1] - ordered[0])
