"""Choosing the solver: the linear one everywhere, then a table, and Gauss-Newton only where it would differ."""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.linear import solve_linear
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw, position
from clearfringe.demodulation.pixels.newton import Solution, refine, rms_tilt, solve_pixels
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.demodulation.pixels.tables import correct, remove_ripple, table_suffices
from clearfringe.results import Bench

_UNSEEN = 0.3  # of a sample's noise: a misfit this small adds under a twentieth to the residual's variance
_FAINT_HARMONICS = 0.01  # of the fundamental: the most that may ripple the modulation, which the table does not correct
_SAMPLES_AT_ONCE = 100_000


def is_nearly_linear(bench: Bench, relative_noise: float) -> bool:
    """Whether all that a matrix cannot describe is harmonics, too faint to show in one pixel's residual."""
    faint = np.linalg.norm(bench.harmonics) <= min(_FAINT_HARMONICS, _UNSEEN * relative_noise)
    return bool(faint and not (bench.offsets.any() or bench.tilts.any()))


@dataclass(frozen=True)
class PixelSolver:
    """Frames (N, H, W), with all that is known of how they were made."""

    frames: np.ndarray
    bench: Bench
    law: NoiseLaw
    rails: Rails

    def solve_all(self, relative_noise: float = 0.0) -> Maps:
        """Every pixel from all its samples. `relative_noise` is a sample's over the typical modulation."""
        bench = self.bench
        maps = solve_linear(self.frames, bench, self.law, self.rails)
        remove_ripple(maps.wrapped, bench)
        if not is_nearly_linear(bench, relative_noise):
            # What harmonics and tilts add to a sample grows with its modulation. Offsets reach even an unlit pixel.
            departure = np.inf if bench.offsets.any() else float(np.linalg.norm(bench.harmonics)) + rms_tilt(bench)
            improve = correct if table_suffices(bench, relative_noise) else refine
            improve(maps, self.frames, bench, self.law, self.rails, least_signal=_UNSEEN / departure)
        return maps

    def chunks(self, start: int, stop: int) -> list[slice]:
        size = max(_SAMPLES_AT_ONCE // len(self.frames), 1024)
        return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]

    def gather(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points (2, M) and levels (N, M) at these flat indices."""
        points = np.array(np.divmod(pixels, self.frames.shape[2]))
        return points, self.frames.reshape(len(self.frames), -1).take(pixels, axis=1).astype(f32)

    def good_samples(self, pixels: np.ndarray) -> np.ndarray:
        """How many samples at each of these flat indices are neither missing nor at a rail."""
        counts = np.empty(len(pixels), int)
        for chunk in self.chunks(0, len(pixels)):
            counts[chunk] = self.rails.hold(self.gather(pixels[chunk])[1]).sum(axis=0)
        return counts

    def solve(
        self, levels: np.ndarray, used: np.ndarray, points: np.ndarray, prior: np.ndarray | None = None
    ) -> Solution:
        return solve_pixels(levels, used, position(points, self.frames.shape[1:]), self.bench, self.law, prior)
