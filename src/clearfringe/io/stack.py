"""What every reader returns: a file's frames, described from its header and not yet loaded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

UPRIGHT = 1  # EXIF's orientation of a picture that viewers show as it is stored


@dataclass(frozen=True)
class Stack:
    count: int
    height: int
    width: int
    load: Callable[[Sequence[int]], np.ndarray]  # these frames, in rising order, as (K, H, W) or RGB (K, H, W, 3)
    orientation: int | None = None  # how viewers turn the frames, as EXIF numbers it; None for bare arrays
    opaque: Callable[[], np.ndarray] | None = None  # where the first frame is not transparent, if any of it can be
    lossy: bool = False  # whether its compression may mix the colours, as that of JPEG and video does
