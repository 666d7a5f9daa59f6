"""Denoising a phasor: a network estimates it, and what the network removed is checked against the noise.

1. Divide by a smooth pilot (`flatten`), and set periodic relief aside (`periodic`).
2. Let the network estimate the clean phasor, and its own error (`estimate`).
3. Give back whatever it removed that noise cannot explain: texture (`guard`), pins and dents (`defects`),
   `scratches` and dark `spots`.
4. Name what is left of the error (`errors`).

Only the raw budget's noise is removed. Its other terms pass through.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from clearfringe.denoising import errors
from clearfringe.denoising.defects import Witness, excess_noise, find_dents, find_pins, find_tips
from clearfringe.denoising.estimate import estimate
from clearfringe.denoising.evidence import Errors, Evidence
from clearfringe.denoising.flatten import compare, flatten_for_noise, unflatten
from clearfringe.denoising.guard import detail_share
from clearfringe.denoising.model import Ensemble, Model
from clearfringe.denoising.noise import Noise, noise_of
from clearfringe.denoising.periodic import periodic_relief
from clearfringe.denoising.planes import IMAG, NOISE
from clearfringe.denoising.scales import on_grid_of, scales_of
from clearfringe.denoising.scratches import find_scratches
from clearfringe.denoising.spots import find_spots, give_back
from clearfringe.denoising.tiles import occupied_boxes, tiles_of
from clearfringe.numerics.kernels import side_by_side
from clearfringe.numerics.memory import copied_map
from clearfringe.results import Phasor

_MOSTLY_RAW = 0.5  # a pixel with this share of its raw value lies in texture, where standing out means nothing


class Cleaned(NamedTuple):
    wrapped: np.ndarray
    modulation: np.ndarray
    errors: Errors  # 0 where there is no phase


def denoise_phasor(raw: Phasor, model: Model) -> Phasor:
    """The phasor with less noise, and with its new budget. Dropped pixels stay dropped."""
    witness = Witness(raw.background, raw.diagnosis.frames_used) if raw.diagnosis else None
    noise = noise_of(raw)
    clean = clean_phasor(raw.wrapped, raw.modulation, noise, model, witness)
    budget = errors.budget_after(raw, noise, clean.errors, model.knows_streaks)
    return replace(raw, wrapped=clean.wrapped, modulation=clean.modulation, budget=budget, model=model.version)


def clean_phasor(
    wrapped: np.ndarray, modulation: np.ndarray, noise: Noise, network: Model | Ensemble, witness: Witness | None = None
) -> Cleaned:
    """A phasor in polar form, a tile at a time and only where it has values. NaN in `wrapped` is missing."""
    valid = ~np.isnan(wrapped)
    left = Errors._make(copied_map(0, valid.shape) for _ in Errors._fields)
    whole = Cleaned(copied_map(wrapped, valid.shape), copied_map(modulation, valid.shape), left)
    for box in occupied_boxes(valid):
        for tile in tiles_of(box):
            phase, length, size = map(tile.cut_from, (wrapped, modulation, noise.size))
            nearby = witness and witness._replace(background=witness.background[tile.seen])
            phase, length, evidence = _clean_tile(phase, length, noise._replace(size=size), network, nearby)
            side_by_side(
                partial(np.copyto, tile.place_in(whole.wrapped), phase[tile.kept], where=tile.place_in(valid)),
                partial(np.copyto, tile.place_in(whole.modulation), length[tile.kept], where=tile.place_in(valid)),
            )
            errors.write_left_over(evidence, noise.area, tile, whole.errors)
    return whole


def _clean_tile(
    raw: np.ndarray, modulation: np.ndarray, noise: Noise, network: Model | Ensemble, witness: Witness | None
) -> tuple[np.ndarray, np.ndarray, Evidence]:
    flat = flatten_for_noise(raw, modulation, noise.size, noise.correlation)
    periodic = periodic_relief(flat.planes[IMAG], flat.planes[NOISE], noise.correlation, noise.streaked_share)
    np.subtract(flat.planes[IMAG], periodic, out=flat.planes[IMAG], where=~np.isnan(raw))
    clean = estimate(flat, network, noise.correlation)
    found = compare(flat, clean, network.sigma_scale)

    # `share` is how much of its raw value each pixel gets back. Each test can only raise it.
    share = detail_share(found.removed, found.explained, noise.correlation, noise.streaked_share)
    smoothed = share < _MOSTLY_RAW
    tips, pins = find_tips(flat, clean, found, smoothed), find_pins(flat, clean, found.removed, smoothed, witness)
    share[tips] = 1
    share[pins.at] = np.maximum(share[pins.at], pins.share)
    found.removed[pins.at] = pins.rest  # or each wider mean would spread them

    scales = list(scales_of(found, noise.area))
    excess = excess_noise(scales)

    def scratches_and_roughness() -> np.ndarray:
        sigmas = on_grid_of(share, 1 / np.sqrt(excess))
        sigmas *= found.removed
        np.maximum.at(share, *find_scratches(sigmas, noise.correlation, noise.streaked_share, smoothed))
        return errors.lost_roughness(scales)

    roughness, (dents, spots) = side_by_side(
        scratches_and_roughness, lambda: (find_dents(scales, excess, noise.streaked_share), find_spots(found, scales))
    )
    halves = dents.share, dents.height, dents.noise, roughness + dents.doubt
    dent_share, height, in_dents, lost = side_by_side(*(partial(on_grid_of, share, half) for half in halves))
    np.maximum(share, dent_share, out=share)
    give_back(spots, found, noise.area, height, lost)
    wrapped, modulation = unflatten(flat, clean, share, periodic, height)

    lost[pins.at] += pins.doubt / found.strength[pins.at] ** 2
    evidence = Evidence(
        raw, flat.planes[NOISE], flat.unit, modulation, found.unsure, found.removed, share, in_dents, lost
    )
    return wrapped, modulation, evidence
