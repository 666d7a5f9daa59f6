"""Levy and Lindenbaum's incremental singular value decomposition, about a running temporal mean.

The three components so far and the new frame less the mean are four images. The eigenvectors of their 4 × 4 matrix of
dot products turn them into the new components, and the weakest is let go. See "Sequential Karhunen-Loeve basis
extraction and its application to images".
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.streaming import _subspace
from clearfringe.numerics.kernels import in_bands
from clearfringe.results import Flag

_MISSING = np.uint8(Flag.MISSING)
_WORTH_A_THREAD = 250_000  # pixels: these passes are light


class Subspace:
    """The best rank-3 account of the frames so far: frame n is `planes[0] + places[n] @ planes[1:]`.

    Only pixels without a flag shape it. One that misses a sample is flagged from then on.
    """

    def __init__(self, flags: np.ndarray) -> None:
        self.flags = flags
        self.planes = np.zeros((4, *flags.shape), f32)  # the mean, and three components scaled by their singular values
        self.places = np.zeros((0, 3))  # the right singular vectors
        self.power = np.zeros(3)  # the squared singular values
        self.discarded = 0.0  # what the frames held beyond them

    def add(self, frame: np.ndarray) -> None:
        count = len(self.places) + 1
        if frame.dtype.kind == "f" and not (known := np.isfinite(frame)).all():
            self.flags[~known & (self.flags == 0)] = _MISSING
            frame = np.where(known, frame, f32(0))
        # Appending this multiple of the frame less the old mean is exactly a change to the new mean.
        scale = np.sqrt((count - 1) / count)
        work, levels, planes = (frame.size, 1), frame.ravel(), self.planes.reshape(4, -1)
        gram = np.add.reduce(
            in_bands(_subspace.products, work, levels, self.flags.ravel(), planes, least=_WORTH_A_THREAD)
        )
        gram[3] *= scale
        gram[:, 3] *= scale
        power, rotation = np.linalg.eigh(gram, "U")
        self.power, self.discarded = np.maximum(power[:0:-1], 0), self.discarded + max(power[0], 0)
        rotation = rotation[:, :0:-1]

        places = np.zeros((count, 4))
        places[:-1, :3], places[:-1, 3], places[-1, 3] = self.places, -scale / max(count - 1, 1), scale
        self.places = places @ rotation
        rotation[3] *= scale
        in_bands(
            _subspace.rotate,
            work,
            levels,
            rotation.astype(f32, order="C"),
            f32(1 / count),
            planes,
            least=_WORTH_A_THREAD,
        )
