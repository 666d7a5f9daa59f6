"""The general path over whole frames, or over any of their pixels, a chunk at a time."""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.fitting.sampling import position
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw
from clearfringe.demodulation.pixels.newton import Solution, solve_pixels
from clearfringe.demodulation.pixels.rails import Rails, may_be_clipped, reach_of
from clearfringe.demodulation.pixels.waveform import waveform
from clearfringe.numerics.kernels import in_bands
from clearfringe.results import Bench

_SAMPLES_AT_ONCE = 100_000


@dataclass(frozen=True)
class PixelSolver:
    frames: np.ndarray
    bench: Bench
    law: NoiseLaw
    rails: Rails

    def solve_all(self) -> Maps:
        """Every pixel from all its samples, as the linear path would."""
        shape = self.frames.shape[1:]
        maps, profile = Maps.empty(shape), np.empty((2, 2), f32)
        waveform(np.array([np.pi, 0], f32), self.bench.harmonics.astype(f32), *profile)
        trough_and_crest = profile[0, :, None] * f32(self.bench.contrasts.max())
        reach, slack = reach_of(self.rails, self.bench), 1 if len(self.frames) > 3 else -3

        def band(top: int, bottom: int) -> None:
            for chunk in self.chunks(top * shape[1], bottom * shape[1]):
                levels = self.frames.reshape(len(self.frames), -1)[:, chunk].astype(f32)
                points = np.array(np.divmod(np.arange(chunk.start, chunk.stop, dtype=np.int32), shape[1]))
                found = self.solve(levels, np.ones(levels.shape, bool), points).maps
                extremes = found.background + found.modulation * trough_and_crest
                railed = may_be_clipped.py_func(*extremes, *reach, slack * found.noise)
                found.misfit[railed & ~self.rails.hold(levels).all(axis=0)] = np.inf
                maps.store(chunk, found)

        in_bands(band, shape)
        return maps

    def chunks(self, start: int, stop: int) -> list[slice]:
        size = max(_SAMPLES_AT_ONCE // len(self.frames), 1024)
        return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]

    def gather(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points (2, M) and levels (N, M) at these flat indices."""
        points = np.array(np.divmod(pixels, self.frames.shape[2]))
        return points, self.frames.reshape(len(self.frames), -1).take(pixels, axis=1).astype(f32)

    def solve(
        self, levels: np.ndarray, used: np.ndarray, points: np.ndarray, prior: np.ndarray | None = None
    ) -> Solution:
        return solve_pixels(levels, used, position(points, self.frames.shape[1:]), self.bench, self.law, prior)
