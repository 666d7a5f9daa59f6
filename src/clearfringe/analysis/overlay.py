"""One surface on another's pixels, for a subtraction, a comparison or an average."""

from dataclasses import replace

import cv2
import numpy as np

from clearfringe.results import CaptureError, Cause, Flag, Surface
from clearfringe.results.flags import FLAGS

_ALIKE = 0.05  # share by which pixels or pupils that were found apart can differ in millimetres


def laid_on(other: Surface, surface: Surface, name: str) -> Surface:
    """The `other`, which is what `name` says, in the view of `surface`.

    Our results keep their place on the sensor. A file may be cropped or come from another camera, so it goes pixel on
    pixel only where the sensors and the pixels are alike, and otherwise centre on centre of two pupils of one size.
    """
    if not (other.from_a_file or surface.from_a_file):
        return other.cropped(other.view.window_for(surface.view, name))
    zoom = np.divide(surface.spacing_mm(), other.spacing_mm())
    theirs, ours = other.pupil, surface.pupil
    if other.view.sensor == surface.view.sensor and abs(zoom - 1).max() < _ALIKE:
        zoom, shift = np.ones(2), np.zeros(2)
    elif theirs and ours and abs(zoom[0] * ours.radius / theirs.radius - 1) < _ALIKE:
        shift = theirs[:2] - zoom * ours[:2]
    else:
        raise CaptureError(
            f"The {name} has other pixels than this map, and the two share no round outline by which to place it.",
            Cause.UNLIKE_CAPTURES,
        )
    matrix = np.column_stack([np.diag(zoom), zoom * surface.view.region[:2] + shift - other.view.region[:2]])
    whole_pixels = np.allclose(matrix, np.rint(matrix), atol=1e-3)  # then holes need not grow
    how = (cv2.INTER_NEAREST if whole_pixels else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP

    def moved(values: np.ndarray) -> np.ndarray:
        size = surface.view.region[2:]
        return cv2.warpAffine(values.astype(np.float32), matrix, size, flags=how, borderValue=(np.nan,))

    x, y, z, brightness = map(moved, (other.x_mm, other.y_mm, other.z_mm, other.brightness))
    laid = Surface(x, y, z, np.zeros(z.shape, FLAGS), other.budget.mapped(moved), brightness, surface.view)
    laid = replace(laid, facing=other.facing, pupil=ours, wavelength_nm=other.wavelength_nm, findings=other.findings)
    return laid.within(np.isfinite(z), Flag.MISSING)
