"""Ripple that is locked to the fringes, from a bench that varies over the view.

Whatever is wrong with the frames at a point, the phase errs there by a periodic function of itself:

    error = Σ Re(a_k · exp(i k φ))

Wrong gains give the order k = 1, wrong steps k = 2, and harmonics the orders at which the steps alias them, such as N,
2N and 3N for N equal steps. Demodulation removes what is alike all over the view. Here each `a_k` may drift, as it does
with focus, under a rolling shutter, or where the part moved.

A surface does not know where the fringes fall, so its slope times `exp(-i k φ)` averages to nothing over a window, and
what stays measures `a_k`. Slopes are used because a cliff spoils only one of them. Relief can resemble ripple, but it
only turns the phasor, while these faults change its length too. So the contrast is the witness: the phase loses no
more ripple than the contrast vouches for.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _ripple
from clearfringe.artefacts.fields import TINY, Window, blur, precision, square, usual, vouched_fields
from clearfringe.artefacts.grid import RIPPLE_FREE, Grid
from clearfringe.artefacts.witness import typical_noise
from clearfringe.numerics.kernels import WORTH_A_THREAD, in_bands, side_by_side
from clearfringe.numerics.memory import empty_map
from clearfringe.results import Phasor

# The narrow windows are many, and relief can mimic a few periods of ripple, so they need more evidence.
_WIDE, _PATCH, _SPOT = Window((4, 4), margin=2.5), Window((2, 2), margin=4), Window((1, 1), margin=4)
_ROWS = Window((1, 8), margin=3, width=(0.6, 1.8))  # a rolling shutter exposes each row at its own time
_NARROWER = {1: (_ROWS, _PATCH), 2: (_ROWS, _SPOT)}  # each works on what the wider ones have left

_HIGHEST_ORDER = 20
_FEWEST_PERIODS = 3  # of an order across a piece of surface: with fewer it is as likely the form of that piece
_FINEST = 3.0  # radians a pixel: at π and beyond, the pixels alias one order to another
_NEGLIGIBLE = 0.08  # of the noise: fainter ripple is below what denoising leaves of that
_STRONG = 0.08  # radians: a round is right to first order, so past this amplitude it leaves several thousandths
_ROUNDS = 4
_WHOLE = 0.75  # of the usual count of pixels: a cell with fewer is on a rim, where the lens bends phase and contrast
_NOTABLE_AREA = 0.01  # of the view
_ALIASED = 0.25  # of a harmonic that comes through the steps as ripple: 1 or 0 for equal ones
_UNREST = 3.0  # times the usual power of slow changes, which chance gives one cell in twenty
_LEAKED = 0.02  # of ripple's power, that the cells' edges put among those slow changes
_TIMES_MINUS_I = np.array([1, -1], f32)[:, None, None]  # for a field whose parts have been swapped


class Ripple(NamedTuple):
    wrapped: np.ndarray  # without it
    modulation: np.ndarray  # without the contrast's
    sizes: dict[int, float]  # RMS in radians, for each order that was removed
    power: np.ndarray  # the squared amplitude of all orders together, in each cell
    left: np.ndarray | None  # one standard deviation of what stays in each cell, if that is not negligible
    offset: np.ndarray  # in each cell, the size of the false relief that may have come with it


def remove_ripple(phasor: Phasor, grid: Grid) -> Ripple | None:
    """The maps without their ripple, or None if they show none."""
    assert phasor.steps is not None
    aliased, smoother = _aliased_orders(phasor.steps), (empty_map(grid.shape), empty_map(grid.shape))
    orders, further = dict.fromkeys([1, 2, *aliased[:2]], 0.0), aliased[2:]
    removed: dict[int, np.ndarray] = {}
    doubts: dict[int, np.ndarray] = {}
    for _ in range(_ROUNDS):
        fits, share = _look(phasor, orders, grid)
        found = {order: fit.amplitudes for order, fit in fits.items()}
        # A later round sees a contrast that has lost its ripple.
        doubts = {order: fit.variance for order, fit in fits.items()} | doubts
        if not found:
            break
        planes = np.array(list(found.values())).reshape(-1, *share.shape)
        maps, fields = (phasor.wrapped, phasor.modulation), (planes, np.array(list(found), f32), grid.cell)
        in_bands(_ripple.subtract_ripples, grid.shape, maps, grid.spans, *fields, smoother)
        phasor = replace(phasor, wrapped=smoother[0], modulation=smoother[1])
        removed |= {order: removed.get(order, 0) + phase for order, (phase, _) in found.items()}

        # Strong ripple needs another round, and brings the sums of its orders along.
        together = sum(np.sqrt(square(phase)) for phase, _ in found.values())
        strong = np.sum(share * (together > _STRONG)) > _NOTABLE_AREA
        orders = dict.fromkeys([3, 4, *found] if strong else [], 0.0)
        # A sharp profile has further harmonics. Neighbouring ones are alike, and cancel in the contrast.
        if further and aliased[1] in found:
            orders, further = orders | dict.fromkeys(further, _rms(square(found[aliased[1]]), share)), []
        if not orders:
            break
    if not removed:
        return None
    powers = {order: square(amplitude) for order, amplitude in sorted(removed.items())}
    doubt = np.sum(list(doubts.values()), axis=0)
    return Ripple(
        phasor.wrapped,
        phasor.modulation,
        sizes={order: _rms(power, share) for order, power in powers.items()},
        power=np.sum(list(powers.values()), axis=0),
        left=np.sqrt(doubt / 2) if _rms(doubt, share) > _NEGLIGIBLE * typical_noise(phasor) else None,
        offset=_offset(np.sqrt(powers.get(2, np.zeros_like(share))), share),
    )


def _offset(amplitude: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Step errors δ ripple the phase by `|mean(δ · exp(2i · step))|`, and offset it by `mean(δ)`, about as much.

    The frames cannot show that offset. Where the steps vary everywhere, their mean is all that a phase can refer to.
    But where one part of the view departs from the steps of the rest, the offset is an error.
    """
    departure = np.square(amplitude) - f32(max(3 * usual(amplitude, share), _STRONG / 2) ** 2)
    return np.sqrt(np.maximum(departure, 0))


