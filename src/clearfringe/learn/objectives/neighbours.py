"""Objectives that predict a pixel from the one beside it. They assume noise that is independent between pixels."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from clearfringe.learn.batches import Batch
from clearfringe.learn.objectives.interface import Denoiser, Loss, estimate, mean_square

EPOCHS = 100  # the dual-domain paper states its schedule in epochs, of which it trains this many
_SIDE_BY_SIDE = torch.tensor([[0, 1], [1, 0], [0, 2], [2, 0], [1, 3], [3, 1], [2, 3], [3, 2]])


def sub_sampler(like: Tensor) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
    """A random (g1, g2): in each 2 × 2 cell, one of the eight ordered pairs of side-by-side pixels."""
    count, _, height, width = like.shape
    pairs = _SIDE_BY_SIDE[torch.randint(8, (count, 1, height // 2, width // 2))].movedim(-1, 2).to(like.device)

    def split(planes: Tensor) -> tuple[Tensor, Tensor]:
        cells = functional.pixel_unshuffle(planes, 2).unflatten(1, (-1, 4))
        first, second = cells.take_along_dim(pairs, dim=2).unbind(2)
        return first, second

    return split


def focal_frequency(difference: Tensor) -> Tensor:
    """The mean of W |ΔF|² over the orthonormal spectrum, where W is |ΔF| over its largest and carries no gradient."""
    with torch.autocast(difference.device.type, enabled=False):
        power = torch.view_as_real(torch.fft.fft2(difference.float(), norm="ortho")).square().sum(-1)
        focus = power.detach().sqrt()
        return (focus / (focus.amax((2, 3), keepdim=True) + 1e-12) * power).mean()


def neighbor2neighbor(network: Denoiser, batch: Batch, progress: float) -> Loss:
    """|f(g1 y) - g2 y|² + γ |f(g1 y) - g2 y - (g1 f(y) - g2 f(y))|², with γ rising steadily to 2."""
    first, second, weight, gap = _halves(network, batch)
    miss = estimate(network, first, batch) - second[:, : gap.shape[1]]
    return {"spatial": mean_square(miss, weight), "regulariser": 2 * progress * mean_square(miss - gap, weight)}


def dual_domain(
    network: Denoiser, batch: Batch, progress: float, largest_gamma: float = 0.15, beta: float = 1.0
) -> Loss:
    """Neighbor2Neighbor's first term both ways, plus γ times its second, plus β times the focal frequency loss.

    γ reaches its largest in six equal steps, one an epoch.
    """
    first, second, weight, gap = _halves(network, batch)
    both = estimate(network, torch.cat([first, second]), batch) - torch.cat([second, first])[:, : gap.shape[1]]
    miss, reverse = both.chunk(2)
    gamma = largest_gamma * min(1, (int(progress * EPOCHS) + 1) / 6)
    return {
        "spatial": mean_square(miss, weight) + mean_square(reverse, weight),
        "regulariser": gamma * mean_square(miss - gap, weight),
        "frequency": beta * focal_frequency(weight * miss),
    }


def _halves(network: Denoiser, batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """g1 and g2 of the planes, where both count, and the true gap between them as far as the network can tell it."""
    split = sub_sampler(batch.planes)
    with torch.no_grad():
        gap = torch.sub(*split(estimate(network, batch.planes, batch)))
    return *split(batch.planes), torch.minimum(*split(batch.weight)), gap
