"""Heights as single numbers and as lines."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from clearfringe.analysis.bases import beside, require_one_level
from clearfringe.analysis.deviation import deviation
from clearfringe.analysis.forms import chosen
from clearfringe.results import CaptureError, Cause, Flag, Surface

_CUT_OFF = 0.1  # of the measured area: specks and a ragged rim stay well under it


class Statistics(NamedTuple):
    pv_mm: float  # peak to valley
    trimmed_pv_mm: float  # without the highest and the lowest thousandth
    rms_mm: float  # about the mean
    sa_mm: float
    sigma_mm: float | None  # the RMS of the pixels' sigma
    strehl: float | None  # of the mirror or the transmitted wavefront, at the interferometer's wavelength

    @property
    def sq_mm(self) -> float:
        """ISO 25178's name for the RMS."""
        return self.rms_mm


class Estimate(NamedTuple):
    value_mm: float
    sigma_mm: float | None


class Profile(NamedTuple):
    distance_mm: np.ndarray  # from the first measured point, in the XY plane
    z_mm: np.ndarray
    sigma_mm: np.ndarray  # NaN where unknown


def statistics(surface: Surface, mask: ArrayLike | None = None) -> Statistics:
    """Sum up the heights as they are. For flatness or roughness, call `remove_form` first.

    Args:
        mask: (H, W), True for the pixels to use. By default, all that were measured.

    Returns:
        `pv_mm`, `trimmed_pv_mm` without the highest and lowest thousandth, `rms_mm` (also `sq_mm`) and `sa_mm` about
        the mean, the pixels' RMS `sigma_mm`, and an optic's `strehl`. The last two are None where they are unknown.

    Examples:
        >>> surface = cf.load("out").surface
        >>> round(1e6 * cf.statistics(surface).rms_mm)  # nanometres
        14
    """
    keep = chosen(surface, mask)
    heights = surface.z_mm[keep]
    heights = heights - float(heights.mean(dtype=float))
    lowest, low, high, highest = np.quantile(heights, [0, 0.001, 0.999, 1]).tolist()
    strehl = None
    if surface.wavelength_nm and is_in_one_piece(surface, mask):
        strehl = strehl_of(heights * radians_a_mm(surface, surface.wavelength_nm))
    rms, sa = float(heights.std(dtype=float)), float(abs(heights).mean(dtype=float))
    sigma = None if surface.sigma_mm is None else float(np.sqrt(np.mean(surface.sigma_mm[keep] ** 2, dtype=float)))
    return Statistics(highest - lowest, high - low, rms, sa, sigma, strehl)


def is_in_one_piece(surface: Surface, mask: ArrayLike | None = None) -> bool:
    """Whether nearly all that has fringes has heights. A spider's quadrant tells nothing of its mirror's image."""
    cut_off = surface.flags & Flag.TURNS_UNKNOWN.value > 0
    if mask is not None:
        cut_off &= np.asarray(mask) > 0
    return bool(np.count_nonzero(cut_off) <= _CUT_OFF * np.count_nonzero(chosen(surface, mask)))


def radians_a_mm(surface: Surface, wavelength_nm: float) -> float:
    """The wavefront's phase for each millimetre of z. Light crosses a mirror's error twice."""
    return (1 if surface.transmitted else 2) * 2 * np.pi / (1e-6 * wavelength_nm)


def strehl_of(phase: np.ndarray) -> float:
    """`|mean(exp(i phase))|²`, the intensity on the axis over that of a perfect wavefront."""
    return float(np.cos(phase).mean() ** 2 + np.sin(phase).mean() ** 2)


def step_height(surface: Surface, top: ArrayLike, base: ArrayLike) -> Estimate:
    """The mean height of some pixels over the plane through others, with its uncertainty.

    Args:
        top: (H, W), True on the step.
        base: (H, W), True where the plane is fitted. The pixels of `top` do not count in it.

    Returns:
        `value_mm`, which is positive toward the camera, and `sigma_mm`, which is None if the surface has no sigma.

    Examples:
        >>> part = cf.read_capture("parts/1", sequence=cf.read_sequence("sequence.toml"))
        >>> surface = cf.measure(part, rig=cf.read_rig("rig.toml"), denoise=False).surface
        >>> top, base = surface.view.mask((300, 150, 60, 60)), surface.view.mask((240, 40, 180, 70))
        >>> round(cf.step_height(surface, top, base).value_mm, 1)
        5.0
    """
    top = chosen(surface, top)
    base = chosen(surface, beside(top, chosen(surface, base)))
    require_one_level(surface, top, base)
    found = deviation(surface, top, base, "plane")
    return Estimate(float(found.values.mean()), None if surface.sigma_mm is None else found.mean_sigma_mm)


def profile(surface: Surface, start_px: tuple[float, float], end_px: tuple[float, float]) -> Profile:
    """The heights along a line between two pixels (x, y) of the sensor.

    Returns:
        The arrays `distance_mm`, `z_mm` and `sigma_mm`, with a value for each pixel of the line's length. Gaps are NaN.

    Examples:
        >>> surface = cf.load("out").surface
        >>> cf.profile(surface, (100, 120), (200, 120)).z_mm.shape
        (101,)
    """
    for point in (start_px, end_px):
        surface.view.window((round(point[0]), round(point[1]), 1, 1))
    ends = np.subtract([start_px, end_px], surface.view.region[:2])[:, ::-1]
    line = np.linspace(ends[0], ends[1], int(np.ceil(np.linalg.norm(ends[1] - ends[0]))) + 1).T

    def along(values: np.ndarray) -> np.ndarray:
        return scipy.ndimage.map_coordinates(np.nan_to_num(values), line, np.float64, order=1, mode="nearest")

    known = along(surface.valid.astype(np.float32)) > 1 - 1e-9
    if not known.any():
        raise CaptureError(
            f"No pixel from {start_px} to {end_px} was measured. Choose another line.", Cause.TOO_FEW_PIXELS
        )
    maps = surface.x_mm, surface.y_mm, surface.z_mm, surface.sigma_mm
    x, y, z, sigma = (np.where(known, np.nan if values is None else along(values), np.nan) for values in maps)
    return Profile(np.hypot(x - x[known][0], y - y[known][0]), z, sigma)
