"""The artefact stage: take out what can be told from relief, and put what is left into the error budget."""

from dataclasses import replace

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import screening, witness
from clearfringe.artefacts.blocks import remove_blocks
from clearfringe.artefacts.coherent import COHERENT_PX, remove_mottle
from clearfringe.artefacts.grid import fringe_grid
from clearfringe.artefacts.print_edges import flatten_print
from clearfringe.artefacts.ripple import remove_ripple
from clearfringe.numerics.ranks import median
from clearfringe.results import Artefacts, Budget, ErrorTerm, Phasor, Source
from clearfringe.results.budget import correlation_length

_SMALLEST_SIDE = 32  # pixels: a smaller view has too few cells to tell an artefact from chance
_OVERSTATED = 0.8  # of the stated variance: the pixels measure theirs to a few per cent
_EXPLAINED = 2.0  # a wrong step or gain leaves about as much residual as ripple, and seldom twice that


@np.errstate(divide="ignore", invalid="ignore")  # dropped pixels have no contrast
def remove_artefacts(raw: Phasor, laser: bool = False) -> Phasor:
    """The phasor without the errors that demodulation cannot see, and with a budget that counts their rest.

    A phasor that shows none comes back as it is. So does one that has been here before, one of speckle, whose contrast
    is no witness, and one from a single frame, which has no contrast of its own.

    Args:
        laser: Whether the light is coherent, so that a mottled modulation means stray light and not colour.
    """
    found = raw.diagnosis
    if not found or found.artefacts or found.speckled or min(raw.flags.shape) < _SMALLEST_SIDE:
        return raw
    wrapped, modulation, background = raw.wrapped, raw.modulation, _true_background(raw)
    noise, correlation = np.asarray(raw.budget.size_of(Source.NOISE)), found.noise_correlation
    suspect = found.persistent_share > 0 or screening.contrast_has_structure(modulation, background, noise)
    if not (suspect or laser or screening.modulation_has_edges(modulation, noise)):
        return raw

    grid, terms = fringe_grid(wrapped), [term for term in raw.budget if term.source is not Source.NOISE]
    ripple = remove_ripple(wrapped, modulation, background, found.bench.steps, grid) if suspect else None
    if ripple:
        wrapped, modulation = ripple.wrapped, ripple.modulation
        terms = [_unexplained(term, ripple.amplitude) for term in terms]
        if ripple.offset.any():
            terms.append(ErrorTerm(Source.MOVEMENT, _on_pixels(ripple.offset, wrapped.shape), grid.period))
    if blocks := suspect and remove_blocks(wrapped, modulation, background):
        wrapped = blocks.wrapped

    # The residual holds the bench's faults along with the noise, even those that never reach the phase.
    scatter = witness.scatter(wrapped, modulation, background, noise) if suspect else None
    share = scatter.at_most if scatter and scatter.at_most < _OVERSTATED else 1.0
    if scatter:
        noise = noise * f32(np.sqrt(share)) if share < 1 else noise
        correlation = min(correlation, scatter.correlation)

    mottle = remove_mottle(wrapped, modulation, noise) if laser else None
    if mottle:
        wrapped = mottle.wrapped
        terms.append(ErrorTerm(Source.COHERENT_NOISE, mottle.left, COHERENT_PX, shared=True))
    edges = (
        not laser
        and screening.modulation_has_edges(modulation, noise)
        and flatten_print(wrapped, modulation, noise, grid)
    )
    if edges:
        wrapped = edges.wrapped
        terms.append(ErrorTerm(Source.PRINT, edges.left, edges.spot_px, shared=True))
    if scatter:
        lasting = witness.lasting_variance(
            wrapped, modulation, background, noise, correlation, scatter.in_contrast / share
        )
        terms.append(
            ErrorTerm(Source.ARTEFACTS, _on_pixels(np.sqrt(lasting), wrapped.shape), witness.LASTING_PX, shared=True)
        )

    artefacts = Artefacts(
        ripple=ripple.sizes if ripple else {},
        blocks=blocks.size if blocks else 0.0,
        mottle=mottle.size if mottle else 0.0,
        spot_px=edges.spot_px if edges else 0.0,
    )
    # What the noise has lost was its smooth and streaked part.
    persistent, streaked = (max(1 - (1 - part) / share, 0) for part in (found.persistent_share, found.streaked_share))
    found = replace(
        found,
        artefacts=artefacts,
        noise=found.noise * share**0.5,
        noise_correlation=correlation,
        persistent_share=persistent,
        streaked_share=streaked,
    )
    budget = Budget.of(ErrorTerm(Source.NOISE, noise, correlation_length(correlation)), *terms)
    return replace(raw, wrapped=wrapped, budget=budget, diagnosis=found)


def _true_background(raw: Phasor) -> np.ndarray:
    """Light is never negative. Where the levels' zero is not darkness, the modulation alone must be the witness."""
    stride = 1 + int(np.sqrt(raw.flags.size / 1000))
    some = np.s_[::stride, ::stride]
    ratio = (raw.background[some] / raw.modulation[some])[raw.flags[some] == 0]
    return raw.background if len(ratio) and median(ratio) > 0.5 else np.ones_like(raw.background)


def _unexplained(term: ErrorTerm, amplitude: np.ndarray) -> ErrorTerm:
    """A local misfit, less what the ripple that was removed there accounts for."""
    if term.source is not Source.MISFIT or not isinstance(term.size, np.ndarray):
        return term
    explained = _on_pixels(np.square(f32(_EXPLAINED) * amplitude), term.size.shape)
    return replace(term, size=np.sqrt(np.maximum(np.square(term.size) - explained, 0)))


def _on_pixels(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(cells, shape[::-1])
