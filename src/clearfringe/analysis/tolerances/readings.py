"""One figure from a map of deviations, with the least and the most that its true size can be."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from clearfringe.analysis.deviation import Deviation
from clearfringe.analysis.forms import lateral_places
from clearfringe.analysis.tolerances.zone import minimum_zone

_SIGMAS = 3.0  # an error goes further in one given direction once in 740 times
_RISK = 0.001  # that noise alone fails a part
_SIDES = np.array([[1], [-1]])  # up and down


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

    def span(margins: np.ndarray | float) -> float:
        highs, lows = _extremes(values, margins, outliers_percent) * _SIDES
        if zone:
            return minimum_zone(lateral_places(surface, np.flatnonzero(surface.valid)), highs, lows)[0]
        return float(highs.max() - lows.min())

    # The two ends' own errors add in quadrature, but a tilt of the form raises one as it lowers the other.
    half_of_both = np.sqrt((sigma**2 + deviation.form_sigma_mm**2) / 2)
    least, most = map(span, _margins(deviation, half_of_both, outliers_percent))
    return Reading(span(0), least, most, _furthest(values - np.median(values), outliers_percent))


def largest(deviation: Deviation, outliers_percent: float) -> Reading:
    values, margins = deviation.values, _margins(deviation, deviation.sigma_mm, outliers_percent)
    value, least, most = (float(_extremes(values, one, outliers_percent).max()) for one in (0.0, *margins))
    return Reading(value, least, most, _furthest(values, outliers_percent))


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


def _margins(deviation: Deviation, sigma: np.ndarray, outliers_percent: float) -> tuple[np.ndarray, np.ndarray]:
    """What to add to the values' heights and depths (2, n), for the least that they can be and for the most."""
    least = -_reach(len(sigma), outliers_percent) * deviation.sigma_mm - deviation.spread_mm
    return least, _SIGMAS * sigma + np.maximum(_SIDES * deviation.lost_mm, 0)


def _extremes(values: np.ndarray, margins: np.ndarray | float, outliers_percent: float) -> np.ndarray:
    """Their heights and depths (2, n) with these margins, and without the outliers."""
    return np.array([_trimmed(side, outliers_percent) for side in _SIDES * values + margins])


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
