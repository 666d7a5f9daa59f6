"""One figure from a map of deviations, with the least and the most that its true size can be."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from clearfringe.analysis.deviation import Deviation
from clearfringe.analysis.forms import lateral_places
from clearfringe.analysis.tolerances.zone import minimum_zone

_SIGMAS = 3.0  # an error goes further in one given direction once in 740 times
_RISK = 0.001  # that noise alone fails a part


class Reading(NamedTuple):
    value: float
    least: float
    most: float
    worst: int | None = None  # the place in the deviation's `values` that counts most against the part


def peak_to_valley(deviation: Deviation, outliers_percent: float, zone: bool = False) -> Reading:
    """Each pixel counts with its own sigma, since a doubtful one may be the peak.

    Args:
        zone: Measure between the planes of the minimum zone, and not from the fitted form.
    """
    values, sigma, surface = deviation.values, deviation.sigma_mm, deviation.surface

    def span(margin: np.ndarray | float, lost: np.ndarray | float = 0.0) -> float:
        highs = _trimmed(values + np.maximum(lost, 0) + margin, outliers_percent)
        lows = -_trimmed(margin - np.minimum(lost, 0) - values, outliers_percent)
        if zone:
            return minimum_zone(lateral_places(surface, np.flatnonzero(surface.valid)), highs, lows)[0]
        return float(highs.max() - lows.min())

    # The two ends' own errors add in quadrature, but a tilt of the form raises one as it lowers the other.
    half_of_both = np.sqrt((sigma**2 + deviation.form_sigma_mm**2) / 2)
    least, most = span(-_reach(len(values), outliers_percent) * sigma), span(_SIGMAS * half_of_both, deviation.lost_mm)
    return Reading(span(0), least, most, _furthest(values - np.median(values), outliers_percent))


def largest(deviation: Deviation, outliers_percent: float) -> Reading:
    values, sigma = deviation.values, deviation.sigma_mm

    def size(sigmas: float, lost: np.ndarray | float = 0.0) -> float:
        sides = (side * values + np.maximum(side * lost, 0) + sigmas * sigma for side in (1, -1))
        return max(float(_trimmed(side, outliers_percent).max()) for side in sides)

    least, most = size(-_reach(len(values), outliers_percent)), size(_SIGMAS, deviation.lost_mm)
    return Reading(size(0), least, most, _furthest(values, outliers_percent))


def rms(deviation: Deviation, outliers_percent: float) -> Reading:
    """The RMS of a sum is within the RMS of one summand from the other's, and that of the error is about sigma."""
    values = deviation.values
    kept = _inliers(values, outliers_percent)
    value, doubt = float(values[kept].std()), 2 * float(np.sqrt(np.mean(deviation.sigma_mm[kept] ** 2)))
    most = max(value, float((values + deviation.lost_mm)[kept].std())) + doubt
    return Reading(value, value - doubt, most, _furthest(values - values.mean(), outliers_percent))


def mean(deviation: Deviation, outliers_percent: float, nominal_mm: float) -> Reading:
    values = deviation.values
    value = float(values[_inliers(values, outliers_percent)].mean()) - nominal_mm
    doubt = _SIGMAS * deviation.mean_sigma_mm
    return Reading(value, abs(value) - doubt, abs(value) + doubt)


def _trimmed(values: np.ndarray, outliers_percent: float) -> np.ndarray:
    """With minus infinity in place of the highest."""
    if not outliers_percent:
        return values
    return np.where(values <= np.percentile(values, 100 - outliers_percent), values, -np.inf)


def _inliers(values: np.ndarray, outliers_percent: float) -> np.ndarray:
    return np.isfinite(_trimmed(values, outliers_percent) + _trimmed(-values, outliers_percent))


def _furthest(values: np.ndarray, outliers_percent: float) -> int:
    return int(np.argmax(abs(values) * _inliers(values, outliers_percent)))


def _reach(count: int, outliers_percent: float) -> float:
    """In sigmas, how far noise alone can take the highest pixel that counts.

    Errors come in clumps, so the share that goes further must be well under that of the outliers.
    """
    return max(_SIGMAS, -NormalDist().inv_cdf(max(outliers_percent / 100 / 20, _RISK / count)))
