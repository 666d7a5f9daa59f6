"""Examples with a known truth under the user's own noise.

The difference of two looks is noise alone, whatever its kind. Moved to another place and laid over a clean surface, it
gives as many examples as are wanted from a single capture. Noise2Noise on the pairs themselves needs far more data:
given one capture, it learns the targets' noise by heart.
"""

import numpy as np
from numpy.random import Generator

from clearfringe.denoising import Model
from clearfringe.denoising.phasors import clean_phasor
from clearfringe.denoising.tiles import Window
from clearfringe.learn.examples import example
from clearfringe.learn.looks import Look
from clearfringe.learn.material import Material, Pair
from clearfringe.numerics.ranks import median
from clearfringe.simulation.shapes import log_uniform
from clearfringe.simulation.surfaces import random_defects, random_surface

_SIDE = 160  # pixels: the largest patch, and some surroundings for its pilot
_QUIETEST = 0.55  # of a set's noise: a whole capture has up to four times its frames
_WITH_DEFECTS = 0.5  # of the user's own surfaces, which may have none, or none that outlived their denoising
_DEFECTS = 3, 17  # in sigma, the range of the unit of their depths


class Transplants:
    """Draws examples from the training scenes. Their surfaces are their best looks, as the `teacher` denoises them."""

    def __init__(self, material: Material, teacher: Model) -> None:
        self._scenes, self._side = material.training, min(material.side, _SIDE)
        self._surfaces = [_denoised(scene.whole, teacher) for scene in self._scenes]
        self._places = [np.flatnonzero(scene.known).astype(np.int32) for scene in self._scenes]

    def own(self, rng: Generator) -> np.ndarray:
        """Teaches what the user's parts look like."""
        look, surface, noise = self._draw(rng)
        if rng.random() < _WITH_DEFECTS:
            sigma = median((look.noise.size / abs(surface))[np.isfinite(surface)])  # type: ignore[union-attr]
            surface = surface * np.exp(1j * min(sigma * rng.uniform(*_DEFECTS), 1) * random_defects(rng, surface.shape))
        return _under(noise, surface, look, rng)

    def simulated(self, rng: Generator) -> np.ndarray:
        """Keeps the network ready for any relief. Nothing that the teacher got wrong is in its phase."""
        look, surface, noise = self._draw(rng)
        return _under(noise, abs(surface) * np.exp(1j * random_surface(rng, surface.shape)[0]), look, rng)

    def _draw(self, rng: Generator) -> tuple[Look, np.ndarray, np.ndarray]:
        """A look and its clean surface at one place, and noise in units of sigma from others."""
        counts = np.array([len(places) for places in self._places])
        number = rng.choice(len(counts), p=counts / counts.sum())
        scene = self._scenes[number]
        first, second = scene.pairs[rng.integers(len(scene.pairs))]
        here, *elsewhere = (self._window(number, rng) for _ in range(3))
        one, other = (_noise_in((first.cut(window), second.cut(window))) for window in elsewhere)
        # This mixture has the same spectrum, and cannot be learnt by heart.
        angle = rng.uniform(0, 2 * np.pi)
        white = rng.standard_normal((*one.shape, 2), np.float32).view(np.complex64)[..., 0]
        choices = [np.cos(angle) * one + np.sin(angle) * other, one, other]
        noise = np.select([np.isfinite(choice) for choice in choices], choices, white)
        look = first.cut(here)
        return look, np.where(np.isfinite(look.values), self._surfaces[number][here], np.nan), noise

    def _window(self, number: int, rng: Generator) -> Window:
        """Around a pixel that has a value."""
        shape = self._surfaces[number].shape
        centre = np.unravel_index(rng.choice(self._places[number]), shape)
        top, left = np.clip(np.array(centre) - self._side // 2, 0, np.array(shape) - self._side)
        return slice(top, top + self._side), slice(left, left + self._side)


def _denoised(look: Look, model: Model) -> np.ndarray:
    assert look.noise
    clean = clean_phasor(np.angle(look.values), abs(look.values), look.noise, model)
    return clean.modulation * np.exp(1j * clean.wrapped)


@np.errstate(divide="ignore", invalid="ignore")
def _noise_in(pair: Pair) -> np.ndarray:
    """In sigma: the real part lies along the phasor, and the imaginary part across it."""
    first, second = pair
    assert first.noise and second.noise
    direction = np.exp(1j * np.angle(first.values + second.values))
    return (first.values - second.values) / direction / np.hypot(first.noise.size, second.noise.size)


def _under(noise: np.ndarray, surface: np.ndarray, like: Look, rng: Generator) -> np.ndarray:
    assert like.noise
    louder = log_uniform(rng, _QUIETEST, 1.1)
    values = surface + louder * like.noise.size * noise * np.exp(1j * np.angle(surface))
    return example(like.with_values(values.astype(np.complex64), louder), surface)
