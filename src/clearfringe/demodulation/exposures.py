"""One phasor from several exposures of the same fringes, for a part that is both dark and shiny.

The angle is that of `Σ w exp(i φ)`, with weights `w = 1 / σ²` that sum to 1. Sigma already knows how faint an exposure
is at a pixel and what clipping took from it, so the exposures' times are not needed.

A part that moves between exposures gets a step wherever the weights change. The pixels that two exposures share show
how far it moved, and that is counted wherever the result does not rest on the leading exposure.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clearfringe.numerics.cells import blur_known
from clearfringe.numerics.trig import NAN, wrap
from clearfringe.results import Budget, CaptureError, Cause, Diagnosis, ErrorTerm, Flag, Phasor, Source
from clearfringe.results.budget import WHOLE_VIEW
from clearfringe.results.flags import blanked, flagged

_CHANCE_SIGMAS = 4  # exposures that differ by more than this at a pixel show an error that sigma missed
_MOVED_RAD = 0.1  # and if they do so at most pixels, and by this much, they are not of one scene
_MOSTLY_CLIPPED = 0.25  # share of the samples
_USUAL_SPOT_PX = 0.7  # the sigma of a lens in good focus
_SHADING_PX = 4.0  # sharper edges show the spot's true size, and are corrected with that
_LEAST_SIGMA = 1e-6  # radians: float32's own error
_LEAST_OVERLAP = 30  # pixels, to compare two exposures
_PATCH_PX = 16  # wide enough to average noise away, and narrow enough to follow a part that tilts


def without_guesses(phasor: Phasor, frames: np.ndarray) -> Phasor:
    """A pixel with under three unclipped samples owes its phase to its neighbours: no guide on a shiny part."""
    if not (phasor.diagnosis and phasor.diagnosis.saturation):
        return phasor
    used = frames[np.isfinite(phasor.diagnosis.bench.steps)]  # a blank frame is not clipped, but tells nothing
    flags = flagged(phasor.flags, np.count_nonzero(used < phasor.diagnosis.saturation, axis=0) < 3, Flag.SATURATED)
    return replace(phasor, wrapped=blanked(phasor.wrapped, flags), flags=flags)


def is_badly_exposed(frames: np.ndarray) -> bool:
    """Whether so much of it is clipped, or so nearly black, that this alone may be why it cannot be measured."""
    sample = frames[:, ::4, ::4]
    return bool(max(np.mean(sample == extreme(sample)) for extreme in (np.nanmin, np.nanmax)) > _MOSTLY_CLIPPED)


def fuse(exposures: Sequence[Phasor]) -> Phasor:
    """Modulation and background are on the scale of the exposure with most weight, whose diagnosis it also keeps."""
    # Glare is the reason only where the shortest exposure has it too. The others' flags are lower.
    flags, weights = np.min([one.flags for one in exposures], axis=0), _weights(exposures)
    leading = int(weights.sum(axis=(1, 2)).argmax())
    main, (gains, drifts) = exposures[leading], _against_leading(exposures, leading)
    weights[leading][flags > 0] = 1  # a dropped pixel still has levels

    angles = np.nan_to_num([one.wrapped for one in exposures])
    wrapped = np.arctan2(np.sum(weights * np.sin(angles), axis=0), np.sum(weights * np.cos(angles), axis=0))
    wrapped[flags > 0] = np.nan

    def blended(levels: list[np.ndarray]) -> np.ndarray:
        return np.sum(weights * np.nan_to_num(levels) / gains, axis=0)

    budget = _budget(exposures, weights) + _disagreement(exposures, weights, wrap(angles - wrapped))
    budget += _movement(weights, drifts, flags)
    modulation = blended([one.modulation for one in exposures])
    background = blended([one.background for one in exposures])
    return Phasor(wrapped, modulation, background, flags, budget, main.sign, main.view, _diagnosis(main, flags))


def with_shading_error(fused: Phasor) -> Phasor:
    """A lens with a spot of variance s² shifts the phase by `s² ∇φ · ∇ln(modulation)`.

    A part that needs several exposures has steep slopes of brightness, and where they are smooth nothing tells that
    shift from relief. So it is counted for a usual lens, and as alike over any area, since a slope keeps its sign.
    """
    level = np.log(np.where(fused.valid & (fused.modulation > 0), fused.modulation, NAN))
    shift = np.zeros(level.shape, np.float32)
    for axis in (0, 1):
        slopes = wrap(np.diff(fused.wrapped, axis=axis)), np.diff(level, axis=axis)
        product = np.nan_to_num(blur_known(slopes[0], _SHADING_PX) * blur_known(slopes[1], _SHADING_PX))
        shift += product.take(range(level.shape[axis]), axis, mode="clip")  # the last line has the slope before it
    term = ErrorTerm(Source.PRINT, np.float32(_USUAL_SPOT_PX**2) * abs(shift), WHOLE_VIEW, shared=True)
    return replace(fused, budget=fused.budget + Budget.of(term))


def fuse_frames(stacks: Sequence[np.ndarray], exposures: Sequence[Phasor], fused: Phasor) -> np.ndarray:
    """The frames (N, H, W) of each exposure as one stack in the levels of `fused`, for reading a Gray code."""
    frames = np.zeros(stacks[0].shape, np.float32) + fused.background
    for stack, phasor, weight in zip(stacks, exposures, _weights(exposures), strict=True):
        gain = np.divide(fused.modulation, phasor.modulation, out=np.zeros_like(weight), where=weight > 0)
        frames += np.where(weight > 0, weight * gain * (stack - phasor.background), 0)
    return frames


def shares(exposures: Sequence[Phasor]) -> list[float]:
    """Each exposure's weight over the whole view."""
    totals = _weights(exposures).sum(axis=(1, 2), dtype=float)
    return (totals / totals.sum()).tolist()