def _aliased_orders(steps: np.ndarray) -> list[int]:
    """The first few at which these steps turn harmonics into ripple: N, 2N and so on for N equal ones."""
    steps, orders = steps[np.isfinite(steps)], np.arange(3, _HIGHEST_ORDER + 1)
    return orders[abs(np.exp(1j * np.outer(orders, steps)).mean(axis=1)) > _ALIASED][:6].tolist()


class _Fit(NamedTuple):
    """Of one order."""

    amplitudes: np.ndarray  # in phase and in log contrast: (2, 2, *cells)
    variance: np.ndarray  # of that in the phase


def _look(phasor: Phasor, expected: dict[int, float], grid: Grid) -> tuple[dict[int, _Fit], np.ndarray]:
    """One look at the ripple: the orders that show, and each cell's share of the view's evidence.

    `expected` names the orders to look for, with the amplitude that each may have without a witness.
    """
    finest, least = _FINEST * grid.period / (2 * np.pi), _NEGLIGIBLE * typical_noise(phasor)
    orders = sorted(order for order in expected if order < finest)
    # Wide fringes need not be looked at in every pixel.
    most = min(grid.cell / 5, finest / max(orders, default=1))
    stride = max(n for n in range(1, 5) if grid.cell % n == 0 and n <= max(most, 1))
    grid = grid.thinned(stride)

    normal = grid.slope / (grid.steepness + TINY)
    sums, maps = grid.sums(4 + 4 * len(orders)), (phasor.wrapped, phasor.modulation, phasor.background)
    lines = np.concatenate([normal, grid.steepness[None]])
    arguments = maps, stride, grid.spans, lines, np.array(orders, f32), grid.cell, sums
    in_bands(_ripple.ripples, grid.shape, *arguments, align=grid.cell)
    count = sums[0]
    means = sums[1:] / np.maximum(count, 1)
    rippling = square(means[3:])
    # Ripple is no scatter. Within one cell the orders overlap, so its power is known only roughly.
    weight = precision(np.maximum(means[0] - rippling, means[0] / 10), count)
    share = weight / (weight.sum() + TINY)
    weight *= _calm(means[1:3], rippling, count) * (count > _WHOLE * usual(count, count))

    trust = {window: _trust(window, grid) for window in (_WIDE, _ROWS, _PATCH, _SPOT)}
    evidence = _Evidence(grid, normal, count > 0, weight, share, trust, least)
    each_order = zip(orders, means[3:].reshape(len(orders), 2, 2, *count.shape), strict=True)
    calls = (partial(evidence.fit, order, parts, expected[order]) for order, parts in each_order)
    fits = side_by_side(*calls, worth=count.size > 2 * WORTH_A_THREAD)
    return {order: fit for order, fit in zip(orders, fits, strict=True) if fit}, share


