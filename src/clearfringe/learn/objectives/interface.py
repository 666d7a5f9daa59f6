"""The signature of an objective, and what they all use."""

from collections.abc import Callable

from torch import Tensor

from clearfringe.learn.batches import Batch

Denoiser = Callable[[Tensor], Tensor]  # from planes to the clean signals, and perhaps further planes after them
Loss = Tensor | dict[str, Tensor]  # one number, or named terms that add up to it
Objective = Callable[[Denoiser, Batch, float], Loss]  # the last is the share of training done


def terms_of(loss: Loss) -> dict[str, Tensor]:
    return loss if isinstance(loss, dict) else {"loss": loss}


def estimate(network: Denoiser, planes: Tensor, batch: Batch) -> Tensor:
    """The network's clean signals alone."""
    return network(planes)[:, : batch.target.shape[1]]


def weighted_mean(values: Tensor, weight: Tensor) -> Tensor:
    return (weight * values).mean() / (weight.mean() + 1e-12)


def mean_square(difference: Tensor, weight: Tensor) -> Tensor:
    return weighted_mean(difference**2, weight)
