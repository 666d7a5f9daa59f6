"""Small samples of the frames, from which everything global is estimated at a cost that ignores the image's size."""

from dataclasses import dataclass, replace

import numpy as np

from clearfringe.demodulation.fitting._sampling import bin_means, centred, levels_at
from clearfringe.demodulation.pixels.maps import position
from clearfringe.demodulation.pixels.rails import Rails, clipped_samples
from clearfringe.numerics.ranks import median, quantile
from clearfringe.results import CaptureError, Cause

_LAGS = np.array([1, 2, 3, 5, 8, 13, 22, 40, 75, 140, 260, 500, 1000])
_WIDEST_BIN = 6  # pixels
_FEWEST_ACTIVE = 60  # probes
_FEWEST_TRIPLETS = 15
_ACTIVE = 0.04  # of the liveliest probes' variance: a fifth of their modulation
_WELL_MODULATED = 0.2  # likewise, for all three pixels of a triplet
_MOSTLY_GOOD = 0.35  # share of a bin's samples that may be clipped
_BIN_RADIANS = 0.2, 0.65  # of phase across a bin: with no noise, and at most
_ARMS = 0.6, 1.9  # radians. They vary, so that no harmonic's ripple is the same at all three pixels
_MANY_STRETCHES = 30  # of two radians a side: about two fringes across the view
_UNRELATED = 0.1  # likeness of adjacent pixels, below which there are no fringes to follow


@dataclass(frozen=True)
class Triplets:
    """Three pixels in a line about a radian of phase apart, T times over. Arrays run over first, middle and last."""

    levels: np.ndarray  # (N, 3T), each the mean of a small bin
    usable: np.ndarray  # (N, 3T), False where clipped
    position: np.ndarray  # (2, 3T), y and x from -1 to 1
    noise: float  # a rough standard deviation of `levels`
    crowding: float  # how many triplets share one stretch of surface, at least 1

    @property
    def has_many_fringes(self) -> bool:
        return self.levels.shape[1] / 3 / self.crowding > _MANY_STRETCHES

    def of_frames(self, chosen: np.ndarray) -> "Triplets":
        return replace(self, levels=self.levels[chosen], usable=self.usable[chosen])


