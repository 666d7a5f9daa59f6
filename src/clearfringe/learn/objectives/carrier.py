"""The objective of the model for one frame."""

from torch import Tensor

from clearfringe.carrier.planes import GAIN, PILOT
from clearfringe.learn.batches import Batch
from clearfringe.learn.objectives.interface import Denoiser

_GOOD_ENOUGH = 0.03  # radians: patches with less error than this no longer count more for being easy


def carrier_truth(network: Denoiser, batch: Batch, progress: float) -> Tensor:
    """The logarithm of each patch's mean phase error, so that halving it counts alike on easy and hard ones.

    Smaller terms add the modulation's error, which tells where there are fringes, and the likelihood of the error that
    the network predicts for itself. That is Laplace's, because the errors beside cliffs have long tails.
    """
    real, imag, log_error = network(batch.planes).contiguous().unbind(1)
    (true_real, true_imag), weight = batch.target.unbind(1), batch.weight[:, 0]
    real, true_real = (part / GAIN + batch.planes[:, PILOT] for part in (real, true_real))
    imag, true_imag = imag / GAIN, true_imag / GAIN
    length, true_length = (real**2 + imag**2 + 1e-3).sqrt(), (true_real**2 + true_imag**2 + 1e-3).sqrt()
    chord = (
        (real / length - true_real / true_length) ** 2 + (imag / length - true_imag / true_length) ** 2 + 1e-5
    ).sqrt()

    phase = (weight * chord).sum((1, 2)) / (weight.sum((1, 2)) + 100)
    modulation = (length - true_length).abs().mean((1, 2))
    surprise = (weight + 0.1) * (log_error + chord.detach() * (-log_error.clamp(min=-6)).exp())
    return ((phase + _GOOD_ENOUGH).log() + 0.25 * (modulation + 0.05).log()).mean() + 0.15 * surprise.mean()
