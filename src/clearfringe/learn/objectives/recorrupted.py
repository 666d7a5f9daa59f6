"""Objectives that add noise n of their own. They assume Gaussian noise of the level that the batch states."""

import math

import torch
from torch import Tensor

from clearfringe.learn.batches import Batch
from clearfringe.learn.objectives.interface import Denoiser, estimate, mean_square, weighted_mean


def noisier2noise(network: Denoiser, batch: Batch, progress: float) -> Tensor:
    """|h(z) - y|² for z = y + n. The method's estimate is 2 h(z) - z, so that is what the network is made to be."""
    noisier = batch.noisy + batch.fresh_noise()
    clean = estimate(network, batch.with_signals(noisier, math.sqrt(2)), batch)
    return mean_square((clean + noisier) / 2 - batch.noisy, batch.weight)


def recorrupted2recorrupted(
    network: Denoiser, batch: Batch, progress: float, alpha: float = 0.5, coloured: bool = False
) -> Tensor:
    """|f(y + α n) - (y - n / α)|². The two sides' noise is uncorrelated, as in Noise2Noise.

    That holds for noise that neighbours share too, if n is `coloured` with the same spectrum.
    """
    fresh = batch.fresh_noise(coloured)
    clean = estimate(network, batch.with_signals(batch.noisy + alpha * fresh, math.hypot(1, alpha)), batch)
    return mean_square(clean - (batch.noisy - fresh / alpha), batch.weight)


def sure(network: Denoiser, batch: Batch, progress: float, nudge: float = 0.05) -> Tensor:
    """Stein's unbiased estimate of the true error, |f(y) - y|² - σ² + 2 σ² div f, with a Monte Carlo divergence."""
    fresh = batch.fresh_noise()
    clean, nudged = estimate(
        network, torch.cat([batch.planes, batch.with_signals(batch.noisy + nudge * fresh)]), batch
    ).chunk(2)
    return weighted_mean(
        (clean - batch.noisy) ** 2 - batch.noise**2 + 2 * fresh * (nudged - clean) / nudge, batch.weight
    )
