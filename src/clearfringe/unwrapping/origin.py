"""Where the phase counts from. Steps that are found from the frames start at 0, whatever the first one really was.

A first step δ adds δ to the phase of every frequency, whereas a shift of the pattern adds to each in proportion to its
fringes. Some counts cannot tell the two apart: 16 and 1 fringes, shifted by a third of the pattern, both gain 120°.
"""

from functools import lru_cache

import numpy as np

from clearfringe.numerics.trig import wrap
from clearfringe.results import CaptureError, Cause, Measurement, Phasor
from clearfringe.results.stripes import Stripes

USUAL_FIRST_STEPS = tuple(np.radians([-120, -90, 90, 120, 180]).tolist())  # beside 0, in the common conventions

_TELLING = 0.15  # radians between the frequencies: gamma and stray light alone make less
_EVEN = 0.25  # of a step, by which even steps may differ


def misfits(ratios: np.ndarray, finest: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """The squared distance of the `phases` (K, M) from the position near each `finest` (M,) that fits them best."""
    gaps = wrap(phases - np.outer(ratios, finest))
    return np.sum(gaps**2, axis=0) - (ratios @ gaps) ** 2 / (ratios @ ratios)


@lru_cache(maxsize=32)
def signatures(fringes: tuple[float, ...]) -> dict[float, float]:
    """For each usual first step that these counts can tell from 0, the misfit that it leaves when it is taken for 0."""
    ratios, orders = np.array(fringes) / max(fringes), np.arange(-np.ceil(max(fringes)), np.ceil(max(fringes)) + 1)
    least = {
        step: float(misfits(ratios, step + 2 * np.pi * orders, np.full((len(fringes), 1), step)).min())
        for step in USUAL_FIRST_STEPS
    }
    return {step: misfit for step, misfit in least.items() if misfit > _TELLING**2}


def untold_first_steps(fringes: tuple[float, ...], phasor: Phasor | Stripes) -> list[int]:
    """The first steps in degrees that the phasor may have had unnoticed. There are none if its steps were declared."""
    if not were_found(phasor):
        return []
    return [round(np.degrees(step)) for step in USUAL_FIRST_STEPS if step not in signatures(fringes)]


def require_first_step(result: Measurement) -> None:
    """Refuse an absolute phase that an undeclared first step may have shifted."""
    pattern = result.phase_map.pattern
    if pattern and pattern.absolute and (untold := untold_first_steps(pattern.fringes, result.phasor)):
        raise CaptureError(
            f"With {', '.join(f'{count:g}' for count in pattern.fringes)} fringes, a first step of {untold[0]} degrees "
            "looks like a shift of the pattern, which would change every length. Declare the steps: --steps equal "
            "if they start at 0 and fill one cycle.",
            Cause.ORIGIN_UNKNOWN,
        )


def require_first_frame(part: Phasor | Stripes, reference: Phasor | Stripes | None, whole_cycle: bool) -> None:
    """Refuse steps that were found from the frames, if the frame from which they count may not have been the first.

    Args:
        part: Its phase is to be compared with the `reference`'s, or else with a calibration.
        whole_cycle: Whether only a whole cycle of steps can show that no frame was lost.
    """
    phasors = [one for one in (part, reference) if one and one.steps is not None]
    found = [np.asarray(one.steps) for one in phasors if were_found(one)]
    if any(np.isnan(steps[0]) for steps in found):
        _refuse("The first frame is blank or unlike the others")
    if len(found) == 2 and len(found[0]) == len(found[1]) and not np.nanmax(abs(wrap(found[0] - found[1]))) > _EVEN:
        return
    if any(map(_starts_out_of_step, found)):
        _refuse("The first frames are out of step with the others")
    counts = {len(np.asarray(one.steps)) for one in phasors}
    alike = len(counts) > 1 and np.ptp([abs(_stride(np.asarray(one.steps))) for one in phasors]) < _EVEN / 3
    if found and (alike or ((whole_cycle or len(counts) > 1) and not all(map(_fills_cycles, found)))):
        _refuse("The steps do not fill their cycle as due, so a frame may be lost")


def were_found(phasor: Phasor | Stripes) -> bool:
    """Whether its steps come from the frames, and so start at 0 by assumption."""
    return bool(phasor.diagnosis and phasor.diagnosis.steps_from == "frames")


def _stride(steps: np.ndarray) -> float:
    """The usual step from one frame to the next."""
    known = np.flatnonzero(np.isfinite(steps))
    return float(np.median(wrap(np.diff(steps[known])) / np.diff(known)))


def _starts_out_of_step(steps: np.ndarray) -> bool:
    """Whether most frames lie evenly, and the first not among them."""
    stride = _stride(steps[1:])
    starts = steps - stride * np.arange(len(steps))  # where each frame puts the first
    agree = abs(wrap(starts[:, None] - starts)) < 2 * _EVEN * abs(stride)
    return len(steps) > 3 and bool(agree[0].sum() < agree.sum(axis=1).max() >= len(steps) / 2)


def _fills_cycles(steps: np.ndarray) -> bool:
    """Whether the last frame is a step short of the first, or repeats it."""
    known, stride = np.flatnonzero(np.isfinite(steps))[-1], _stride(steps)
    last = steps[known] + stride * (len(steps) - 1 - known)
    return bool(abs(wrap(last + np.array([stride, 0]))).min() < 2 * _EVEN * abs(stride))


def _refuse(fault: str) -> None:
    raise CaptureError(
        f"{fault}. The phase counts from the first step, so every length could be shifted. "
        "Capture again, or declare each frame's step.",
        Cause.ORIGIN_UNKNOWN,
    )