def _weights(exposures: Sequence[Phasor]) -> np.ndarray:
    """(K, H, W). They sum to 1, or to 0 where no exposure has a phase."""
    precisions = np.nan_to_num([np.maximum(one.sigma, np.float32(_LEAST_SIGMA)) ** -2 for one in exposures])
    return precisions / np.maximum(precisions.sum(axis=0), np.float32(1e-30))


def _diagnosis(main: Phasor, flags: np.ndarray) -> Diagnosis | None:
    """Clipping is meant here, and is a fault only where it leaves no exposure."""
    lost = np.count_nonzero(flags == Flag.SATURATED.value) / flags.size
    return main.diagnosis and replace(main.diagnosis, overexposed_share=lost, underexposed_share=0.0)


def _against_leading(exposures: Sequence[Phasor], leading: int) -> tuple[np.ndarray, np.ndarray]:
    """Each exposure's brightness over the leading one's, and how far its phase may have drifted: both (K, 1, 1)."""
    gains, drifts = np.ones((len(exposures), 1, 1), np.float32), np.zeros((len(exposures), 1, 1), np.float32)
    for new, known, both in _chain(exposures, leading):
        one, other = exposures[new], exposures[known]
        gains[new], drifts[new] = gains[known], drifts[known]
        if np.count_nonzero(both) >= _LEAST_OVERLAP:
            _require_one_scene(one, other, both)
            gains[new] *= np.median(one.modulation[both] / other.modulation[both])
            drifts[new] += _drift(one, other, both)
    return gains, drifts


def _chain(exposures: Sequence[Phasor], leading: int) -> Iterator[tuple[int, int, np.ndarray]]:
    """Each other exposure, the one before it in the chain with which it shares most pixels, and those pixels."""
    linked = [leading]
    while others := [n for n in range(len(exposures)) if n not in linked]:
        shared = {(new, known): exposures[new].valid & exposures[known].valid for new in others for known in linked}
        (new, known), both = max(shared.items(), key=lambda pair: np.count_nonzero(pair[1]))
        linked.append(new)
        yield new, known, both


