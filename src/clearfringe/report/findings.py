"""What was found, corrected and assumed, in plain words, with what to change at the bench."""

from collections.abc import Iterator, Sequence

import numpy as np

from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench, Diagnosis, Flag, Measurement

REASONS = {
    Flag.MASKED: "outside the mask",
    Flag.NO_FRINGES: "no fringes (shadow or background)",
    Flag.SATURATED: "saturated (glare)",
    Flag.MISSING: "too few samples",
    Flag.ORDER_IN_DOUBT: "fringe order in doubt",
    Flag.NO_HEIGHT: "no height (turns unknown, a shadow's rim, or outside the rig's range or pupil)",
}


def findings(result: Measurement, flipped: bool) -> list[str]:
    """Frames are counted from 1, in the order used."""
    found, coding = result.diagnosis, result.coding
    first = coding.groups[coding.finest].frames.start if coding else 0
    notes = [*_blanks(result), *_timing(found, flipped, first), *_light(found.bench, result), *_samples(found)]
    if result.rows:
        notes += _blanks(result.rows)
    if coding and not result.absolute:
        notes.append(
            "Even the coarsest pattern or beat repeats, so it was unwrapped from pixel to pixel, and the phase is not "
            "absolute: add a Gray code or a pattern of one fringe."
        )
    return notes + coverage(result)


def averaging(mean: Measurement, names: list[str]) -> list[str]:
    """How the results with these names went into their mean."""
    parts = dict(zip(names, mean.parts, strict=True))
    kinds = {
        "Left out, as unlike the others": [name for name, part in parts.items() if not part.used],
        "Sign reversed to match the others": [name for name, part in parts.items() if part.sign < 0],
        "Moved onto the others": [name for name, part in parts.items() if np.hypot(*part.move[:2]) > 0.5],
    }
    used = sum(part.used for part in mean.parts)
    notes = [f"This is the mean of {used} results without piston and tilt, and sigma is its standard error."]
    return notes + [f"{kind}: {', '.join(listed)}." for kind, listed in kinds.items() if listed] + coverage(mean)


def coverage(result: Measurement) -> list[str]:
    """What the maps lack, and what the heights assume."""
    return [*_surface(result), *(result.surface.notes if result.surface else ())]


def percent(share: float) -> str:
    return (
        f"{100 * share:.0f} %"
        if 0.0995 <= share < 0.995 or share == 1
        else f"{100 * share:.{2 if share < 0.5 else 4}g} %"
    )


def _blanks(result: Measurement) -> Iterator[str]:
    starts = [group.frames.start for group in result.coding.groups] if result.coding else [0]
    groups = zip(starts, result.groups or [result.diagnosis], strict=True)
    if dropped := [str(start + n + 1) for start, found in groups for n in np.flatnonzero(np.isnan(found.bench.steps))]:
        which = f"Frame {dropped[0]} is" if len(dropped) == 1 else f"Frames {', '.join(dropped)} are"
        yield f"{which} blank or unlike the others, and not used: check the trigger and the light."


def _timing(found: Diagnosis, flipped: bool, first: int) -> Iterator[str]:
    steps = found.bench.steps
    numbers = np.flatnonzero(np.isfinite(steps)) + 1
    if found.steps_from == "frames":
        way = "decrease, as asked" if flipped else "increase"
        yield f"The frames cannot show which way the steps ran. They were assumed to {way}: --flip negates the phase."
        yield from _order(steps[numbers - 1] * (-1 if flipped else 1), numbers + first)
    elif found.steps_from == "corrected":
        yield "The frames' steps differ a little from the declared ones, and were corrected: calibrate the shifter."
    if found.doubt > 0.01:
        yield (
            f"The frames leave the steps in some doubt, which adds {found.doubt:.2g} rad to sigma: "
            "declare the steps, take more frames, or add tilt fringes."
        )
    if tilt := np.nanmax(abs(found.bench.tilts)):
        yield (
            f"Frames were tilted against each other by up to {tilt / np.pi:.2f} fringes, which was corrected: "
            "reduce vibration."
        )


