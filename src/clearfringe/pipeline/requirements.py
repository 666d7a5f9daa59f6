"""What a rig needs of captures and of their phase. Each function refuses what lacks it."""

from clearfringe import unwrapping
from clearfringe.geometry import Priors
from clearfringe.results import CaptureError, Cause, Coding, Measurement, Sign, View


def require_frame_size(size_px: tuple[int, int] | None, view: View) -> None:
    if size_px:
        View.whole(size_px[::-1]).window_for(view, "rig")


def require_sign(priors: Priors, result: Measurement, reference: Measurement | None) -> None:
    if priors.states_sign:
        return
    for one in (result, result.rows, reference):
        if one and one.phasor.sign is Sign.UNKNOWN:
            raise CaptureError(
                f"The steps wander back and forth, so hills cannot be told from valleys. {priors.sign_remedy}",
                Cause.SIGN_UNKNOWN,
            )


def require_origin(priors: Priors, result: Measurement, reference: Measurement | None) -> None:
    """The phase counts from the first step, so a lost frame or another first step would shift every length."""
    pattern = result.phase_map.pattern
    if priors.needs_origin or priors.counts_from_plane:
        alone = reference is None and not (pattern and len(pattern.fringes) > 1)  # groups would not divide
        unwrapping.require_first_frame(result.phasor, reference.phasor if reference else None, whole_cycle=alone)
    if priors.needs_origin:
        unwrapping.require_first_step(result)
    if result.second:  # each camera's steps are found apart, and a shift between the two would pass for parallax
        for ours, theirs in ((result, result.second), (result.rows, result.second.rows)):
            if ours and theirs:
                unwrapping.require_first_frame(ours.phasor, theirs.phasor, whole_cycle=False)
                unwrapping.require_first_step(ours)
                unwrapping.require_first_step(theirs)


def require_whole_cells(priors: Priors, coding: Coding) -> None:
    """No fringes check the cells of a Gray code alone, but a projector cannot show one narrower than its pixels."""
    pixels = coding.pixels or (priors.projector_px and priors.projector_px[coding.direction == "rows"])
    if pixels and coding.code and (cell_px := coding.code.cell * pixels) < 0.999:
        raise CaptureError(
            f"By the sequence, the Gray code's cells are {cell_px:.2g} of the projector's {coding.direction} wide. "
            "Give `projector_px` and `cell_px`, which is 1 for OpenCV's patterns, or else skip the finest patterns.",
            Cause.BAD_DESCRIPTION,
        )
