"""The error budget: what a sigma is made of, so that filters, fits and averages can treat each term apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np

Size = np.ndarray | float  # a float32 map (H, W), or one number for every pixel
WHOLE_VIEW = float("inf")  # the correlation length of an error that no mean over pixels lowers


class Source(StrEnum):
    """Where an error comes from. Results store these by name, so a name is never removed."""

    NOISE = auto()  # the camera's, or what denoising left of it
    MISFIT = auto()  # frames that depart from the bench's model by more than their noise
    STEPS = auto()  # the uncertainty of the fitted steps and of the bench's other terms
    ARTEFACTS = auto()  # what the contrast shows to be left of ripple, compression and light from a second path
    RIPPLE = auto()  # ripple that the contrast shows, but that relief or noise hid from its removal
    MOVEMENT = auto()  # the offset of a part of the view whose steps were not those of the rest
    ROUNDING = auto()  # the contours of whole levels, where the noise is too small to dither them
    PRINT = auto()  # what may be left of the false relief at edges in the brightness
    COHERENT_NOISE = auto()  # what is left of stray laser light's mottle, and the relief that went with the rest
    CELLS = auto()  # a Gray code tells the cell, and not the place within it
    ONE_FRAME = auto()  # noise, and all else that one frame cannot tell from relief
    CALIBRATION = auto()  # the rig's
    WARP = auto()  # a triangulating rig's, which is smooth across the view
    DEPTH_SCALE = auto()  # the same rig's: one unknown factor times the term's map
    SCATTER = auto()  # between the results of an average
    UNSPECIFIED = auto()  # a sigma that was stored without its terms

    # What denoising leaves, beside NOISE
    SLOW_NOISE = auto()  # the noise in wide means, which no filter can tell from form
    SMOOTHING = auto()  # fine relief that the network expects to have removed with the noise
    LOST_RELIEF = auto()  # faint roughness and doubtful defects that the raw phase hints at
    STREAKS = auto()  # banding, which the network takes for scratches


OF_A_TRIANGULATION = frozenset({Source.WARP, Source.DEPTH_SCALE})


@dataclass(frozen=True)
class ErrorTerm:
    """An error that is independent of the other terms'.

    Its values at two pixels a distance d apart have the correlation `exp(-d² / (2 · correlation_px²))`.
    """

    source: Source
    size: Size  # one standard deviation
    correlation_px: float = 0.0
    shared: bool = False  # whether a repeat of the capture has the same error, so that averaging does not lower it


def correlation_length(between_neighbours: float) -> float:
    """The `correlation_px` of an error with this correlation between adjacent pixels."""
    return float(np.sqrt(-0.5 / np.log(between_neighbours))) if between_neighbours > 0 else 0.0


@dataclass(frozen=True)
class Budget:
    """Terms in one unit: radians for a phase, and millimetres for a surface."""

    terms: tuple[ErrorTerm, ...]

    @classmethod
    def of(cls, *terms: ErrorTerm) -> "Budget":
        """The budget of these terms, without those that are the number zero."""
        return cls(tuple(term for term in terms if isinstance(term.size, np.ndarray) or term.size))

    def __iter__(self) -> Iterator[ErrorTerm]:
        return iter(self.terms)

    def __add__(self, other: "Budget") -> "Budget":
        """The budget of a sum or a difference of two independent maps. The terms keep their order."""
        return Budget(self.terms + other.terms)

    def size_of(self, source: Source) -> Size:
        """Of all the terms from this source together."""
        sizes = [term.size for term in self if term.source is source]
        return sizes[0] if len(sizes) == 1 else sum(size**2 for size in sizes) ** 0.5

    def sigma(self, flags: np.ndarray, at_most: float = np.inf) -> np.ndarray:
        """The root of the terms' summed variances at each pixel, and NaN at the flagged ones."""
        maps = [term.size for term in self if isinstance(term.size, np.ndarray)]
        uniform = sum(term.size**2 for term in self if not isinstance(term.size, np.ndarray))
        if len(maps) == 1 and not uniform:
            sigma = abs(maps[0])
        else:
            variance = np.square(maps[0]) if maps else np.zeros(flags.shape, np.float32)
            for size in maps[1:]:
                variance += np.square(size)
            variance += np.float32(uniform)
            sigma = np.sqrt(variance, out=variance)
        sigma.clip(0, at_most, out=sigma)
        if flags.any():
            sigma[flags > 0] = np.nan
        return sigma

    def scaled(self, factor: Size) -> "Budget":
        return Budget(tuple(replace(term, size=term.size * factor) for term in self))

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "Budget":
        """With each term that is a map changed alike, as by cropping or moving it."""
        return Budget(
            tuple(replace(term, size=change(term.size)) if isinstance(term.size, np.ndarray) else term for term in self)
        )

    def shared(self) -> "Budget":
        """The budget of a map that many results use, such as a reference, and whose error they therefore share."""
        return Budget(tuple(replace(term, shared=True) for term in self))
