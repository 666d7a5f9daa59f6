"""Cutting examples into batches.

An example is one array of planes: the network's input, then a target for each signal, then each pixel's weight. The
target is the truth, or a second noisy look at the same thing, or NaN where there is neither.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from clearfringe.denoising.grain import Grain
from clearfringe.denoising.planes import CORRELATED, IMAG, NOISE, PILOT
from clearfringe.learn.looks import gaussian_colour
from clearfringe.networks.kinds import Kind

Draw = Callable[[int, int, Generator], Sequence[np.ndarray]]  # from a step and a count to that many examples


class Batch(NamedTuple):
    planes: Tensor  # (B, inputs, H, W)
    target: Tensor  # (B, signals, H, W)
    weight: Tensor  # (B, 1, H, W)

    @property
    def noisy(self) -> Tensor:
        return self.planes[:, : self.target.shape[1]]

    @property
    def noise(self) -> Tensor:
        """The standard deviation of `noisy`."""
        return self.planes[:, self.target.shape[1], None]

    def with_signals(self, signals: Tensor, noisier: float = 1.0) -> Tensor:
        """The planes around other signals, whose noise is this many times as strong."""
        louder = self.planes[:, signals.shape[1] :] * noisier
        if signals.shape[1] == Kind.PHASOR.signals:  # the one plane that is not a level of the noise
            louder[:, PILOT - NOISE] = self.planes[:, PILOT]
        return torch.cat([signals, louder], dim=1)

    def fresh_noise(self, coloured: bool = False) -> Tensor:
        """Noise as strong as the batch's own: white, or with the spectrum that its planes state."""
        white = torch.randn_like(self.noisy)
        if not coloured:
            return self.noise * white
        shape, levels = white.shape[2:], self.planes.mean((2, 3)).tolist()
        if white.shape[1] == Kind.PHASOR.signals:
            size, colours = self.noise, [gaussian_colour(mean[CORRELATED] / mean[NOISE], shape) for mean in levels]
        else:
            size, colours = torch.ones_like(white), [Grain(*mean[1:]).amplitudes(shape) for mean in levels]
        amplitudes = torch.from_numpy(np.stack(colours)[:, None]).to(white)
        return size * torch.fft.ifft2(torch.fft.fft2(white) * amplitudes).real


def as_batch(examples: Sequence[np.ndarray], kind: Kind, device: torch.device | str = "cpu") -> Batch:
    return Batch(*torch.from_numpy(np.stack(examples)).to(device).split([kind.inputs, kind.signals, 1], dim=1))


def random_patch(example: np.ndarray, kind: Kind, size: int, rng: Generator, upright: bool = False) -> np.ndarray:
    """A square of the example, perhaps mirrored, with its phase negated, or transposed unless `upright`."""
    top, left = rng.integers(np.array(example.shape[1:]) - size + 1)
    flip_down, flip_across, transpose, negate = rng.random(4) < 0.5
    if kind is Kind.CARRIER:  # its phase always rises to the right
        flip_across = transpose = False
    patch = example[:, top : top + size, left : left + size][:, :: -1 if flip_down else 1, :: -1 if flip_across else 1]
    patch = (patch.swapaxes(1, 2) if transpose and not upright else patch).copy()
    if negate and kind is Kind.PHASOR:
        patch[[IMAG, kind.inputs + IMAG]] *= -1
    return patch


def from_list(examples: Sequence[np.ndarray]) -> Draw:
    """Draws from these examples, by how many of their pixels count."""
    sizes = np.array([example[-1].sum() for example in examples], float)
    return lambda step, count, rng: [examples[n] for n in rng.choice(len(sizes), count, p=sizes / sizes.sum())]


def from_simulator(
    simulate: Callable[[Generator], np.ndarray], seed: int, steps_per_scene: int = 2, pool: int = 400
) -> Draw:
    """Draws from the newest `pool` scenes of an endless series, so that each is made once and seen several times."""
    scene = lru_cache(2 * pool)(lambda number: simulate(np.random.default_rng([seed, 0, number])))
    return lambda step, count, rng: [scene(int(n)) for n in step // steps_per_scene + rng.integers(pool, size=count)]
