"""The fringe's profile: a cosine, plus the harmonics that a non-linear projector or camera adds."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel
from clearfringe.numerics.trig import cos_sin


def steepness(harmonics: np.ndarray) -> float:
    """The most that the harmonics can add to the cosine's slope."""
    return float(np.hypot(*harmonics.T) @ np.arange(2, len(harmonics) + 2))


@kernel
def waveform(angle: np.ndarray, harmonics: np.ndarray, value: np.ndarray, slope: np.ndarray) -> None:
    """Fill in the profile and its derivative along a line of angles. `harmonics` start at the second."""
    for i in range(len(angle)):
        cosine, sine = cos_sin(angle[i])
        value[i], slope[i] = cosine, -sine
    for index in range(len(harmonics)):
        order, even, odd = f32(index + 2), harmonics[index, 0], harmonics[index, 1]
        if even != 0 or odd != 0:
            for i in range(len(angle)):
                cosine, sine = cos_sin(order * angle[i])
                value[i] += even * cosine + odd * sine
                slope[i] += order * (odd * cosine - even * sine)
