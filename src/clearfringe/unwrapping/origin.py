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
_ALIKE = 0.25  # radians, within which two captures have the same steps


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
    series = [np.asarray(one.steps) for one in phasors]
    found = [steps for steps, one in zip(series, phasors, strict=True) if were_found(one)]
    if not found:
        return
    if any(np.isnan(steps[0]) for steps in found):
        _refuse("The first frame is blank or unlike the others")
    as_many = len(series[0]) == len(series[-1])
    if len(found) == 2 and as_many and np.nanmax(abs(wrap(found[0] - found[1]))) < _ALIKE:
        return  # whatever befell the one befell the other
    if any(map(_starts_out_of_step, found)):
        _refuse("The first frames are out of step with the others")
    if not as_many and abs(_stride(series[0]) - _stride(series[1])) < _ALIKE / 3:
        _refuse("The part and the reference have the same steps but not as many, so a frame may be lost")
    if (whole_cycle or not as_many) and not all(map(_fills_cycles, found)):
        _refuse("The steps do not fill their cycle, so a frame may be lost")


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
    agree = abs(wrap(starts[:, None] - starts)) < abs(stride) / 2
    return len(steps) > 3 and bool(agree[0].sum() < agree.sum(axis=1).max() >= len(steps) / 2)


def _fills_cycles(steps: np.ndarray) -> bool:
    """Whether the last frame is a step short of the first, or repeats it."""
    known, stride = np.flatnonzero(np.isfinite(steps))[-1], _stride(steps)
    last = steps[known] + stride * (len(steps) - 1 - known)
    return bool(abs(wrap(last + np.array([stride, 0]))).min() < abs(stride) / 2)


def _refuse(fault: str) -> None:
    raise CaptureError(
        f"{fault}. The phase counts from the first step, so every length could be shifted. "
        "Capture again, or declare each frame's step.",
        Cause.ORIGIN_UNKNOWN,
    )
