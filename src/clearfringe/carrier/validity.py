"""Where one frame shows open fringes, and when it must be refused.

A frame gives cos φ, and so φ only up to its sign. The side band takes the phase to rise along the carrier everywhere.
That is wrong beyond a line on which the slope passes through zero, as in the middle of closed fringes. Such a line is
a gap in the side band toward which the fringes widen from both sides, which they do not beside a shadow or a cliff.
A few fringes turn round within one window, which hides that. They are refused if they run in too many directions.
"""

import cv2
import numpy as np

from clearfringe.carrier.sideband import SideBand
from clearfringe.numerics.cells import blur
from clearfringe.results import CaptureError, Cause

# The phasor's length over the swing is 1 for pure fringes. In a window a period wide it is about 0.1 for noise, and up
# to 0.45 for a lone edge.
REGULAR_WIDTH, REGULAR = 1.0, 0.55
CLEAR = 0.7  # in the pilot's window, which must lie almost wholly on fringes for that

# Blinds and fences in photographs are regular too, but seldom hold this much of a picture's detail or of its area.
LEAST_DETAIL, LEAST_AREA = 0.4, 0.15
LEAST_SQUARE_PERIODS = 12
SMALLEST_PATCH = 2  # square periods. Mottle makes smaller ones by chance.
REACH = 2  # periods by which the lit area may extend beyond regular fringes

# Slopes along the carrier, as shares of the carrier's.
SLOWEST = 0.25  # slower fringes pass for background
SLOW = 0.55
WIDENING, WIDENING_PERIODS = 0.85, 2.5  # or this much slower than so many periods further from the gap
SHORTEST_TURN = 3  # periods: two slow spots may face each other by chance

FEW_SQUARE_PERIODS = 200
MOST_SIDEWAYS = 0.25  # Rings give 0.3 to 1, and the edges of parts under open fringes up to 0.2.

_REMEDY = "Add tilt until all fringes are open and 3 to 100 pixels apart, or take 3 or more phase steps."


def no_carrier() -> CaptureError:
    return CaptureError(
        f"One frame shows no carrier: it has no fringes, too few, or closed ones. {_REMEDY}", Cause.NO_CARRIER
    )


def regular_cells(band: SideBand) -> np.ndarray:
    """The cells that surely show fringes. Refuses a picture that has too few."""
    regular = (band.clarity(band.phasor(REGULAR_WIDTH), REGULAR_WIDTH) > REGULAR) & band.known
    _, patches, statistics, _ = cv2.connectedComponentsWithStats(regular.view(np.uint8))
    regular &= (statistics[:, cv2.CC_STAT_AREA] > SMALLEST_PATCH * band.carrier.period**2)[patches]
    detail, all_detail = (np.sum(band.swing**2, where=cells) for cells in (regular, band.known))
    prominent = detail > LEAST_DETAIL * all_detail or regular.sum() > LEAST_AREA * band.known.sum()
    if not prominent or regular.sum() < LEAST_SQUARE_PERIODS * band.carrier.period**2:
        raise no_carrier()
    return regular


def require_open(band: SideBand, regular: np.ndarray) -> None:
    """Refuse fringes whose slope turns round, along rows or along columns."""
    slope, period = band.slope_along_carrier, band.carrier.period
    clear = joined_to(regular, (abs(band.pilot) > CLEAR) & (slope > SLOWEST))
    reach = int(WIDENING_PERIODS * period)
    turn = max(_turning_rows(clear, slope, reach), _turning_rows(clear.T, slope.T, reach))
    few = regular.sum() < FEW_SQUARE_PERIODS * period**2
    if turn > SHORTEST_TURN * period or (few and _sideways(band) > MOST_SIDEWAYS):
        raise CaptureError(
            f"The fringes are closed, or turn back, and one frame cannot tell hills from valleys there. {_REMEDY}",
            Cause.CLOSED_FRINGES,
        )


def lit_area(lit: np.ndarray, band: SideBand, regular: np.ndarray) -> np.ndarray:
    """Those of the pixels that look lit which are joined to regular fringes, near them, and dense enough for a sign."""
    distance = cv2.distanceTransform((~regular).view(np.uint8), cv2.DIST_L2, 3)
    allowed = (distance < REACH * band.carrier.period) & (band.slope_along_carrier > SLOWEST)
    seeds, allowed = (band.on_pixels(cells.astype(np.float32)) > 0.5 for cells in (regular, allowed))
    return joined_to(seeds, lit & allowed)


def joined_to(seeds: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The pieces of `candidates` that hold a seed."""
    count, labels = cv2.connectedComponents(np.ascontiguousarray(candidates).view(np.uint8), connectivity=4)
    pieces = np.asarray(labels, np.int32)
    seeded = np.zeros(count, bool)
    seeded[pieces[seeds & candidates]] = True
    return seeded[pieces]


def _sideways(band: SideBand) -> float:
    """The power of the frame's gradient across the carrier, over that along it."""
    down, across = np.gradient(blur(band.fringes * band.swing, band.carrier.period / 8))  # the blur takes out noise
    inside = cv2.erode(band.known.view(np.uint8), np.ones((5, 5))) > 0
    gradient = (across + 1j * down)[inside] / complex(band.carrier.across, band.carrier.down)
    return float(np.sum(gradient.imag**2) / (np.sum(gradient.real**2) + np.finfo(np.float32).tiny))


def _turning_rows(clear: np.ndarray, slope: np.ndarray, reach: int) -> int:
    """How many rows have a gap between clear cells toward which the fringes widen from both sides."""
    rows, columns = np.nonzero(clear)
    gaps = np.flatnonzero((np.diff(rows) == 0) & (np.diff(columns) > 1))
    rows, turning = rows[gaps], np.ones(len(gaps), bool)
    for flank, away in ((columns[gaps], -reach), (columns[gaps + 1], reach)):
        further = np.clip(flank + away, 0, clear.shape[1] - 1)
        widening = clear[rows, further] & (slope[rows, flank] < WIDENING * slope[rows, further])
        turning &= widening | (slope[rows, flank] < SLOW)
    return len(np.unique(rows[turning]))
