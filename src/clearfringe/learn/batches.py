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

from clearfringe.denoising.planes import IMAG
from clearfringe.networks.kinds import Kind

Draw = Callable[[int, int, Generator], Sequence[np.ndarray]]  # from a step and a count to that many examples

_POOL = 400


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
        return torch.cat([signals, noisier * self.noise, self.planes[:, self.target.shape[1] + 1 :]], dim=1)


def as_batch(examples: Sequence[np.ndarray], kind: Kind, device: torch.device | str = "cpu") -> Batch:
    return Batch(*torch.from_numpy(np.stack(examples)).to(device).split([kind.inputs, kind.signals, 1], dim=1))


def random_patch(example: np.ndarray, kind: Kind, size: int, rng: Generator) -> np.ndarray:
    """A square of the example, perhaps mirrored, transposed, or with its phase negated."""
    top, left = rng.integers(np.array(example.shape[1:]) - size + 1)
    flip_down, flip_across, transpose, negate = rng.random(4) < 0.5
    if kind is Kind.CARRIER:  # its phase always rises to the right
        flip_across = transpose = False
    patch = example[:, top : top + size, left : left + size][:, :: -1 if flip_down else 1, :: -1 if flip_across else 1]
    patch = (patch.swapaxes(1, 2) if transpose else patch).copy()
    if negate and kind is Kind.PHASOR:
        patch[[IMAG, kind.inputs + IMAG]] *= -1
    return patch


def from_list(examples: Sequence[np.ndarray]) -> Draw:
    """Draws from these examples, by how many of their pixels count."""
    sizes = np.array([example[-1].sum() for example in examples], float)
    return lambda step, count, rng: [examples[n] for n in rng.choice(len(sizes), count, p=sizes / sizes.sum())]


def from_simulator(simulate: Callable[[Generator], np.ndarray], seed: int, steps_per_scene: int = 2) -> Draw:
    """Draws from the newest scenes of an endless series, so that each is simulated once and seen several times."""
    scene = lru_cache(2 * _POOL)(lambda number: simulate(np.random.default_rng([seed, 0, number])))
    return lambda step, count, rng: [scene(int(n)) for n in step // steps_per_scene + rng.integers(_POOL, size=count)]
