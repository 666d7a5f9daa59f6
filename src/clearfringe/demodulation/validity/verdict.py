"""From the solved maps to a phasor: drop what has no fringes, and state the error of the rest."""

import numpy as np

from clearfringe.demodulation.pixels.maps import Maps
from clearfringe.demodulation.validity import _kernels
from clearfringe.demodulation.validity.areas import least_modulation
from clearfringe.demodulation.validity.cells import Survey
from clearfringe.numerics.cells import CELL, cell_grid
from clearfringe.numerics.kernels import in_bands
from clearfringe.results import Budget, Diagnosis, ErrorTerm, Phasor, Sign, Source, View
from clearfringe.results.budget import WHOLE_VIEW, correlation_length


def judged(maps: Maps, flags: np.ndarray, found: Diagnosis, cells: Survey, excess: np.ndarray | None = None) -> Phasor:
    """The phasor of these maps and flags, which it takes over. `excess` is each cell's excess variance."""
    misfits = excess is not None and excess.max() > 1
    drop_below(maps, flags, least_modulation(cells, maps, flags, found), excess if misfits else None)
    budget = Budget.of(
        ErrorTerm(Source.NOISE, maps.noise, correlation_length(found.noise_correlation)),
        ErrorTerm(Source.MISFIT, maps.misfit if misfits else 0.0, 2 * CELL),
        ErrorTerm(Source.STEPS, found.doubt, WHOLE_VIEW),
    )
    sign, view = Sign.of_steps(found.bench.steps, found.steps_from), View.whole(flags.shape)
    return Phasor(maps.wrapped, maps.modulation, maps.background, flags, budget, sign, view, found)


def drop_below(
    maps: Maps, flags: np.ndarray, least: np.ndarray | None = None, excess: np.ndarray | None = None
) -> None:
    """Flag the pixels below their cell's `least` modulation, blank all flagged ones, and put the errors in radians.

    Noise across the phasor turns it by `noise / modulation`. A cell whose residual has `excess` times the noise's
    variance adds `√(excess - 1)` times that as misfit. With no `excess`, that map is left as it is.
    """
    least = np.zeros_like(cell_grid(1, flags.shape)[0]) if least is None else least
    arguments = maps, flags, least, least if excess is None else excess, excess is not None
    in_bands(_kernels.drop_weak, flags.shape, *arguments, align=CELL)
