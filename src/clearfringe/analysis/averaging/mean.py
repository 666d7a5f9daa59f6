"""The mean of n results and its error budget.

A term that the results share stays as it is, and any other falls by √n. Where they scatter by more than those others
explain, as under moving air, the excess over √n is a further term.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from clearfringe.analysis.averaging.looks import Look, check_alike, has_stated_sign, is_absolute
from clearfringe.analysis.averaging.scatter import excess_scatter
from clearfringe.analysis.averaging.stack import Stack
from clearfringe.analysis.forms import plane_through
from clearfringe.analysis.overlay import laid_on
from clearfringe.analysis.registration import mismatch
from clearfringe.numerics.arrays import check_size
from clearfringe.numerics.cells import blur_known
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import (
    Budget,
    CaptureError,
    Cause,
    Finding,
    Flag,
    Measurement,
    PhaseMap,
    Phasor,
    Surface,
)
from clearfringe.results.flags import FLAGS, flagged
from clearfringe.results.provenance import Part

_CANDIDATES = 9  # for the most typical result, onto which the others are brought
_STRAY_RESULT = 3  # times the others' distance from the median
_STRAY_VALUE = 5  # sigmas
_SMOOTH_PX = 6.0  # the Gaussian width of what counts as form and not as noise


@dataclass(frozen=True)
class Mean:
    """Heights, or else phase."""

    values: np.ndarray
    budget: Budget
    parts: tuple[Part, ...]
    stack: Stack
    model: str | None  # that denoised it

    @property
    def was_denoised(self) -> bool:
        """Whether the results had been denoised, and that was undone in all of them."""
        return self.stack.all_raw and bool(self.stack.typical.phasor.model)

    def detail(self) -> Phasor:
        """The mean less its smooth form, as a phasor for the denoiser."""
        rate, typical = self.stack.mean_of("rate"), self.stack.typical
        level = self.values - plane_through(self.values)
        wrapped = wrap((level - blur_known(level, _SMOOTH_PX)) / rate)
        flags = flagged(np.zeros(wrapped.shape, FLAGS), np.isnan(wrapped), Flag.MISSING)
        modulation, budget = np.nan_to_num(self.stack.mean_of("modulation")), self.budget.scaled(1 / rate)
        return replace(
            typical.raw or typical.phasor_for("An average"),
            wrapped=wrapped,
            modulation=modulation,
            flags=flags,
            budget=budget,
        )

    def denoised(self, detail: Phasor, clean: Phasor) -> "Mean":
        rate = self.stack.mean_of("rate")
        values = self.values + rate * wrap(clean.wrapped - detail.wrapped)
        return replace(self, values=values, budget=clean.budget.scaled(rate), model=clean.model)

    def measurement(self) -> Measurement:
        """The maps that are not averaged are those of the most typical result."""
        typical, known = self.stack.typical, np.isfinite(self.values)
        flags = flagged(np.where(known, 0, typical.flags), ~known, Flag.MISSING)
        phasor = replace(typical.phasor_for("An average"), model=self.model)
        if typical.surface:
            surface = self._surface(typical.surface, flags)
            if not typical.surface.budget.terms:
                surface = surface.noting(Finding(Cause.SIGMA_INCOMPLETE, {"missing": "the instrument's own errors"}))
            return Measurement(phasor, typical.phase_map, surface)
        phasor = replace(phasor, wrapped=wrap(self.values), flags=flags, budget=self.budget)
        pattern = typical.phase_map.pattern
        phase_map = PhaseMap(self.values, known.astype(np.int32), flags, self.budget, typical.view, pattern)
        taken_out = tuple(filter(None, [typical.finding(Cause.ERROR_SUBTRACTED)]))
        return Measurement(phasor, phase_map, findings=taken_out)

    def _surface(self, typical: Surface, flags: np.ndarray) -> Surface:
        x, y = self.stack.mean_of("x"), self.stack.mean_of("y")
        if not is_absolute(self.stack.typical):  # a regular grid, which goes on through the typical result's holes
            x, y = _grid(typical.x_mm, axis=0), _grid(typical.y_mm, axis=1)
        surface = replace(typical, x_mm=x, y_mm=y, z_mm=self.values, flags=flags, budget=self.budget, mm_a_radian=None)
        return surface.within(np.isfinite(x), Flag.MISSING)


def average(results: Iterable[Measurement], register: bool, names: Sequence[str] = ()) -> Mean:
    """Of the results as they were before denoising, where they allow that."""
    rest = _in_one_view(results)
    first = list(islice(rest, _CANDIDATES))
    if len(first) < 2:
        raise CaptureError("An average needs at least 2 results.")

    def checked(numbered: Iterable[tuple[int, Measurement]]) -> Iterable[Measurement]:
        for n, result in numbered:
            check_size(n + 1, result.flags.shape, "The results")
            check_alike(first[0], result, names[n] if names else f"Result {n + 1}")
            yield result

    stack = Stack(_most_typical(list(checked(enumerate(first)))), register)
    for result in chain(first, checked(enumerate(rest, len(first)))):
        stack.add(result)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # pixels that no result has
        return _mean_of(stack)


def _in_one_view(results: Iterable[Measurement]) -> Iterator[Measurement]:
    """Files are cropped each to its own points, so they go onto the pixels of the first."""
    first = None
    for result in results:
        first = first or result.surface
        if first and result.surface and first.from_a_file and result.heights_only and result.view != first.view:
            result = Measurement.of_heights(laid_on(result.surface, first, "next file"))
        yield result


def _most_typical(results: list[Measurement]) -> Measurement:
    """Of those with a stated sign, if any has one."""
    sparse = tuple(slice(None, None, 1 + size // 64) for size in results[0].flags.shape)
    small = [Look.of(result).values[sparse] for result in results]
    distances = [np.median([min(mismatch(a, b), mismatch(a, -b)) for b in small]) for a in small]
    return min(zip(results, distances, strict=True), key=lambda pair: (not has_stated_sign(pair[0]), pair[1]))[0]


def _mean_of(stack: Stack) -> Mean:
    values, sigmas, signs = np.array(stack.values), np.array(stack.sigmas), np.array(stack.signs)
    stack.values.clear()
    stack.sigmas.clear()
    if not has_stated_sign(stack.typical) and (signs.sum() or signs[0]) < 0:  # the sign that most results had
        values, signs = np.negative(values, out=values), -signs

    gaps = abs(values - _median_map(values))
    deviations = np.nan_to_num(np.sqrt(np.nanmean(gaps**2, axis=(1, 2))))
    # Each result's bulk decides, so that a few bad pixels cost only themselves.
    bulk = np.nanquantile(gaps, 0.8, axis=(1, 2))
    usual, noise = float(np.nanmedian(bulk)), float(np.nanmedian(sigmas[0]))
    if is_absolute(stack.typical) and usual > max(_STRAY_VALUE * noise, _pixel(stack.typical) / 2):
        raise CaptureError(
            "The results do not show one part in one place: they differ by more than their noise, and than a pixel. "
            "Average captures between which nothing moved.",
            Cause.UNLIKE_CAPTURES,
        )
    used = bulk <= _STRAY_RESULT * usual + noise
    keep = used[:, None, None] & (gaps <= _STRAY_VALUE * np.maximum(sigmas, usual))
    present = used[:, None, None] & np.isfinite(values)
    keep |= present & (2 * keep.sum(axis=0) <= present.sum(axis=0))  # with no majority, as on a cliff, none is a stray
    count = keep.sum(axis=0, dtype=np.float32)
    count[count < used.sum() / 2] = NAN
    mean = np.sum(values, axis=0, where=keep) / count

    # The stack's budget is of all results, and those that were left out may have been the noisiest.
    each = stack.budget().scaled(np.sqrt(np.sum(sigmas**2, axis=0, where=keep) / count / np.nanmean(sigmas**2, axis=0)))
    own = Budget(tuple(term for term in each if not term.shared))
    values -= mean
    values[~keep] = NAN
    own += excess_scatter(values, count, own)
    budget = own.scaled(count**-0.5) + Budget(tuple(term for term in each if term.shared))
    parts = tuple(map(Part, stack.moves, signs.tolist(), deviations.tolist(), used.tolist()))
    return Mean(mean, budget, parts, stack, None if stack.all_raw else stack.typical.phasor.model)


def _median_map(values: np.ndarray) -> np.ndarray:
    """As `np.nanmedian` along the first axis, which raises a slow warning for each pixel that has no value."""
    ordered, count = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0, keepdims=True)
    lower, upper = (np.take_along_axis(ordered, rank, axis=0)[0] for rank in ((count - 1) // 2, count // 2))
    return (lower + upper) / 2


def _pixel(result: Measurement) -> float:
    """The size of a pixel in millimetres, or else in radians of its phase."""
    if result.surface:
        return max(result.surface.spacing_mm())
    return max(abs(float(np.nanmedian(np.diff(result.phase, axis=axis)))) for axis in (0, 1))


def _grid(coordinate: np.ndarray, axis: int) -> np.ndarray:
    """A coordinate that is the same all along `axis`, and linear across it, at every pixel."""
    line = np.fmax.reduce(coordinate, axis=axis)
    places = np.arange(len(line))
    known = np.isfinite(line)
    line = np.polyval(np.polyfit(places[known], line[known], 1), places).astype(np.float32)
    return np.broadcast_to(np.expand_dims(line, axis), coordinate.shape)