def _drift(one: Phasor, other: Phasor, both: np.ndarray) -> float:
    """The RMS of the smooth gap between two phases, or zero if chance explains it. One pixel's noise may hide it.

    Over n patches with mean gaps g of precision W, `χ² = Σ W g²` is `n ± √(2n)` by chance. So

        drift² = (χ² - n) / Σ W
    """
    precision = np.where(both, np.maximum(np.hypot(one.sigma, other.sigma), _LEAST_SIGMA) ** -2, 0)
    gaps = np.where(both, wrap(one.wrapped - other.wrapped), 0)
    totals, sums = _patch_sums(precision), _patch_sums(precision * gaps)
    seen = totals > 0
    excess = np.sum(sums[seen] ** 2 / totals[seen]) - seen.sum()
    return float(np.sqrt(excess / totals.sum())) if excess > _CHANCE_SIGMAS * np.sqrt(2 * seen.sum()) else 0.0


def _patch_sums(pixels: np.ndarray) -> np.ndarray:
    rows, columns = (np.arange(0, size, _PATCH_PX) for size in pixels.shape)
    return np.add.reduceat(np.add.reduceat(pixels, columns, axis=1), rows, axis=0, dtype=float)


def _require_one_scene(one: Phasor, other: Phasor, both: np.ndarray) -> None:
    gaps, sigma = abs(wrap(one.wrapped[both] - other.wrapped[both])), np.hypot(one.sigma[both], other.sigma[both])
    if np.mean(gaps > np.maximum(_CHANCE_SIGMAS * sigma, _MOVED_RAD)) > 0.5:
        raise CaptureError(
            f"The exposures' phases differ by {np.median(gaps):.2g} rad. Take the whole sequence at one exposure "
            "before the next, with the same steps, and keep the part still.",
            Cause.UNLIKE_CAPTURES,
        )


def _budget(exposures: Sequence[Phasor], weights: np.ndarray) -> Budget:
    """Errors that repeats share add as they are, since exposures are repeats. The others add in squares."""
    kinds: dict[tuple[Source, bool], list[ErrorTerm]] = {}
    for phasor, weight in zip(exposures, weights, strict=True):
        for term in phasor.budget:
            part = np.where(weight > 0, weight * term.size, np.float32(0))
            kinds.setdefault((term.source, term.shared), []).append(replace(term, size=part))
    terms = []
    for (source, shared), parts in kinds.items():
        sizes = np.array([part.size for part in parts], np.float32)
        size = sizes.sum(axis=0) if shared else np.linalg.norm(sizes, axis=0)
        leading = parts[int(np.square(sizes).sum(axis=(1, 2)).argmax())]
        terms.append(ErrorTerm(source, size, leading.correlation_px, shared))
    return Budget.of(*terms)


def _movement(weights: np.ndarray, drifts: np.ndarray, flags: np.ndarray) -> Budget:
    """A false step also tilts any form that is fitted across it, so the side that stayed is in doubt too."""
    if not drifts.any():
        return Budget.of()
    offset = np.sum(weights * drifts, axis=0)
    return Budget.of(ErrorTerm(Source.MOVEMENT, np.maximum(offset, offset[flags == 0].std()), WHOLE_VIEW))


def _disagreement(exposures: Sequence[Phasor], weights: np.ndarray, gaps: np.ndarray) -> Budget:
    """What the exposures scatter beyond chance, as where light blooms from a glint."""
    chance = _CHANCE_SIGMAS * np.array([one.sigma for one in exposures])
    excess = np.sqrt(np.sum(weights * np.fmax(gaps**2 - chance**2, 0), axis=0))
    return Budget.of(ErrorTerm(Source.MISFIT, excess, shared=True)) if excess.any() else Budget.of()
