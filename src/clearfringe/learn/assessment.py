"""Judging a model on noisy data alone."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from clearfringe.denoising.planes import NOISE, PILOT, PILOT_SCALE
from clearfringe.denoising.tiles import run_tiled
from clearfringe.learn.simulated import SIZE, simulate_phasor
from clearfringe.networks.architectures import Network
from clearfringe.networks.kinds import Kind

Run = Callable[[np.ndarray], np.ndarray]  # a network on planes of any size

_WITHIN_TWO_SIGMA = 0.9545


def runner(network: Network) -> Run:
    def run(planes: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return network.eval()(torch.from_numpy(planes[None]).to(network.head.weight.device))[0].cpu().numpy()

    return lambda planes: run_tiled(run, planes, network.stride, tile=512)


def noise_left(run: Run, examples: Sequence[np.ndarray], kind: Kind) -> float:
    """An estimate of the squared error after denoising over that before, for the image or across the phasor.

    With a second look, that is how well the result predicts it. Without, it is Stein's estimate, which needs white
    noise. Neither compares a pixel with its neighbours.
    """
    rng, last = np.random.default_rng(0), kind.signals - 1
    after = before = 0.0
    for example in examples:
        planes, target, weight = example[: kind.inputs], example[kind.inputs + last], example[-1]
        noisy, clean = planes[last], run(planes)[last]
        if np.isnan(target).all():
            variance, nudged = planes[kind.signals] ** 2, planes.copy()
            fresh = planes[kind.signals] * rng.choice(np.array([-1, 1], np.float32), noisy.shape)
            nudged[last] += 0.05 * fresh
            squared = (clean - noisy) ** 2 + 2 * fresh * (run(nudged)[last] - clean) / 0.05
        else:
            variance, squared = (noisy - target) ** 2 / 2, (clean - target) ** 2
        after += float(np.sum(weight * (squared - variance)))
        before += float(np.sum(weight * variance))
    return after / (before + 1e-30)


def defects_kept(run: Run, examples: Sequence[np.ndarray], kind: Kind) -> float:
    """The share of their depth that injected pits, or injected scratches, keep: whichever is less."""
    last, shares = kind.signals - 1, []
    for shape in (_pits, _scratches):
        seen = whole = 0.0
        for example in examples[:6]:
            planes, marked = example[: kind.inputs], example[: kind.inputs].copy()
            depth = (
                shape(*np.indices(planes.shape[1:])) * example[-1] * np.median(planes[kind.signals][example[-1] > 0])
            )
            marked[last] += depth
            seen += float(np.sum((run(marked) - run(planes))[last] * depth))
            whole += float(np.sum(depth**2))
        shares.append(seen / whole if whole else 1.0)
    return min(shares)


def _pits(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Four pixels across and 6 sigma deep."""
    return -6 * np.exp(-((x % 56 - 28) ** 2 + (y % 56 - 28) ** 2) / 6)


def _scratches(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Two pixels across and 4 sigma deep."""
    return -4.0 * ((y + x // 2) % 60 < 2)


def sigma_scale(run: Run, examples: Sequence[np.ndarray]) -> float:
    """The factor on a phasor network's own error that, in a typical example, puts 95.45 % of the truth within two."""
    surprises = []
    for example in examples:
        real, imag, log_error = run(example[:5])
        clean, truth = (re + PILOT_SCALE * example[PILOT] + 1j * im for re, im in ((real, imag), example[5:7]))
        surprises.append((abs(np.angle(clean * truth.conj())) * abs(clean) / np.exp(log_error))[example[-1] > 0.9])
    reach = [np.quantile(scene, _WITHIN_TWO_SIGMA) for scene in surprises if len(scene) > 100]
    return round(float(np.median(reach)) / 2, 3) if reach else 1.0


def under_real_noise(held_out: Sequence[np.ndarray], count: int = 40) -> list[np.ndarray]:
    """Simulated surfaces, whose truth is known, under the noise of these phasors.

    The difference of two looks is pure noise, whatever its kind. Single looks have been found to have white noise.
    """
    rng, examples = np.random.default_rng(0), []
    for number in range(count):
        source, scene = held_out[number % len(held_out)], simulate_phasor(rng)
        top, left = rng.integers(np.maximum(np.array(source.shape[1:]) - SIZE, 0) + 1)
        planes = source[:, top : top + SIZE, left : left + SIZE].copy()
        scene = scene[:, : planes.shape[1], : planes.shape[2]]
        relief = np.angle(scene[5] + PILOT_SCALE * scene[PILOT] + 1j * scene[6])
        single = np.isnan(planes[5]).all()
        noise = (
            planes[NOISE] * rng.standard_normal(planes[:2].shape) if single else (planes[:2] - planes[5:7]) / np.sqrt(2)
        )
        planes[5:7] = PILOT_SCALE * planes[PILOT] * np.stack([np.cos(relief) - 1, np.sin(relief)])
        planes[:2] = (planes[5:7] + noise) * planes[-1]
        examples.append(planes)
    return examples
