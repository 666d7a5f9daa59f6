"""Two phasors with independent noise from one capture."""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels.linear import design_matrix
from clearfringe.demodulation.pixels.maps import UNIT_LAW
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.demodulation.pixels.solver import PixelSolver
from clearfringe.results import Bench, Phasor

_LOUDEST = 2.5  # a half's noise over the whole capture's. Well spread steps give √2


def interleaved_halves(frames: np.ndarray, phasor: Phasor) -> list[tuple[np.ndarray, f32]]:
    """The complex phasors of every other frame around the cycle, each with its noise over the whole capture's.

    Empty where a half does not determine a phase.
    """
    if not phasor.diagnosis:
        return []
    bench = phasor.diagnosis.bench
    kept = np.flatnonzero(np.isfinite(bench.steps))
    order = kept[np.argsort((bench.steps[kept] + 0.01) % (2 * np.pi))]
    halves = []
    for half in (order[::2], order[1::2]):
        louder = (
            f32(_noise_gain(bench.of_frames(half)) / _noise_gain(bench.of_frames(kept))) if len(half) >= 3 else np.inf
        )
        if not louder < _LOUDEST:
            return []
        maps = PixelSolver(np.ascontiguousarray(frames[half]), bench.of_frames(half), UNIT_LAW, Rails()).solve_all()
        halves.append((np.where(phasor.valid, maps.modulation * np.exp(1j * maps.wrapped), np.nan), f32(louder)))
    return halves


def _noise_gain(bench: Bench) -> float:
    design = design_matrix(bench)
    return float(np.sqrt(np.trace(np.linalg.inv(design.T @ design + 1e-9 * np.eye(3))[1:, 1:])))
