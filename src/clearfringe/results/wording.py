"""Each finding's sentence. The names in braces are its facts."""

from clearfringe.results.causes import Cause

WORDING = {
    Cause.FILES_PASSED_OVER: "Not part of the series, and not used: {files}.",
    Cause.FRAME_DROPPED: (
        "{frames:Frame|Frames} {frames} {frames:is|are} blank or unlike the others, and not used: "
        "check the trigger and the light."
    ),
    Cause.FRAME_REPEATED: (
        "Frame {after} repeats frame {before}, which was allowed for: let the camera wait longer after a step."
    ),
    Cause.FRAME_MISSING: (
        "A frame seems to be missing between frames {before} and {after}, which was allowed for: check the trigger."
    ),
    Cause.FRAMES_SWAPPED: "Frames {before} and {after} are out of order, which was allowed for: check the file names.",
    Cause.DIRECTION_ASSUMED: (
        "The frames cannot show which way the steps ran. They were assumed to {way}: --flip negates the phase."
    ),
    Cause.STEPS_CORRECTED: (
        "The frames' steps differ a little from the declared ones, and were corrected: calibrate the shifter."
    ),
    Cause.STEPS_IN_DOUBT: (
        "The frames leave the steps or the light in some doubt, which adds {radians:.2g} rad to sigma: "
        "take more frames, add tilt fringes, or declare the steps if you have not."
    ),
    Cause.NOT_ABSOLUTE: (
        "Even the coarsest pattern or beat repeats, so it was unwrapped from pixel to pixel, and the phase is not "
        "absolute: add a Gray code or a pattern of one fringe."
    ),
    # One frame, and a change
    Cause.ONE_FRAME: (
        "This is one frame of fringes {period_px:.3g} pixels apart, so detail much finer than that is uncertain. "
        "It cannot show the sign, and the phase was taken to rise {way}: --flip negates it."
    ),
    Cause.WRAPPED_MAP: "This was a wrapped map, so sigma counts its noise, and no fault of the bench behind it.",
    Cause.CHANGE: "The phase is the change from the reference.",
    Cause.REST_ASSUMED: "A change is known only up to whole turns, so most pixels were taken to lie within the first.",
    Cause.ORIGIN_UNKNOWN: (
        "The first step was taken for 0, but these counts of fringes cannot tell that from {degrees} degrees, which "
        "would shift the whole phase: declare the steps."
    ),
    # The bench
    Cause.VIBRATION: (
        "Frames were tilted against each other by up to {fringes:.2f} fringes, which was corrected: reduce vibration."
    ),
    Cause.FLICKER: (
        "Brightness varies by {change:share} between frames, which was corrected: steady the lamp and fix the exposure."
    ),
    Cause.AMBIENT_LIGHT: (
        "Background light varies by {change:share} of the modulation, which was corrected: shield the bench."
    ),
    Cause.FADING: (
        "Contrast varies by {change:share} between frames, which was corrected: "
        "shorten the exposure or reduce vibration."
    ),
    Cause.HARMONICS: (
        "The fringes are not pure cosines (harmonics of {strength:share}), which was corrected: "
        "turn off gamma in the camera and the projector."
    ),
    Cause.OVEREXPOSED: "{share:share} of samples are clipped at {level:g} and were left out: shorten the exposure.",
    Cause.UNDEREXPOSED: (
        "{share:share} of samples are clipped to black and were left out: raise the black level or the exposure."
    ),
    Cause.EXPOSURES_FUSED: "The exposures were fused by their precision, and give {shares:share} of the result.",
    Cause.EXPOSURE_LEFT_OUT: "Exposure {number} was left out. {reason}",
    Cause.IMPULSES: "{share:share} of samples are outliers and were left out: look for hot pixels, dust or movement.",
    Cause.SPECKLE: (
        "The picture is speckled, so the phase's scatter from pixel to pixel was taken for noise, not for surface."
    ),
    Cause.BANDING: (
        "{share:share} of the noise runs along rows or columns, as banding does: "
        "a model from `clearfringe train` can learn to remove it."
    ),
    Cause.SMOOTH_MISFIT: (
        "{share:share} of the noise is too smooth to average away, and stays in sigma: "
        "look for drift, air currents or stray fringes."
    ),
    Cause.LOCAL_GAINS: (
        "Brightness changed between frames in parts of the view, and {radians:.2g} rad of ripple was removed: "
        "turn off mains lighting, or expose for whole periods of the mains."
    ),
    Cause.LOCAL_STEPS: (
        "The steps differ over the view, and {radians:.2g} rad of ripple was removed. What moved is measured at its "
        "mean place: hold the part still, and with a rolling shutter wait until each pattern is steady."
    ),
    Cause.LOCAL_HARMONICS: (
        "The fringes' profile changes over the view, and {radians:.2g} rad of ripple was removed: "
        "defocus a binary pattern further, or take more steps."
    ),
    Cause.JPEG_BLOCKS: (
        "The frames have a pattern of 8 pixels, as JPEG leaves, and {radians:.2g} rad of it was removed: "
        "save them as PNG or TIFF."
    ),
    Cause.PRINT_EDGES: (
        "The lens blurs by {pixels:.1f} pixels, which puts false relief at edges of print and shadow, and was "
        "corrected: focus better, or use a matt coating."
    ),
    Cause.COHERENT_NOISE: (
        "Stray laser light mottles the phase by {radians:.2g} rad. Part was removed, and the rest is in sigma: "
        "clean the optics, or average captures with the part moved between them."
    ),
    # The maps
    Cause.PIXELS_DROPPED: "{share:share} of pixels were dropped: {flag:flag}.",
    Cause.SEVERAL_REGIONS: (
        "No reliable path joins all of the phase: it falls into {count} regions, {large} of them large, "
        "and the first holds {first:share}. Their offsets are unknown whole turns."
    ),
    # The heights
    Cause.TURNS_SETTLED: "A turn of phase is about {turn_mm:.3g} mm of height. Whole turns were settled by {by}.",
    Cause.TURNS_UNKNOWN: "A sharp edge or a shadow may hide whole turns, so what lies behind has no height. {remedy}",
    Cause.DIRECTIONS_AGREE: "Columns and rows agree with the rig within {pixels:.2g} pixels, in the median.",
    Cause.PARTNER_STANDS: (
        "By the rig, the {partner} stands {mm:.0f} mm {side} the camera, as that sees it. If it does not, the rig's "
        "pose is inverted or its two parts are swapped."
    ),
    Cause.BEYOND_THE_BOARDS: (
        "{share:share} of the points lie outside the depths of {near:.0f} to {far:.0f} mm at which the rig was "
        "calibrated, and their sigma grows with the distance from there."
    ),
    Cause.PUPIL_FOUND: "The pupil was found at pupil_px = [{pupil_px:.1f}].",
    Cause.SIGN_STATED: "The heights' sign makes {term} {sign}, as stated.",
    Cause.NULLED: "The heights are departures from a conic of {conic:g} and radius {radius_mm:g} mm.",
    Cause.TERMS_REMOVED: "Removed from the heights: {terms}.",
    Cause.ERROR_SUBTRACTED: "A stored system error was subtracted.",
    Cause.AGAINST_A_SPHERE: "The heights are departures from a sphere of radius {radius_mm:g} mm.",
    Cause.TRANSMITTED: "The heights are the wavefront after one pass through the part, from {passes} in the test.",
    Cause.BATH_ASTIGMATISM: "Beams {separation_mm:g} mm apart add {rms_nm:.1f} nm RMS of astigmatism, now removed.",
    Cause.FROM_A_FILE: "The heights came without their phase.",
    Cause.TERMS_ABSENT: "The heights hold none of these, so they may have been removed: {terms}.",
    Cause.SIGMA_INCOMPLETE: "Sigma leaves out {missing}, which no file states.",
    # A watch
    Cause.GOAL_MET: "The {goal} was met: the predicted error before denoising is {error:.2g} rad.",
    Cause.GOAL_MISSED: (
        "The {goal} was not met, because {ending}: the predicted error before denoising is {error:.2g} rad."
    ),
    Cause.FRAMES_LEFT_OUT: "Frames left out: {count} {reason}.",
    Cause.EXISTING_FILES: (
        "{count} of the {total} frames were in the folder before the watch began, and may show an earlier part. "
        "They give a pass only with --existing use, and --existing skip waits for new ones."
    ),
    # An average
    Cause.AVERAGED: "This is the mean of {count} results. Sigma counts their scatter, and the errors that they share.",
    Cause.RESULTS_LEFT_OUT: "Left out, as unlike the others: {results}.",
    Cause.RESULTS_REVERSED: "Sign reversed to match the others: {results}.",
    Cause.RESULTS_MOVED: "Moved onto the others: {results}.",
    Cause.NOTE: "{text}",
}

