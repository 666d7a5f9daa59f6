"""The simulated frames on which the model for one frame is trained."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from clearfringe.carrier.planes import GAIN, PILOT, show
from clearfringe.carrier.sideband import Carrier, SideBand
from clearfringe.learn.error_bars import Run, scale_for
from clearfringe.networks.kinds import Kind
from clearfringe.simulation.carriers import random_carrier_frame
from clearfringe.simulation.shapes import log_uniform, outline

SHAPE = 224, 224


def simulate_carrier(rng: Generator) -> np.ndarray:
    """A frame as the network is shown it, with the true phasor as the target.

    Frames are turned and binned before the network sees them, so the phase rises to the right, and periods are short.
    """
    period = log_uniform(rng, 2.8, 11) if rng.random() < 0.25 else rng.uniform(11, 27)
    direction = rng.uniform(-0.85, 0.85) if rng.random() < 0.45 else rng.normal(0, 0.05)
    frame, phasor, noise = random_carrier_frame(rng, SHAPE, period, direction)
    if rng.random() < 0.08:
        frame[outline(rng, SHAPE, log_uniform(rng, 4, 70)) != (rng.random() < 0.3)] = np.nan

    # The carrier is told as a search would find it: a little off.
    slope, direction = 2 * np.pi / period * rng.lognormal(0, 0.06), direction + rng.normal(0, 0.04)
    carrier = Carrier(float(slope * np.sin(direction)), float(slope * np.cos(direction)))
    if np.isnan(frame).all():
        return simulate_carrier(rng)
    shown = show(frame, SideBand.of(frame, carrier))
    truth = phasor * shown.turn.conj() / shown.unit
    truth /= np.maximum(abs(truth) / 3, 1)  # a glint may be far brighter than the local swing
    counts = np.isfinite(frame) * np.clip(abs(phasor) / (1.5 * noise + 0.08 * shown.unit), 0, 1) ** 2
    departure = GAIN * (truth - shown.planes[PILOT])
    return np.concatenate([shown.planes, [departure.real, departure.imag, counts]], dtype=np.float32)


def sigma_scale(run: Run, examples: Sequence[np.ndarray]) -> float:
    """The factor on the network's own error that, in a typical example, puts 95.45 % of the truth within two."""
    surprises = []
    for example in examples:
        planes, target, counts = example[: Kind.CARRIER.inputs], example[Kind.CARRIER.inputs : -1], example[-1] > 0.9
        *answer, log_error = run(planes)
        found, truth = (GAIN * planes[PILOT] + real + 1j * imag for real, imag in (answer, target))
        surprises.append((abs(np.angle(found * truth.conj())) / np.exp(log_error))[counts])
    return scale_for(surprises)
