"""The classical estimate: Takeda's side band, in a window that follows the fringes' own direction and period.

With I = a + b cos φ, the frame less its local mean and over its local swing is u ≈ cos φ, however the light varies.
A wide side band of u gives the local slope k = ∇φ. The phasor is then a Gaussian mean along that slope,

    z(x) = 2 Σ g(d) u(x + d) exp(-i k · d),

so curved fringes stay in the middle of the window. All of it is smooth, and is found on cells of several pixels.

Takeda, Ina and Kobayashi, "Fourier-transform method of fringe-pattern analysis for computer-based topography and
interferometry", 1982.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import scipy
from numpy import float32 as f32

from clearfringe.numerics.cells import blur, lag_products

CELLS_PER_PERIOD = 5  # at least, so that fringes twice as dense as the carrier are still resolved

# Widths of Gaussian windows, in periods. One of width w passes exp(-2π²w²) of what lies a carrier away.
LEVEL_WIDTH = 0.6  # a thousandth of the fringes stays in the background
SLOPE_WIDTH = 0.9
PILOT_WIDTH = 0.6
SHARP_WIDTH = 0.35  # a tenth of the background's detail and of the second harmonic gets in

_NARROWEST_PILOT_PX = 4.0  # under dense fringes, a narrower one would bring its own noise
_OCTAVES = 0.9  # the wide side band's standard deviation about the carrier


class Carrier(NamedTuple):
    """The fringes' typical slope, in radians a pixel."""

    down: float
    across: float

    @property
    def period(self) -> float:
        return float(2 * np.pi / np.hypot(self.down, self.across))

    def binned(self, factor: float) -> "Carrier":
        return Carrier(self.down * factor, self.across * factor)

    def rising(self) -> "Carrier":
        """With the conventional sign: to the right, or downward where the fringes lie nearer the horizontal."""
        steeper = self.down if abs(self.down) > abs(self.across) else self.across
        return self if steeper > 0 else Carrier(-self.down, -self.across)

    def wave(self, shape: tuple[int, ...], origin: float = 0.0) -> np.ndarray:
        """exp(i k · x), where x is `origin` at the first pixel along both axes."""
        rows, columns = (np.exp(1j * k * (np.arange(n) + origin)) for k, n in zip(self, shape, strict=True))
        return np.outer(rows.astype(np.complex64), columns.astype(np.complex64))


@dataclass(frozen=True)
class SideBand:
    """A frame's fringes, on cells of `cell` pixels a side."""

    shape: tuple[int, ...]  # of the frame
    cell: int
    carrier: Carrier  # in radians a cell, like the slopes
    known: np.ndarray
    background: np.ndarray
    swing: np.ndarray  # the amplitude of a cosine with the frame's local variance
    fringes: np.ndarray  # u, and 0 where the frame has no value
    slopes: tuple[np.ndarray, ...]  # down and across

    @classmethod
    def of(cls, frame: np.ndarray, carrier: Carrier) -> "SideBand":
        """From a float32 frame, in which NaN does not count."""
        cell = max(1, int(carrier.period / CELLS_PER_PERIOD))
        carrier = carrier.binned(cell)
        cells = binned(frame, cell)
        background, swing, fringes = normalised(cells, LEVEL_WIDTH * carrier.period)
        wide = wide_band(fringes, carrier)
        slopes = tuple(np.angle(blur(lag_products(wide, axis), SLOPE_WIDTH * carrier.period)) for axis in (0, 1))
        return cls(frame.shape, cell, carrier, np.isfinite(cells), background, swing, fringes, slopes)

    def phasor(self, width: float) -> np.ndarray:
        """z on the cells, in units of the swing, from a window that is this many periods wide."""
        return smooth_along(2 * self.fringes, self.slopes, width * self.carrier.period)

    @cached_property
    def pilot(self) -> np.ndarray:
        """A smooth z."""
        return self.phasor(max(PILOT_WIDTH, _NARROWEST_PILOT_PX / (self.cell * self.carrier.period)))

    @cached_property
    def slope_along_carrier(self) -> np.ndarray:
        """As a share of the carrier's."""
        down, across = self.carrier
        return (down * self.slopes[0] + across * self.slopes[1]) / (down**2 + across**2)

    def clarity(self, phasor: np.ndarray, width: float) -> np.ndarray:
        """The length of a z from this window, as if the window had lain wholly on known cells. Pure fringes give 1."""
        if self.known.all():
            return abs(phasor)
        return abs(phasor) / np.maximum(blur(self.known.astype(f32), width * self.carrier.period), f32(0.3))

    def mean_slope(self, cells: np.ndarray) -> Carrier:
        """Of these cells, by their swing."""
        return Carrier(*(float(np.average(slope, weights=cells * self.swing)) for slope in self.slopes)).rising()

    def on_pixels(self, cells: np.ndarray) -> np.ndarray:
        """A smooth map on the frame's pixels."""
        return enlarged(cells, self.cell, self.shape)

    def fringes_on_pixels(self, phasor: np.ndarray) -> np.ndarray:
        """A phasor that still has its carrier, on the frame's pixels."""
        return enlarged_fringes(phasor, self.carrier, self.cell, self.shape)


