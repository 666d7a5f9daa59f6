"""What training minimises. Every objective has one signature, and works with every network.

In the formulas y is the noisy input, f the network, σ the noise level, and |·|² a mean over the pixels that count.
"""

from functools import partial

from clearfringe.learn.objectives import blind_spot, carrier, neighbours, push_pull, recorrupted, targets
from clearfringe.learn.objectives.interface import Objective, terms_of

OBJECTIVES: dict[str, Objective] = {
    "phase-truth": targets.phase_truth,
    "transplanted-noise": targets.phase_truth,  # on the examples of `transplants`
    "image-truth": targets.image_truth,
    "carrier-truth": carrier.carrier_truth,
    "clean": targets.match_target,
    "noise2noise": targets.match_target,
    "noise2void": blind_spot.noise2void,
    "noise2self": blind_spot.noise2self,
    "noisier2noise": recorrupted.noisier2noise,
    "recorrupted2recorrupted": recorrupted.recorrupted2recorrupted,
    "recorrupted-coloured": partial(recorrupted.recorrupted2recorrupted, coloured=True),
    "sure": recorrupted.sure,
    "neighbor2neighbor": neighbours.neighbor2neighbor,
    "dual-domain": neighbours.dual_domain,
    "dual-domain-sharp": partial(neighbours.dual_domain, largest_gamma=1.5),
    "dual-domain-spatial": partial(neighbours.dual_domain, beta=0.0),
    "push-pull": push_pull.push_pull,
    "push-pull-literal": partial(push_pull.push_pull, undo_shifts=False, opposed=False),
    "push-pull-aligned": partial(push_pull.push_pull, opposed=False),
    "push-pull-crossed": partial(push_pull.push_pull, crossed=True),
}

_WITH_TRUTH = "phase-truth", "transplanted-noise", "image-truth", "carrier-truth", "clean"
_FAILED_READINGS = "push-pull-literal", "push-pull-aligned"
LABEL_FREE = [name for name in OBJECTIVES if name not in _WITH_TRUTH + _FAILED_READINGS]

__all__ = ["LABEL_FREE", "OBJECTIVES", "Objective", "terms_of"]