def _order(steps: np.ndarray, numbers: Sequence[int] | np.ndarray) -> Iterator[str]:
    """Breaks in a sequence whose steps are otherwise alike."""
    gaps = wrap(np.diff(steps))
    moving = abs(gaps[abs(gaps) > 0.02])
    usual = np.quantile(moving, 0.4, method="lower")
    beats = np.rint(gaps / usual)
    if abs(gaps / usual - beats).max() > 0.2:
        beats = np.where(abs(gaps) > 0.02, 1, 0)
    for n, beat in enumerate(beats):
        before, after = numbers[n], numbers[n + 1]
        if beat == 0:
            yield (
                f"Frame {after} repeats frame {before}, which was allowed for: let the camera wait longer after a step."
            )
        elif beat < 0:
            yield f"Frames {before} and {after} are out of order, which was allowed for: check the file names."
        elif beat > after - before and beats[max(n - 1, 0) : n + 2].min() > 0:
            yield (
                f"A frame seems to be missing between frames {before} and {after}, which was allowed for: "
                "check the trigger."
            )


def _light(bench: Bench, result: Measurement) -> Iterator[str]:
    def spread(values: np.ndarray) -> float:
        return float(np.nanmax(values) - np.nanmin(values))

    if change := spread(bench.gains):
        yield (
            f"Brightness varies by {percent(change)} between frames, which was corrected: "
            "steady the lamp and fix the exposure."
        )
    if change := spread(bench.offsets) / np.median(result.modulation[result.valid]):
        yield f"Background light varies by {percent(change)} of the modulation, which was corrected: shield the bench."
    if change := spread(bench.contrasts):
        yield (
            f"Contrast varies by {percent(change)} between frames, which was corrected: "
            "shorten the exposure or reduce vibration."
        )
    if bench.harmonics.any():
        yield (
            f"The fringes are not pure cosines (harmonics of {percent(np.linalg.norm(bench.harmonics).item())}), "
            "which was corrected: turn off gamma in the camera and the projector."
        )


def _samples(found: Diagnosis) -> Iterator[str]:
    if found.overexposed_share > 1e-4:
        yield (
            f"{percent(found.overexposed_share)} of samples are clipped at {found.saturation:g} and were left out: "
            "shorten the exposure."
        )
    if found.underexposed_share > 1e-3:
        yield (
            f"{percent(found.underexposed_share)} of samples are clipped to black and were left out: "
            "raise the black level or the exposure."
        )
    if found.impulse_share > 1e-4:
        yield (
            f"{percent(found.impulse_share)} of samples are outliers and were left out: "
            "look for hot pixels, dust or movement."
        )
    if found.speckled:
        yield (
            "The picture is speckled, so the phase's scatter from pixel to pixel was taken for noise, not for surface."
        )
    if found.streaked_share > 0.25:
        yield (
            f"{percent(found.streaked_share)} of the noise runs along rows or columns, as banding does: "
            "a model from `clearfringe train` can learn to remove it."
        )
    if found.persistent_share > 0.25:
        yield (
            f"{percent(found.persistent_share)} of the noise is too smooth to average away, and stays in sigma: "
            "look for drift, air currents or stray fringes."
        )


def _surface(result: Measurement) -> Iterator[str]:
    counts = np.bincount(result.flags.ravel(), minlength=max(Flag) + 1)
    for flag, reason in REASONS.items():
        if counts[flag]:
            yield f"{percent(counts[flag] / result.flags.size)} of pixels were dropped: {reason}."
    sizes = np.bincount(result.regions.ravel())[1:]
    large = np.count_nonzero(sizes > 0.002 * sizes.sum())
    if large > 1 or sizes[0] < 0.99 * sizes.sum():
        yield (
            f"No reliable path joins all of the phase: it falls into {len(sizes)} regions, {large} of them large, "
            f"and the first holds {percent(sizes[0] / sizes.sum())}. Their offsets are unknown whole turns."
        )