def normalised(frame: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The local mean, the local swing, and the frame less the one and over the other."""
    known = np.isfinite(frame)
    weight = blur(known.astype(f32), width) + f32(1e-6)
    background = blur(np.where(known, frame, 0), width) / weight
    varying = np.where(known, frame - background, 0)
    swing = np.sqrt(2 * blur(varying**2, width) / weight)
    swing += f32(1e-3) * swing.max() + np.finfo(f32).tiny  # or rounding in a blank area would be raised to fringes
    return background, swing, varying / swing


def wide_band(fringes: np.ndarray, carrier: Carrier) -> np.ndarray:
    """The half of the spectrum that lies on the carrier's side, within an octave or so of it."""
    margin = int(2 * carrier.period)  # or opposite borders would meet
    size = [scipy.fft.next_fast_len(n + margin) for n in fringes.shape]
    down, across = (2 * np.pi * scipy.fft.fftfreq(n).astype(f32) for n in size)
    radius, length = np.hypot(down[:, None], across) + f32(1e-9), 2 * np.pi / carrier.period
    cosine = (down[:, None] * carrier.down + across * carrier.across) / (radius * length)
    window = np.exp(-0.5 * (np.log2(radius / length) / _OCTAVES) ** 2) * np.clip(0.5 + 2 * cosine, 0, 1)
    return scipy.fft.ifft2(scipy.fft.fft2(fringes, size) * window)[: fringes.shape[0], : fringes.shape[1]]


def smooth_along(values: np.ndarray, slopes: tuple[np.ndarray, ...], width: float) -> np.ndarray:
    """A Gaussian mean in which each neighbour is first turned back by the phase that the slopes put between them."""
    window = cv2.getGaussianKernel(2 * int(3 * width + 1) + 1, width, cv2.CV_32F)
    for axis, slope in enumerate(slopes):
        angle = np.cumsum(slope, axis) - slope
        turn = np.cos(angle) + 1j * np.sin(angle)
        flat = _as_pairs(values * turn.conj())
        smooth = cv2.filter2D(flat, -1, window.T if axis else window, borderType=cv2.BORDER_REFLECT)
        values = smooth.view(np.complex64)[..., 0] * turn
    return values


def binned(frame: np.ndarray, factor: int) -> np.ndarray:
    """Means over squares of `factor` pixels a side. The last ones are filled with copies of the border."""
    if factor == 1:
        return frame
    whole = np.pad(frame, [(0, -n % factor) for n in frame.shape], "edge")
    return cv2.resize(whole, (whole.shape[1] // factor, whole.shape[0] // factor), interpolation=cv2.INTER_AREA)


def enlarged(cells: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    """The way back from `binned`, for float32 or complex64 values, by linear interpolation."""
    if factor == 1:
        return cells
    large = cv2.resize(_as_pairs(cells), None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
    return large.view(cells.dtype).reshape(large.shape[:2])[: shape[0], : shape[1]]


def enlarged_fringes(phasor: np.ndarray, carrier: Carrier, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    """`enlarged` for a phasor with this carrier, in radians a cell, which is taken out meanwhile."""
    if factor == 1:
        return phasor
    slow = enlarged(phasor * carrier.wave(phasor.shape).conj(), factor, shape)
    return slow * carrier.binned(1 / factor).wave(shape, origin=(1 - factor) / 2)


def _as_pairs(values: np.ndarray) -> np.ndarray:
    """As OpenCV takes them: a complex number is two channels."""
    return np.ascontiguousarray(values).view(f32).reshape(*values.shape, -1)
