"""What is worth telling of the stages' results."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clearfringe.geometry import Priors
from clearfringe.numerics.trig import wrap
from clearfringe.pipeline import one_frame
from clearfringe.results import Artefacts, Cause, Coding, Diagnosis, Finding, Measurement, Phasor
from clearfringe.results.flags import count_reasons
from clearfringe.results.provenance import Part
from clearfringe.results.wording import FOR_AN_INTERFEROMETER
from clearfringe.unwrapping import untold_first_steps

_NOTABLE_DOUBT = 0.01  # radians: about what denoising leaves of a good camera's noise
_NO_STEP = 0.02  # radians between a frame and its repeat
_OFF_BEAT = 0.2  # of the usual step: with a gap further from its multiples, the steps are just uneven
_NOTABLE_SAMPLES = 1e-4  # share that was left out; noise alone reaches black ten times as often
_NOTABLE_NOISE = 0.25  # share of the variance that is of another kind than white
_NOTABLE_ARTEFACT = 0.003  # radians RMS: a 2,000th of a fringe
_LARGE_REGION = 0.002  # share of the measured pixels
_COUNTED_PIXELS = 100_000  # at most, of which such a region has 200
_NOTABLE_MOVE_PX = 0.5


def of_dropped_frames(groups: Sequence[Phasor], coding: Coding | None) -> Iterator[Finding]:
    starts = [group.frames.start for group in coding.groups] if coding else [0]
    dropped = []
    for start, phasor in zip(starts, groups, strict=True):
        if phasor.steps is not None:
            dropped += (start + 1 + np.flatnonzero(np.isnan(phasor.steps))).tolist()
    if dropped:
        yield Finding(Cause.FRAME_DROPPED, {"frames": dropped})


def of_bench(raw: Phasor, coding: Coding | None, flipped: bool, wrapped: bool) -> Iterator[Finding]:
    if wrapped:
        yield Finding(Cause.WRAPPED_MAP)
    elif found := raw.diagnosis:
        yield from _timing(found, flipped, first=coding.groups[coding.finest].frames.start if coding else 0)
        yield from _light(found, raw)
        yield from _samples(found)
        if found.artefacts:
            yield from _artefacts(found.artefacts)
    elif coding is None:
        yield one_frame.finding_of(raw)


def of_pattern(result: Measurement) -> Iterator[Finding]:
    pattern = result.phase_map.pattern
    if pattern is None:
        return
    if not pattern.absolute:
        yield Finding(Cause.NOT_ABSOLUTE)
    elif untold := untold_first_steps(pattern.fringes, result.phasor):
        yield Finding(Cause.ORIGIN_UNKNOWN, {"degrees": untold})


def of_maps(result: Measurement) -> Iterator[Finding]:
    """What the maps lack, and what the heights assume."""
    for flag, count in count_reasons(result.flags).items():
        yield Finding(Cause.PIXELS_DROPPED, {"flag": flag.value, "share": count / result.flags.size})
    if (count := int(result.phase_map.regions.max())) > 1:
        yield from _of_regions(result, count)
    if result.surface:
        yield from result.surface.findings


def _of_regions(result: Measurement, count: int) -> Iterator[Finding]:
    """Their shares are taken on a lattice."""
    stride = 1 + int(np.sqrt((result.flags.size - np.count_nonzero(result.flags)) / _COUNTED_PIXELS))
    labels = result.phase_map.regions[::stride, ::stride][result.flags[::stride, ::stride] == 0]
    shares = np.bincount(labels, minlength=2)[1:] / max(len(labels), 1)
    large = int(np.count_nonzero(shares > _LARGE_REGION))
    if large > 1 or shares[0] < 0.99:
        count = int(result.regions.max()) if result.surface else count
        yield Finding(Cause.SEVERAL_REGIONS, {"count": count, "large": large, "first": float(shares[0])})


def for_rig(findings: Sequence[Finding], priors: Priors) -> Iterator[Finding]:
    """Without doubts that the rig settles, and with the advice that suits it."""
    for finding in findings:
        if finding.cause is Cause.DIRECTION_ASSUMED and priors.states_sign:
            continue
        sign_is_open = finding.cause is Cause.ONE_FRAME and not priors.states_sign
        reworded = priors.interferometer and finding.cause in FOR_AN_INTERFEROMETER and not sign_is_open
        yield replace(finding, for_interferometer=reworded)


def of_average(parts: Sequence[Part], names: Sequence[str]) -> Iterator[Finding]:
    yield Finding(Cause.AVERAGED, {"count": sum(part.used for part in parts)})
    concerned = {
        Cause.RESULTS_LEFT_OUT: [not part.used for part in parts],
        Cause.RESULTS_REVERSED: [part.sign < 0 for part in parts],
        Cause.RESULTS_MOVED: [np.hypot(part.move.x, part.move.y) > _NOTABLE_MOVE_PX for part in parts],
    }
    for cause, applies in concerned.items():
        if listed := [name for name, yes in zip(names, applies, strict=True) if yes]:
            yield Finding(cause, {"results": listed})


def _timing(found: Diagnosis, flipped: bool, first: int) -> Iterator[Finding]:
    steps = -found.bench.steps if flipped else found.bench.steps
    used = np.flatnonzero(np.isfinite(steps))
    if found.steps_from == "frames":
        yield Finding(Cause.DIRECTION_ASSUMED, {"way": "decrease, as asked" if flipped else "increase"})
        yield from _breaks_in_rhythm(steps[used], (first + 1 + used).tolist())
    elif found.steps_from == "corrected":
        yield Finding(Cause.STEPS_CORRECTED)
    if found.doubt > _NOTABLE_DOUBT:
        yield Finding(Cause.STEPS_IN_DOUBT, {"radians": found.doubt})
    if tilt := float(np.nanmax(abs(found.bench.tilts))):
        yield Finding(Cause.VIBRATION, {"fringes": tilt / np.pi})


def _breaks_in_rhythm(steps: np.ndarray, numbers: list[int]) -> Iterator[Finding]:
    """In steps that are otherwise alike, each gap is a whole number of the usual one, and should be 1."""
    gaps = wrap(np.diff(steps))
    moving = abs(gaps) > _NO_STEP
    usual = np.quantile(abs(gaps[moving]), 0.4, method="lower")
    beats = np.rint(gaps / usual)
    if abs(gaps / usual - beats).max() > _OFF_BEAT:
        beats = moving.astype(float)
    for n, beat in enumerate(beats):
        before, after = numbers[n], numbers[n + 1]
        frames = {"before": before, "after": after}
        if beat == 0:
            yield Finding(Cause.FRAME_REPEATED, frames)
        elif beat < 0:
            yield Finding(Cause.FRAMES_SWAPPED, frames)
        elif beat > after - before and beats[max(n - 1, 0) : n + 2].min() > 0:
            yield Finding(Cause.FRAME_MISSING, frames)


def _light(found: Diagnosis, raw: Phasor) -> Iterator[Finding]:
    def spread(values: np.ndarray) -> float:
        return float(np.nanmax(values) - np.nanmin(values))

    bench = found.bench
    if change := spread(bench.gains):
        yield Finding(Cause.FLICKER, {"change": change})
    if change := spread(bench.offsets):
        lit = raw.modulation[raw.valid]
        yield Finding(Cause.AMBIENT_LIGHT, {"change": change / float(np.median(lit[:: 1 + len(lit) // 10_000]))})
    if change := spread(bench.contrasts):
        yield Finding(Cause.FADING, {"change": change})
    if bench.harmonics.any():
        yield Finding(Cause.HARMONICS, {"strength": float(np.linalg.norm(bench.harmonics))})


def _samples(found: Diagnosis) -> Iterator[Finding]:
    if found.overexposed_share > _NOTABLE_SAMPLES:
        yield Finding(Cause.OVEREXPOSED, {"share": found.overexposed_share, "level": found.saturation})
    if found.underexposed_share > 10 * _NOTABLE_SAMPLES:
        yield Finding(Cause.UNDEREXPOSED, {"share": found.underexposed_share})
    if found.impulse_share > _NOTABLE_SAMPLES:
        yield Finding(Cause.IMPULSES, {"share": found.impulse_share})
    if found.speckled:
        yield Finding(Cause.SPECKLE)
    if found.streaked_share > _NOTABLE_NOISE:
        yield Finding(Cause.BANDING, {"share": found.streaked_share})
    if found.persistent_share > _NOTABLE_NOISE:
        yield Finding(Cause.SMOOTH_MISFIT, {"share": found.persistent_share})


def _artefacts(removed: Artefacts) -> Iterator[Finding]:
    """Wrong gains give ripple of the first order, wrong steps of the second, and harmonics of higher ones."""
    sizes = {
        Cause.LOCAL_GAINS: removed.ripple.get(1, 0.0),
        Cause.LOCAL_STEPS: removed.ripple.get(2, 0.0),
        Cause.LOCAL_HARMONICS: math.hypot(*(size for order, size in removed.ripple.items() if order > 2)),
        Cause.JPEG_BLOCKS: removed.blocks,
        Cause.COHERENT_NOISE: removed.mottle,
    }
    for cause, radians in sizes.items():
        if radians > _NOTABLE_ARTEFACT:
            yield Finding(cause, {"radians": radians})
    if removed.spot_px:
        yield Finding(Cause.PRINT_EDGES, {"pixels": removed.spot_px})