class Sampler:
    """Draws from the frames (N, H, W), always the same pixels for the same input."""

    def __init__(self, frames: np.ndarray, mask: np.ndarray | None) -> None:
        self.frames, self.shape = frames, frames.shape[1:]
        self._mask = np.ones((0, 0), bool) if mask is None else mask
        self._rng = np.random.default_rng(0)
        self._texture: tuple[np.ndarray, float, float] | None = None  # radian lengths, noise and swing, once measured
        self._area = frames[0].size if mask is None else np.count_nonzero(mask)
        self._probe(int(np.clip(6000 / len(frames), 400, 2000)))
        if self.active.shape[1] < _FEWEST_ACTIVE:  # a small part in a large view
            self._probe(min(30_000, 1_000_000 // len(frames)))

    def _probe(self, count: int) -> None:
        """Draw `probes` (2, M) anywhere, read them, and note the `active` ones, where the frames change most."""
        drawn = self._rng.integers(self._area, size=count)
        self.probes = np.array(
            np.divmod(np.flatnonzero(self._mask)[drawn] if self._mask.size else drawn, self.shape[1])
        )
        self.probed = self.at(self.probes)
        # A neighbour's vote keeps out lone impulses, and keeps the choice from following a probe's own noise.
        own, beside = (np.sum(centred(levels) ** 2, axis=0) for levels in (self.probed, self.at(self.probes, 0, 1)))
        activity = np.minimum(own, 2 * beside) if beside.any() else own
        top = quantile(activity, 1 - 3 / count)
        # Where little stands out from the rest, it is all that there is to go by.
        lively = activity > min(max(_ACTIVE * top, 4 * median(activity)), 0.3 * top)
        self.active = self.probes[:, lively if lively.mean() < 0.15 else activity > _ACTIVE * top]

    def at(self, points: np.ndarray, down: int = 0, across: int = 0) -> np.ndarray:
        """Levels (N, ...) at these points (2, ...) displaced, and NaN off the image or the mask."""
        levels = levels_at(self.frames, self._mask, np.ascontiguousarray(points.reshape(2, -1)), down, across)
        return levels.reshape(len(levels), *points.shape[1:])

    def binned(self, points: np.ndarray, size: int) -> np.ndarray:
        """As `at`, for the means of squares of this size."""
        if size == 1:
            return self.at(points)
        return bin_means(self.frames, self._mask, points.reshape(2, -1), size, size, *Rails())[0].reshape(
            -1, *points.shape[1:]
        )

    def clipped(self, points: np.ndarray, rails: Rails) -> np.ndarray:
        return clipped_samples(self.frames, points, rails)

    def near_active(self, count: int) -> np.ndarray:
        """Fresh points (2, count) scattered about the active probes."""
        reach = max(1, int(np.sqrt(self._area / self.probes.shape[1]) / 2))
        chosen = self.active[:, np.arange(count) % self.active.shape[1]]
        return chosen + self._rng.integers(-reach, reach + 1, (2, count))

    def patches(self, count: int, reach: int, pixels: int) -> np.ndarray:
        """Levels (N, count, pixels) from squares about points among the fringes."""
        return self.at(self.near_active(count)[:, :, None] + self._rng.integers(-reach, reach + 1, (2, 1, pixels)))

    def triplets(self, count: int, rails: Rails) -> Triplets:
        """About `count` well-modulated triplets."""
        for widest in (_WIDEST_BIN, 1):  # a bin needs all its pixels, which a ragged mask may not leave
            sample = self._triplets(count * 5 // 4 if widest > 1 else 4 * count, rails, widest)
            if sample.usable.any(axis=0).sum() > count // 2 and sample.usable.mean() > 0.5:
                break
        if sample.levels.shape[1] < 3 * _FEWEST_TRIPLETS:
            raise CaptureError(
                "Too few pixels show fringes to find the steps. Widen the mask or the region.", Cause.TOO_FEW_PIXELS
            )
        return sample

    def _triplets(self, count: int, rails: Rails, widest: int) -> Triplets:
        centres = self.near_active(count)
        if self._texture is None:
            few = centres[:, : max(32, 360 // len(self.frames))]
            self._texture = np.array([self._radian_length(few, axis) for axis in (0, 1)]), *self._roughness(few)
        lags, noise, swing = self._texture
        # Binning quietens the sample but softens the harmonics, so it goes only as far as the noise calls for.
        radians = min(_BIN_RADIANS[0] + 1.5 * noise / swing, _BIN_RADIANS[1])
        size = np.clip(np.rint(lags * radians), 1, widest).astype(int)
        size = np.minimum(size, np.maximum(np.array(self.shape) // 16, 1))
        lit_area = self._area * self.active.shape[1] / self.probes.shape[1]
        lags = np.minimum(lags, np.sqrt(lit_area) / 6)  # a whole triplet must fit on the part, with room to move
        lags = np.minimum(lags, np.array(self.shape) / 5)

        axis = (self._rng.random(centres.shape[1]) < lags[0] ** 2 / np.sum(lags**2)).astype(int)
        length = np.maximum(np.rint(lags[axis] * self._rng.uniform(*_ARMS, len(axis))), size[axis]).astype(int)
        arm = np.eye(2, dtype=int)[:, axis] * length
        points = np.concatenate([centres - arm, centres, centres + arm], axis=1)
        levels, clipped = bin_means(self.frames, self._mask, points - size[:, None] // 2, *size, *rails)

        usable = np.isfinite(levels) & (clipped < _MOSTLY_GOOD)
        spread = np.where(usable.sum(axis=0) >= 2, centred(levels).std(axis=0), 0).reshape(3, -1).min(axis=0)
        kept = np.tile(spread > _WELL_MODULATED * quantile(spread, 0.95), 3)
        stretches = lit_area / np.mean((2 * length) ** 2)
        levels = levels.compress(kept, axis=1)
        if (missing := np.isnan(levels)).any():
            levels[missing] = np.nanmean(self.probed)
        return Triplets(
            levels=levels,
            usable=usable.compress(kept, axis=1),
            position=position(points[:, kept], self.shape),
            noise=noise / np.sqrt(size.prod()),
            crowding=max(1.0, kept.sum() / 3 / stretches),
        )

    def _radian_length(self, points: np.ndarray, axis: int) -> float:
        """The distance along an axis over which the phase typically moves by a radian."""
        lags = _LAGS[: max(1, np.searchsorted(_LAGS, self.shape[axis] / 3))]
        shifted = points[:, None] + np.eye(2, dtype=int)[:, axis, None, None] * lags[:, None]
        here = _unit(centred(self.at(points)))
        there = _unit(centred(self.at(shifted.reshape(2, -1)))).reshape(len(here), len(lags), -1)
        cosines = np.einsum("nm,nlm->lm", here, there)
        likeness = cosines.sum(axis=1) / np.maximum(np.count_nonzero(cosines, axis=1), 1)
        bar = np.cos(1) * likeness[0]
        if likeness[0] < _UNRELATED:
            return 1.0
        if (likeness > bar).all():
            return float(lags[-1])
        first = int(np.argmax(likeness <= bar))
        return float(np.interp(bar, likeness[[first, first - 1]], lags[[first, first - 1]]))

    def _roughness(self, points: np.ndarray) -> tuple[float, float]:
        """Rough figures for the noise, from the finest differences, and for the fringes' amplitude."""
        corners = [centred(self.at(points, down, across)) for down in (0, 1) for across in (0, 1)]
        finest = (corners[0] - corners[1] - corners[2] + corners[3]) / 2
        count = len(finest)
        swing = max(np.sqrt(2 * quantile(np.mean(corners[0] ** 2, axis=0), 0.75)), np.finfo(np.float32).tiny)
        noise = np.sqrt(quantile(np.sum(finest**2, axis=0), 0.6) / (count - 1))
        return float(max(noise, 1e-4 * swing)), float(swing)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.sum(vectors**2, axis=0)), 1e-300)
