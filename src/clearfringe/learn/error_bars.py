"""Scaling the error that a phasor network predicts for itself, on examples whose truth is known."""

from collections.abc import Callable, Iterable

import numpy as np
import torch

from clearfringe.denoising.planes import PILOT, PILOT_SCALE
from clearfringe.denoising.tiles import run_tiled
from clearfringe.networks.architectures import Network

Run = Callable[[np.ndarray], np.ndarray]  # a network on planes of any size

_WITHIN_TWO_SIGMA = 0.9545


def runner(network: Network) -> Run:
    def run(planes: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return network.eval()(torch.from_numpy(planes[None]).to(network.head.weight.device))[0].cpu().numpy()

    return lambda planes: run_tiled(run, planes, network.stride, tile=512)


def sigma_scale(run: Run, examples: Iterable[np.ndarray]) -> float:
    """The factor on that error which, in a typical example, puts 95.45 % of the truth within two."""
    surprises = []
    for example in examples:
        real, imag, log_error = run(example[:5])
        clean, truth = (re + PILOT_SCALE * example[PILOT] + 1j * im for re, im in ((real, imag), example[5:7]))
        surprises.append((abs(np.angle(clean * truth.conj())) * abs(clean) / np.exp(log_error))[example[-1] > 0.9])
    return scale_for(surprises)


def scale_for(surprises: Iterable[np.ndarray]) -> float:
    """The same from each example's true errors over its predicted ones."""
    reach = [np.quantile(scene, _WITHIN_TWO_SIGMA) for scene in surprises if len(scene) > 100]
    return round(float(np.median(reach)) / 2, 3) if reach else 1.0
