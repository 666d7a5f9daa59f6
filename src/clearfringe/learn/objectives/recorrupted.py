"""Objectives that add noise n of their own. They assume Gaussian noise of the level that the batch states."""

import math

import torch
from torch import Tensor

from clearfringe.learn.batches import Batch
from clearfringe.learn.objectives.interface import Denoiser, estimate, mean_square, weighted_mean

_ALPHA, _NUDGE = 0.5, 0.05  # of the noise: what Recorrupted2Recorrupted adds, and what probes the divergence


def noisier2noise(network: Denoiser, batch: Batch, progress: float) -> Tensor:
    """|h(z) - y|² for z = y + n. The method's estimate is 2 h(z) - z, so that is what the network is made to be."""
    noisier = batch.noisy + batch.fresh_noise()
    clean = estimate(network, batch.with_signals(noisier, math.sqrt(2)), batch)
    return mean_square((clean + noisier) / 2 - batch.noisy, batch.weight)


def recorrupted2recorrupted(network: Denoiser, batch: Batch, progress: float, coloured: bool = False) -> Tensor:
    """|f(y + α n) - (y - n / α)|². The two sides' noise is uncorrelated, as in Noise2Noise.

    That holds for noise that neighbours share too, if n is `coloured` with the same spectrum.
    """
    fresh = batch.fresh_noise(coloured)
    clean = estimate(network, batch.with_signals(batch.noisy + _ALPHA * fresh, math.hypot(1, _ALPHA)), batch)
    return mean_square(clean - (batch.noisy - fresh / _ALPHA), batch.weight)


def sure(network: Denoiser, batch: Batch, progress: float) -> Tensor:
    """Stein's unbiased estimate of the true error, |f(y) - y|² - σ² + 2 σ² div f, with a Monte Carlo divergence."""
    fresh = batch.fresh_noise()
    clean, nudged = estimate(
        network, torch.cat([batch.planes, batch.with_signals(batch.noisy + _NUDGE * fresh)]), batch
    ).chunk(2)
    return weighted_mean(
        (clean - batch.noisy) ** 2 - batch.noise**2 + 2 * fresh * (nudged - clean) / _NUDGE, batch.weight
    )
