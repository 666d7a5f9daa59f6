"""Decay2Distill's objective. It assumes white Gaussian noise, of the level that the batch states."""

import math

import cv2
import numpy as np
import torch
from torch import Tensor

from clearfringe.learn.batches import Batch
from clearfringe.learn.objectives.interface import Denoiser, Loss, estimate, mean_square

LARGEST_SHIFT = 5  # rows


def push_pull(
    network: Denoiser,
    batch: Batch,
    progress: float,
    undo_shifts: bool = True,
    opposed: bool = True,
    crossed: bool = False,
) -> Loss:
    """|f(A1) - S+ A2|² + |f(f(A1)) - J A2|² + |f(S+ A1) - f(S- A1)|² + |f(S+ A2) - f(S- A2)|².

    A1 and A2 are y with fresh noise, S+ and S- shift by up to five rows, and J is JPEG at a quality of 80 to 100.
    As the paper reads, a shifted target blurs, and A1 and A2 share y's own noise, which the network learns to keep.

    Args:
        undo_shifts: Shift everything back before comparing it.
        opposed: Give A2 the negative of A1's fresh noise, which makes their total noise uncorrelated.
        crossed: Pull f(A1) toward f(A2), and not each toward itself.
    """
    fresh = batch.noise * torch.randn_like(batch.noisy)
    first = batch.noisy + fresh
    second = batch.noisy + (-fresh if opposed else batch.noise * torch.randn_like(fresh))
    target_shift, *shifts = torch.randint(LARGEST_SHIFT + 1, (5,)).tolist()

    def denoised(signals: Tensor, rows: int = 0) -> Tensor:
        clean = estimate(network, batch.with_signals(signals, math.sqrt(2)).roll(rows, 2), batch)
        return clean.roll(-rows, 2) if undo_shifts else clean

    once = denoised(first)
    push = mean_square(once - (second if undo_shifts else second.roll(target_shift, 2)), batch.weight)
    push += mean_square(denoised(once) - jpeg(second, int(torch.randint(80, 101, ()))), batch.weight)
    downs = denoised(first, shifts[0]), denoised(second, shifts[1])
    ups = denoised(first, -shifts[2]), denoised(second, -shifts[3])
    one, other = reversed(ups) if crossed else ups
    return {
        "push": push,
        "pull": mean_square(downs[0] - one, batch.weight) + mean_square(downs[1] - other, batch.weight),
    }


def jpeg(planes: Tensor, quality: int) -> Tensor:
    """Each plane through JPEG, stretched to its eight bits and back."""
    low, high = planes.amin((2, 3), keepdim=True), planes.amax((2, 3), keepdim=True)
    level = (high - low) / 255 + 1e-12
    images = ((planes - low) / level).round().flatten(0, 1).to("cpu", torch.uint8).numpy()
    files = (cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for image in images)
    decoded = np.array([cv2.imdecode(file, cv2.IMREAD_GRAYSCALE) for file in files])
    return low + level * torch.from_numpy(decoded).to(planes).view(planes.shape)
