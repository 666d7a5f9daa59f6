"""Examples with a known truth under the user's own noise.

The difference of two looks is noise alone, whatever its kind. Moved to another place and laid over a clean surface, it
gives as many examples as are wanted from a single capture. Noise2Noise on the pairs themselves needs far more data:
given one capture, it learns the targets' noise by heart.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from clearfringe.denoising import Model
from clearfringe.denoising.errors import SLOW_PX, SMOOTHING_PX
from clearfringe.denoising.phasors import clean_phasor
from clearfringe.denoising.tiles import Window
from clearfringe.learn.examples import example
from clearfringe.learn.looks import Look
from clearfringe.learn.material import Material, Pair
from clearfringe.numerics.cells import blur
from clearfringe.simulation.shapes import field, log_uniform
from clearfringe.simulation.surfaces import random_defects, random_surface

_SIDE = 160  # pixels: the largest patch, and some surroundings for its pilot
_QUIETEST = 0.55  # of a set's noise: a whole capture has up to four times its frames
_WITH_DEFECTS = 0.75  # of the user's own surfaces, which may have none, or none that outlived their denoising
_DEFECTS = 3, 17  # in sigma, the range of the unit of their depths


class _Surface(NamedTuple):
    values: np.ndarray  # the denoised phasor
    error: np.ndarray  # radians


class Transplants:
    """Draws examples from the training scenes. Their surfaces are their best looks, as the `teacher` denoises them."""

    def __init__(self, material: Material, teacher: Model) -> None:
        self._scenes, self._side = material.training, min(material.side, _SIDE)
        self._surfaces = [_denoised(scene.whole, teacher) for scene in self._scenes]
        self._places = [np.flatnonzero(scene.known).astype(np.int32) for scene in self._scenes]

    def own(self, rng: Generator) -> np.ndarray:
        """Teaches what the user's parts look like.

        A denoised surface is smoother than the true one, and would teach blurring. So it gets random relief as large
        as the teacher's own error.
        """
        look, surface, noise = self._draw(rng)
        relief = surface.error * field(rng, noise.shape, SMOOTHING_PX / 2**0.5)
        if rng.random() < _WITH_DEFECTS:
            assert look.noise
            sigma = np.nanmedian(look.noise.size / abs(surface.values))
            relief += min(sigma * rng.uniform(*_DEFECTS), 1) * random_defects(rng, noise.shape)
        return _under(noise, surface.values * np.exp(1j * relief), look, rng)

    def simulated(self, rng: Generator) -> np.ndarray:
        """Keeps the network ready for any relief. Nothing that the teacher got wrong is in its phase."""
        look, surface, noise = self._draw(rng)
        return _under(noise, abs(surface.values) * np.exp(1j * random_surface(rng, noise.shape)[0]), look, rng)

    def _draw(self, rng: Generator) -> tuple[Look, _Surface, np.ndarray]:
        """A look and its clean surface at one place, and noise in units of sigma from others."""
        counts = np.array([len(places) for places in self._places])
        number = rng.choice(len(counts), p=counts / counts.sum())
        scene = self._scenes[number]
        first, second = scene.pairs[rng.integers(len(scene.pairs))]
        here, *elsewhere = (self._window(number, rng) for _ in range(3))
        one, other = (_noise_in((first.cut(window), second.cut(window))) for window in elsewhere)
        other = np.flip(other)  # so that it is independent even where the two windows coincide
        # This mixture has the same spectrum, and cannot be learnt by heart.
        angle = rng.uniform(0, 2 * np.pi)
        white = rng.standard_normal((*one.shape, 2), np.float32).view(np.complex64)[..., 0]
        choices = [np.cos(angle) * one + np.sin(angle) * other, one, other]
        noise = np.select([np.isfinite(choice) for choice in choices], choices, white)
        return first.cut(here), _Surface(*(plane[here] for plane in self._surfaces[number])), noise

    def _window(self, number: int, rng: Generator) -> Window:
        """Around a pixel that has a value."""
        shape = self._surfaces[number].values.shape
        centre = np.unravel_index(rng.choice(self._places[number]), shape)
        top, left = np.clip(np.array(centre) - self._side // 2, 0, np.array(shape) - self._side)
        return slice(top, top + self._side), slice(left, left + self._side)


def _denoised(look: Look, model: Model) -> _Surface:
    assert look.noise
    clean = clean_phasor(np.angle(look.values), abs(look.values), look.noise, model)
    return _Surface(clean.modulation * np.exp(1j * clean.wrapped), np.linalg.norm(clean.errors, axis=0))


@np.errstate(divide="ignore", invalid="ignore")
def _noise_in(pair: Pair) -> np.ndarray:
    """In sigma: the real part lies along the phasor, and the imaginary part across it.

    Without its slowest part, which no denoiser can tell from form, and which the error budget counts apart.
    """
    first, second = pair
    assert first.noise and second.noise
    direction = np.exp(1j * np.angle(first.values + second.values))
    noise = (first.values - second.values) / direction / np.hypot(first.noise.size, second.noise.size)
    known = np.isfinite(noise)
    return noise - blur(np.where(known, noise, 0), SLOW_PX) / blur(known.astype(np.float32), SLOW_PX)


def _under(noise: np.ndarray, surface: np.ndarray, like: Look, rng: Generator) -> np.ndarray:
    assert like.noise
    louder = log_uniform(rng, _QUIETEST, 1.1)
    values = surface + louder * like.noise.size * noise * np.exp(1j * np.angle(surface))
    values[np.isnan(like.values)] = np.nan
    return example(like.with_values(values.astype(np.complex64), louder), surface)
