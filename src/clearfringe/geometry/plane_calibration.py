"""The per-pixel rig, from a flat plate at known heights."""

from collections.abc import Iterable, Sequence

import numpy as np

from clearfringe.geometry.planes import PerPixel, Response, variance_of_the_fit
from clearfringe.numerics.trig import NAN
from clearfringe.results import CaptureError, Cause, Measurement, Sign, View

_LEAST_PLANES = 4  # three fit exactly, and would show no error
_MARGIN = 0.1  # of the calibrated range, by which it may be left at either end
_LARGEST_ERROR = 0.002  # of that range, beyond the noise
_LEAST_BEND = 0.3  # times 1 / distance_mm: a projector is seldom three times as far as the camera


def calibrate_planes(
    planes: Iterable[Measurement], heights_mm: Sequence[float], *, pixel_mm: float, distance_mm: float
) -> tuple[PerPixel, list[float]]:
    """The rig, and each plane's RMS error in millimetres.

    Args:
        planes: The plate at each height, in absolute phase. They are taken one at a time.
        heights_mm: Toward the camera.
        pixel_mm: One pixel at height 0.
        distance_mm: From the camera to height 0, or inf for a telecentric lens.

    Examples:
        >>> heights = [0, 6, 12, 18]
        >>> planes = (cf.measure(cf.read_frames(f"planes/{mm}mm"), fringes=(1, 8, 64), denoise=False) for mm in heights)
        >>> rig, errors_mm = cf.calibrate_planes(planes, heights, pixel_mm=0.606, distance_mm=500)
        >>> max(errors_mm) < 0.1
        True
    """
    heights = np.array(heights_mm, float)
    if len(set(heights)) < _LEAST_PLANES or not np.isfinite(heights).all():
        raise CaptureError(f"A calibration needs the plate at {_LEAST_PLANES} different heights or more.")
    phases, sigmas, noise, fringes = _gather(planes)
    if len(phases) != len(heights):
        raise CaptureError(f"There are {len(phases)} planes but {len(heights)} heights. Give one height for each.")
    span = float(np.ptp(heights))
    with np.errstate(divide="ignore", invalid="ignore"):
        response = _fit(phases, heights)
        misses = np.array([response.height(p - response.phase)[0] - z for p, z in zip(phases, heights, strict=True)])
    known = np.isfinite(misses).all(axis=0)
    if known.sum() < 0.2 * np.isfinite(phases).sum(axis=(1, 2)).max():
        raise CaptureError(
            "Few pixels see the plate at every height. Let it fill the view, and check that it moved.",
            Cause.POOR_CALIBRATION,
        )

    # A fit leans toward its own points, most at the ends, so each miss is scaled up to what a new plane would show.
    leverage = np.sum(np.linalg.qr(np.vander(heights - heights.mean(), 3))[0] ** 2, axis=1)
    errors = np.quantile(abs(misses[:, known]), 0.683, axis=1) / np.sqrt(1 - leverage)
    expected = noise / float(np.median(np.abs(response.slope)[known]))
    if errors.max() > _LARGEST_ERROR * span + 3 * expected or not expected < 0.02 * span:
        listed = ", ".join(f"{error:.2g} at {z:g}" for z, error in zip(heights, errors, strict=True))
        raise CaptureError(
            f"The planes do not fit their heights. Errors in mm: {listed}. Check that the heights are in the planes' "
            "order, that the plate moved without tilting and by far more than the noise, and that nothing else moved.",
            Cause.POOR_CALIBRATION,
        )
    _require_toward_the_camera(
        float(np.median(np.extract(known, response.bend))), span, distance_mm, np.median(misses[:, known], 1)
    )
    known &= abs(misses).max(axis=0) < 6 * max(errors.max(), expected)

    # Few planes leave few misses, which hardly show the noise of one that stands alone. Its own sigma does.
    for sigma, phase in zip(sigmas, phases, strict=True):
        sigma *= abs(response.height(phase - response.phase)[1])
    usual = np.median(sigmas[:, known], axis=1)
    doubts = np.maximum(errors, usual)
    # A pixel that saw the plate more dimly than most has more noise, beside what all pixels have in common.
    noisier = np.sqrt(1 + np.max((sigmas**2 - usual[:, None, None] ** 2) / doubts[:, None, None] ** 2, axis=0).clip(0))
    rig = PerPixel(
        distance_mm=distance_mm,
        pixel_mm=pixel_mm,
        height_range_mm=(float(heights.min() - _MARGIN * span), float(heights.max() + _MARGIN * span)),
        maps=np.where(known, np.array([*response, noisier], np.float32), NAN),
        fringes=fringes,
        error_mm=float(np.sqrt(variance_of_the_fit(heights, doubts)(heights).mean())),
        planes_mm=tuple(zip(heights, doubts, strict=True)),
    )
    return rig, errors.tolist()


def _require_toward_the_camera(bend: float, span: float, distance_mm: float, misses: np.ndarray) -> None:
    """The phase runs ever faster as the plate nears the lenses: the bend is about -1 over their distance.

    Heights that were given backward fit as well, with the other sign. So might a stage's errors, which `misses` show.
    """
    sag_mm = bend * span**2 / 4
    if bend * distance_mm > _LEAST_BEND and sag_mm > 3 * np.linalg.norm(misses):
        raise CaptureError(
            "The perspective shows that the plate moved away from the camera as these heights rise, so domes would "
            "read as dents. Heights count toward the camera: reverse their order, or negate them.",
            Cause.POOR_CALIBRATION,
        )


def _gather(planes: Iterable[Measurement]) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The phases and their sigmas (N, H, W), the typical sigma, and the finest frequency."""
    phases, sigmas, typical, kinds = [], [], [], set()
    for number, plane in enumerate(planes, 1):
        pattern = plane.phase_map.pattern
        if not (pattern and pattern.absolute):
            raise CaptureError(
                f"Plane {number} has no absolute phase, so the turns between planes would be a guess. "
                "Project the patterns from `clearfringe patterns`, and give their sequence file.",
                Cause.NOT_ABSOLUTE,
            )
        if plane.phasor.sign is Sign.UNKNOWN:
            raise CaptureError(f"The steps of plane {number} wander back and forth. Declare them.", Cause.SIGN_UNKNOWN)
        kinds.add((plane.view, pattern.finest))
        if len(kinds) > 1 or plane.view != View.whole(plane.phase.shape):
            raise CaptureError(
                f"Plane {number} is cropped, or differs from the first in size or patterns.", Cause.UNLIKE_CAPTURES
            )
        phases.append(plane.phase)
        sigmas.append(plane.sigma)
        typical.append(plane.phasor_for("A plane rig").rms_sigma)
    if not phases:
        raise CaptureError("There are no planes to calibrate from.")
    return np.array(phases), np.array(sigmas), float(np.median(typical)), kinds.pop()[1]


def _fit(phases: np.ndarray, heights: np.ndarray) -> Response:
    """`phase * (1 + bend * z) = first + second * z` is linear in its unknowns, and two of them project out."""
    line = np.vander(heights, 2, increasing=True)
    solver, maps = np.linalg.pinv(line), np.empty((3, *phases.shape[1:]), np.float32)
    for y in range(phases.shape[1]):
        phase = phases[:, y].astype(float)
        product = phase * heights[:, None]
        left = product - line @ solver @ product
        bend = -np.sum(left * phase, axis=0) / np.sum(left * left, axis=0)
        first, second = solver @ (phase + bend * product)
        maps[:, y] = first, second - bend * first, bend
    return Response(*maps)
