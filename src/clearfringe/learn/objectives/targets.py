"""Objectives that have a target."""

from torch import Tensor

from clearfringe.denoising.planes import PILOT, PILOT_SCALE
from clearfringe.learn.batches import Batch
from clearfringe.learn.objectives.interface import Denoiser, estimate, mean_square

_CLEAN_ENOUGH = 0.01  # of the noise's power: a patch with less left no longer counts more for being easy


def match_target(network: Denoiser, batch: Batch, progress: float) -> Tensor:
    """|f(y) - t|², for a clean target t or, as Noise2Noise, one with any zero-mean noise of its own."""
    return mean_square(estimate(network, batch.planes, batch) - batch.target, batch.weight)


def image_truth(network: Denoiser, batch: Batch, progress: float) -> Tensor:
    """For images with a clean target: the logarithm of each one's error, so that a decibel counts alike on all."""
    after, before = (
        (batch.weight * (image - batch.target) ** 2).mean((1, 2, 3)) for image in (network(batch.planes), batch.noisy)
    )
    return (after / (before + 1e-8) + _CLEAN_ENOUGH).log().mean() / 2


def phase_truth(network: Denoiser, batch: Batch, progress: float) -> Tensor:
    """For phasors with a clean target: the logarithm of the phase error over that before denoising.

    Halving the error thus counts alike on easy and hard scenes. Small terms add the modulation's error, and the
    Gaussian likelihood of the error that the network predicts for itself.
    """
    real, imag, log_error = network(batch.planes).contiguous().unbind(1)
    (true_real, true_imag), noise = batch.target.unbind(1), batch.noise[:, 0]
    real, true_real = (part + PILOT_SCALE * batch.planes[:, PILOT] for part in (real, true_real))
    length, true_length = (real**2 + imag**2 + 1e-3).sqrt(), (true_real**2 + true_imag**2 + 1e-3).sqrt()
    weight = batch.weight[:, 0] / (batch.weight.sum((2, 3))[..., None] + 1)

    def mean(plane: Tensor) -> Tensor:
        return (weight * plane).sum((1, 2))

    chord = (real / length - true_real / true_length) ** 2 + (imag / length - true_imag / true_length) ** 2
    phase = ((mean(chord) + 1e-8) / (mean((noise / true_length).clamp(max=1.5) ** 2) + 1e-8)).sqrt()
    modulation = (mean((length - true_length) ** 2) / (mean(noise**2) + 1e-8) + 1e-8).sqrt()
    surprise = mean(log_error + (chord * length**2).detach() * (-2 * log_error.clamp(min=-6)).exp() / 2)
    return ((phase + 0.08).log() + 0.1 * (modulation + 0.15).log() + 0.05 * surprise).mean()