# In place of those above, where the rig is an interferometer
FOR_AN_INTERFEROMETER = {
    Cause.HARMONICS: (
        "The fringes are not pure cosines (harmonics of {strength:share}), which was corrected: "
        "turn off the camera's gamma, and look for multiple reflections."
    ),
    Cause.LOCAL_STEPS: (
        "The steps differ over the view, and {radians:.2g} rad of ripple was removed: "
        "shield the cavity from moving air, and let the shifter settle before each frame."
    ),
    Cause.LOCAL_HARMONICS: (
        "The fringes' profile changes over the view, and {radians:.2g} rad of ripple was removed: "
        "light the pupil evenly, turn off the camera's gamma, or take more steps."
    ),
    Cause.PRINT_EDGES: (
        "The lens blurs by {pixels:.1f} pixels, which puts false relief at edges in the brightness, and was "
        "corrected: focus on the part."
    ),
    Cause.ONE_FRAME: (
        "This is one frame of fringes {period_px:.3g} pixels apart, so detail much finer than that is uncertain."
    ),
}


def percent(share: float) -> str:
    """With enough digits that a little never reads as none, nor nearly all as all."""
    if 0.0995 <= share < 0.995 or share == 1:
        return f"{100 * share:.0f} %"
    if 0.9999 < share < 1:
        share = 0.9999
    return f"{100 * share:.{2 if share < 0.5 else 4}g} %"
