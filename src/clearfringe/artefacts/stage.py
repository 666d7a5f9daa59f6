"""The artefact stage: take out what can be told from relief, and put what is left into the error budget."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy import float32 as f32

from clearfringe.artefacts import _ripple, screening, witness
from clearfringe.artefacts.blocks import remove_blocks, shows_blocks
from clearfringe.artefacts.coherent import COHERENT_PX, remove_mottle
from clearfringe.artefacts.grid import Grid, fringe_grid
from clearfringe.artefacts.print_edges import flatten_print
from clearfringe.artefacts.ripple import remove_ripple
from clearfringe.artefacts.rounding import rounding_ripple
from clearfringe.numerics.kernels import in_bands
from clearfringe.numerics.memory import empty_map
from clearfringe.numerics.ranks import median
from clearfringe.results import Artefacts, Budget, ErrorTerm, Phasor, Source
from clearfringe.results.budget import Size, correlation_length

_SMALLEST_SIDE = 32  # pixels: a smaller view has too few cells to tell an artefact from chance
_BLOCKS_PX = 2.0  # over which the rest of JPEG's pattern is alike: half of its usual period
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
    start = replace(raw, background=_true_background(raw), diagnosis=replace(found, artefacts=Artefacts()))
    if found.persistent_share or screening.contrast_has_structure(start) or shows_blocks(start):
        grid = fringe_grid(raw.wrapped)
        phasor = _without_ripple(start, grid)
        noise = witness.true_noise(phasor)
        phasor = _with_witnessed_noise(phasor, noise.share, noise.correlation)
        phasor = phasor if noise.misfit_scatters else _with_lasting_misfit(phasor)
        phasor = _without_blocks(phasor)
        phasor = _without_print(phasor, grid)
        phasor = _without_mottle(phasor) if laser else phasor
        phasor = _with_lasting_error(phasor, grid, noise.in_contrast)
    else:  # these two leave the contrast alone
        phasor = _without_print(start)
        phasor = _without_mottle(phasor) if laser else phasor
    if (rounding := rounding_ripple(phasor)).terms:
        phasor = _corrected(phasor, phasor.wrapped, *rounding)
    return raw if phasor is start else replace(phasor, modulation=raw.modulation, background=raw.background)


def _without_ripple(phasor: Phasor, grid: Grid) -> Phasor:
    """Its modulation loses the contrast's ripple, which would mislead the later steps."""
    ripple = remove_ripple(phasor, grid)
    if not ripple:
        return phasor
    terms = []
    if ripple.left is not None:
        terms.append(ErrorTerm(Source.RIPPLE, _on_pixels(ripple.left, phasor), grid.period / 8, shared=True))
    if ripple.offset.any():
        terms.append(ErrorTerm(Source.MOVEMENT, _on_pixels(ripple.offset, phasor), grid.period))
    phasor = _with_less_misfit(phasor, f32(_EXPLAINED**2) * ripple.power)
    return _corrected(replace(phasor, modulation=ripple.modulation), ripple.wrapped, *terms, ripple=ripple.sizes)


def _with_less_misfit(phasor: Phasor, explained: np.ndarray) -> Phasor:
    """The residual stood for an error that is now gone: this variance in each cell. Its smooth part goes too."""

    def rest(size: Size) -> np.ndarray:
        left = _on_pixels(explained, phasor)
        in_bands(
            _ripple.take_variance, left.shape, size if isinstance(size, np.ndarray) else np.full_like(left, size), left
        )
        return left

    found = phasor.diagnosis
    assert found
    share = float(explained.mean()) * (1 - found.persistent_share) / (witness.typical_noise(phasor) ** 2 + 1e-20)
    persistent, streaked = (max(part - share, 0) for part in (found.persistent_share, found.streaked_share))
    terms = (replace(term, size=rest(term.size)) if term.source is Source.MISFIT else term for term in phasor.budget)
    found = replace(found, persistent_share=persistent, streaked_share=streaked)
    return replace(phasor, budget=Budget.of(*terms), diagnosis=found)


