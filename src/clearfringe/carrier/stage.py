"""From one frame to a phasor: find the carrier, check that the fringes are open, estimate, and find the lit area."""

from dataclasses import replace

import numpy as np
from numpy import float32 as f32
from numpy.typing import ArrayLike

from clearfringe.carrier import estimates, speckle, validity
from clearfringe.carrier.estimates import Estimate, Network
from clearfringe.carrier.pupil import find_pupil
from clearfringe.carrier.search import find_carrier
from clearfringe.carrier.sideband import SHARP_WIDTH, Carrier, SideBand, binned, enlarged, enlarged_fringes
from clearfringe.numerics.arrays import as_view
from clearfringe.numerics.cells import blur
from clearfringe.numerics.trig import NAN
from clearfringe.results import Budget, ErrorTerm, Flag, Phasor, Pupil, Sign, Source, View
from clearfringe.results.flags import flagged, flags_of_mask

LONGEST_PERIOD = 26  # pixels. Longer ones are binned, so that the network sees several fringes around each pixel.

_NEAR_ENOUGH = 0.08  # of the carrier: a better one is not worth a second side band
_LOST_SHARE = 1 / 3  # of the variance: the median, over simulated surfaces, of what frames with other tilts share
_ERROR_WIDTH = float(np.sqrt(2)) * SHARP_WIDTH  # periods: the correlation length of what passes the window


class CarrierFrame:
    """One frame (H, W), whose phase is taken to rise to the right, or downward if it is steeper that way.

    Raises:
        CaptureError: The frame has no carrier, or its fringes are closed.
    """

    def __init__(self, frame: np.ndarray, mask: ArrayLike | None = None, saturation: float | None = None) -> None:
        self._levels, self._flags = _usable(frame, as_view(mask, frame.shape), saturation)
        self._scale = np.fmax.reduce(abs(self._levels), axis=None)
        if not self._scale > 0:
            raise validity.no_carrier()
        self._levels /= self._scale
        if not (carrier := find_carrier(self._levels)):
            raise validity.no_carrier()
        self._tune(carrier)

    def phasor(self, network: Network | None = None) -> Phasor:
        """The side band's estimate, or the network's."""
        regular = validity.regular_cells(self._band)
        # The spectrum's peak is that of the straightest fringes, which may lie at one end of a fan of directions.
        mean = self._band.mean_slope(regular)
        if np.hypot(*np.subtract(mean, self._band.carrier)) > _NEAR_ENOUGH * np.hypot(*mean):
            self._tune(mean.binned(1 / (self._factor * self._band.cell)))
            regular = validity.regular_cells(self._band)
        if pupil := find_pupil(self._small, self._band, regular):
            pupil = self._unbinned(pupil)
            self._keep_within(pupil)
            regular = validity.regular_cells(self._band)
        band = self._band
        validity.require_open(band, regular)
        found = estimates.refined(self._small, band, network) if network else estimates.classical(self._small, band)
        lit = validity.lit_area(found.lit, band, regular)
        sigma = np.hypot(found.sigma, estimates.error_at_the_edge(lit, band))
        phasor = self._as_phasor(Estimate(found.phasor, sigma, lit), Source.ONE_FRAME)
        return replace(phasor, rim=pupil, frame=self._levels)

    def is_speckle(self) -> bool:
        return self._factor == 1 and speckle.is_speckle(self._band)

    def speckle_phasor(self) -> Phasor:
        """The plain side band, to be subtracted from another state's."""
        return self._as_phasor(speckle.plain_estimate(self._band), Source.NOISE)

    def _tune(self, carrier: Carrier) -> None:
        self._factor = int(np.ceil(carrier.period / LONGEST_PERIOD))
        self._small = binned(self._levels, self._factor)
        self._band = SideBand.of(self._small, carrier.binned(self._factor))

    def _unbinned(self, pupil: Pupil) -> Pupil:
        x, y = ((centre + 0.5) * self._factor - 0.5 for centre in (pupil.x, pupil.y))
        return Pupil(x, y, pupil.radius * self._factor)

    def _keep_within(self, pupil: Pupil) -> None:
        """The surround would bend the fringes near the edge, so it counts no more than if it were masked."""
        y, x = (np.arange(size, dtype=f32) for size in self._flags.shape)
        outside = np.hypot(x - pupil.x, y[:, None] - pupil.y) > pupil.radius
        self._flags = flagged(self._flags, outside, Flag.NO_FRINGES)
        self._small = np.where(binned(outside.astype(f32), self._factor) > 0.5, NAN, self._small)
        self._band = SideBand.of(self._small, self._band.carrier.binned(1 / self._band.cell))

    def _as_phasor(self, found: Estimate, source: Source) -> Phasor:
        """On the frame's own pixels, and in its levels."""
        band, factor, shape = self._band, self._factor, self._flags.shape
        flags = flagged(self._flags, enlarged(found.lit.astype(f32), factor, shape) < 0.5, Flag.NO_FRINGES)
        if flags.all():
            raise validity.no_carrier()
        carrier = band.carrier.binned(1 / band.cell)
        phasor = enlarged_fringes(found.phasor, carrier, factor, shape)
        wrapped, modulation = np.where(flags == 0, np.angle(phasor), NAN), abs(phasor) * self._scale
        # The local mean spills over the fringes' edge, beyond which the frame is its own background.
        background = np.where(flags == 0, enlarged(band.background, factor * band.cell, shape), self._levels)
        background *= self._scale
        sigma = np.ascontiguousarray(enlarged(found.sigma, factor, shape))
        budget = _budget(source, sigma, _ERROR_WIDTH * factor * carrier.period)
        return Phasor(wrapped, modulation, background, flags, budget, Sign.ASSUMED, View.whole(shape))


def _budget(source: Source, sigma: np.ndarray, correlation_px: float) -> Budget:
    """Noise and what is locked to the fringes change with the tilt. Relief that one frame loses, the next loses too."""
    if source is Source.NOISE:
        return Budget.of(ErrorTerm(source, sigma, correlation_px))
    return Budget.of(
        ErrorTerm(source, sigma * f32(np.sqrt(1 - _LOST_SHARE)), correlation_px),
        ErrorTerm(Source.LOST_RELIEF, sigma * f32(np.sqrt(_LOST_SHARE)), correlation_px, shared=True),
    )


def _usable(frame: np.ndarray, keep: np.ndarray | None, saturation: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Float32 levels with NaN in the areas that do not count, and the flags."""
    levels = frame.astype(f32)
    flags = flagged(flags_of_mask(keep, frame.shape), ~np.isfinite(levels), Flag.MISSING)
    if flags.any():
        # A dead pixel takes its neighbours' mean, or each would blank a whole cell.
        known = flags == 0
        share = blur(known.astype(f32), 0.8)
        nearby = blur(np.where(known, levels, 0), 0.8) / np.where(share > 0.4, share, NAN)
        levels = np.where(known, levels, nearby)
    if saturation is not None:  # a clipped crest still shows where the fringe lies, so it keeps its level
        flags = flagged(flags, frame >= saturation, Flag.SATURATED)
    return levels, flags
