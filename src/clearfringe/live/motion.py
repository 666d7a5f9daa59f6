"""Telling whether the fringes have moved. Frames of a shifter at rest say nothing new about the steps."""

import numpy as np

_LAGS = np.array([[0, 0], [0, 5], [5, 0], [4, 4], [4, -4], [0, 8], [8, 0]])
_POINTS = 4000
_SIZEABLE = 0.005  # of the frame's variance: a step of about 0.07 rad
_ALIKE = 0.06  # RMS correlation over the lags. Noise gives 0.016, and fringes under speckle 0.09


class Motion:
    """Compares each frame with the last one that was kept, so a slow drift adds up until it counts."""

    def __init__(self, shape: tuple[int, ...], mask: np.ndarray | None) -> None:
        pixels = np.random.default_rng(0).choice(np.prod(shape) if mask is None else np.flatnonzero(mask), _POINTS)
        points = np.stack(np.divmod(pixels, shape[1]), axis=-1) + _LAGS[:, None]
        self._pixels = np.ravel_multi_index(tuple(np.moveaxis(points, -1, 0)), shape, mode="wrap")
        self._kept: np.ndarray | None = None

    def moved(self, frame: np.ndarray) -> bool:
        """Whether the change is sizeable and, unlike noise of any kind, alike several pixels away."""
        if self._kept is None:
            return True
        change = self._sample(frame) - self._kept
        power = change[0] @ change[0]
        shared = np.sqrt(np.mean((change[1:] @ change[0]) ** 2))
        return bool(power > _SIZEABLE * _POINTS * self._kept[0].var() and shared > _ALIKE * power)

    def keep(self, frame: np.ndarray) -> None:
        self._kept = self._sample(frame)

    def _sample(self, frame: np.ndarray) -> np.ndarray:
        return np.nan_to_num(frame.take(self._pixels).astype(float), posinf=0, neginf=0)