def _without_blocks(phasor: Phasor) -> Phasor:
    blocks = remove_blocks(phasor)
    if not blocks:
        return phasor
    left = ErrorTerm(Source.ARTEFACTS, _on_pixels(blocks.left, phasor), _BLOCKS_PX, shared=True)
    return _corrected(phasor, blocks.wrapped, left, blocks=blocks.size)


def _without_mottle(phasor: Phasor) -> Phasor:
    mottle = remove_mottle(phasor)
    if not mottle:
        return phasor
    left = ErrorTerm(Source.COHERENT_NOISE, mottle.left, COHERENT_PX, shared=True)
    return _corrected(phasor, mottle.wrapped, left, mottle=mottle.size)


def _without_print(phasor: Phasor, grid: Grid | None = None) -> Phasor:
    edges = screening.brightness_has_edges(phasor) and flatten_print(phasor, grid or fringe_grid(phasor.wrapped))
    if not edges:
        return phasor
    left = ErrorTerm(Source.PRINT, edges.left, 2 * edges.spot_px, shared=True)
    if not edges.measured:
        return _corrected(phasor, edges.wrapped, left)
    return _corrected(phasor, edges.wrapped, left, spot_px=edges.spot_px)


def _with_witnessed_noise(phasor: Phasor, share: float, correlation: float) -> Phasor:
    """With the noise that the pixels show, where they contradict the fit's."""
    found = phasor.diagnosis
    assert found
    noise = witness.stated_noise(phasor)
    if share != 1:
        noise = np.multiply(noise, f32(share**0.5), out=empty_map(noise.shape))
    term = ErrorTerm(Source.NOISE, noise, correlation_length(correlation))
    # If the noise was overstated, it was by its smooth and its streaked part.
    persistent, streaked = (
        max(1 - (1 - part) / min(share, 1), 0) for part in (found.persistent_share, found.streaked_share)
    )
    found = replace(
        found,
        noise=found.noise * share**0.5,
        noise_correlation=correlation,
        persistent_share=persistent,
        streaked_share=streaked,
    )
    others = (other for other in phasor.budget if other.source is not Source.NOISE)
    return replace(phasor, budget=Budget.of(term, *others), diagnosis=found)


def _with_lasting_misfit(phasor: Phasor) -> Phasor:
    """It stays in sigma. But if the denoiser took it for noise, it would remove as much real texture."""
    terms = (replace(term, shared=True) if term.source is Source.MISFIT else term for term in phasor.budget)
    return replace(phasor, budget=Budget.of(*terms))


def _with_lasting_error(phasor: Phasor, grid: Grid, in_contrast: float) -> Phasor:
    size = _on_pixels(np.sqrt(witness.lasting_variance(phasor, grid.period, in_contrast)), phasor)
    return _corrected(phasor, phasor.wrapped, ErrorTerm(Source.ARTEFACTS, size, witness.LASTING_PX, shared=True))


def _corrected(phasor: Phasor, wrapped: np.ndarray, *left: ErrorTerm, **removed: Any) -> Phasor:
    """With a new phase, with terms for the error that is left, and with a note of what was removed."""
    found = phasor.diagnosis
    assert found and found.artefacts
    found = replace(found, artefacts=replace(found.artefacts, **removed))
    return replace(phasor, wrapped=wrapped, budget=phasor.budget + Budget.of(*left), diagnosis=found)


def _true_background(raw: Phasor) -> np.ndarray:
    """Light is never negative. Where the levels' zero is not darkness, the modulation alone must be the witness."""
    some = screening.points(raw.flags.shape, 500)
    ratio = (raw.background[some] / raw.modulation[some])[raw.flags[some] == 0]
    return np.ones_like(raw.background) if len(ratio) and median(ratio) < 0.5 else raw.background


def _on_pixels(cells: np.ndarray, phasor: Phasor) -> np.ndarray:
    return cv2.resize(cells, phasor.flags.shape[::-1], empty_map(phasor.flags.shape))
