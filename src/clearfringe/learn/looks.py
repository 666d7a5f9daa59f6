"""Looks at a scene, and where to find two whose noise is independent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from clearfringe.artefacts import remove_artefacts
from clearfringe.demodulation import DemodulationOptions, demodulate_steps
from clearfringe.demodulation.fitting.steps import noise_gain
from clearfringe.denoising.grain import grain_of
from clearfringe.denoising.images import fill_gaps
from clearfringe.denoising.noise import Noise, noise_of
from clearfringe.denoising.tiles import Window
from clearfringe.results import CaptureError, Phasor, View

_SCENE_IN_DIFFERENCE = 0.1  # the most that a difference of repeats correlates with itself far along diagonals
_DRIFT = 1.3  # the most that the next but one repeat differs by, in variance, over the next
_WORST_GAIN = 4.0  # of a set's steps, where equal ones have √2: with more, it hardly determines a phase
_MOST_SETS = 3  # from each way of splitting a capture


class Look(NamedTuple):
    """One noisy look at a scene: real levels, or a complex phasor with its noise. NaN where there is no value."""

    values: np.ndarray
    noise: Noise | None = None
    phasor: Phasor | None = None  # what the values came from, with the whole error budget

    @classmethod
    def of(cls, raw: Phasor) -> "Look":
        return cls(raw.modulation * np.exp(1j * raw.wrapped), noise_of(raw), raw)

    def cut(self, window: Window) -> "Look":
        def part(plane: np.ndarray) -> np.ndarray:
            return plane[window].copy()

        values, raw = part(self.values), self.phasor
        if raw:
            maps = {name: part(getattr(raw, name)) for name in ("wrapped", "modulation", "background", "flags")}
            raw = replace(raw, **maps, budget=raw.budget.mapped(part), view=View.whole(values.shape))  # type: ignore[arg-type]
        return Look(values, self.noise and self.noise._replace(size=part(self.noise.size)), raw)

    def with_values(self, values: np.ndarray, louder: float = 1.0) -> "Look":
        """A look like this one, whose noise is this many times as strong."""
        raw = self.phasor
        if raw:
            length = np.maximum(abs(values), np.finfo(np.float32).tiny)
            budget = raw.budget.scaled(np.float32(louder) * raw.modulation / length)
            raw = replace(raw, wrapped=np.angle(values), modulation=length, budget=budget)
        return Look(values, self.noise and self.noise._replace(size=np.float32(louder) * self.noise.size), raw)


def aligned(look: Look, like: Look) -> Look:
    """With the other's piston, since each capture's phase has an origin of its own."""
    if look.noise is None:
        return look
    piston = np.angle(np.nansum(like.values * look.values.conj()))
    return look._replace(values=look.values * np.complex64(np.exp(1j * piston)))


def repeats_in(looks: Sequence[Look]) -> list[int]:
    """Each n for which looks n and n + 1 differ by noise alone.

    Unlike a scene, noise is not correlated far along diagonals. Speckle that is being phase-shifted passes that test,
    but unlike noise it differs more between looks that are further apart.
    """
    alike = {n for n in range(len(looks) - 1) if _differ_by_noise(looks[n], looks[n + 1])}
    drifting = {n for n in alike if n + 1 in alike and _drift(*looks[n : n + 3]) > _DRIFT}
    return sorted(n for n in alike if n not in drifting and n - 1 not in drifting)


def interleaved_sets(frames: np.ndarray, whole: Phasor) -> Iterator[list[Look]]:
    """Disjoint sets of a capture's frames, each measured as a capture of its own: halves, and sets of four and three.

    A set takes every k-th step around the cycle. A way of splitting that leaves a set without a phase is passed over.
    """
    if whole.steps is None:
        return
    steps, options = whole.steps, DemodulationOptions(mask=whole.valid)
    kept = np.flatnonzero(np.isfinite(steps))
    order = kept[np.argsort((steps[kept] + 0.01) % (2 * np.pi))]  # a step a hair below 0 is still the first
    for stride in sorted({2, len(order) // 4, len(order) // 3} - {0, 1}):
        sets = [np.sort(order[start::stride]) for start in range(min(stride, _MOST_SETS))]
        if all(len(chosen) >= 3 and noise_gain(steps[chosen]) < _WORST_GAIN for chosen in sets):
            with suppress(CaptureError):
                raws = [demodulate_steps(frames[chosen], steps[chosen], options) for chosen in sets]
                looks = [Look.of(remove_artefacts(raw)) for raw in raws]
                yield [aligned(look, Look.of(whole)) for look in looks]


def recorrupted(look: Look, rng: Generator) -> tuple[Look, Look]:
    """Two looks from one: y + n and y - n, for fresh noise n that is like y's own.

    Their noise is uncorrelated as far as that likeness holds, so they are weaker evidence than a true second look.
    """
    shape = look.values.shape
    if look.noise:
        colour = gaussian_colour(look.noise.correlation, shape)
        real, imag = _filtered(rng.standard_normal((2, *shape), np.float32), colour)
        fresh = look.noise.size * (real + 1j * imag)
    else:
        fresh = _filtered(rng.standard_normal(shape, np.float32), grain_of(fill_gaps(look.values)).amplitudes(shape))
    return look.with_values(look.values + fresh, louder=2**0.5), look.with_values(look.values - fresh, louder=2**0.5)


def gaussian_colour(correlation: float, shape: tuple[int, ...]) -> np.ndarray:
    """The filter, in `fft2`'s order, that gives white noise a Gaussian correlation, this much between neighbours."""
    down, across = (fft.fft(correlation ** np.rint(size * fft.fftfreq(size)) ** 2).real.clip(0) for size in shape)
    return np.sqrt(np.outer(down, across), dtype=np.float32)


def _filtered(white: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
    return fft.ifft2(fft.fft2(white) * amplitudes).real


def _difference(first: Look, second: Look) -> np.ndarray:
    return np.nan_to_num(first.values - aligned(second, first).values, posinf=0, neginf=0)


def _differ_by_noise(first: Look, second: Look) -> bool:
    if first.values.shape != second.values.shape:
        return False
    difference = _difference(first, second)
    lags = abs(fft.ifft2(abs(fft.fft2(difference / (abs(difference).max() or 1))) ** 2))
    return max(lags[6:20, 6:20].max(), lags[6:20, -20:-6].max()) < _SCENE_IN_DIFFERENCE * lags[0, 0]


def _drift(first: Look, second: Look, third: Look) -> float:
    near = (np.var(_difference(first, second)) + np.var(_difference(second, third))) / 2
    return float(np.var(_difference(first, third)) / near)
