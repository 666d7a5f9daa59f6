"""What was not measured in a region, and could hide a defect."""

from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.results import Flag, Surface

_DEAD_CLUSTER = 4  # pixels: sensors are sold with clusters of up to 2 x 2
_CLUSTER_GROWTH = 6.65  # by which the number of shapes that n touching pixels can form grows with n
_RIM_PX, _RIM_SHARE = 2.0, 0.01  # of a pupil: the lens's blur, and how round a real outline is

_NOT_THE_PART = Flag.MASKED | Flag.OUTSIDE_PUPIL
_FOR_ITS_HEIGHT = Flag.ORDER_IN_DOUBT | Flag.NO_HEIGHT


class Gaps(NamedTuple):
    pixels: np.ndarray
    longest_mm: float  # 0 if there is none


def find_gaps(surface: Surface, area: np.ndarray) -> Gaps:
    """Those in the area.

    A gap is a patch without heights that is larger than scattered dead pixels make by chance, or any pixel that was
    dropped for its height or its fringe order. A tall defect causes both.
    """
    flags = surface.flags
    missing = area & ~surface.valid & (flags & _NOT_THE_PART.value == 0)
    if pupil := surface.pupil:
        rim = (_RIM_PX + _RIM_SHARE * pupil.radius) / pupil.radius
        radii = np.hypot(*pupil.coordinates(surface.view))
        missing &= (radii < 1 - rim) & (radii >= (pupil.obstruction + rim if pupil.obstruction else 0))
    if not missing.any():
        return Gaps(missing, 0.0)
    count, patches, figures, _ = cv2.connectedComponentsWithStats(missing.view(np.uint8))
    sizes = figures[1:, cv2.CC_STAT_AREA]
    suspect = missing & (flags & _FOR_ITS_HEIGHT.value > 0) & (flags & Flag.UNCALIBRATED.value == 0)
    is_gap = sizes > _largest_by_chance(int(np.sum(sizes == 1)), int(area.sum()))
    is_gap |= np.bincount(patches[suspect], minlength=count)[1:] > 0
    extents = figures[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]][is_gap]
    longest_mm = float((extents * surface.spacing_mm()).max()) if is_gap.any() else 0.0
    return Gaps(np.append(False, is_gap)[patches], longest_mm)


def _largest_by_chance(lone: int, pixels: int) -> float:
    """At a density p, about `lone · (6.65 p)^(n - 1)` clusters have n pixels. For this n, that is 1 / 1000."""
    if not lone:
        return _DEAD_CLUSTER
    growth = min(_CLUSTER_GROWTH * lone / pixels, 0.3)
    return max(_DEAD_CLUSTER, 1 + np.log(1000 * lone) / -np.log(growth))
