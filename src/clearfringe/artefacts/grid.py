"""Cells of about a quarter of a fringe, and the fringes' slope in each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _grid
from clearfringe.artefacts.fields import TINY, blur, precision, square, usual
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.ranks import median
from clearfringe.numerics.trig import wrap

_CELLS_A_FRINGE = 3.5
_CELLS = (4, 5, 6, 8, 10, 12, 16, 20, 24, 32)  # pixels a side, with many divisors
RIPPLE_FREE = 1.5  # cells: a blur of nearly half a fringe, which ripple does not pass


@dataclass(frozen=True)
class Grid:
    shape: tuple[int, ...]  # of the view, in pixels
    spans: np.ndarray  # (H, 2): where each row's measured pixels start and stop
    cell: int  # pixels a side
    slope: np.ndarray  # (2, rows, columns): of the smooth phase, down and across, in radians a pixel
    period: float  # of the usual fringe, in pixels

    @cached_property
    def steepness(self) -> np.ndarray:
        return np.sqrt(square(self.slope))

    def thinned(self, stride: int) -> "Grid":
        """The same cells over every `stride`-th pixel, which must divide them."""
        shape = tuple(-(-size // stride) for size in self.shape)
        spans = (self.spans[::stride] + (stride - 1)) // stride
        return Grid(shape, spans, self.cell // stride, self.slope * stride, self.period / stride)

    def sums(self, planes: int) -> np.ndarray:
        """Room for this many numbers in each cell."""
        return np.empty((planes, *self.slope.shape[1:]), f32)


def fringe_grid(wrapped: np.ndarray) -> Grid:
    """The grid of these fringes. A cell in which the slope scatters, as on a cliff, has little say in it."""
    period = 2 * np.pi / max(_typical_slope(wrapped), 1e-3)
    cell = min(_CELLS, key=lambda size: abs(size - period / _CELLS_A_FRINGE))
    sums = np.empty((4, *(-(-size // cell) for size in wrapped.shape)), f32)
    spans = np.empty((len(wrapped), 2), np.uint64)

    def survey(top: int, bottom: int) -> None:
        _grid.find_spans(top, bottom, wrapped, spans)
        _grid.slopes(top, bottom, wrapped, spans, cell, sums)

    in_bands(survey, wrapped.shape, align=cell)
    count = sums[0]
    means = sums[1:] / np.maximum(count, 1)
    weight = precision(means[2] - square(means[:2]), count)
    slope = blur(weight * means[:2], RIPPLE_FREE) / (blur(weight, RIPPLE_FREE) + TINY)
    return Grid(wrapped.shape, spans, cell, slope, 2 * np.pi / usual(np.sqrt(square(slope)), count))


def _typical_slope(wrapped: np.ndarray, run: int = 6) -> float:
    """The median over short runs of pixels all over the view."""
    stride = max(int(np.sqrt(wrapped.size / 1000)), 1)
    height, width = wrapped.shape
    down = np.array([wrapped[n : height - run + n : stride, : width - run : stride] for n in range(run + 1)])
    across = np.array([wrapped[: height - run : stride, n : width - run + n : stride] for n in range(run + 1)])
    slope = np.hypot(*(wrap(np.diff(runs, axis=0)).mean(axis=0) for runs in (down, across)))
    known = slope[np.isfinite(slope)]
    return median(known) if len(known) else 0.0
