"""The Muon optimiser for convolutions. PyTorch's own takes only matrices, and works in bfloat16, which CPUs emulate."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM, _DECAY = 0.95, 0.02


class Muon(torch.optim.Optimizer):
    """Momentum whose step for each layer is orthogonalised, so that rare features are learnt as fast as common ones."""

    def __init__(self, weights: Iterable[Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.lerp_(weight.grad, 1 - _MOMENTUM)
                ahead = weight.grad.lerp(velocity, _MOMENTUM)
                weight.mul_(1 - group["lr"] * _DECAY)
                weight.sub_(_orthogonalised(ahead.flatten(1)).view(weight.shape), alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