class _Evidence(NamedTuple):
    """What one look at the ripple holds for all orders. Arrays are of cells."""

    grid: Grid
    normal: np.ndarray  # of the fringes
    measured: np.ndarray
    weight: np.ndarray
    share: np.ndarray
    trust: dict[Window, np.ndarray]
    least: float  # RMS of a ripple that is worth removing

    def fit(self, order: int, parts: np.ndarray, expected: float) -> _Fit | None:
        """From the order's means in each cell, or None if it does not show."""
        grid = self.grid
        counts = _roomy(self.measured, order, grid) & (order * grid.steepness < _FINEST)
        if not counts.any():
            return None
        # The slope of exp(ikφ) over two by two pixels is `i · response` times it. A mean picks up half the amplitude.
        half = order / 2 * grid.slope
        response = 2 * np.sum(self.normal * np.sin(half) * np.cos(half[::-1]), axis=0)
        gain = np.square(response) + f32(1e-8)  # a cell counts by this, up to what the usual fringe gives
        seen = np.multiply(parts[:, ::-1], _TIMES_MINUS_I * (2 * response / gain), order="C")
        counted = self.weight * counts * np.minimum(gain / f32(2 * np.sin(np.pi * order / grid.period)) ** 2, 1)

        amplitude, variance = np.zeros_like(seen), np.zeros_like(gain)

        def add(window: Window, expected: float = 0.0) -> None:
            more, doubt = vouched_fields(seen - amplitude, counted, window, expected)
            window.add_on_cells(more, amplitude, self.trust[window])
            window.add_on_cells(doubt, variance, None if window is _WIDE else self.trust[window])

        add(_WIDE, expected)
        # Focus changes gradually, so a higher order that shows nowhere widely shows nowhere at all.
        if order not in _NARROWER and not self._shows(amplitude):
            return None
        for window in _NARROWER.get(order, [_PATCH]):
            add(window)
        return _Fit(amplitude, variance) if self._shows(amplitude) else None

    def _shows(self, amplitude: np.ndarray) -> bool:
        return _rms(square(amplitude), self.share) > self.least


def _roomy(measured: np.ndarray, order: int, grid: Grid) -> np.ndarray:
    """The cells of all measured squares that span several periods, and through which the fringes run one way."""
    side = 2 * int(min(_FEWEST_PERIODS * grid.period / order / grid.cell, max(measured.shape)) / 2) + 1
    around = np.ones((side, side), np.uint8)
    mean_slope = cv2.magnitude(*(cv2.blur(slope, around.shape) for slope in grid.slope))
    centres = cv2.erode(measured.view(np.uint8), around, borderValue=(0,))
    centres[mean_slope < np.pi / grid.period] = 0
    return cv2.dilate(centres, around) > 0


def _calm(slopes: np.ndarray, rippling: np.ndarray, count: np.ndarray) -> np.ndarray:
    """1 where phase and contrast run as evenly from fringe to fringe as is usual, and near 0 at the edges of relief.

    An edge along the fringes has power at every order. Unlike ripple, it has as much below the first, while
    ripple of the power `rippling` leaks only a little there.
    """
    pixels = blur(count, RIPPLE_FREE) + 1
    unrest = blur(square(blur(count * slopes, RIPPLE_FREE) / pixels), 1)
    allowed = f32(_UNREST * usual(unrest, count)) + f32(_LEAKED) * blur(rippling, 1)
    return np.square(allowed / np.maximum(unrest, allowed))


def _trust(window: Window, grid: Grid) -> np.ndarray:
    """Within less than a fringe, ripple and form are one. This falls to 0 as a window lets the form leak in."""
    down, across = np.array(window.block, f32) * np.array(window.width, f32) * grid.cell
    leak = np.exp(-0.5 * ((down * grid.slope[0]) ** 2 + (across * grid.slope[1]) ** 2))
    return np.square(np.square(1 - leak))


def _rms(power: np.ndarray, share: np.ndarray) -> float:
    """Over the view, of ripple with this squared amplitude in each cell, or with these together."""
    return float(np.sqrt(np.sum(share * power) / 2))
